"""The report's section with the timeline."""

from typing import Any

import pandas as pd

from foretrace.analysis.ended_jobs import job_ends
from foretrace.analysis.figures import timeline as figures
from foretrace.analysis.sections.answer import Section
from foretrace.base import readable
from foretrace.replay import Result

_NAMING = ["state", "function", "site", "partner_function", "partner_site"]
_PART_OF_STATE = {"compute": 0, "MPI": 1}
_WAITING = 2
_IDLE = {"late start": "before the rank starts", "early end": "after the rank has ended"}


def _name(row: dict[Any, Any], result: Result) -> Section:
    """Returns the words for a span: its part, where the rank is, and what it waits for."""
    state = row["state"]
    call, partner = (
        readable.call(row[f"{side}function"], result.site(row[f"{side}site"]))
        for side in ("", "partner_")
    )
    if state == row["function"] == "compute":  # A motif's compute is a call of its own.
        return {"part": _PART_OF_STATE[state], "where": f"at {result.site(row['site']).short}"}
    if state in _PART_OF_STATE:
        where = f"before {call}" if state == "compute" else f"in {call}"
        return {"part": _PART_OF_STATE[state], "where": where}
    if state in _IDLE:
        return {"part": _WAITING, "where": _IDLE[state]}
    return {"part": _WAITING, "where": f"in {call}", "kind": state, "partner": partner}


def _heat_maps(result: Result, path: pd.DataFrame) -> Section:
    """Returns the section for a result of Foretrace 0.1, which has no table `spans`."""
    cells, seconds = result.table("activity"), result.summary["predicted_s"]
    has_ended = cells["start_s"] >= job_ends(cells["rank"], result.summary)
    cells.loc[has_ended, ["mpi_share", "waiting_share"]] = float("nan")
    parts = {"in MPI": "mpi", "waiting": "waiting"}
    drawn = {(name,): figures.activity(cells, path, seconds, part) for name, part in parts.items()}
    return {"figures": drawn, "has_names": False, "slice_s": None}


def timeline(result: Result) -> Section | None:
    """Returns the timeline section."""
    seconds = result.summary["predicted_s"]
    if "critical_path" not in result.tables or not seconds:
        return None
    path = result.table("critical_path")
    if "spans" not in result.tables:
        return _heat_maps(result, path)
    spans = result.table("spans")
    spans["name"] = spans.groupby(_NAMING, observed=True, sort=False).ngroup()
    names = [_name(row, result) for row in spans.drop_duplicates("name").to_dict("records")]
    spans["part"] = pd.Series([each["part"] for each in names]).to_numpy()[spans["name"]]
    drawn = figures.timeline(spans, names, path, seconds, result.summary["ranks"])
    return {"figures": {("",): drawn}, "has_names": True, "slice_s": drawn["spans"].get("slice_s")}
