"""The lines of a machine file that describe a measured node."""

from collections.abc import Iterator
from typing import Any

from foretrace.replay import _native, load_machine
from foretrace.studies.calibration.node import INTERVALS, OPERATIONS, NodeCalibration

_NOISY = 0.1
_COSTS = ("latency", "interval", "stride_interval", "store_interval")


class _Writer:
    def __init__(self, calibration: NodeCalibration) -> None:
        self.figures = calibration.figures
        # An addition takes one cycle.
        self.cycle_s = self.figures["integer.latency"]

    def cycles(self, name: str) -> str:
        return f'"{max(self.figures[name], 0) / self.cycle_s:.3g} cycles"'

    def nanoseconds(self, name: str) -> str:
        return f'"{max(self.figures[name], 0) * 1e9:.4g} ns"'

    def operation(self, name: str) -> str:
        keys = (key for key in _COSTS if f"{name}.{key}" in self.figures)
        return ", ".join(f"{key} = {self.cycles(f'{name}.{key}')}" for key in keys)

    def level(self, name: str) -> Iterator[str]:
        figures = self.figures

        def rate(per_second: float) -> str:
            if name == "memory":
                return f'"{per_second / 1e9:.4g} GB/s"'
            return f'"{per_second * self.cycle_s:.4g} B/cycle"'

        time = self.nanoseconds if name == "memory" else self.cycles
        yield f"latency = {time(f'{name}.latency')}"
        yield f"bandwidth = {rate(figures[f'{name}.bandwidth'])}"
        if name == "caches.0":
            return
        added = 1 / figures[f"{name}.update_bandwidth"] - 1 / figures[f"{name}.bandwidth"]
        if added > 0:
            yield f"write_bandwidth = {rate(min(1 / added, 1e15))}"
        if shared := figures.get(f"{name}.shared_bandwidth"):
            yield f"shared_bandwidth = {rate(shared)}"
        for key in ("stride_interval", "store_interval"):
            yield f"{key} = {time(f'{name}.{key}')}"
        yield f"parallel_misses = {figures[f'{name}.parallel_misses']:.1f}"

    def cpu(self) -> Iterator[str]:
        figures = self.figures
        yield "[node.cpu]"
        yield f"width = {self.cycle_s / figures['dispatch_interval']:.2f}"
        yield from (
            f"{queue} = {figures[queue]:.0f}" for queue in ("window", "scheduler", "lookahead")
        )
        yield f'vector_size = "{figures["vector_bytes"]:.0f} B"'
        for name in ("float_interval", *INTERVALS, "float_load_delay"):
            yield f"{name} = {self.cycles(name)}"
        mean = f"latency = {self.cycles('fma.latency')}, interval = {self.cycles('float_interval')}"
        yield f"operation = {{ {mean} }}    # for amm"
        for name in (*OPERATIONS, "store", "branch"):
            yield f"{name} = {{ {self.operation(name)} }}"
        yield "\n[node.cpu.functions]"
        for name in _native.MATH_FUNCTIONS:
            yield f"{name} = {{ {self.operation(f'functions.{name}')} }}"

    def pages(self) -> Iterator[str]:
        yield "[node.pages]"
        yield f"fault = {self.nanoseconds('fault')}"
        yield "tlbs = ["
        for name in ("tlbs.0", "tlbs.1"):
            entries = self.figures[f"{name}.entries"]
            yield f"  {{ entries = {entries:.0f}, {self.operation(name)} }},"
        yield "]\n"


def _cache(cache: dict[str, Any], usable: float) -> Iterator[str]:
    size, note = cache["size"], ""
    if usable < 0.99 * size:
        one_set = cache["ways"] * cache["line"]
        size, note = int(usable) // one_set * one_set, f"    # of the system's {size // 1024} KiB"
    text = f"{size} B" if size % 1024 else f"{size // 1024} KiB"
    yield f'[[node.caches]]\nname = "{cache["name"]}"\nsize = "{text}"{note}'
    yield f'ways = {cache["ways"]}\nline = "{cache["line"]} B"'
    yield f"shared_by = {cache['shared_by']}"


def keys(calibration: NodeCalibration) -> Iterator[str]:
    yield f"cores = {calibration.host.cores}"
    yield f'clock = "{1e-9 / _Writer(calibration).cycle_s:.4g} GHz"    # with one busy core'


def tables(calibration: NodeCalibration) -> Iterator[str]:
    host, writer = calibration.host, _Writer(calibration)
    yield "# The geometry of the caches is the system's."
    for nth, cache in enumerate(load_machine("local").info()["caches"]):
        is_last = nth == len(host.caches) - 1
        yield from _cache(cache, writer.figures["last_cache_size"] if is_last else cache["size"])
        yield "\n".join(writer.level(f"caches.{nth}")) + "\n"
    yield f'[node.memory]\nsize = "{calibration.memory_bytes // 2**20} MiB"'
    yield f"domains = {calibration.domains}"
    yield "\n".join(writer.level("memory")) + "\n"
    yield from writer.pages()
    yield from writer.cpu()
    yield ""


def noise_warnings(calibration: NodeCalibration) -> list[str]:
    noisy = [spread for spread in calibration.spreads if spread > _NOISY]
    if 4 * len(noisy) < len(calibration.spreads) or not noisy:
        return []
    return [
        f"{len(noisy)} of {len(calibration.spreads)} probes spread by over {100 * _NOISY:.0f} % "
        "between rounds. Something else may be running on this host."
    ]
