"""Keeps ccache from serving an object that another compiler, pass or filter made.

ccache knows a compiler only by the file that it starts, and hashes none of our variables, nor
OMPI_CC. But it hashes the preprocessor's output. And if that names a file that cannot be read, it
stores no entry for its direct mode, which answers without starting the compiler.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.tracer.toolchain.function_filters import filters_in
from foretrace.tracer.toolchain.llvm import PASS_SOURCES, Llvm
from foretrace.tracer.toolchain.tools import run_tool

_SUFFIXES = {"CC": {".c"}, "CXX": {".C", ".c++", ".cc", ".cp", ".cpp", ".cxx"}}
_SYMBOL = re.compile(r"^(.+): (\S+) (\w) \w+ \w+$", re.MULTILINE)
_NAMED_OBJECTS = 5


def _ccache_has(setting: str) -> bool:
    ccache = shutil.which("ccache")
    return ccache is not None and run_tool([ccache, "--get-config", setting]).strip() == "true"


def _for_clang(*flags: str) -> list[str]:
    return [word for flag in flags for word in ("-Xclang", flag)]


def cache_flags(llvm: Llvm, arguments: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """Flags for clang that show a cache all that the object depends on."""
    if "-E" in arguments:
        clang = (llvm.bin_folder / "clang").stat()
        # The line tables that we add name the current folder.
        recipe = (llvm.plugin(), clang.st_size, clang.st_mtime, filters_in(environment), Path.cwd())
        stamp = f"{os.devnull}/foretrace-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:20]}"
        # The driver takes a precompiled header only as its first -include.
        return _for_clang(f'-DFORETRACE_STAMP="{stamp}"', "-include", str(PASS_SOURCES / "stamp.h"))
    # ccache sets this for the compiler. In depend mode it reads the list of headers, and does not
    # preprocess.
    lists_headers = any(re.match(r"-(Wp,-)?MM?D\b", word) for word in arguments)
    if "CCACHE_DISABLE" in environment and lists_headers and _ccache_has("depend_mode"):
        return _for_clang(f"-fdepfile-entry={os.devnull}")
    return []


def _last_use_with_direct_hits() -> float:
    """When ccache last ran; 0 if it cannot have answered without starting the compiler."""
    if not _ccache_has("direct_mode"):
        return 0
    counters = dict(map(str.split, run_tool(["ccache", "--print-stats"]).splitlines()))
    return int(counters["stats_updated_timestamp"]) + 1 if int(counters["direct_cache_hit"]) else 0


def _untraced(llvm: Llvm, files: Sequence[str], suffixes: set[str]) -> Iterator[str]:
    """The objects and archive members that hold code from such sources, without the pass."""
    listing = [str(llvm.bin_folder / "llvm-nm"), "-a", "-A", "--portability", "--defined-only"]
    symbols: dict[str, list[tuple[str, str]]] = {}
    for owner, name, kind in _SYMBOL.findall(run_tool([*listing, *files])):
        symbols.setdefault(owner, []).append((name, kind))
    for owner, found in symbols.items():
        if (
            any(kind == "a" and Path(name).suffix in suffixes for name, kind in found)
            and any(kind in "TW" for _, kind in found)
            and not any(name.startswith("foretrace.module") for name, _ in found)
        ):
            yield owner


def refuse_stale_objects(
    llvm: Llvm, arguments: Sequence[str], environment: Mapping[str, str]
) -> None:
    """Check a link. An entry that MPI's wrapper made with its usual compiler is served without our
    being started, so this is our first chance."""
    chosen = {
        f"{mpi}_{language}": suffixes
        for mpi in ("OMPI", "MPICH")
        for language, suffixes in _SUFFIXES.items()
        if re.search(r"foretrace[- ]c", environment.get(f"{mpi}_{language}", ""))
    }
    if not chosen or not (last_use := _last_use_with_direct_hits()):
        return
    # A build names what others have built by its full path.
    files = [
        word
        for previous, word in zip(["", *arguments], arguments, strict=False)
        if previous != "-o"
        and (path := Path(word)).suffix in {".o", ".a"}
        and path.absolute().is_relative_to(Path.cwd())
        and os.path.isfile(path)
        and path.stat().st_mtime <= last_use
    ]
    if files and (stale := list(_untraced(llvm, files, set().union(*chosen.values())))):
        named = ", ".join(stale[:_NAMED_OBJECTS]) + (", ..." if stale[_NAMED_OBJECTS:] else "")
        raise ForetraceError(
            f"{named}: not compiled by Foretrace. ccache does not see {' or '.join(chosen)}, and "
            "serves what MPI's wrapper compiled before. Set CCACHE_NODIRECT=1, then build again "
            "from clean. With that set, objects that are meant to be untraced link too."
        )
