"""Runs cachegrind, the peer of the cache simulator."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path


def cachegrind_command(program: Sequence[object], first: str, last: str, output: Path) -> list[str]:
    """Caches are SIZE:WAYS:LINE in bytes. It would otherwise take the host's."""
    caches = {"I1": "32768:8:64", "D1": first, "LL": last}
    options = [f"--{name}={shape.replace(':', ',')}" for name, shape in caches.items()]
    tool = ["valgrind", "--tool=cachegrind", "--cache-sim=yes", f"--cachegrind-out-file={output}"]
    return [*tool, *options, *map(str, program)]


def cachegrind_misses(program: Sequence[object], first: str, last: str, output: Path) -> int:
    """The data misses of the first cache in the program's own source files.

    The pass does not trace the C library's start-up, so it is left out here too.
    """
    command = cachegrind_command(program, first, last, output)
    subprocess.run(command, capture_output=True, check=True)
    return data_misses(output, r"samples/|/c\+\+/")


def data_misses(output: Path, files: str = "") -> int:
    """The first cache's data misses in cachegrind's output, in the source files that match."""
    events: list[str] = []
    misses = 0
    is_own = False
    for line in output.read_text().splitlines():
        if line.startswith("events:"):
            events = line.split()[1:]
        elif line.startswith("fl="):
            is_own = bool(re.search(files, line))
        elif is_own and line[:1].isdigit():
            counts = zip(events, line.split()[1:], strict=False)
            misses += sum(int(count) for event, count in counts if event.startswith("D1"))
    return misses
