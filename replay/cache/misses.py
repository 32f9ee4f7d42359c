"""The misses of a recording's references in a cache."""

import math
from typing import TYPE_CHECKING

from foretrace.base.errors import ForetraceError
from foretrace.replay import _native
from foretrace.replay.cache.geometry import Geometry
from foretrace.replay.sources.trace import Trace

if TYPE_CHECKING:
    import pandas as pd


def miss_ratio(reuse: "pd.DataFrame", cache: Geometry, sharers: int = 1) -> float:
    """By SDCM, for rows of a `reuse` table. `sharers` threads like this one share the cache."""
    bins = reuse.groupby(["distance_from", "distance_to"], as_index=False)[["references"]].sum()
    hits = sum(
        count * _native.hit_probability(int(low + high) // 2 * sharers, cache.lines, cache.ways)
        for low, high, count in bins.itertuples(index=False)
        if math.isfinite(low)
    )
    total = int(bins["references"].sum())
    return float(1 - hits / total) if total else 0.0


def count_misses(trace: Trace, cache: Geometry, method: str = "sdcm") -> int:
    """The misses if each thread had such a cache to itself, and it saw every reference."""
    if method not in {"sdcm", "simulate"}:
        raise ForetraceError(f"unknown method {method!r}; choose sdcm or simulate")
    if method == "simulate":
        files = [str(path) for threads in trace.memory_traces() for path in threads]
        return _native.simulate_misses(files, cache.lines, cache.ways, cache.line)
    reuse = trace.table("reuse", line=cache.line)
    return round(miss_ratio(reuse, cache) * int(reuse["references"].sum()))
