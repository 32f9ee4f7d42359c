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
# Our #include lines start here, in a checkout and in an installed package alike.
INCLUDE_ROOT = TRACER.parent
_SHARED_HEADERS = (TRACER / "format", INCLUDE_ROOT / "base")


def host_compiler(purpose: str, needs: str) -> str:
    # Not $CXX: it may well be foretrace-c++.
    compiler = shutil.which(os.environ.get("FORETRACE_CXX", "c++"))
    if compiler is None:
        raise ForetraceError(f"{purpose} needs {needs}. FORETRACE_CXX names the compiler.")
    return compiler


def with_run_paths(flags: list[str]) -> list[str]:
    """The library is loaded where the build's search path no longer holds."""
    folders = [flag[2:] for flag in flags if flag.startswith("-L")]
    return flags + [
        f"-Wl,-rpath,{folder}" for folder in folders if not folder.startswith("/usr/lib")
    ]


@dataclass(frozen=True)
class SharedLibrary:
    name: str
    title: str
    needs: str
    """What to install if the build fails."""
    compiler: str
    toolchain: str
    """Versions that the flags do not show; a change means a new build."""
    folders: tuple[Path, ...]
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...] = ()
    generated: dict[str, str] = field(default_factory=dict)
    """Source text, by the name of the folder with which it is compiled."""
    is_program: bool = False

    def path(self) -> Path:
        """The library, built first if need be."""
        recipe = (
            self.compiler,
            self.toolchain,
            self.compile_flags,
            self.link_flags,
            self.generated,
        )
        sources = [
            source.read_bytes()
            for folder in (*self.folders, *_SHARED_HEADERS)
            for source in sorted(folder.iterdir())
            if source.suffix in {".cpp", ".h", ".map"}
        ]
        name = self.name if self.is_program else f"{self.name}.so"
        return built_once(name, (recipe, sources), self.title, self._build)

    def _text_of(self, folder: Path) -> bytes:
        lines = (b'#include "%b"\n' % bytes(source) for source in sorted(folder.glob("*.cpp")))
        return b"".join(lines) + self.generated.get(folder.name, "").encode()

    def _build(self, draft: Path) -> None:
        # Headers take longer to compile than the sources do, so there are at most two units.
        units = [folders for folders in (self.folders[:1], self.folders[1:]) if folders]
        with tempfile.TemporaryDirectory() as scratch:
            sources = [Path(scratch, f"{folders[0].name}.cpp") for folders in units]
            for source, folders in zip(sources, units, strict=True):
                source.write_bytes(b"".join(map(self._text_of, folders)))
            objects = [f"{scratch}/{index}.o" for index in range(len(sources))]
            common = [
                self.compiler,
                *self.compile_flags,
                "-std=c++20",
                "-fPIC",
                f"-I{INCLUDE_ROOT}",
            ]
            steps = [
                [*common, "-c", str(source), "-o", made]
                for source, made in zip(sources, objects, strict=True)
            ]
            try:
                with ThreadPoolExecutor(os.cpu_count()) as pool:
                    list(pool.map(run_tool, steps))
                kind = [] if self.is_program else ["-shared"]
                run_tool([self.compiler, *kind, "-o", str(draft), *objects, *self.link_flags])
            except ForetraceError as error:
                raise ForetraceError(
                    f"cannot build {self.title}, which needs {self.needs}.\n{error}"
                ) from error
