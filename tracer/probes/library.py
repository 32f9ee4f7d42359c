"""The probes, built for this host's processor and called in this process."""

import ctypes
import os
import statistics
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from foretrace.tracer.format.host import this_host
from foretrace.tracer.toolchain.shared_library import TRACER, SharedLibrary, host_compiler
from foretrace.tracer.toolchain.tools import run_tool

_NEEDS = "a C++20 compiler (Debian, Ubuntu: g++)"
_FLAGS = ("-O2", "-march=native", "-fno-math-errno", "-ffp-contract=fast", "-fno-tree-vectorize")
_Ready = ctypes.CFUNCTYPE(None)


def _middle(values: Sequence[float]) -> list[float]:
    return sorted(values)[len(values) // 4 : len(values) - len(values) // 4]


def typical(values: Sequence[float]) -> float:
    """The mean between the quartiles. A shared host has faster and slower spells, and a program
    runs through both, so the fastest would be too fast and the median would jump between them."""
    return statistics.fmean(_middle(values))


class Probes:
    def __init__(self) -> None:
        compiler = host_compiler("calibrating", _NEEDS)
        library = SharedLibrary(
            name="probes",
            title="the probes",
            needs=_NEEDS,
            compiler=compiler,
            toolchain=run_tool([compiler, "--version"]) + this_host().processor,
            folders=(TRACER / "probes",),
            compile_flags=(*_FLAGS, "-falign-loops=64"),
            link_flags=("-ldl",),
        )
        self._library = ctypes.CDLL(str(library.path()))
        self._times: dict[Hashable, list[float]] = defaultdict(list)

    def _typical(self, key: Hashable, seconds: float) -> float:
        self._times[key].append(seconds)
        return typical(self._times[key])

    def spreads(self) -> list[float]:
        repeated = [times for times in self._times.values() if len(times) > 1 and min(times) > 0]
        return [max(_middle(times)) / min(_middle(times)) - 1 for times in repeated]

    def __call__(self, probe: str, *arguments: int | str) -> float:
        """The typical seconds so far for one operation. The C++ files say which."""
        return self._typical((probe, *arguments), self._run(probe, *arguments))

    def fastest(self, probe: str, *arguments: int | str) -> float:
        """For hits in a cache that others may empty: any slower round had misses."""
        self(probe, *arguments)
        return min(self._times[probe, *arguments])

    def _run(self, probe: str, *arguments: object) -> float:
        function = self._library[probe]
        function.restype = ctypes.c_double
        words = [
            each.encode() if isinstance(each, str) else
            ctypes.c_uint64(each) if isinstance(each, int) else each
            for each in arguments
        ]  # fmt: skip
        return float(function(*words))

    def queues(self, lines: int, steps: int) -> tuple[list[float], list[float]]:
        window, scheduler = ((ctypes.c_double * steps)() for _ in range(2))
        self._run("queues", lines, steps, window, scheduler)
        return (
            [self._typical(("window", step), time) for step, time in enumerate(window)],
            [self._typical(("scheduler", step), time) for step, time in enumerate(scheduler)],
        )

    def stream(self, size: int, cpus: Sequence[int], *, writes: bool = False) -> float:
        """Bytes a second of all `cpus` together, each on `size` bytes of its own."""
        barrier = threading.Barrier(len(cpus))

        def wait() -> None:
            barrier.wait()

        def on(cpu: int) -> float:
            with pinned(cpu):
                return 1 / self._run("stream", size, writes, _Ready(wait))

        with ThreadPoolExecutor(len(cpus)) as pool:
            return 1 / self._typical((size, *cpus, writes), 1 / sum(pool.map(on, cpus)))


@contextmanager
def pinned(cpu: int) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {cpu})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
