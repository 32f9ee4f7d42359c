"""The user's LLVM, and the pass built for it."""

import os
import shlex
import shutil
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.tracer.toolchain.shared_library import SharedLibrary
from foretrace.tracer.toolchain.tools import run_tool

_MAJORS = ("19", "22")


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
        return SharedLibrary(
            name="pass",
            title=f"the pass for LLVM {self.version}",
            needs=_needs(self.major),
            compiler=str(self.bin_folder / "clang++"),
            toolchain=self.version,
            folders=(Path(str(resources.files("foretrace.llvm_pass"))),),
            compile_flags=(*self.compile_flags, "-O1"),
        ).path()


def find_llvm() -> Llvm:
    chosen = os.environ.get("FORETRACE_LLVM_CONFIG")
    usual = [*(f"llvm-config-{major}" for major in _MAJORS), "llvm-config"]
    seen = []
    for name in [chosen] if chosen else usual:
        if not (config := shutil.which(name)):
            seen.append(f"{name} was not found")
            continue
        version, folder, flags = run_tool([config, "--version", "--bindir", "--cxxflags"]).split(
            "\n", 2
        )
        if version.split(".")[0] not in _MAJORS:
            seen.append(f"{config} is LLVM {version}")
        elif not Path(folder, "clang").exists():
            seen.append(f"{folder} has no clang")
        else:
            return Llvm(version, Path(folder), tuple(shlex.split(flags)))
    raise ForetraceError(
        f"compiling needs LLVM {' or '.join(_MAJORS)}, with {_needs(_MAJORS[0])}, "
        f"but {' and '.join(seen)}. "
        "FORETRACE_LLVM_CONFIG names an llvm-config that is elsewhere."
    )
