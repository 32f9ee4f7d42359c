"""The misses of a recording's references in caches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from foretrace.base.errors import ForetraceError
from foretrace.replay.jobs.trace import Trace
from foretrace.replay.machine.geometry import Geometry

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Misses:
    table: "pd.DataFrame"
    """`rank`, `block`, `references`, and `misses_0`, `misses_1`, … for the levels."""
    write_backs: list[int] | None
    """For each level; only a simulation has them."""

    def total(self, level: int) -> int:
        return round(float(self.table[f"misses_{level}"].sum()))


def find_misses(
    trace: Trace,
    levels: Sequence[tuple[Geometry, int]],
    method: str = "sdcm",
    ranks_on_node: Sequence[int] | None = None,
) -> Misses:
    """In a hierarchy. Each level comes with the cores that share it, in equal parts."""
    import pandas as pd

    if method not in {"sdcm", "simulate"}:
        raise ForetraceError(f"unknown method {method!r}; choose sdcm or simulate")
    memory = trace.memory
    sharing = ranks_on_node or [1] * len(memory.files)
    table, write_backs = memory.profile(levels[0][0].line).misses(
        [(cache.lines, cache.ways, shared_by) for cache, shared_by in levels],
        [ranks * len(threads) for ranks, threads in zip(sharing, memory.files, strict=True)],
        method == "simulate",
    )
    return Misses(pd.DataFrame(table), [*map(round, write_backs)] if method == "simulate" else None)


def count_misses(trace: Trace, cache: Geometry, method: str = "sdcm") -> int:
    """The misses if each thread had such a cache to itself, and it saw every reference."""
    return find_misses(trace, [(cache, 1)], method).total(0)
