"""Accounts for all of the mean rank's time, by function and by MPI call."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import pandas as pd

from foretrace.analysis.waiting import calls_by_line, waits_by_line
from foretrace.base import readable
from foretrace.studies.explanation.candidates.evidence import CALL, Evidence

_MOST_OF_A_KIND, _LEAST_SHARE = 6, 0.01
_REST = "other"
Part = tuple[str, float]


def _function(row: "pd.Series[Any]") -> str:
    place = f" ({PurePath(row['file']).name}, most at line {row['line']})" if row["file"] else ""
    return readable.place(row["function"], None, None) + place


def _compute(evidence: Evidence, compute_s: float) -> Iterator[Part]:
    if len(functions := evidence.work.whole()):
        yield from ((_function(row), row["share"] * compute_s) for _, row in functions.iterrows())
    elif "parts" in evidence.result.tables:
        loops = evidence.result.table("parts").query("kind == 'loop'")
        yield from zip(loops["part"], loops["seconds"], strict=True)
    else:
        sums = [spread.mean_s * spread.threads for spread in evidence.spreads]
        for call, seconds in zip(evidence.calls, sums, strict=True):
            yield f"the work before {evidence.name(call)}", compute_s * seconds / (sum(sums) or 1)


def _in_mpi(evidence: Evidence) -> tuple[list[Part], list[Part]]:
    """Returns the waiting and the rest of the time in MPI, for each line."""
    waits = waits_by_line(evidence.result).groupby(CALL)["mean_s"].sum()
    waits = waits[[call in evidence.groups for call in waits.index]]
    transfers = waits.head(0)
    if "calls" in evidence.result.tables:
        calls = calls_by_line(evidence.result).set_index(CALL)["predicted_s"]
        transfers = calls.sub(waits, fill_value=0).clip(lower=0)
    waiting, transfer = (
        [(evidence.name(call), seconds) for call, seconds in zip(each.index, each, strict=True)]
        for each in (waits, transfers)
    )
    return waiting, transfer


def contributors(evidence: Evidence) -> pd.DataFrame:
    """Returns the `contributors` table, whose shares add up to 1."""
    times = evidence.result.table("ranks").drop_duplicates("rank")
    totals = {kind: float(times[f"{kind}_s"].mean()) for kind in ("compute", "waiting", "transfer")}
    found = [[*_compute(evidence, totals["compute"])], *_in_mpi(evidence)]
    whole, rows = sum(totals.values()), []
    for (kind, total), parts in zip(totals.items(), found, strict=True):
        # The calls of further threads may add up to more than the first thread's time.
        factor = min(total / (sum(seconds for _, seconds in parts) or 1), 1)
        largest = sorted(parts, key=lambda part: -part[1])[:_MOST_OF_A_KIND]
        own = [(kind, part, s * factor) for part, s in largest if s * factor > _LEAST_SHARE * whole]
        if (rest := total - sum(row[2] for row in own)) > 1e-9 * whole:
            own.append((kind, f"{_REST if own else 'all'} {kind}", rest))
        rows += own
    table = pd.DataFrame(rows, columns=["kind", "part", "seconds"])
    table = table.astype({"kind": str, "part": str, "seconds": float})
    table["share"] = table["seconds"] / whole
    order = table["seconds"].where(
        table["part"] != f"{_REST} " + table["kind"], table["seconds"] - whole
    )
    return table.loc[order.sort_values(ascending=False, kind="stable").index].reset_index(drop=True)
