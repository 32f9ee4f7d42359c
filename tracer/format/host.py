"""The description of a host, as a recording stores it."""

import json
from dataclasses import dataclass
from typing import Any, Self

from foretrace.tracer.format import _native


@dataclass(frozen=True)
class HostCache:
    level: int
    size: int
    ways: int
    line: int
    shared_by: int


@dataclass(frozen=True)
class Host:
    """Figures that the system did not give are 0."""

    name: str
    processor: str
    cores: int
    clock_hz: int
    caches: tuple[HostCache, ...]

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        fields = fields | {"caches": tuple(HostCache(**each) for each in fields["caches"])}
        return cls(**fields)


def this_host() -> Host:
    return Host.from_json(json.loads(_native.describe_host()))
