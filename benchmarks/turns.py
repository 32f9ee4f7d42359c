"""Runs whole processes in turns, so that a slow spell of the host hits them all alike."""

import compileall
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent
_PACKAGES = ("analysis", "base", "foretrace", "replay", "studies", "tracer")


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
        with tempfile.TemporaryFile("w+") as output:
            start = time.perf_counter()
            child = subprocess.Popen(words, stdout=output)
            _, status, usage = os.wait4(child.pid, 0)
            self.all_seconds.append(time.perf_counter() - start)
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            self.output = output.read()
        if child.returncode != 0:
            sys.exit(f"{' '.join(words)} failed")
        self.peak_bytes = max(self.peak_bytes, usage.ru_maxrss * 1024)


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
