"""Writes the keys of a machine file that describe a measured node."""

from collections.abc import Iterable, Iterator
from typing import Any

from tomlkit import aot

from foretrace.replay import MATH_FUNCTIONS, load_machine
from foretrace.studies.calibration.entries import Entry, inline, lines, noted, table
from foretrace.studies.calibration.node import INTERVALS, OPERATIONS, NodeCalibration

# The middle of the two-socket presets.
TYPICAL_SOCKET_LINK = {"latency": "80 ns", "bandwidth": "55 GB/s"}
_DELAYS = ("float_load_delay", "float_add_delay", "integer_forwarding", "fill_interval")
_SPECIAL_CASES = (
    "minimum_latency",
    "write_back_interval",
    "split_interval",
    "masked_store_interval",
    "conflict_interval",
    "conflict_store_interval",
)
_COUNTS = (
    "fetched_lines",
    "fetched_jumps",
    "store_lines",
    "window",
    "load_queue",
    "scheduler",
    "lookahead",
)
_COUNTS_IF_SEEN = ("entry_size", "prefetched_lines", "prefetched_streams")
_NOISY = 0.1
_COSTS = ("latency", "interval", "stride_interval", "store_interval")


class _Writer:
    """Formats a node's measurements as the entries of a machine file."""

    def __init__(self, calibration: NodeCalibration) -> None:
        self.figures, self.core = calibration.figures, calibration.host.core
        # The clock period is taken from the latency of an integer addition, which is one cycle.
        self.cycle_s = self.figures["integer.latency"]

    def cycles(self, name: str) -> str:
        return f"{max(self.figures[name], 0) / self.cycle_s:.3g} cycles"

    def nanoseconds(self, name: str) -> str:
        return f"{max(self.figures[name], 0) * 1e9:.4g} ns"

    def operation(self, name: str) -> dict[str, str]:
        keys = (key for key in _COSTS if f"{name}.{key}" in self.figures)
        return {key: self.cycles(f"{name}.{key}") for key in keys}

    def level(self, name: str) -> Iterator[Entry]:
        figures = self.figures

        def rate(per_second: float) -> str:
            if name == "memory":
                return f"{per_second / 1e9:.4g} GB/s"
            return f"{per_second * self.cycle_s:.4g} B/cycle"

        time = self.nanoseconds if name == "memory" else self.cycles
        yield "latency", time(f"{name}.latency")
        yield "bandwidth", rate(figures[f"{name}.bandwidth"])
        if name == "caches.0":
            return
        # The probe writes half of what it reads, as most loops do at most.
        added = 2 / figures[f"{name}.update_bandwidth"] - 2 / figures[f"{name}.bandwidth"]
        if added > 0:
            yield "write_bandwidth", rate(min(1 / added, 1e15))
        if shared := figures.get(f"{name}.shared_bandwidth"):
            yield "shared_bandwidth", rate(shared)
        if copied := figures.get(f"{name}.copy_bandwidth"):
            yield "copy_bandwidth", rate(copied)
        for key in ("stride_interval", "store_interval"):
            yield key, time(f"{name}.{key}")
        if figures.get(f"{name}.start_interval"):
            yield "start_interval", time(f"{name}.start_interval")
        yield "parallel_misses", round(figures[f"{name}.parallel_misses"], 1)

    def cpu(self) -> Iterator[Entry]:
        figures = self.figures
        if self.core:
            yield "model", noted(self.core, "the nearest core that LLVM describes")
        yield "width", round(self.cycle_s / figures["dispatch_interval"], 2)
        for count in _COUNTS:
            yield count, round(figures[count])
        for count in _COUNTS_IF_SEEN:
            if seen := round(figures[count]):
                yield count, seen
        yield "page_aliasing", bool(figures["page_aliasing"])
        yield "vector_size", f"{figures['vector_bytes']:.0f} B"
        for name in ("float_interval", "access_interval", *INTERVALS, *_DELAYS, *_SPECIAL_CASES):
            yield name, self.cycles(name)
        mean = {"latency": self.cycles("fma.latency"), "interval": self.cycles("float_interval")}
        yield "operation", noted(inline(mean), "used by the amm compute model")
        for name in (*OPERATIONS, "store", "branch"):
            yield name, inline(self.operation(name))
        costs = {name: self.operation(f"functions.{name}") for name in MATH_FUNCTIONS}
        yield "functions", table((name, inline(cost)) for name, cost in costs.items())

    def pages(self) -> Iterator[Entry]:
        yield "fault", self.nanoseconds("fault")
        tlbs = (
            inline({"entries": round(self.figures[f"{name}.entries"]), **self.operation(name)})
            for name in ("tlbs.0", "tlbs.1")
        )
        yield "tlbs", lines(tlbs)


def _cache(cache: dict[str, Any], usable: float) -> Iterator[Entry]:
    size, one_set = cache["size"], cache["ways"] * cache["line"]
    kept = int(usable) // one_set * one_set if usable < 0.99 * size else size
    text = f"{kept} B" if kept % 1024 else f"{kept // 1024} KiB"
    yield "name", cache["name"]
    yield (
        "size",
        text if kept == size else noted(text, f"usable; the system reports {size // 1024} KiB"),
    )
    yield "ways", cache["ways"]
    yield "line", f"{cache['line']} B"
    yield "shared_by", cache["shared_by"]


def _keys(calibration: NodeCalibration) -> Iterator[Entry]:
    yield "cores", calibration.host.cores
    yield "clock", noted(f"{1e-9 / _Writer(calibration).cycle_s:.4g} GHz", "with one busy core")
    if calibration.sockets > 1:
        yield "sockets", calibration.sockets
        yield "socket_link", inline(TYPICAL_SOCKET_LINK)


def _tables(calibration: NodeCalibration) -> Iterator[Entry]:
    host, writer, caches = calibration.host, _Writer(calibration), aot()
    for nth, cache in enumerate(load_machine("local").info()["caches"]):
        is_last = nth == len(host.caches) - 1
        usable = writer.figures["last_cache_size"] if is_last else cache["size"]
        entries = [*_cache(cache, usable), *writer.level(f"caches.{nth}")]
        if is_last and (retained := writer.figures["retained"]):
            entries.append(("retained", round(retained, 2)))
        caches.append(table(entries))
    if caches:
        yield "The cache geometry is what the operating system reports."
        yield "caches", caches
    memory = {"size": f"{calibration.memory_bytes // 2**20} MiB", "domains": calibration.domains}
    yield "memory", table([*memory.items(), *writer.level("memory")])
    yield "pages", table(writer.pages())
    yield "cpu", table(writer.cpu())


def node_entries(
    calibration: NodeCalibration | None, cores: int | None, for_mpi: Iterable[Entry]
) -> Iterator[Entry]:
    """Yields the entries of [node]: what was measured of it, or else its cores, and `for_mpi`."""
    if calibration:
        yield from _keys(calibration)
    elif cores:
        yield "cores", cores
    yield from for_mpi
    if calibration:
        yield from _tables(calibration)


def noise_warnings(calibration: NodeCalibration) -> list[str]:
    """Returns a warning if a quarter or more of the probes varied much between rounds."""
    noisy = [spread for spread in calibration.spreads if spread > _NOISY]
    if 4 * len(noisy) < len(calibration.spreads) or not noisy:
        return []
    return [
        f"{len(noisy)} of {len(calibration.spreads)} probes varied by over {100 * _NOISY:.0f} % "
        "between rounds. Something else may be running on this host."
    ]
