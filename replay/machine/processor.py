"""Converts a machine's [node] keys into the times in seconds that the compute models use."""

import math
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from foretrace.replay import _native
from foretrace.replay.machine import node as keys
from foretrace.replay.machine.operations import function_of, operation_of
from foretrace.replay.machine.quantities import CoreTime

_QUEUES = {
    *("reorder_buffer", "scheduler", "lookahead", "load_queue"),
    *("prefetched_lines", "prefetched_streams", "entries"),
}


@dataclass(frozen=True)
class Level:
    """One level of the memory hierarchy, with its costs in seconds."""

    name: str
    latency_s: float
    read_s_per_byte: float
    write_s_per_byte: float
    shared_s_per_byte: float
    miss_interval_s: float
    stride_interval_s: float
    store_interval_s: float
    shared_by: int
    copy_s_per_byte: float
    loaded_latency_s: float = 0.0
    write_allocate: float = 1.0
    retained: float = 0.0
    is_exclusive: bool = False
    shape: dict[str, int] = field(default_factory=lambda: _shape(0, 0, 0))

    def blended(self, other: "Level", share: float) -> "Level":
        """Returns the mean costs if the fraction `share` of the accesses goes to `other`."""
        costs: dict[str, Any] = {
            cost: (1 - share) * getattr(self, cost) + share * getattr(other, cost)
            for cost in (each.name for each in fields(self) if each.type is float)
        }
        return replace(self, **costs)

    def s_per_byte(self, busy_cores: int) -> float:
        """Returns one core's time to read a byte while `busy_cores` cores are reading."""
        return max(self.read_s_per_byte, self.shared_s_per_byte * min(busy_cores, self.shared_by))


def _shape(lines: int, ways: int, page_lines: int) -> dict[str, int]:
    return {"lines": lines, "ways": ways, "page_lines": page_lines}


def _level(name: str, table: keys.Level, clock: float, shared_by: int) -> Level:
    times = (table.latency, table.bandwidth, table.write_bandwidth, table.shared_bandwidth)
    latency, read, write, shared = (time.seconds(clock) for time in times)
    stride, store = (time.seconds(clock) for time in (table.stride_interval, table.store_interval))
    interval = latency / table.parallel_misses if table.parallel_misses else 0
    copy = table.copy_bandwidth.seconds(clock)
    return Level(name, latency, read, write, shared, interval, stride, store, shared_by, copy)


def _main_memory(node: keys.Node, cores_per_domain: int) -> Level:
    memory = node.memory
    loaded_s = memory.loaded_latency.seconds(node.clock)
    queueing_s = max(loaded_s - memory.latency.seconds(node.clock), 0)

    def level(table: keys.Memory) -> Level:
        plain = _level("memory", table, node.clock, cores_per_domain)
        loaded = plain.latency_s + queueing_s
        return replace(plain, loaded_latency_s=loaded, write_allocate=memory.write_allocate)

    local = level(memory)
    if memory.placement == "local":
        return local
    remote = {key: getattr(memory.remote, key) for key in memory.remote.model_fields_set}
    far = level(memory.model_copy(update=remote))
    return replace(
        local.blended(far, 1 - 1 / memory.domains),
        shared_by=cores_per_domain * memory.domains,
        shared_s_per_byte=local.shared_s_per_byte / memory.domains,
    )


