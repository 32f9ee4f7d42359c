"""Measures this host's cores, caches, TLBs and memory.

A probe's result is its interquartile mean over several rounds.
"""

import os
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.replay import MATH_FUNCTIONS
from foretrace.tracer.format.host import Host, HostCache, this_host
from foretrace.tracer.probes.library import Probes, pinned

OPERATIONS = (
    *("integer", "multiply", "integer_division", "float_add", "float_multiply", "fma"),
    *("division", "sqrt", "vector", "convert"),
)
INTERVALS = (
    *("load_interval", "float_load_interval", "line_interval"),
    *("call_interval", "atomic_interval"),
)
_LINE, _PAGE = 64, 4096
_FILLERS, _QUEUE_STEPS, _CHAIN = 16, 48, 256
_FAR_STREAMS, _NEAR_STREAMS, _ROUND_UOPS = 2, 4, 129
_STREAM_COUNTS = (8, 16, 20, 24, 32, 48)
_TLB_PAGES = [size << power for power in range(4, 13) for size in (2, 3)]

Figures = Iterator[tuple[str, float]]

_SYSTEM = Path("/sys/devices/system")


@dataclass(frozen=True)
class NodeCalibration:
    """The measurements of one node. `domains` counts its NUMA domains."""

    host: Host
    domains: int
    memory_bytes: int
    figures: dict[str, float]
    """The measurements by name. Times are in seconds, and bandwidths in bytes per second."""
    spreads: list[float]
    """For each probe, the relative distance between the quartiles of its rounds."""
    fills_domains: bool = True
    """Whether the calibration could use all cores of the NUMA domains that it ran in."""
    sockets: int = 1


def _power_of_two(most: float) -> int:
    return 1 << max(int(most).bit_length() - 1, 0)


