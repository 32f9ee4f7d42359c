"""Checks which of the external tools that Foretrace's commands need are installed."""

import importlib.util
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

from foretrace.base.cache_folder import cache_folder
from foretrace.base.errors import ForetraceError
from foretrace.tracer.symbols import ADDR2LINE
from foretrace.tracer.toolchain.llvm import find_llvm
from foretrace.tracer.toolchain.mpi import named_mpi
from foretrace.tracer.toolchain.runtime import otf2_flags
from foretrace.tracer.toolchain.shared_library import host_compiler
from foretrace.tracer.toolchain.tools import run_tool
from foretrace.tracer.toolchain.valgrind import find_valgrind


@dataclass(frozen=True)
class ToolStatus:
    """The result of looking for one tool. `found` is None if the tool is missing."""

    name: str
    found: str | None
    needed_for: str
    remedy: str


def _cache() -> str:
    folder = cache_folder("traces").parent
    if not os.access(folder / "traces", os.W_OK):
        raise ForetraceError("not writable")
    return str(folder)


def _compiles(text: str, *flags: str) -> str:
    compiler = host_compiler("", "")
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "probe.cpp")).write_text(text)
        run_tool([compiler, "-std=c++20", "-fsyntax-only", *flags, str(source)])
    return compiler


def _compiler() -> str:
    compiler = _compiles("#include <span>\nstd::span<int> probe;")
    return run_tool([compiler, "--version"]).partition("\n")[0]


def _header(name: str) -> str:
    _compiles(f"#include <{name}>", *otf2_flags())
    return name


def _mpi() -> str:
    mpi = named_mpi(None)
    return f"{mpi.family}, {mpi.mpicc}"


def _llvm() -> str:
    llvm = find_llvm()
    folders = [Path(flag[2:]) for flag in llvm.compile_flags if flag.startswith("-I")]
    if not any((folder / "llvm/Pass.h").exists() for folder in folders):
        raise ForetraceError("no headers")
    return f"{llvm.version}, {llvm.bin_folder}"


def _program(*names: str) -> str | None:
    return next(filter(None, map(shutil.which, names)), None)


def _dask() -> str | None:
    return metadata.version("distributed") if importlib.util.find_spec("distributed") else None


# These commands build C++ code on first use.
_BUILDERS = "record, calibrate, validate, stress and demo"
_AND_CXX = " and a C++ compiler"
_CHECKS: list[tuple[str, Callable[[], object], str, str]] = [
    (
        "cache folder",
        _cache,
        "opening traces and for every build",
        "set FORETRACE_CACHE to a writable folder",
    ),
    ("C++20 compiler", _compiler, _BUILDERS, "install g++, or set FORETRACE_CXX"),
    ("MPI", _mpi, f"{_BUILDERS}, with MPI", "install libopenmpi-dev or libmpich-dev"),
    (
        "OTF2's headers",
        partial(_header, "otf2/otf2.h"),
        _BUILDERS,
        f"install libotf2-trace-dev{_AND_CXX}",
    ),
    ("zstd's headers", partial(_header, "zstd.h"), _BUILDERS, f"install libzstd-dev{_AND_CXX}"),
    (
        "clang and LLVM",
        _llvm,
        "cc, c++, fc and demo, and therefore for memory traces",
        "install clang-19 and llvm-19-dev, or set FORETRACE_LLVM_CONFIG",
    ),
    (
        "Valgrind",
        lambda: find_valgrind().version,
        "memory traces of programs built without foretrace cc",
        "install valgrind",
    ),
    ("flang", lambda: find_llvm().flang(), "fc", "install your LLVM's flang, such as flang-19"),
    ("lld", lambda: find_llvm().require_lld(), "-flto", "install your LLVM's lld, such as lld-19"),
    (
        "addr2line",
        partial(_program, *ADDR2LINE),
        "source lines of programs built without foretrace cc",
        "install binutils",
    ),
    ("Score-P", partial(_program, "scorep"), "record --with scorep", "get it from score-p.org"),
    ("Dask", _dask, "sweep --scheduler", "pip install 'foretrace[cluster]'"),
]


def examine() -> list[ToolStatus]:
    """Looks for each tool, and returns what was found and how to install what is missing."""
    tools = []
    for name, look, needed_for, remedy in _CHECKS:
        try:
            found = look()
        except ForetraceError:
            found = None
        for variable in os.environ.keys() & re.findall(r"FORETRACE_\w+", remedy):
            remedy += f" (it is now {os.environ[variable]!r})"
        tools.append(ToolStatus(name, None if found is None else str(found), needed_for, remedy))
    return tools
