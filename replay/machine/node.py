"""The keys of a machine file's [node]. A key left out adds no cost."""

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

Queue = Annotated[int, Field(ge=1, le=4096)]
Several = Annotated[float, Field(gt=0, le=4096)]


class NodePower(Power):
    in_mpi: Watts | None = None


class SharedMemory(Channel):
    shared_bandwidth: Bandwidth = math.inf
    burst: Size = 0

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.burst and math.isinf(self.shared_bandwidth):
            raise KeyFaultError("burst", "needs shared_bandwidth, the rate that it may exceed")
        return self


class Path(Table):
    """Bandwidths are held as the time for one byte."""

    latency: Cycles = CoreTime()
    bandwidth: CoreBandwidth = CoreTime()


class Level(Path):
    write_bandwidth: CoreBandwidth = CoreTime()
    shared_bandwidth: CoreBandwidth = CoreTime()
    stride_interval: Cycles = CoreTime()
    store_interval: Cycles = CoreTime()
    parallel_misses: Several | None = None


class Cache(Level):
    name: Text = ""
    size: Size
    ways: Count | None = None
    line: Size = 64
    shared_by: Count = 1

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.size, self.ways or self.size // max(self.line, 1), self.line)

    @model_validator(mode="after")
    def _is_a_cache(self) -> Self:
        _ = self.geometry
        return self


class Memory(Level):
    size: Size = 0
    domains: Count = 1
    placement: Annotated[Literal["local", "interleaved"], Named] = "local"
    remote: Path = Path.model_construct()


class Hbm(Level):
    size: Size
    mode: Annotated[Literal["flat", "cache"], Named] = "flat"


class Operation(Table):
    latency: Cycles = CoreTime()
    interval: Cycles = CoreTime()


_FREE = Operation.model_construct()


class Tlb(Operation):
    entries: Count
    stride_interval: Cycles = CoreTime()
    store_interval: Cycles = CoreTime()


class Pages(Table):
    size: Size = 4096
    fault: Cycles = CoreTime()
    tlbs: Annotated[list[Tlb], Field(max_length=4)] = []

    @model_validator(mode="after")
    def _is_a_page(self) -> Self:
        if self.size.bit_count() != 1 or not 2**12 <= self.size <= 2**30:
            raise KeyFaultError("size", "a page is a power of two from 4 KiB to 1 GiB")
        return self


class Cpu(Table):
    mode: Annotated[Literal["throughput", "latency"], Named] = "throughput"
    width: Several | None = None
    window: Queue | None = None
    scheduler: Queue | None = None
    lookahead: Queue | None = None
    vector_size: Size = 0
    float_interval: Cycles = CoreTime()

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
    float_load_delay: Cycles = CoreTime()
    line_interval: Cycles = CoreTime()
    store: Operation = _FREE
    branch: Operation = _FREE
    call_interval: Cycles = CoreTime()
    math: Operation = _FREE
    functions: dict[str, Operation] = {}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name in self.functions:
            if name not in _native.MATH_FUNCTIONS:
                raise KeyFaultError(f"functions.{name}", unknown_key(name, _native.MATH_FUNCTIONS))
        if self.vector_size and not 8 <= self.vector_size <= 1024:
            raise KeyFaultError("vector_size", "is outside the limits, 8 B to 1 KiB")
        return self


def _core_times(value: object) -> Iterator[CoreTime]:
    if isinstance(value, CoreTime):
        yield value
    elif isinstance(value, Table | dict | list):
        for part in value if isinstance(value, list) else dict(value).values():
            yield from _core_times(part)


class Node(Table):
    ranks: Count | None = None
    cores: Count | None = None
    compute_scale: Annotated[float, Field(ge=0, le=1e6)] = 1.0
    gpu_scale: Annotated[float, Field(ge=0, le=1e6)] = 1.0
    clock: Hertz = 0.0
    power: NodePower | None = None
    shared_memory: SharedMemory = SharedMemory.model_construct()
    caches: Annotated[list[Cache], Field(max_length=8)] = []
    memory: Memory = Memory.model_construct()
    hbm: Hbm | None = None
    pages: Pages = Pages.model_construct()
    cpu: Cpu = Cpu.model_construct()

    @property
    def places(self) -> int:
        return self.ranks or self.cores or 1

    @property
    def capacity(self) -> int:
        """The bytes that programs can hold; 0 if the file does not say."""
        adds = self.hbm.size if self.hbm and self.hbm.mode == "flat" else 0
        return self.memory.size + adds if self.memory.size else 0

    def cache_name(self, level: int) -> str:
        return self.caches[level].name or f"L{level + 1}"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.clock and (self.cpu.width or any(t.in_cycles for t in _core_times(self))):
            raise KeyFaultError("clock", 'is needed for the figures in cycles, such as "2.4 GHz"')
        if len({cache.line for cache in self.caches}) > 1:
            raise KeyFaultError("caches", "all levels must have the same line size")
        if self.memory.placement == "interleaved" and not self.memory.remote.model_fields_set:
            raise KeyFaultError("memory.remote", "is needed for interleaved placement")
        return self