def _operations(probes: Probes) -> Figures:
    add = probes("operation_latency", "float_add")
    for name in OPERATIONS:
        probe = "sqrt_add" if name == "sqrt" else name
        yield f"{name}.latency", probes("operation_latency", probe) - (add if name == "sqrt" else 0)
        yield f"{name}.interval", probes("operation_interval", probe)
    in_turn = 2 * probes("operation_latency", "floats")
    yield "float_add_delay", in_turn - add - probes("operation_latency", "float_multiply")
    yield "minimum_latency", probes("operation_latency", "minimum")
    yield "float_interval", probes("operation_interval", "floats")
    for name in (*INTERVALS, "masked_store_interval", "dispatch_interval", "vector_bytes"):
        yield name, probes(name)
    yield "access_interval", min(probes("loads_and_stores", stores) for stores in (1, 2))
    yield "split_interval", probes("vector_loads", 4) - probes("vector_loads", 0)
    integer_load = probes("chase", 64, _LINE, True)
    converted = probes("float_chase") - probes("operation_latency", "convert")
    yield "float_load_delay", converted - integer_load
    yield "store.latency", probes("forwarding") - add
    yield (
        "integer_forwarding",
        probes("integer_forwarding") - probes("operation_latency", "integer"),
    )
    aliased, apart = (probes("loads_after_store", each) for each in (_PAGE, 3 * _PAGE // 2))
    yield "page_aliasing", aliased > 1.1 * apart
    yield "store.interval", probes("store_interval")
    yield "branch.interval", (jump := probes("jump_interval"))
    yield "fetched_lines", 1 if probes("two_line_interval") > 1.5 * jump else 2
    yield "fetched_jumps", 1 if probes("two_jump_interval") > 1.5 * jump else 2
    # A step from 12 to 13 µops shows that two entries of the µop cache are full.
    yield "entry_size", 6 * (probes("dense_loop", True) > 1.4 * probes("dense_loop", False))
    apart = probes("line_interval")
    merged = [lines for lines in (2, 4, 8, 12) if probes("stores_in_turn", lines) < 0.75 * apart]
    yield "store_lines", max(merged, default=1)
    # Half of the branches are mispredicted. The CPU model already waits for the load that feeds
    # the branch, so that load is subtracted.
    misprediction = 2 * (probes("branch", True) - probes("branch", False))
    yield "branch.latency", misprediction - integer_load
    link = probes("operation_latency", "fma")
    for name in MATH_FUNCTIONS:
        yield f"functions.{name}.latency", probes("function", name, True) - link
        yield f"functions.{name}.interval", probes("function", name, False)


def _level(probes: Probes, name: str, size: int, cpus: list[int], groups: int) -> Figures:
    """Measures one cache level, or memory.

    `size` bytes fit in this level but not in the previous one. The node has `groups` instances of
    the level.
    """
    is_shared_cache = len(cpus) > groups and name != "memory"
    chase = probes.fastest if is_shared_cache else probes
    latency = chase("chase", size // _LINE, _LINE, True)
    yield f"{name}.latency", latency
    yield f"{name}.parallel_misses", latency / probes("scatter", size // _LINE, True)
    yield f"{name}.stride_interval", probes("stride", size, False)
    yield f"{name}.store_interval", probes("stride", size, True)
    yield f"{name}.bandwidth", probes.stream(size, cpus[:1], fastest=is_shared_cache)
    updates = probes.stream(size, cpus[:1], writes=True, fastest=is_shared_cache)
    yield f"{name}.update_bandwidth", updates
    if name not in {"caches.0", "memory"}:
        yield f"{name}.copy_bandwidth", 1 / chase("copy", size)
    if len(cpus) > groups:
        share = size if name != "memory" else max(size * groups // len(cpus), size // 8)
        yield f"{name}.shared_bandwidth", probes.stream(share, cpus) / groups


def _conflicts(probes: Probes, caches: Sequence[HostCache]) -> Figures:
    """Measures loads, and stores, that all miss in four sets of the first cache."""
    stride = caches[0].size // max(caches[0].ways, 1) // 4
    size = min(8 * caches[0].size, caches[min(1, len(caches) - 1)].size // 2)
    yield "conflict_interval", (load := probes("conflicts", size, stride, False))
    yield "conflict_store_interval", probes("conflicts", size, stride, True) - load


def _effective_size(probes: Probes, size: int, fitting: int, beyond: int) -> int:
    """Returns the usable size of the last-level cache.

    A virtual machine may share that cache with guests that it cannot see. Misses begin well before
    a cache is full, so the result is accurate only to a factor of two.
    """
    hit, miss = (probes.fastest("chase", each // _LINE, _LINE, True) for each in (fitting, beyond))
    sizes = [size // part for part in (16, 8, 4, 2)]
    costs = [probes.fastest("chase", each // _LINE, _LINE, True) for each in sizes]
    return min(2 * _step(sizes, costs, hit, miss), size)


def retained_share(hit_s: float, twice_s: float, miss_s: float) -> float:
    """Returns a cache's `retained`, from the time of a stream that is twice as long as the cache.

    The model keeps 4/7 of the share at that length. Less than a fifth is taken for LRU and noise.
    """
    share = 7 / 4 * (miss_s - twice_s) / (miss_s - hit_s) if miss_s > hit_s else 0
    return min(share, 1) if share > 0.2 else 0


def _step(sizes: Sequence[int], costs: Sequence[float], low: float, high: float) -> int:
    """Returns the largest size whose cost is below the midpoint of `low` and `high`."""
    below = [size for size, cost in zip(sizes, costs, strict=True) if cost < (low + high) / 2]
    return max(below, default=sizes[0])


def _tlbs(probes: Probes, beyond: int) -> Figures:
    """Measures the TLBs and page faults.

    A TLB miss costs the difference between loading one line from each of many pages, and loading as
    many adjacent lines.
    """
    costs = [
        probes("chase", pages, _PAGE, False) - probes("chase", pages, _LINE, True)
        for pages in _TLB_PAGES
    ]
    first = costs[_TLB_PAGES.index(256)]
    near = _TLB_PAGES.index(256) + 1
    yield "tlbs.0.entries", _step(_TLB_PAGES[:near], costs[:near], 0, first)
    yield "tlbs.0.latency", first
    yield "tlbs.0.interval", probes("page_by_page", 256)
    yield "tlbs.1.entries", _step(_TLB_PAGES, costs, first, (first + 2 * costs[-1]) / 3)
    # A page walk costs most when the page tables miss the caches too.
    lines = beyond // _LINE
    walk = probes("chase", lines, _LINE, False) - probes("chase", lines, _LINE, True)
    yield "tlbs.1.latency", max(walk, costs[-1]) - first
    yield "tlbs.1.interval", probes("scatter", lines, False)
    yield "tlbs.1.stride_interval", probes("column", _TLB_PAGES[-1], False)
    yield "tlbs.1.store_interval", probes("column", _TLB_PAGES[-1], True)
    yield "fault", probes("page_fault", beyond)


def _queues(probes: Probes, beyond: int) -> Figures:
    """Measures the sizes of the core's queues, and the lookahead."""
    sizes = [_FILLERS * (step + 1) for step in range(_QUEUE_STEPS)]
    for name, costs in zip(
        ("window", "load_queue", "scheduler"),
        probes.queues(beyond // _LINE, _QUEUE_STEPS),
        strict=True,
    ):
        overlapped = statistics.median(costs[:3])
        yield name, _step(sizes, costs, overlapped, 2 * overlapped)
    hidden = 1 - probes("chain_link", _CHAIN, True) / probes("chain_link", _CHAIN, False)
    yield "lookahead", max(_CHAIN * hidden, 1)


def prefetched_lines(round_s: float, figures: dict[str, float]) -> float:
    """Returns how far the prefetcher runs ahead of all streams, or 0 if that is far enough.

    `round_s` is the time of the probe `mixed_streams`. If the memory's latency bounds it, then the
    prefetcher and the reorder buffer together are one latency ahead. A line from a cache counts one
    and a half times (replay/cpu/prefetch_window.h).
    """
    inner = figures.get("caches.1.bandwidth", figures["memory.bandwidth"])
    transfers_s = _LINE * (_FAR_STREAMS / figures["memory.bandwidth"] + _NEAR_STREAMS / inner)
    if round_s < 1.2 * max(transfers_s, _ROUND_UOPS * figures["dispatch_interval"]):
        return 0
    rounds = figures["memory.latency"] / round_s - figures["window"] / _ROUND_UOPS
    return (_FAR_STREAMS + 1.5 * _NEAR_STREAMS) * max(rounds, 1)


def prefetched_streams(line_s: Sequence[float]) -> int:
    """Returns the most streams that the prefetcher follows, or 0 if it follows all that were tried.

    `line_s` has the time per line for each of _STREAM_COUNTS. Beyond the limit, it is over twice
    the least.
    """
    least = min(line_s)
    return _step(_STREAM_COUNTS, line_s, least, 3 * least) if line_s[-1] > 2 * least else 0


def domains_in_use(cpus: list[int], system: Path = _SYSTEM) -> int:
    """Returns the number of NUMA domains that hold any of these CPUs."""
    found = {path.parent for cpu in cpus for path in system.glob(f"node/node*/cpu{cpu}")}
    return max(len(found), 1)


def count_sockets(system: Path = _SYSTEM) -> int:
    packages = system.glob("cpu/cpu[0-9]*/topology/physical_package_id")
    return max(len({path.read_text(encoding="ascii") for path in packages}), 1)


def caches_in_use(cpus: list[int], level: int, system: Path = _SYSTEM) -> int:
    """Returns the number of caches of a level that serve any of these CPUs."""
    found = {
        (index / "shared_cpu_list").read_text(encoding="ascii")
        for cpu in cpus
        for index in system.glob(f"cpu/cpu{cpu}/cache/index*")
        if int((index / "level").read_text(encoding="ascii")) == level
    }
    return max(len(found), 1)


def _round(probes: Probes, host: Host, cpus: list[int], beyond: int) -> Figures:
    yield from _operations(probes)
    before = size = 0
    for nth, cache in enumerate(host.caches):
        # The working set is well above the previous level's size, and well below this level's.
        size = _power_of_two(min(6 * before or cache.size, cache.size / 2))
        groups = caches_in_use(cpus, cache.level) if cache.shared_by > 1 else len(cpus)
        yield from _level(probes, f"caches.{nth}", size, cpus, groups)
        before = cache.size
    first = host.caches[0].size
    read, written = (
        probes("busy_stream", 4 * first, writes) - probes("busy_stream", first // 4, writes)
        for writes in (False, True)
    )
    yield from (("fill_interval", read), ("write_back_interval", written - read))
    yield from _conflicts(probes, host.caches)
    yield "last_cache_size", (usable := _effective_size(probes, before, size, beyond))
    lengths = (size, min(2 * usable, beyond), beyond)
    times = [1 / probes.stream(each, cpus[:1], fastest=True) for each in lengths]
    yield "retained", retained_share(*times)
    yield from _level(probes, "memory", beyond, cpus, domains_in_use(cpus))
    joined, apart = (probes("rows", beyond, gap) for gap in (0, 65))
    yield "memory.start_interval", apart if apart > 1.3 * joined else 0
    yield from _tlbs(probes, beyond)
    yield from _queues(probes, beyond)
    in_turn = [probes("many_streams", beyond, count) for count in _STREAM_COUNTS]
    yield "prefetched_streams", prefetched_streams(in_turn)
    # Other processes' traffic slows these streams far more than the chase that gives the latency.
    yield "mixed_streams", probes.fastest("mixed_streams", beyond, _power_of_two(6 * first))


def calibrate_node(rounds: int, progress: Callable[[int], None]) -> NodeCalibration:
    """Measures this host's node in `rounds` rounds, and calls `progress` before each round."""
    host = this_host()
    if not host.caches:
        raise ForetraceError("cannot calibrate: /sys/devices/system/cpu/cpu0/cache lists no caches")
    probes, cpus = Probes(), sorted(os.sched_getaffinity(0))
    with_cpus = {path.parent for path in _SYSTEM.glob("node/node*/cpu[0-9]*")}
    domains = min(max(len(with_cpus), 1), host.cores)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    beyond = _power_of_two(min(max(8 * host.caches[-1].size, 2**28), 2**30, memory / 16))

    for done in range(rounds):
        progress(done)
        with pinned(cpus[0]):
            figures = dict(_round(probes, host, cpus, beyond))
    figures["prefetched_lines"] = prefetched_lines(figures["mixed_streams"], figures)
    spreads = probes.spreads() if rounds > 1 else []
    fills_domains = len(cpus) * domains >= domains_in_use(cpus) * host.cores
    # A virtual machine may give each core a socket of its own, and yet all share one memory.
    sockets = min(count_sockets(), domains)
    return NodeCalibration(host, domains, memory, figures, spreads, fills_domains, sockets)
