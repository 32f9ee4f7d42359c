"""The report's sections on reuse distances, the loops that miss most, and the roofline."""

from typing import Any

import pandas as pd

from foretrace.analysis import reuse
from foretrace.analysis.figures import memory as figures
from foretrace.analysis.runs import Run
from foretrace.analysis.sections.answer import Section
from foretrace.analysis.source_text import quote
from foretrace.base.call_site import CallSite
from foretrace.replay import DEFAULT_LINE, Result

_LINES_SHOWN, _LOOPS_QUOTED = 12, 3
_LEAST_SHARE_SHOWN = 0.0005


def _caches(run: Run, labels: dict[int, str]) -> pd.DataFrame:
    tables = [
        result.table("caches").assign(label=labels[id(result)])
        for result in run.results
        if "caches" in result.tables
    ]
    return pd.concat(tables) if tables else pd.DataFrame(columns=["label", "size", "sharers"])


def reuse_distances(run: Run, labels: dict[int, str]) -> Section | None:
    """Returns the section on reuse distances. `labels` maps each result's id() to its label."""
    if not run.info["memory"] or (distances := run.own.table("reuse")).empty:
        return None
    caches = _caches(run, labels)
    curve = reuse.miss_curve(distances, DEFAULT_LINE)
    lines = reuse.busiest_lines(run.own.table("blocks"), distances, DEFAULT_LINE)
    return {
        "references": int(distances["references"].sum()),
        "line": DEFAULT_LINE,
        "profile": figures.reuse_profile(reuse.profile(distances, DEFAULT_LINE)),
        "curve": None if curve.empty else figures.miss_curve(curve, caches),
        "caches": caches.to_dict("records"),
        "lines": lines[lines["share"] >= _LEAST_SHARE_SHOWN].head(_LINES_SHOWN).to_dict("records"),
        "line_count": len(lines),
    }


def _fitting_sizes(result: Result) -> dict[int, Any]:
    """Returns each loop's first touches, and the cache size at which it stops missing."""
    if "caches" not in result.tables:
        return {}
    first = result.table("caches").iloc[0]
    blocks, distances = result.table("blocks"), result.table("reuse")
    table = reuse.fitting_sizes(blocks, distances, DEFAULT_LINE, first["size"] / first["sharers"])
    return {row["loop"]: row for row in table.reset_index().to_dict("records")}


def misses(result: Result) -> Section | None:
    """Returns the section on the loops with the most misses, summed over all cache levels."""
    if "misses" not in result.tables or (table := result.table("misses")).empty:
        return None
    keys = ["loop", "function", "file", "line", "references"]
    by_level = table.pivot_table("misses", keys, "level", "sum")
    sums = by_level.sum(axis="columns")
    worst = sums[sums > 0.01 * sums.sum()].nlargest(_LINES_SHOWN).index
    rows, written_s = [], result.trace.get("written_s", 0)
    for nth, key in enumerate(worst):
        row = dict(zip(keys, key, strict=True))
        site = CallSite("", row["file"] if nth < _LOOPS_QUOTED else "", row["line"])
        row["misses"] = by_level.loc[key].round().astype(int).tolist()
        row["source"] = quote(site, written_s, before=0, after=3)
        rows.append(row)
    caches = table.groupby("level")["cache"].first().tolist()
    return {"caches": caches, "rows": rows, "fits": _fitting_sizes(result)} if rows else None


def roofline(result: Result) -> Section | None:
    """Returns the section on the hottest loops and their roofline."""
    if "roofline" not in result.tables or (loops := result.table("roofline")).empty:
        return None
    loops = loops.head(_LINES_SHOWN)
    points = loops[(loops["flops"] > 0) & (loops["bytes"] > 0)]
    return {
        "loops": loops.to_dict("records"),
        "fits": _fitting_sizes(result),
        "figure": None if points.empty else figures.roofline(points, result.table("roofs")),
    }
