"""The library that `record` preloads, built for one MPI or for none."""

import hashlib
import os
import re
import shlex
import shutil
from pathlib import Path

from foretrace.tracer.pmpi.generate import wrapper_sources
from foretrace.tracer.toolchain.mpi import C_INTERFACE_ONLY, Mpi
from foretrace.tracer.toolchain.shared_library import (
    TRACER,
    SharedLibrary,
    host_compiler,
    with_run_paths,
)
from foretrace.tracer.toolchain.tools import run_tool

_NEEDS = (
    "a C++20 compiler and the headers of OTF2 3 and zstd "
    "(Debian, Ubuntu: g++ libotf2-trace-dev libzstd-dev)"
)
# Every x86-64 processor since 2008 has it.
_POPCOUNT = ["-mpopcnt"] if os.uname().machine == "x86_64" else []


def otf2_flags() -> list[str]:
    config = shutil.which("otf2-config")
    return shlex.split(run_tool([config, "--cflags"])) if config else []


def runtime_library(mpi: Mpi | None) -> Path:
    compiler = host_compiler("recording", _NEEDS)
    toolchain = run_tool([compiler, "--version"])
    folders = [TRACER / "runtime"]
    compiling = ["-O2", "-fno-semantic-interposition", *_POPCOUNT, *otf2_flags()]
    linking = ["-lzstd", "-ldl", "-pthread"]
    # With a C++ library of its own, it needs neither the program's operator new nor its malloc.
    if os.path.isabs(run_tool([compiler, "-print-file-name=libstdc++.a"]).strip()):
        compiling.append("-DFORETRACE_OWN_HEAP")
        linking.append("-static-libstdc++")
    generated = {}
    if mpi:
        declarations = mpi.declarations()
        toolchain += hashlib.sha256(declarations.encode()).hexdigest()
        generated = wrapper_sources(set(re.findall(r"\bint\s+P(MPI_\w+)\s*\(", declarations)))
        folders.append(TRACER / "pmpi")
        compiling += [*C_INTERFACE_ONLY, *mpi.compile_flags]
        # It reaches most of MPI through dlsym, which the linker cannot see.
        linking = ["-Wl,--no-as-needed", *mpi.link_flags, *linking]
    exports = f"-Wl,--version-script={TRACER / 'runtime' / 'exports.map'}"
    return SharedLibrary(
        name="runtime",
        title=f"the recorder for {mpi.family if mpi else 'programs without MPI'}",
        needs=_NEEDS,
        compiler=compiler,
        toolchain=toolchain,
        folders=tuple(folders),
        compile_flags=tuple(compiling),
        link_flags=(*with_run_paths(linking), exports),
        generated=generated,
    ).path()
