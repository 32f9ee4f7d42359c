"""Finds where each loop nest and MPI call of a curve stops scaling, and why.

A part stops scaling at the first point from which it takes over `_SLOWER` times what its share of
the ideal time allows, and so loses `_LEAST_SHARE` of the time. A nest's time is its work times the
cost of a unit of work, so one of the two is the cause. A call either waits for other ranks, or
moves data.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foretrace.base import readable

_SLOWER, _FASTER = 1.5, 1.5
# A part is listed if it has this share of the time at some point.
_LEAST_SHARE, _MOST_PARTS = 0.03, 12


def _why_slower(first: Any, own: Any, ideal: float) -> str:
    if own["kind"] == "call":
        if own["waiting_s"] > own["seconds"] / 2:
            return "it waits for slower ranks"
        if own["is_collective"]:
            return "the collective does not shrink as the work does"
        return "its messages do not shrink as the work does"
    work = own["work"] / first["work"] if first["work"] else ideal
    cost = own["seconds"] / first["seconds"] / work
    if work / ideal > cost:
        if own["law"] in {"1", "1 a visit"}:
            return "a rank's work in it does not shrink with more ranks"
        return (
            f"a rank's work in it is {work / ideal:.1f} times its ideal share, and goes as "
            f"{own['law']}"
        )
    return (
        f"its work costs {cost:.1f} times as much, as more ranks share caches and memory bandwidth"
    )


def _of_part(rows: pd.DataFrame, points: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """`rows` has the part's row at each point. It is judged from the first point at which it
    runs."""
    start = int((rows["seconds"] > 0).to_numpy().argmax())
    first, ideals = (
        rows.iloc[start],
        [each["ideal_s"] / points[start]["ideal_s"] for each in points],
    )
    excess = rows["seconds"].to_numpy() / ideals / first["seconds"]
    found = {"stops_at_nodes": None, "stops_at_ranks": None, "why": "scales" * (len(points) > 1)}
    is_late = (excess > _SLOWER) & (rows["share"] * (1 - 1 / np.maximum(excess, 1)) >= _LEAST_SHARE)
    if is_late.iloc[-1]:
        at = int(np.flatnonzero(~is_late)[-1]) + 1
        why = _why_slower(first, rows.iloc[-1], ideals[-1])
        return {
            "stops_at_nodes": points[at]["nodes"],
            "stops_at_ranks": points[at]["ranks"],
            "why": why,
        }
    if first["kind"] == "loop" and first["work"]:
        gains = first["seconds"] / first["work"] / (rows["seconds"] / rows["work"]).to_numpy()
        if gains[-1] > _FASTER:
            since = points[int((gains > _FASTER).argmax())]
            found["why"] = (
                f"scales, and gains {gains[-1]:.1f} times more as its data comes to fit a cache, "
                "from "
                f"{readable.counted(since['ranks'], 'rank')}"
            )
    return found


def limits(points: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Yields the parts of one machine's curve, starting with the longest at the last point."""
    table = pd.concat(
        [pd.DataFrame(each["parts"]).assign(point=nth) for nth, each in enumerate(points)]
    )
    table["share"] = table["seconds"] / table["point"].map(
        lambda nth: points[nth]["uncorrected_s"] or 1
    )
    found = []
    for name, rows in table.groupby("part"):
        if rows["share"].max() >= _LEAST_SHARE:
            own = rows.set_index("point").reindex(range(len(points)))
            own = own.fillna(dict.fromkeys(["seconds", "share", "work", "waiting_s"], 0))
            about = {"machine": points[0]["machine"], "part": name, "kind": rows["kind"].iloc[0]}
            series = {"seconds": own["seconds"].tolist(), "shares": own["share"].tolist()}
            found.append(about | series | _of_part(own, points))
    yield from sorted(found, key=lambda each: -each["shares"][-1])[:_MOST_PARTS]
