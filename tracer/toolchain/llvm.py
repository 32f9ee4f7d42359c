"""Finds the user's LLVM installation, and builds the Foretrace pass for it."""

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
_TESTED = range(18, 23)
_NUMBERED = "llvm-config-[0-9][0-9]"


def _needs(major: str) -> str:
    return f"clang and LLVM's headers (Debian, Ubuntu: clang-{major} llvm-{major}-dev)"


@dataclass(frozen=True)
class Llvm:
    """An LLVM installation that includes clang."""

    version: str
    bin_folder: Path
    compile_flags: tuple[str, ...]

    @property
    def major(self) -> str:
        return self.version.split(".")[0]

    @property
    def is_tested(self) -> bool:
        """Returns whether the pass is known to build with this version of LLVM."""
        return int(self.major) in _TESTED

    def flang(self) -> Path:
        """Returns the path of this LLVM's flang, or raises an error that names its package."""
        # Up to LLVM 19, the program is called flang-new.
        return self._optional_tool("compiling Fortran", "flang", "flang", "flang-new")

    def require_lld(self) -> Path:
        """Returns the path of this LLVM's lld, or raises an error that names its package."""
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
        """Returns the path of the pass plugin for this LLVM, and builds the plugin on first use."""
        needs = _needs(self.major)
        if not self.is_tested:
            needs += (
                f". The pass is known to build with LLVM {_TESTED[0]} to {_TESTED[-1]}; set "
                "FORETRACE_LLVM_CONFIG to the llvm-config of such a version"
            )
        return SharedLibrary(
            name="pass",
            title=f"the pass for LLVM {self.version}",
            needs=needs,
            compiler=str(self.bin_folder / "clang++"),
            toolchain=self.version,
            folders=(PASS_SOURCES,),
            # LLVM 18's headers expect standard headers to include <cstdint>. GCC 15's do not.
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


def _candidates(problems: list[str]) -> Iterator[Llvm]:
    """Yields each LLVM that has a clang, and adds to `problems` why the others are unusable."""
    for name in _configs():
        if not (config := shutil.which(name)):
            problems.append(f"{name} was not found")
            continue
        said = run_tool([config, "--version", "--bindir", "--cxxflags"]).split("\n", 2)
        if len(said) < 3 or not re.match(r"\d+\.", said[0]):
            problems.append(f"{config} did not print LLVM's version and folder")
        elif not Path(said[1], "clang").exists():
            problems.append(f"{said[1]} has no clang")
        else:
            yield Llvm(said[0], Path(said[1]), tuple(shlex.split(said[2])))


def find_llvm(purpose: str = "compiling") -> Llvm:
    """Returns the first LLVM that the pass is known to build with, or else the newest LLVM."""
    problems: list[str] = []
    untested = []
    for llvm in _candidates(problems):
        if llvm.is_tested:
            return llvm
        untested.append(llvm)
    if untested:
        return max(untested, key=lambda llvm: int(llvm.major))
    raise ForetraceError(
        f"{purpose} needs LLVM {_TESTED[0]} or later, with {_needs('19')}, "
        f"but {' and '.join(problems)}. "
        "If LLVM is installed elsewhere, set FORETRACE_LLVM_CONFIG to its llvm-config."
    )
