"""The file in which a recording keeps what LLVM's scheduling models say of its instructions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from foretrace.base.versioned import read_versioned, validated, write_versioned

# Each has a scheduling model of its own in LLVM, under this name.
CORES = (
    *("sandybridge", "haswell", "broadwell", "skylake", "skylake-avx512", "icelake-server"),
    *("alderlake", "sapphirerapids", "znver1", "znver2", "znver3", "znver4"),
)
CODE_FILE, CORES_FILE = "code.ftm", "cores.json"
_MOST_PORTS, _MOST_FORMS, _MOST_CYCLES = 256, 2**16 - 1, 2**16

Form = tuple[int, int, list[tuple[int, int]]]
"""An instruction's µops, its latency, and the cycles for which it uses each group of ports."""


@dataclass(frozen=True)
class Core:
    """One scheduling model."""

    ports: list[int]
    """The number of ports in each group."""
    forms: list[Form | None]

    def __post_init__(self) -> None:
        if len(self.ports) > _MOST_PORTS or not all(0 < n <= _MOST_PORTS for n in self.ports):
            raise ValueError(f"there may be {_MOST_PORTS} groups of 1 to {_MOST_PORTS} ports")
        for uops, latency, uses in filter(None, self.forms):
            if not all(0 <= group < len(self.ports) for group, _ in uses):
                raise ValueError("a form uses a group of ports that is not listed")
            if not all(0 <= n <= _MOST_CYCLES for n in (uops, latency, *(n for _, n in uses))):
                raise ValueError(f"µops and cycles must be from 0 to {_MOST_CYCLES}")


@dataclass(frozen=True)
class Cores:
    """The contents of cores.json. Forms are numbered from 1."""

    llvm: str
    kinds: list[str]
    """The kind of µop of each form."""
    references: dict[str, list[int]]
    """The forms that the key of node.cpu for each kind describes."""
    cores: dict[str, Core]

    def __post_init__(self) -> None:
        count = len(self.kinds)
        if count > _MOST_FORMS or any(len(core.forms) != count for core in self.cores.values()):
            raise ValueError(f"each core needs a row for each form, and at most {_MOST_FORMS}")
        if not all(0 < form <= count for forms in self.references.values() for form in forms):
            raise ValueError("a reference is not among the forms")

    @classmethod
    def read(cls, path: Path) -> Self:
        return validated(path, cls, read_versioned(path, "cores", 1))


def write_cores(path: Path, tables: dict[str, Any]) -> None:
    write_versioned(path, "cores", 1, tables, indent=None)
