"""The report's sections on predictions, comparisons and sensitivity."""

from collections.abc import Sequence
from typing import Any

from foretrace.analysis import slowdown
from foretrace.analysis.figures import predictions as figures
from foretrace.analysis.ranking import verdict
from foretrace.analysis.runs import Comparison, Run
from foretrace.replay import Result

Section = dict[str, Any]

_MOST_PARTS = 15


def ranking(run: Run) -> Section | None:
    """Returns the section that says which of a run's predictions is fastest."""
    if len(run.results) < 2:
        return None
    rows = sorted(slowdown.rows(run.results), key=lambda row: row["predicted_s"])
    headline, sentences = verdict(rows)
    return {
        "headline": headline,
        "sentences": sentences,
        "ranks": sorted({row["ranks"] for row in rows}),
        "warned": sum(bool(row["warnings"]) for row in rows),
        "figure": figures.ranges(rows),
    }


def predictions(run: Run) -> Section | None:
    """Returns the section that shows a run's predictions side by side."""
    if not (rows := slowdown.rows(run.results)):
        return None
    return {
        "rows": rows,
        "has_slowdown": all(row["slowdown"] is not None for row in rows),
        "has_energy": any(row.get("energy_j") is not None for row in rows),
        "figure": figures.slowdown(slowdown.predictions(run.results), run.info),
    }


def comparisons(run: Run, given: Sequence[Comparison]) -> list[Section]:
    """Returns a section for each comparison whose first result, the baseline, belongs to `run`."""
    results = {id(each): each for pair in given for each in (pair.first, pair.second)}
    labels = slowdown.full_labels(list(results.values()))
    return [
        {
            "first": labels[id(each.first)],
            "second": labels[id(each.second)],
            "whole_s": each.added_s,
            "obstacle": each.obstacle,
            "is_recorded": each.second.is_recorded,
            "parts": [] if each.parts is None else each.parts.to_dict("records"),
            "figure": None if each.parts is None else figures.parts(each.parts),
        }
        for each in given
        if each.first.trace["key"] == run.key
    ]


def sensitivity(result: Result) -> Section | None:
    """Returns the section on sensitivity and latency tolerance."""
    if "sensitivity" not in result.tables:
        return None
    has_tolerance = "tolerance" in result.tables
    return {
        "figure": figures.sensitivity(result.table("sensitivity")),
        "tolerance": result.table("tolerance").to_dict("records") if has_tolerance else [],
    }


def extrapolated(result: Result) -> Section | None:
    """Returns the longest loop nests and MPI calls of an extrapolation."""
    if "parts" not in result.tables:
        return None
    return {"rows": result.table("parts").head(_MOST_PARTS).to_dict("records")}
