"""Builds tables of reuse distances from a trace's `reuse` and `blocks` tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foretrace.base import readable
from foretrace.base.notices import warning_fields
from foretrace.replay import (
    DEFAULT_LINE,
    Geometry,
    Machine,
    Trace,
    cache_misses,
    find_misses,
    tlb_misses,
)

FIRST_TOUCH = "first touch"
_MISSES_AVOIDED = 0.95
_GROUPS = {
    "rank": ["rank"],
    "function": ["function"],
    "loop": ["loop", "function", "file", "line"],
    "block": ["block", "function", "file", "line"],
}


def profile(reuse: pd.DataFrame, line: int) -> pd.DataFrame:
    """Returns the references binned by reuse distance, in powers of two of bytes.

    `line` is the cache line size. The last row counts the first touches.
    """
    reused = reuse[np.isfinite(reuse["distance_from"])]
    doublings = np.frexp(reused["distance_from"].to_numpy())[1]
    counts = reused["references"].groupby(doublings).sum()
    counts = counts.reindex(range(int(doublings.max(initial=0)) + 1), fill_value=0)
    names = [
        f"< {readable.size(line << doubling)}" if doubling else "0" for doubling in counts.index
    ]
    first = int(reuse["references"].sum() - counts.sum())
    return pd.DataFrame(
        {"distance": [*names, FIRST_TOUCH], "references": [*map(int, counts), first]}
    )


def miss_curve(reuse: pd.DataFrame, line: int) -> pd.DataFrame:
    """Returns the miss ratio of a fully associative LRU cache, at each size where it changes."""
    counts = reuse.groupby("distance_to")["references"].sum()
    missing = 1 - counts.cumsum() / counts.sum()
    finite = missing[np.isfinite(missing.index)]
    return pd.DataFrame({"size": (finite.index + 1) * line, "miss_ratio": finite.to_numpy()})


def busiest_lines(blocks: pd.DataFrame, reuse: pd.DataFrame, line: int) -> pd.DataFrame:
    """Returns the source lines in order of their references.

    Each row has the median and the 90th percentile of the line's reuse distances, in bytes.
    """
    place = ["function", "file", "line"]
    rows = reuse.merge(blocks[["block", *place]]).sort_values("distance_to")
    by_place = rows.groupby(place)["references"]
    reached = by_place.cumsum() / by_place.transform("sum")
    table = by_place.sum().to_frame()
    for name, share in (("median_bytes", 0.5), ("ninetieth_bytes", 0.9)):
        table[name] = (rows[reached >= share].groupby(place)["distance_to"].first() + 1) * line
    table["share"] = table["references"] / table["references"].sum()
    return table.sort_values("references", ascending=False).reset_index()


def fitting_sizes(
    blocks: pd.DataFrame, reuse: pd.DataFrame, line: int, smallest: float
) -> pd.DataFrame:
    """Returns the cache size at which each loop stops missing, and the loop's `first_touches`.

    `fits_bytes` is the smallest fully associative LRU cache that avoids 95 % of the loop's misses
    in such a cache of `smallest` bytes. First touches always miss, so they are left out. The size
    is NaN if the loop has no other misses.
    """
    rows = reuse.merge(blocks[["block", "loop"]]).sort_values("distance_to")
    rows["bytes"] = (rows["distance_to"] + 1) * line
    is_first = np.isinf(rows["bytes"])
    missing = rows[~is_first & (rows["bytes"] > smallest)]
    by_loop = missing.groupby("loop")["references"]
    is_enough = by_loop.cumsum() >= _MISSES_AVOIDED * by_loop.transform("sum")
    first_touches = (rows["references"] * is_first).groupby(rows["loop"]).sum()
    fits_bytes = missing[is_enough].groupby("loop")["bytes"].first()
    return pd.DataFrame({"first_touches": first_touches, "fits_bytes": fits_bytes})


def _grouped(
    trace: Trace, by: str, line: int, misses: Sequence[pd.DataFrame]
) -> list[dict[str, Any]]:
    """Returns the references and misses of each rank, function, loop or block, as `by` says.

    `misses` has one table for each cache, with the columns `rank`, `block` and `misses`.
    """
    keys = _GROUPS[by]
    places = trace.table("blocks", line=line)[["block", "loop", "function", "file", "line"]]
    if by == "loop":
        loops = trace.table("loops", line=line)[keys]
        places = places[["block", "loop"]].merge(loops, how="left")
        places = places.fillna({"function": "", "file": "", "line": 0}).astype({"line": "int64"})

    def groups(table: pd.DataFrame) -> Any:
        return (table if by == "rank" else table.merge(places)).groupby(keys)

    counts = [groups(table)["misses"].sum().round() for table in misses]
    rows = [
        {
            name: part if isinstance(part, str) else int(part)
            for name, part in zip(keys, key, strict=True)
        }
        | {
            "references": int(reuse["references"].sum()),
            "first_touches": int(reuse["references"][np.isinf(reuse["distance_to"])].sum()),
            "misses": [int(each.get(key if keys[1:] else key[0], 0)) for each in counts],
            "profile": profile(reuse, line).to_dict("records"),
        }
        for key, reuse in groups(trace.table("rank_reuse" if by == "rank" else "reuse", line=line))
    ]
    return rows if by == "rank" else sorted(rows, key=lambda row: -row["references"])


def reuse_summary(
    trace: Trace,
    caches: Sequence[Geometry],
    method: str,
    machine: Machine | None = None,
    by: str | None = None,
) -> dict[str, Any]:
    """Returns the data that `foretrace reuse --json` prints.

    Reuse distances are counted in the line size of the first cache.
    """
    alone = [find_misses(trace, [(cache, 1)], method) for cache in caches]
    tables = [each.table.rename(columns={"misses_0": "misses"}) for each in alone]
    levels: list[dict[str, Any]] = []
    if machine:
        levels, found = cache_misses(trace, machine, method)
        tables += [
            found.table.rename(columns={f"misses_{n}": "misses"}) for n in range(len(levels))
        ]
    line = next(iter([*(c.line for c in caches), *(c["line"] for c in levels)]), DEFAULT_LINE)
    reuse, whole = trace.table("reuse", line=line), trace.memory.profile(line)
    return {
        "references": int(reuse["references"].sum()),
        "cold": sum(whole.distinct_lines()),
        "rank_cold": whole.distinct_lines(),
        "line": line,
        "method": method,
        "estimated": whole.is_estimate,
        "caches": [
            vars(cache) | {"misses": each.total(0)}
            for cache, each in zip(caches, alone, strict=True)
        ],
        "levels": levels,
        "tlbs": tlb_misses(trace, machine) if machine else [],
        "profile": profile(reuse, line).to_dict("records"),
        "groups": _grouped(trace, by, line, tables) if by else [],
        **warning_fields(trace.memory.warnings(line)),
    }
