"""The keys of a machine file's [node] table. An omitted key adds no cost."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from foretrace.replay import _native
from foretrace.replay.machine.faults import KeyFaultError, unknown_key
from foretrace.replay.machine.geometry import Geometry
from foretrace.replay.machine.quantities import CoreTime
from foretrace.replay.machine.tables import (
    Bandwidth,
    Channel,
    CoreBandwidth,
    Count,
    Cycles,
    Hertz,
    Named,
    Power,
    Size,
    Table,
    Text,
    Watts,
)
from foretrace.tracer.format.cores import CORES

ARM = "aarch64"
"""The value of node.cpu.model for every core of that architecture."""
Queue = Annotated[int, Field(ge=1, le=4096)]
Several = Annotated[float, Field(gt=0, le=4096)]


class NodePower(Power):
    """A node's power draw, optionally with a separate value for time spent in MPI."""

    in_mpi: Watts | None = None


class SharedMemory(Channel):
    """The costs of messages within a node."""

    shared_bandwidth: Bandwidth = math.inf
    burst: Size = 0

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.burst and math.isinf(self.shared_bandwidth):
            raise KeyFaultError("burst", "needs shared_bandwidth, the rate that a burst may exceed")
        return self


class Path(Table):
    """The latency and bandwidth of a path to memory. Bandwidths are stored as time per byte."""

    latency: Cycles = CoreTime()
    bandwidth: CoreBandwidth = CoreTime()


class Level(Path):
    """The costs that every level of the memory hierarchy has."""

    write_bandwidth: CoreBandwidth = CoreTime()
    shared_bandwidth: CoreBandwidth = CoreTime()
    copy_bandwidth: CoreBandwidth = CoreTime()
    stride_interval: Cycles = CoreTime()
    store_interval: Cycles = CoreTime()
    parallel_misses: Several | None = None


class Cache(Level):
    """An entry of node.caches."""

    name: Text = ""
    size: Size
    ways: Count | None = None
    line: Size = 64
    shared_by: Count = 1
    exclusive: bool = False
    retained: Annotated[float, Field(ge=0, le=1)] = 0.0

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.size, self.ways or self.size // max(self.line, 1), self.line)

    @model_validator(mode="after")
    def _is_a_cache(self) -> Self:
        _ = self.geometry
        return self


class Memory(Level):
    """The node.memory table: main memory and its NUMA domains."""

    size: Size = 0
    domains: Count = 1
    loaded_latency: Cycles = CoreTime()
    start_interval: Cycles = CoreTime()
    write_allocate: Annotated[float, Field(ge=0, le=1)] = 1.0
    placement: Annotated[Literal["local", "interleaved"], Named] = "local"
    remote: Path = Path.model_construct()


class Hbm(Level):
    """The node.hbm table: high-bandwidth memory, used as flat memory or as a cache."""

    size: Size
    mode: Annotated[Literal["flat", "cache"], Named] = "flat"


class Operation(Table):
    """The latency and the reciprocal throughput (`interval`) of one kind of µop."""

    latency: Cycles = CoreTime()
    interval: Cycles = CoreTime()


_FREE = Operation.model_construct()


class Tlb(Operation):
    """An entry of node.pages.tlbs: a TLB's capacity and the costs of missing it."""

    entries: Count
    stride_interval: Cycles = CoreTime()
    store_interval: Cycles = CoreTime()


class Pages(Table):
    """The node.pages table: the page size, the cost of a page fault, and the TLBs."""

    size: Size = 4096
    fault: Cycles = CoreTime()
    tlbs: Annotated[list[Tlb], Field(max_length=4)] = []

    @model_validator(mode="after")
    def _is_a_page(self) -> Self:
        if self.size.bit_count() != 1 or not 2**12 <= self.size <= 2**30:
            raise KeyFaultError("size", "must be a power of two from 4 KiB to 1 GiB")
        return self


