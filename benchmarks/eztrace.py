"""Finds EZTrace, which cannot be installed beside clang's OpenMP and so is only unpacked."""

import os
import shutil
from pathlib import Path


def eztrace_command() -> list[str]:
    """What goes before an Open MPI program. It writes PROGRAM_trace/ in the working folder."""
    tracing = ["-t", "openmpi"]
    if installed := shutil.which("eztrace"):
        return [installed, *tracing]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    prefix = cache / "foretrace-peers/eztrace/usr"
    library = next(prefix.glob("lib/*/libeztrace-core.so"), None)
    if library is None:
        raise FileNotFoundError(f"EZTrace is neither on PATH nor in {prefix}; `make test` gets it")
    paths = [f"{name}={library.parent}" for name in ("EZTRACE_LIBRARY_PATH", "LD_LIBRARY_PATH")]
    return ["env", *paths, str(prefix / "bin/eztrace"), *tracing]
