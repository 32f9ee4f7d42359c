"""Sums waiting time, the critical path and MPI time by source line."""

from typing import Any

import pandas as pd

from foretrace.analysis.ended_jobs import while_running
from foretrace.replay import Result

_NAMES = ("function", "partner_function")
_SITES = ("site", "partner_site")
_ROUNDING_S = 0.5e-12


def _as_lines(labels: "pd.Series[str]", result: Result) -> "pd.Series[Any]":
    named = labels.astype("category")
    lines = pd.Series([result.site(each).whole_line for each in named.cat.categories], dtype=object)
    return lines.take(named.cat.codes.to_numpy()).set_axis(labels.index)


def with_lines(table: pd.DataFrame, result: Result) -> pd.DataFrame:
    """Returns a result's table with each site label replaced by the CallSite of its source line.

    All calls on one source line get the same CallSite.
    """
    names = {key: table[key].astype(str) for key in _NAMES if key in table}
    return table.assign(
        **names, **{key: _as_lines(table[key], result) for key in _SITES if key in table}
    )


def _first_threads(table: pd.DataFrame, ranks: pd.DataFrame) -> pd.DataFrame:
    """Keeps the rows of each rank's first thread that calls MPI, as a result's summary does."""
    return table.merge(ranks.drop_duplicates("rank")[["rank", "thread"]])


def waits_by_line(result: Result) -> pd.DataFrame:
    """Returns the waiting time by kind and source line, longest first.

    `mean_s` is the mean over all ranks, `most_s` is the maximum, and `ranks` counts the ranks that
    wait. A rank of a workload does not wait after its job has ended.
    """
    keys, ranks = ["kind", *_NAMES, *_SITES], result.table("ranks")
    waits = while_running(_first_threads(result.table("waits"), ranks), result.summary)
    own = with_lines(waits[waits["waiting_s"] > _ROUNDING_S], result).astype({"kind": str})
    by_rank = own.groupby([*keys, "rank"], as_index=False)[["waiting_s"]].sum()
    table = by_rank.groupby(keys, as_index=False).agg(
        mean_s=("waiting_s", "sum"), most_s=("waiting_s", "max"), ranks=("rank", "size")
    )
    table["mean_s"] /= ranks["rank"].nunique()
    return table.sort_values("mean_s", ascending=False, ignore_index=True)


def path_by_line(result: Result) -> pd.DataFrame:
    """Returns the critical path's time by activity and source line, longest first."""
    steps = with_lines(result.table("critical_path"), result).astype({"activity": str})
    table = steps.groupby(["activity", "function", "site"], as_index=False).agg(
        seconds=("seconds", "sum"), ranks=("rank", "nunique")
    )
    return table.sort_values("seconds", ascending=False, ignore_index=True)


def calls_by_line(result: Result) -> pd.DataFrame:
    """Returns the call count of all ranks, and the mean rank's MPI time, by source line."""
    figures = ["calls", "measured_s", "predicted_s"]
    calls = with_lines(result.table("calls"), result)
    table = calls.groupby(["function", "site"], as_index=False)[figures].sum()
    table[figures[1:]] /= result.summary["ranks"]
    return table.sort_values("predicted_s", ascending=False, ignore_index=True)