def levels(node: keys.Node, footprint: int) -> list[Level]:
    """Returns the memory hierarchy, from the first cache to main memory. `footprint` is the number
    of bytes that the node's ranks use."""
    line = node.caches[0].line
    found = []
    for nth, cache in enumerate(node.caches):
        # The first cache is indexed by virtual addresses, and the others by physical ones.
        page_lines = max(node.pages.size // line, 1) if nth else 0
        level = _level(node.cache_name(nth), cache, node.clock, cache.shared_by)
        shape = _shape(cache.geometry.lines, cache.geometry.ways, page_lines)
        found.append(
            replace(level, shape=shape, is_exclusive=cache.exclusive, retained=cache.retained)
        )
    domains = node.memory.domains
    cores_per_domain = -(-max(node.cores or 1, node.places) // domains)
    memory = _main_memory(node, cores_per_domain)
    if node.hbm is None:
        return [*found, memory]
    hbm = _level("HBM", node.hbm, node.clock, cores_per_domain)
    if node.hbm.mode == "cache":
        lines = max(node.hbm.size // domains // line, 1)
        return [*found, replace(hbm, shape=_shape(lines, 1, 1)), memory]
    return [*found, hbm.blended(memory, max(1 - node.hbm.size / max(footprint, 1), 0))]


def fault_seconds(node: keys.Node) -> float:
    """Returns the time of a page fault. The kernel clears the page, and that bounds a huge one."""
    given_s = node.pages.fault.seconds(node.clock)
    clearing_s = node.pages.size * node.memory.bandwidth.seconds(node.clock)
    return max(given_s, clearing_s) if given_s and node.pages.size > keys.Pages().size else given_s


def barrier_seconds(node: keys.Node) -> float:
    """Returns the time of a barrier of two threads. GCC's and LLVM's take as long as three to five
    transfers of a line between cores, and a message through shared memory takes two."""
    return 2 * node.shared_memory.latency


def peak_flops(node: keys.Node) -> float | None:
    """Returns one core's peak double-precision FLOP/s, or None if an FMA has no interval."""
    interval = operation_of(node.cpu, "fma").interval.seconds(node.clock)
    return 2 * max(node.cpu.vector_size // 8, 1) / interval if interval else None


def processor_fields(node: keys.Node, footprint: int) -> dict[str, Any]:
    """Returns the node's processor parameters in the form that the native core reads."""
    cpu, clock = node.cpu, node.clock

    def cost(operation: keys.Operation) -> dict[str, float]:
        return {
            f"{key}_s": getattr(operation, key).seconds(clock) for key in ("latency", "interval")
        }

    def tlb_fields(tlb: keys.Tlb) -> dict[str, Any]:
        load = tlb.stride_interval.seconds(clock) or tlb.interval.seconds(clock)
        store = tlb.store_interval.seconds(clock) or load
        strides = {"stride_interval_s": load, "store_interval_s": store}
        return {"entries": tlb.entries, "miss": cost(tlb), **strides}

    def given(time: CoreTime | None, otherwise_s: float) -> float:
        return otherwise_s if time is None else time.seconds(clock)

    def latency_s(kind: str) -> float:
        return operation_of(cpu, kind).latency.seconds(clock)

    hierarchy = levels(node, footprint)
    return {
        "levels": [*map(asdict, hierarchy)],
        "tlbs": [*map(tlb_fields, node.pages.tlbs)],
        "kinds": [cost(operation_of(cpu, kind)) for kind in _native.KINDS],
        "functions": [cost(function_of(cpu, name)) for name in _native.MATH_FUNCTIONS],
        "operation": cost(cpu.operation),
        "latency_bound": cpu.mode == "latency",
        "issue_s": 1 / (cpu.width * clock) if cpu.width else 0.0,
        "float_interval_s": cpu.float_interval.seconds(clock),
        "full_vector_interval_s": cpu.full_vector_interval.seconds(clock),
        "arithmetic_interval_s": cpu.arithmetic_interval.seconds(clock),
        "line_interval_s": cpu.line_interval.seconds(clock),
        "cores": node.cores or 0,
        "reorder_buffer": cpu.window or 0,
        "scheduler": cpu.scheduler or 0,
        "lookahead": cpu.lookahead or 0,
        "load_queue": cpu.load_queue or 0,
        "prefetched_streams": cpu.prefetched_streams or 0,
        "prefetched_lines": cpu.prefetched_lines or 0,
        "vector_bytes": cpu.vector_size,
        "divider_bytes": min(cpu.divider_size, cpu.vector_size)
        or cpu.divider_size
        or cpu.vector_size,
        "integer_forwarding_s": given(cpu.integer_forwarding, latency_s("store")),
        "minimum_latency_s": given(cpu.minimum_latency, latency_s("float_add")),
        "float_add_delay_s": cpu.float_add_delay.seconds(clock),
        "late_addend_s": min(cpu.late_addend.seconds(clock), latency_s("fma")),
        "cycle_s": 1 / clock if clock else 0.0,
        # Recent cores fetch a third more µops in a cycle than they dispatch.
        "fetches_per_s": cpu.width * clock / math.ceil(cpu.width * 4 / 3) if cpu.width else 0.0,
        "access_interval_s": cpu.access_interval.seconds(clock),
        "atomic_interval_s": cpu.atomic_interval.seconds(clock),
        "start_interval_s": node.memory.start_interval.seconds(clock),
        "split_interval_s": cpu.split_interval.seconds(clock),
        "fetched_lines": cpu.fetched_lines,
        "fetched_jumps": cpu.fetched_jumps,
        "entry_size": cpu.entry_size or 0,
        "store_lines": cpu.store_lines,
        "conflict_interval_s": cpu.conflict_interval.seconds(clock),
        "conflict_store_interval_s": given(cpu.conflict_store_interval, hierarchy[1].latency_s),
        "fill_interval_s": cpu.fill_interval.seconds(clock),
        "write_back_interval_s": given(cpu.write_back_interval, cpu.fill_interval.seconds(clock)),
        "forms": [],
        "is_x86": cpu.model != keys.ARM,
        "rebuilds": False,
        "has_fma": "fma" in cpu.model_fields_set,
        "has_page_aliasing": cpu.page_aliasing,
        "page_bytes": node.pages.size,
        "fault_s": fault_seconds(node),
        "barrier_s": 0.0,
    }


def shared_by_threads(fields: dict[str, Any], threads: int) -> dict[str, Any]:
    """Returns the fields of one of `threads` hardware threads that are all busy on each core.

    Each gets an equal part of the core's rates, queues, caches and TLBs. Latencies do not change.
    """

    def part(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: part(name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [part(key, item) for item in value]
        if key in _QUEUES:
            return -(-value // threads)
        if key == "fetches_per_s":
            return value / threads
        is_rate = key.endswith("interval_s") or key in {
            "issue_s",
            "cycle_s",
            "read_s_per_byte",
            "write_s_per_byte",
            "copy_s_per_byte",
        }
        return value * threads if is_rate or key in {"shared_by", "cores"} else value

    return {key: part(key, value) for key, value in fields.items()}