class Cpu(Table):
    """The node.cpu table: a core's out-of-order resources and the costs of its µops."""

    mode: Annotated[Literal["throughput", "latency"], Named] = "throughput"
    model: Annotated[str | None, Named] = None
    threads: Annotated[int, Field(ge=1, le=8)] = 1
    width: Several | None = None
    fetched_lines: Annotated[int, Field(ge=1, le=8)] = 2
    fetched_jumps: Annotated[int, Field(ge=1, le=2)] = 1
    entry_size: Annotated[int, Field(ge=1, le=16)] | None = None
    window: Queue | None = None
    scheduler: Queue | None = None
    lookahead: Queue | None = None
    load_queue: Queue | None = None
    prefetched_lines: Queue | None = None
    prefetched_streams: Annotated[int, Field(ge=1, le=64)] | None = None
    vector_size: Size = 0
    divider_size: Size = 0
    float_interval: Cycles = CoreTime()
    full_vector_interval: Cycles = CoreTime()
    arithmetic_interval: Cycles = CoreTime()

    operation: Operation = _FREE
    integer: Operation = _FREE
    multiply: Operation = _FREE
    float_add: Operation = _FREE
    float_multiply: Operation = _FREE
    fma: Operation = _FREE
    vector: Operation = _FREE
    convert: Operation = _FREE
    division: Operation = _FREE
    sqrt: Operation = _FREE
    integer_division: Operation = _FREE
    load_interval: Cycles = CoreTime()
    float_load_interval: Cycles = CoreTime()
    access_interval: Cycles = CoreTime()
    float_load_delay: Cycles = CoreTime()
    float_add_delay: Cycles = CoreTime()
    minimum_latency: Cycles | None = None
    late_addend: Cycles = CoreTime()
    split_interval: Cycles = CoreTime()
    masked_store_interval: Cycles | None = None
    fill_interval: Cycles = CoreTime()
    write_back_interval: Cycles | None = None
    conflict_interval: Cycles = CoreTime()
    conflict_store_interval: Cycles | None = None
    line_interval: Cycles = CoreTime()
    store_lines: Annotated[int, Field(ge=1, le=64)] = 1
    store: Operation = _FREE
    page_aliasing: bool = True
    integer_forwarding: Cycles | None = None
    branch: Operation = _FREE
    call_interval: Cycles = CoreTime()
    atomic_interval: Cycles = CoreTime()
    math: Operation = _FREE
    functions: dict[str, Operation] = {}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name in self.functions:
            if name not in _native.MATH_FUNCTIONS:
                raise KeyFaultError(f"functions.{name}", unknown_key(name, _native.MATH_FUNCTIONS))
        for key in ("vector_size", "divider_size"):
            if (size := getattr(self, key)) and not 8 <= size <= 1024:
                raise KeyFaultError(key, "is outside the limits, 8 B to 1 KiB")
        if self.model not in {None, *CORES, ARM}:
            raise KeyFaultError("model", f"is not one of {', '.join((*CORES, ARM))}")
        return self


def _core_times(value: object) -> Iterator[CoreTime]:
    if isinstance(value, CoreTime):
        yield value
    elif isinstance(value, Table | dict | list):
        for part in value if isinstance(value, list) else dict(value).values():
            yield from _core_times(part)


class Turbo(Table):
    """An entry of node.turbo: the factor on node.clock while a socket has this many busy cores."""

    cores: Count
    factor: Annotated[float, Field(ge=0.1, le=10)]


class Node(Table):
    """The [node] table: the processor, memory and power of each node."""

    ranks: Count | None = None
    cores: Count | None = None
    compute_scale: Annotated[float, Field(ge=0, le=1e6)] = 1.0
    gpu_scale: Annotated[float, Field(ge=0, le=1e6)] = 1.0
    clock: Hertz = 0.0
    turbo: Annotated[list[Turbo], Field(max_length=64)] = []
    sockets: Annotated[int, Field(ge=1, le=64)] = 1
    socket_link: Channel = Channel.model_construct()
    nics: Annotated[int, Field(ge=1, le=16)] = 1
    io_bandwidth: Bandwidth = math.inf
    memory_traffic: bool = False
    power: NodePower | None = None
    shared_memory: SharedMemory = SharedMemory.model_construct()
    caches: Annotated[list[Cache], Field(max_length=8)] = []
    memory: Memory = Memory.model_construct()
    hbm: Hbm | None = None
    pages: Pages = Pages.model_construct()
    cpu: Cpu = Cpu.model_construct()

    @property
    def places(self) -> int:
        """The number of ranks that one node can run."""
        return self.ranks or self.cores or 1

    @property
    def capacity(self) -> int:
        """The bytes of memory that programs can use, or 0 if the file gives no memory size."""
        adds = self.hbm.size if self.hbm and self.hbm.mode == "flat" else 0
        return self.memory.size + adds if self.memory.size else 0

    def with_busy_cores(self, busy: float) -> Self:
        """Returns the node at the clock that it has while `busy` consecutive cores work."""
        if not self.turbo:
            return self
        busy = min(busy, (self.cores or busy) / self.sockets)
        below = [step for step in self.turbo if step.cores <= busy][-1:] or self.turbo[:1]
        above = [step for step in self.turbo if step.cores > busy][:1] or below
        low, high = below[0], above[0]
        share = (busy - low.cores) / (high.cores - low.cores) if high != low else 0
        factor = low.factor + share * (high.factor - low.factor)
        return self.model_copy(update={"clock": self.clock * factor, "turbo": []})

    def cache_name(self, level: int) -> str:
        return self.caches[level].name or f"L{level + 1}"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.clock and (self.cpu.width or any(t.in_cycles for t in _core_times(self))):
            raise KeyFaultError("clock", 'is needed for the figures in cycles, such as "2.4 GHz"')
        if (steps := [step.cores for step in self.turbo]) != sorted(set(steps)):
            raise KeyFaultError("turbo", "the numbers of cores must increase from entry to entry")
        if len({cache.line for cache in self.caches}) > 1:
            raise KeyFaultError("caches", "all levels must have the same line size")
        if self.memory.placement == "interleaved" and not self.memory.remote.model_fields_set:
            raise KeyFaultError("memory.remote", "is needed for interleaved placement")
        return self
