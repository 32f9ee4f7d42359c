"""Separates the time after a job's end from waiting.

A result counts a rank as waiting from its end to the end of the run, so that its times add up to
the runtime. In a workload, the part after the end of the rank's own job is no cost to that job.
"""

from collections.abc import Mapping
from typing import Any

from foretrace.base.deferred import np, pd

Summary = Mapping[str, Any]


def has_several_jobs(summary: Summary) -> bool:
    return len(summary.get("jobs") or []) > 1


def mean_times(summary: Summary) -> dict[str, float]:
    """Returns the mean rank's time until its job ends, `running_s`, and its `waiting_s` in it."""
    ended = sum(
        (summary["predicted_s"] - job["predicted_s"]) * job["ranks"] / summary["ranks"]
        for job in summary.get("jobs") or []
    )
    return {
        "running_s": summary["predicted_s"] - ended,
        "waiting_s": max(summary["waiting_s"] - ended, 0),
    }


def job_ends(ranks: "pd.Series[int]", summary: Summary) -> Any:
    """Returns an array with the time at which each rank's job ends."""
    jobs = summary.get("jobs") or [{"first_rank": 0, "predicted_s": summary["predicted_s"]}]
    nth = np.searchsorted([job["first_rank"] for job in jobs], ranks, side="right") - 1
    return np.array([job["predicted_s"] for job in jobs])[nth]


def while_running(table: "pd.DataFrame", summary: Summary) -> "pd.DataFrame":
    """Returns a result's table `ranks` or `waits` without the waiting after each job's end."""
    ended = summary["predicted_s"] - job_ends(table["rank"], summary)
    if "kind" in table:
        ended = ended * (table["kind"] == "early end")
    return table.assign(waiting_s=(table["waiting_s"] - ended).clip(lower=0))
