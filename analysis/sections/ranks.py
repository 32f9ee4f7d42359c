"""The report's sections on how the ranks spend their time."""

from foretrace.analysis import waiting
from foretrace.analysis.ended_jobs import has_several_jobs, while_running
from foretrace.analysis.figures import ranks as figures
from foretrace.analysis.runs import Run
from foretrace.analysis.sections.answer import Section
from foretrace.replay import Result

_ROWS_SHOWN = 12
_LEAST_SHARE = 0.0005


def times(result: Result) -> Section | None:
    """Returns the section with each rank's time, the efficiencies and the costliest MPI calls."""
    summary = result.summary
    if not summary["predicted_s"]:
        return None
    calls = []
    if "calls" in result.tables:
        calls = waiting.calls_by_line(result).head(_ROWS_SHOWN).to_dict("records")
    # The efficiencies treat a workload as one run, so they count a job that has ended as a loss.
    is_one_parallel_job = summary["ranks"] > 1 and not has_several_jobs(summary)
    has_ratios = "efficiencies" in result.tables and is_one_parallel_job
    return {
        "figure": figures.times(while_running(result.table("ranks"), summary)),
        "calls": calls,
        "efficiencies": result.table("efficiencies").to_dict("records") if has_ratios else [],
    }


def waits(result: Result) -> Section | None:
    """Returns the section on wait states and the critical path."""
    if "waits" not in result.tables or result.summary["ranks"] == 1:
        return None
    least = _LEAST_SHARE * result.summary["predicted_s"]
    states = waiting.waits_by_line(result)
    path = waiting.path_by_line(result)
    if path.empty:
        return None
    return {
        "states": states[states["most_s"] > least].head(_ROWS_SHOWN).to_dict("records"),
        "path": path[path["seconds"] > least].head(_ROWS_SHOWN).to_dict("records"),
        "activities": path.groupby("activity")["seconds"].sum().sort_values(ascending=False),
    }


def regions(run: Run) -> Section | None:
    """Returns the section with the time and the messages of each region."""
    if "regions" not in run.own.table_names or (table := run.own.table("regions")).empty:
        return None
    sent = run.own.table("traffic").groupby("region", observed=True)[["messages", "bytes"]].sum()
    shown = table.head(_ROWS_SHOWN).set_index("region")
    rows = shown.join(sent.reindex(shown.index, fill_value=0)).reset_index()
    return {"rows": rows.to_dict("records"), "count": len(table)}
