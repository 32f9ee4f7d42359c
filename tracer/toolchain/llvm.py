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

_MAJOR = 19
_NEEDS = f"clang {_MAJOR} and LLVM's headers (Debian, Ubuntu: clang-{_MAJOR} llvm-{_MAJOR}-dev)"


@dataclass(frozen=True)
class Llvm:
    version: str
    bin_folder: Path
    compile_flags: tuple[str, ...]

    def plugin(self) -> Path:
        return SharedLibrary(
            name="pass",
            title=f"the pass for LLVM {self.version}",
            needs=_NEEDS,
            compiler=str(self.bin_folder / "clang++"),
            toolchain=self.version,
            folders=(Path(str(resources.files("foretrace.llvm_pass"))),),
            compile_flags=(*self.compile_flags, "-O1"),
        ).path()


def find_llvm() -> Llvm:
    chosen = os.environ.get("FORETRACE_LLVM_CONFIG")
    seen = []
    for name in [chosen] if chosen else [f"llvm-config-{_MAJOR}", "llvm-config"]:
        if not (config := shutil.which(name)):
            seen.append(f"{name} was not found")
            continue
        version, folder, flags = run_tool([config, "--version", "--bindir", "--cxxflags"]).split(
            "\n", 2
        )
        if version.split(".")[0] != str(_MAJOR):
            seen.append(f"{config} is LLVM {version}")
        elif not Path(folder, "clang").exists():
            seen.append(f"{folder} has no clang")
        else:
            return Llvm(version, Path(folder), tuple(shlex.split(flags)))
    raise ForetraceError(
        f"compiling needs {_NEEDS}, but {' and '.join(seen)}. "
        "FORETRACE_LLVM_CONFIG names an llvm-config that is elsewhere."
    )
