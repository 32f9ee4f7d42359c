"""Looks for each tool that some command needs."""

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
from foretrace.tracer.source_lines import ADDR2LINE
from foretrace.tracer.toolchain.llvm import find_llvm
from foretrace.tracer.toolchain.mpi import named_mpi
from foretrace.tracer.toolchain.runtime import otf2_flags
from foretrace.tracer.toolchain.shared_library import host_compiler
from foretrace.tracer.toolchain.tools import run_tool


@dataclass(frozen=True)
class Finding:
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


_BUILT = "record, calibrate, validate, stress and demo"
_BY = ", and the compiler that looks for them"
_CHECKS: list[tuple[str, Callable[[], object], str, str]] = [
    (
        "cache folder",
        _cache,
        "opening traces, and all that is built",
        "set FORETRACE_CACHE to a folder that you can write",
    ),
    ("C++20 compiler", _compiler, _BUILT, "install g++, or set FORETRACE_CXX"),
    ("MPI", _mpi, f"{_BUILT}, with MPI", "install libopenmpi-dev or libmpich-dev"),
    (
        "OTF2's headers",
        partial(_header, "otf2/otf2.h"),
        _BUILT,
        f"install libotf2-trace-dev{_BY}",
    ),
    ("zstd's headers", partial(_header, "zstd.h"), _BUILT, f"install libzstd-dev{_BY}"),
    (
        "clang and LLVM",
        _llvm,
        "cc, c++, fc and demo, and so memory traces",
        "install clang-19 and llvm-19-dev, or set FORETRACE_LLVM_CONFIG",
    ),
    ("flang", lambda: find_llvm().flang(), "fc", "install that LLVM's flang, such as flang-19"),
    ("lld", lambda: find_llvm().require_lld(), "-flto", "install that LLVM's lld, such as lld-19"),
    (
        "addr2line",
        partial(_program, *ADDR2LINE),
        "source lines of plain builds",
        "install binutils",
    ),
    ("Score-P", partial(_program, "scorep"), "record --with scorep", "get it from score-p.org"),
    ("Dask", _dask, "sweep --scheduler", "pip install 'foretrace[cluster]'"),
]


def examine() -> list[Finding]:
    findings = []
    for name, look, needed_for, remedy in _CHECKS:
        try:
            found = look()
        except ForetraceError:
            found = None
        for variable in os.environ.keys() & re.findall(r"FORETRACE_\w+", remedy):
            remedy += f" (it is now {os.environ[variable]!r})"
        findings.append(Finding(name, None if found is None else str(found), needed_for, remedy))
    return findings
