"""Runs whole processes in turns, so that a slow spell of the host hits them all alike."""

import compileall
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent
_PACKAGES = ("analysis", "base", "foretrace", "replay", "studies", "tracer")
# A child's peak memory starts at its parent's, so a small process stands between.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


@dataclass
class Runs:
    """Of one command."""

    all_seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    output: str = ""

    @property
    def seconds(self) -> float:
        return statistics.median(self.all_seconds)

    def add(self, command: Sequence[object]) -> None:
        words = [str(word) for word in command]
        done = subprocess.run(
            [sys.executable, "-IS", "-c", _STOPWATCH, *words], capture_output=True, text=True
        )
        if done.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{done.stderr[-2000:]}{done.stdout[-2000:]}")
        seconds, peak_kib = done.stderr.split()[-2:]
        self.output = done.stdout
        self.all_seconds.append(float(seconds))
        self.peak_bytes = max(self.peak_bytes, int(peak_kib) * 1024)


def on_one_core(command: list[object]) -> list[object]:
    return ["taskset", "--cpu-list", min(os.sched_getaffinity(0)), *command]


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Is the working folder meanwhile."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        yield Path(scratch)


def take_turns(
    commands: Mapping[str, Sequence[object]],
    order: Sequence[str],
    before_each: Callable[[], object] = lambda: None,
) -> dict[str, Runs]:
    """`order` names a command once for each of its runs."""
    # As installing does. A checkout has no bytecode under PYTHONDONTWRITEBYTECODE.
    for package in _PACKAGES:
        compileall.compile_dir(ROOT / package, quiet=1)
    runs = {name: Runs() for name in commands}
    for name in order:
        before_each()
        runs[name].add(commands[name])
    return runs
