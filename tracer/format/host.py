"""The description of a host, as a recording stores it."""

import json
from dataclasses import dataclass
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

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        fields = fields | {"caches": tuple(HostCache(**each) for each in fields["caches"])}
        return cls(**fields)


def this_host() -> Host:
    """Return the description of the computer that this process runs on."""
    return Host.from_json(json.loads(_native.describe_host()))
