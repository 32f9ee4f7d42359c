"""Builds the libraries that Foretrace preloads into every process of a command."""

from dataclasses import replace
from pathlib import Path

from foretrace.tracer.toolchain.shared_library import TRACER, SharedLibrary, host_compiler
from foretrace.tracer.toolchain.tools import run_tool

_PRELOAD = TRACER / "preload"
_NEEDS = "a C++20 compiler (Debian, Ubuntu: g++)"


def for_preloading(library: SharedLibrary, exports: Path = _PRELOAD / "exports.map") -> Path:
    """Builds `library` on first use, with the code of tracer/preload/, and returns its path."""
    compiling, linking = [], [f"-Wl,--version-script={exports}", "-ldl"]
    # libstdc++ is linked statically if possible. A shared libstdc++ would shadow a newer version
    # that the program loads later, and would call the program's operator new. libgcc stays shared,
    # so that exceptions can propagate through the preloaded library.
    if Path(run_tool([library.compiler, "-print-file-name=libstdc++.a"]).strip()).is_absolute():
        compiling += ["-DFORETRACE_OWN_HEAP"]
        linking += ["-static-libstdc++", "-shared-libgcc", "-Wl,--wrap=malloc"]
    return replace(
        library,
        folders=(*library.folders, _PRELOAD),
        compile_flags=(*library.compile_flags, *compiling),
        link_flags=(*library.link_flags, *linking),
    ).path()


def small_library(name: str, purpose: str, *folders: Path) -> Path:
    """Builds a preloadable library that needs no third-party headers, and returns its path."""
    compiler = host_compiler(purpose, _NEEDS)
    return for_preloading(
        SharedLibrary(
            name=name,
            title=f"the {name}",
            needs=_NEEDS,
            compiler=compiler,
            toolchain=run_tool([compiler, "--version"]),
            folders=folders,
            compile_flags=("-O2",),
        )
    )
