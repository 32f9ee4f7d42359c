"""The user's LLVM, and the pass built for it."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.tracer.toolchain.shared_library import SharedLibrary
from foretrace.tracer.toolchain.tools import run_tool

PASS_SOURCES = Path(str(resources.files("foretrace.llvm_pass")))
_TRIED = range(18, 23)
_NUMBERED = "llvm-config-[0-9][0-9]"


def _needs(major: str) -> str:
    return f"clang and LLVM's headers (Debian, Ubuntu: clang-{major} llvm-{major}-dev)"


@dataclass(frozen=True)
class Llvm:
    version: str
    bin_folder: Path
    compile_flags: tuple[str, ...]

    @property
    def major(self) -> str:
        return self.version.split(".")[0]

    @property
    def is_tried(self) -> bool:
        return int(self.major) in _TRIED

    def flang(self) -> Path:
        # It is flang-new up to LLVM 19.
        return self._optional_tool("compiling Fortran", "flang", "flang", "flang-new")

    def require_lld(self) -> Path:
        return self._optional_tool("linking with -flto or lld", "lld", "ld.lld")

    def _optional_tool(self, purpose: str, package: str, *names: str) -> Path:
        for name in names:
            if (tool := self.bin_folder / name).exists():
                return tool
        raise ForetraceError(
            f"{purpose} needs the {package} of LLVM {self.major}, which is not in "
            f"{self.bin_folder} (Debian, Ubuntu: {package}-{self.major})"
        )

    def plugin(self) -> Path:
        needs = _needs(self.major)
        if not self.is_tried:
            needs += (
                f". It is known to build with LLVM {_TRIED[0]} to {_TRIED[-1]}, and "
                "FORETRACE_LLVM_CONFIG names the llvm-config to use"
            )
        return SharedLibrary(
            name="pass",
            title=f"the pass for LLVM {self.version}",
            needs=needs,
            compiler=str(self.bin_folder / "clang++"),
            toolchain=self.version,
            folders=(PASS_SOURCES,),
            # LLVM 18's headers count on others to include it, which those of GCC 15 do not.
            compile_flags=(*self.compile_flags, "-O1", "-include", "cstdint"),
        ).path()


def _configs() -> Iterator[str]:
    if chosen := os.environ.get("FORETRACE_LLVM_CONFIG"):
        yield chosen
        return
    usual = ["llvm-config-19", "llvm-config-22", "llvm-config"]
    yield from usual
    found = {path.name for folder in os.get_exec_path() for path in Path(folder).glob(_NUMBERED)}
    yield from sorted(found - set(usual), reverse=True)


def _candidates(seen: list[str]) -> Iterator[Llvm]:
    """Each LLVM that has a clang. `seen` takes what is wrong with the others."""
    for name in _configs():
        if not (config := shutil.which(name)):
            seen.append(f"{name} was not found")
            continue
        said = run_tool([config, "--version", "--bindir", "--cxxflags"]).split("\n", 2)
        if len(said) < 3 or not re.match(r"\d+\.", said[0]):
            seen.append(f"{config} does not give a version and a folder")
        elif not Path(said[1], "clang").exists():
            seen.append(f"{said[1]} has no clang")
        else:
            yield Llvm(said[0], Path(said[1]), tuple(shlex.split(said[2])))


def find_llvm() -> Llvm:
    """The first that the pass is known to build with, or else the newest of the others."""
    seen: list[str] = []
    untried = []
    for llvm in _candidates(seen):
        if llvm.is_tried:
            return llvm
        untried.append(llvm)
    if untried:
        return max(untried, key=lambda llvm: int(llvm.major))
    raise ForetraceError(
        f"compiling needs LLVM {_TRIED[0]} or later, with {_needs('19')}, "
        f"but {' and '.join(seen)}. "
        "FORETRACE_LLVM_CONFIG names an llvm-config that is elsewhere."
    )
