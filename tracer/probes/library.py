"""Builds the CPU and memory microbenchmarks (probes) for this host, and runs them in-process."""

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
    """Returns the interquartile mean of repeated timings.

    A shared host has faster and slower periods, and a program runs through both. The minimum would
    therefore be too fast, and the median would jump between the two speeds.
    """
    return statistics.fmean(_middle(values))


class Probes:
    """Runs the probes of core.cpp and memory.cpp by name, and keeps every timing so far."""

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
        """Returns each repeated measurement's interquartile range, relative to its lower end."""
        repeated = [times for times in self._times.values() if len(times) > 1 and min(times) > 0]
        return [max(_middle(times)) / min(_middle(times)) - 1 for times in repeated]

    def __call__(self, probe: str, *arguments: int | str) -> float:
        """Runs a probe again, and returns the interquartile mean of its seconds per operation.

        The C++ files describe the operation that each probe times.
        """
        return self._typical((probe, *arguments), self._run(probe, *arguments))

    def fastest(self, probe: str, *arguments: int | str) -> float:
        """Runs a probe again, and returns its lowest seconds per operation so far.

        The minimum suits the hit latency of a cache that other processes may evict from, because
        any slower round included misses.
        """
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

    def queues(self, lines: int, steps: int) -> list[list[float]]:
        """Runs the probe of the core's queues, and returns a time for each step: for the reorder
        buffer, for the load queue and for the reservation station."""
        queues = [(ctypes.c_double * steps)() for _ in range(3)]
        self._run("queues", lines, steps, *queues)
        return [
            [self._typical(("queues", nth, step), time) for step, time in enumerate(times)]
            for nth, times in enumerate(queues)
        ]

    def stream(
        self, size: int, cpus: Sequence[int], *, writes: bool = False, fastest: bool = False
    ) -> float:
        """Returns the total bandwidth of `cpus` in bytes/s, each CPU on `size` private bytes."""
        barrier = threading.Barrier(len(cpus))

        def on(cpu: int) -> float:
            with pinned(cpu):
                return 1 / self._run("stream", size, writes, _Ready(barrier.wait))

        with ThreadPoolExecutor(len(cpus)) as pool:
            seconds = self._typical(key := (size, *cpus, writes), 1 / sum(pool.map(on, cpus)))
        return 1 / (min(self._times[key]) if fastest else seconds)


@contextmanager
def pinned(cpu: int) -> Iterator[None]:
    """Pins the calling thread to `cpu` for the duration of the `with` block."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {cpu})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
