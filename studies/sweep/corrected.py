"""Corrects a sweep's points by real runs of some of them."""

from typing import Any

import pandas as pd

from foretrace.analysis.sweeps import design_keys
from foretrace.base.errors import ForetraceError
from foretrace.studies.correction import FIGURES, Correction
from foretrace.studies.measured import MeasuredRuns

_SCALED = ["compute_s", "transfer_s", "waiting_s", "energy_j"]


def _plain(value: object) -> str:
    text = str(value).lower().replace(" ", "")
    return text.removesuffix(".0").removesuffix(".toml")


def _point_of(run: dict[str, Any], points: pd.DataFrame, place: str) -> pd.DataFrame:
    """Returns the points, one for each seed, of the design that the run's columns name."""
    keys = [key for key in (*design_keys(points), "nodes", "ranks") if key.lower() in run]
    own = points
    for key in keys:
        values, own = own[key].unique(), own[own[key].map(_plain) == _plain(run[key.lower()])]
        if own.empty:
            some = ", ".join(map(str, values[:8]))
            raise ForetraceError(f"{place}: no point of the sweep has this {key}; there are {some}")
    if open_keys := [key for key in (*design_keys(points), "ranks") if own[key].nunique() > 1]:
        raise ForetraceError(
            f"{place}: fits several points of the sweep; add the column {open_keys[0]}"
        )
    return own


def corrected(points: pd.DataFrame, measured: MeasuredRuns) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Returns the corrected points, and a description of the correction.

    Its inputs are the ranks, the nodes, and the varied keys whose values are plain numbers.
    """
    sound = points[(points["error"] == "") & (points["predicted_s"] > 0)]
    if sound.empty:
        raise ForetraceError(f"{measured.path}: no point of the sweep has a prediction to correct")
    numbers = sound[[*design_keys(points), "ranks", "nodes"]].apply(pd.to_numeric, errors="coerce")
    inputs = sound[FIGURES].join(numbers.loc[:, (numbers.astype(float) > 0).all()]).astype(float)
    if (inputs["ranks"] / inputs["nodes"]).nunique() == 1:
        inputs = inputs.drop(columns="nodes")
    matched = [_point_of(run, sound, f"{measured.path}:{run['line']}") for run in measured.runs]
    runs = pd.DataFrame([inputs.loc[each.index].median() for each in matched])
    correction = Correction(runs, [run["seconds"] for run in measured.runs])
    table, times = points.copy(), pd.DataFrame(correction.apply(inputs), sound.index, FIGURES[:3])
    table.insert(len(table.columns) - 2, "uncorrected_s", points["predicted_s"])
    table.loc[sound.index, _SCALED] = sound[_SCALED].mul(
        times["predicted_s"] / sound["predicted_s"], axis="index"
    )
    table.loc[sound.index, times.columns] = times
    names = [{"line": run["line"]} for run in measured.runs]
    return table, {"machine": "The sweep", **correction.describe(names)}
