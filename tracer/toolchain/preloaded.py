"""The libraries that are loaded into every process of a command."""

from dataclasses import replace
from pathlib import Path

from foretrace.tracer.toolchain.shared_library import TRACER, SharedLibrary, host_compiler
from foretrace.tracer.toolchain.tools import run_tool

_PRELOAD = TRACER / "preload"
_NEEDS = "a C++20 compiler (Debian, Ubuntu: g++)"


def for_preloading(library: SharedLibrary, exports: Path = _PRELOAD / "exports.map") -> Path:
    """The library with tracer/preload/ in it, built first if need be."""
    compiling, linking = [], [f"-Wl,--version-script={exports}", "-ldl"]
    # A shared libstdc++ would take the place of a newer one that the program loads later, and use
    # the program's operator new. libgcc stays shared, so that exceptions can pass through us.
    if Path(run_tool([library.compiler, "-print-file-name=libstdc++.a"]).strip()).is_absolute():
        compiling += ["-DFORETRACE_OWN_HEAP"]
        linking += ["-static-libstdc++", "-shared-libgcc"]
    return replace(
        library,
        folders=(*library.folders, _PRELOAD),
        compile_flags=(*library.compile_flags, *compiling),
        link_flags=(*library.link_flags, *linking),
    ).path()


def small_library(name: str, purpose: str, *folders: Path) -> Path:
    """One that needs neither MPI's headers nor any other."""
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
