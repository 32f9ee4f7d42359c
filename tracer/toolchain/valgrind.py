"""Builds the parts that trace a binary: the Valgrind tool, its collector, and the decoder."""

import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.tracer.toolchain.first_use import built_once
from foretrace.tracer.toolchain.llvm import find_llvm
from foretrace.tracer.toolchain.shared_library import (
    INCLUDE_ROOT,
    TRACER,
    SharedLibrary,
    host_compiler,
    with_run_paths,
)
from foretrace.tracer.toolchain.tools import run_tool

_PURPOSE = "tracing a program that was not built with `foretrace cc`"
_NEEDS = "Valgrind 3.19 or later with its headers and libraries (Debian, Ubuntu: valgrind)"
_NEEDS_ZSTD = "a C++20 compiler and zstd's headers (Debian, Ubuntu: g++ libzstd-dev)"
_EMULATOR, _PLATFORM = TRACER / "emulator", "amd64-linux"
_PRELOAD = f"vgpreload_core-{_PLATFORM}.so"
# These are the flags of Valgrind's own tools, which run without a C library at a fixed address.
_COMPILING = "-O2 -fno-strict-aliasing -fno-builtin -fno-stack-protector -fno-pie"
_LINKING = "-x none -static -no-pie -nodefaultlibs -nostartfiles -u _start"
_PLACING = "-Wl,--build-id=none,-Ttext-segment=0x58000000,--wrap=vgPlain_di_notify_mmap"


@dataclass(frozen=True)
class Valgrind:
    """A Valgrind installation with which tools can be built."""

    version: str
    headers: Path
    libraries: Path
    preload: Path


def find_valgrind() -> Valgrind:
    """Returns the installation of the `valgrind` on PATH."""
    if os.uname().machine != "x86_64":
        raise ForetraceError(f"{_PURPOSE} needs an x86-64 host")
    if not (program := shutil.which("valgrind")):
        raise ForetraceError(f"{_PURPOSE} needs {_NEEDS}")
    prefix = Path(program).resolve().parent.parent

    def found(name: str) -> Path:
        for pattern in ("include/valgrind/", "lib*/valgrind/", "lib/*/valgrind/"):
            for path in prefix.glob(pattern + name):
                return path
        raise ForetraceError(f"{_PURPOSE} needs {_NEEDS}, but {prefix} has no {name}")

    return Valgrind(
        run_tool([program, "--version"]).strip(),
        found("pub_tool_tooliface.h").parent,
        found(f"libcoregrind-{_PLATFORM}.a").parent,
        found(_PRELOAD),
    )


def emulator_folder() -> Path:
    """Returns the folder that tracer/runtime/emulation.cpp needs, built on first use."""
    valgrind, compiler = find_valgrind(), host_compiler(_PURPOSE, _NEEDS_ZSTD)
    collector = SharedLibrary(
        name="collector",
        title="the collector of Valgrind's records",
        needs=_NEEDS_ZSTD,
        compiler=compiler,
        toolchain=run_tool([compiler, "--version"]),
        folders=(_EMULATOR / "collector",),
        compile_flags=("-O3", "-mpopcnt"),
        link_flags=("-lzstd", "-pthread"),
        is_program=True,
        included=(TRACER / "runtime",),
    ).path()
    sources = sorted((_EMULATOR / "tool").iterdir())

    def build(draft: Path) -> None:
        draft.mkdir()
        shutil.copy(collector, draft / "collector")
        shutil.copy(valgrind.preload, draft / _PRELOAD)
        names = (f"lib{name}-{_PLATFORM}.a" for name in ("coregrind", "vex", "gcc-sup"))
        archives = [path for name in names if (path := valgrind.libraries / name).exists()]
        command = [
            *(compiler, *_COMPILING.split(), f"-I{INCLUDE_ROOT}", f"-I{valgrind.headers}"),
            *(word for path in sources if path.suffix == ".c" for word in ("-x", "c", path)),
            *(*_LINKING.split(), _PLACING, "-o", draft / "tool", *archives, "-lgcc"),
        ]
        try:
            run_tool([*map(str, command)])
        except ForetraceError as error:
            raise ForetraceError(
                f"cannot build the Valgrind tool, which needs {_NEEDS}.\n{error}"
            ) from error

    recipe = (valgrind, collector.name, [source.read_bytes() for source in sources], _PLACING)
    return built_once("emulator", recipe, f"the tool for {valgrind.version}", build)


def decoder() -> Path:
    """Returns the program that describes traced machine code, built on first use."""
    llvm = find_llvm(_PURPOSE)
    linking = run_tool(
        [str(llvm.bin_folder / "llvm-config"), "--ldflags", "--libs", "--system-libs"]
    )
    return SharedLibrary(
        name="decoder",
        title=f"the decoder for LLVM {llvm.version}",
        needs=f"LLVM's headers and libraries (Debian, Ubuntu: llvm-{llvm.major}-dev)",
        compiler=str(llvm.bin_folder / "clang++"),
        toolchain=llvm.version,
        folders=(TRACER / "decoder",),
        compile_flags=(*llvm.compile_flags, "-O1", "-fexceptions", "-include", "cstdint"),
        link_flags=(*with_run_paths(shlex.split(linking)), "-lzstd"),
        is_program=True,
        included=(TRACER / "runtime",),
    ).path()
