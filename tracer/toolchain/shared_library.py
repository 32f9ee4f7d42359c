"""Builds a shared library, or a program, on first use, and keeps it in the cache folder."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.tracer.toolchain.first_use import built_once
from foretrace.tracer.toolchain.tools import run_tool

TRACER = Path(__file__).parent.parent
# Foretrace's #include paths are relative to this folder, in a checkout and in an installed package.
INCLUDE_ROOT = TRACER.parent
_SHARED_HEADERS = (TRACER / "format", TRACER / "emulator", INCLUDE_ROOT / "base")


def host_compiler(purpose: str, needs: str) -> str:
    """Returns the C++ compiler. If it is missing, the error says that `purpose` needs `needs`."""
    # $CXX is ignored, because the user may well have set it to foretrace-c++.
    compiler = shutil.which(os.environ.get("FORETRACE_CXX", "c++"))
    if compiler is None:
        raise ForetraceError(f"{purpose} needs {needs}. Set FORETRACE_CXX to the compiler.")
    return compiler


def with_run_paths(flags: list[str]) -> list[str]:
    """Adds an rpath for each -L folder outside /usr/lib, since -L has no effect at run time."""
    folders = [flag[2:] for flag in flags if flag.startswith("-L")]
    return flags + [
        f"-Wl,-rpath,{folder}" for folder in folders if not folder.startswith("/usr/lib")
    ]


@dataclass(frozen=True)
class SharedLibrary:
    """The recipe for a shared library, or with `is_program` a program, built from C++ folders."""

    name: str
    title: str
    needs: str
    """The prerequisites, which the error message names if the build fails."""
    compiler: str
    toolchain: str
    """The versions of tools and headers that the flags do not show. A change forces a rebuild."""
    folders: tuple[Path, ...]
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...] = ()
    generated: dict[str, str] = field(default_factory=dict)
    """Generated source code, keyed by the name of the folder that it is compiled with."""
    is_program: bool = False
    included: tuple[Path, ...] = ()
    """Further folders from which the sources include files."""

    def path(self) -> Path:
        """Returns the path of the library, and builds the library on first use."""
        recipe = (
            self.compiler,
            self.toolchain,
            self.compile_flags,
            self.link_flags,
            self.generated,
        )
        sources = [
            source.read_bytes()
            for folder in (*self.folders, *self.included, *_SHARED_HEADERS)
            for source in sorted(folder.iterdir())
            if source.suffix in {".cpp", ".h", ".map"}
        ]
        name = self.name if self.is_program else f"{self.name}.so"
        return built_once(name, (recipe, sources), self.title, self._build)

    def _text_of(self, folder: Path) -> bytes:
        lines = (b'#include "%b"\n' % bytes(source) for source in sorted(folder.glob("*.cpp")))
        return b"".join(lines) + self.generated.get(folder.name, "").encode()

    def _compile(self, scratch: str, folders: tuple[Path, ...]) -> str:
        """Compiles the sources of `folders` as one unit, and returns the object file."""
        source = Path(scratch, f"{folders[0].name}.cpp")
        source.write_bytes(b"".join(map(self._text_of, folders)))
        flags = [*self.compile_flags, "-std=c++20", "-fPIC", f"-I{INCLUDE_ROOT}"]
        run_tool([self.compiler, *flags, "-c", str(source), "-o", f"{source}.o"])
        return f"{source}.o"

    def _build(self, draft: Path) -> None:
        # Headers take longer to compile than the sources do, so the sources are combined into at
        # most two translation units.
        units = [folders for folders in (self.folders[:1], self.folders[1:]) if folders]
        with tempfile.TemporaryDirectory() as scratch:
            try:
                with ThreadPoolExecutor(os.cpu_count()) as pool:
                    objects = list(pool.map(lambda unit: self._compile(scratch, unit), units))
                kind = [] if self.is_program else ["-shared"]
                run_tool([self.compiler, *kind, "-o", str(draft), *objects, *self.link_flags])
            except ForetraceError as error:
                raise ForetraceError(
                    f"cannot build {self.title}, which needs {self.needs}.\n{error}"
                ) from error
