"""The description of a host, as a recording stores it."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self

from foretrace.tracer.format import _native


@dataclass(frozen=True)
class HostCache:
    """One cache level. `size` and `line` are in bytes, and `shared_by` counts cores."""

    level: int
    size: int
    ways: int
    line: int
    shared_by: int


@dataclass(frozen=True)
class Host:
    """A host's processor and data caches. A value that the system did not report is 0."""

    name: str
    processor: str
    cores: int
    clock_hz: int
    caches: tuple[HostCache, ...]
    core: str = ""
    """The nearest value of node.cpu.model."""
    vector_bytes: int = 0
    measured_clock_hz: int = 0
    memory_bytes_per_s: int = 0
    """One core's bandwidth. This and the measured clock are known only of a recording's host."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        fields = fields | {"caches": tuple(HostCache(**each) for each in fields["caches"])}
        return cls(**fields)


def this_host() -> Host:
    """Return the description of the computer that this process runs on."""
    return Host.from_json(json.loads(_native.describe_host()))


def with_speed(host: Host) -> Host:
    """Return the host with its measured figures, if this process runs on the same kind of host."""
    here = this_host()
    if not here.caches or (here.processor, here.caches) != (host.processor, host.caches):
        return host
    beyond = min(max(3 * here.caches[-1].size, 2**25), 2**29)
    bandwidth, clock_hz = _native.measured_bandwidth(beyond), _native.measured_clock_hz()
    return replace(host, measured_clock_hz=round(clock_hz), memory_bytes_per_s=round(bandwidth))
