"""Tables of reuse distances, from a trace's `reuse` and `blocks` tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foretrace.base import readable
from foretrace.replay import DEFAULT_LINE, Geometry, Trace, count_misses

FIRST_TOUCH = "first touch"


def profile(reuse: pd.DataFrame, line: int) -> pd.DataFrame:
    """References by distance, in doublings of the data touched in between; first touches last."""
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
    """The miss ratio of a fully associative LRU cache, at each size where it changes."""
    counts = reuse.groupby("distance_to")["references"].sum()
    missing = 1 - counts.cumsum() / counts.sum()
    finite = missing[np.isfinite(missing.index)]
    return pd.DataFrame({"size": (finite.index + 1) * line, "miss_ratio": finite.to_numpy()})


def busiest_lines(blocks: pd.DataFrame, reuse: pd.DataFrame, line: int) -> pd.DataFrame:
    """Source lines by references, with the distance that half and that nine in ten stay within."""
    place = ["function", "file", "line"]
    rows = reuse.merge(blocks[["block", *place]]).sort_values("distance_to")
    by_place = rows.groupby(place)["references"]
    reached = by_place.cumsum() / by_place.transform("sum")
    table = by_place.sum().to_frame()
    for name, share in (("median_bytes", 0.5), ("ninetieth_bytes", 0.9)):
        table[name] = (rows[reached >= share].groupby(place)["distance_to"].first() + 1) * line
    table["share"] = table["references"] / table["references"].sum()
    return table.sort_values("references", ascending=False).reset_index()


def reuse_summary(trace: Trace, caches: Sequence[Geometry], method: str) -> dict[str, Any]:
    """What `foretrace reuse --json` prints. Lines are the first cache's."""
    line = caches[0].line if caches else DEFAULT_LINE
    reuse = trace.table("reuse", line=line)
    return {
        "references": int(reuse["references"].sum()),
        "cold": trace.profile(line).distinct_lines(),
        "line": line,
        "method": method,
        "caches": [
            vars(cache) | {"misses": count_misses(trace, cache, method)} for cache in caches
        ],
        "profile": profile(reuse, line).to_dict("records"),
        "warnings": trace.memory_warnings(line),
    }
