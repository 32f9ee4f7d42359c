"""The timeline of a run, on which each rank computes, is in MPI or waits."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from foretrace.analysis.figures.frame import Figure, axis, colour_bar, figure, rounded
from foretrace.analysis.figures.palette import PART_COLOURS
from foretrace.base import readable

_LONGEST_PATH, _LONGEST_PATH_SHOWN = 2000, 30
_PARTS = dict(zip(("compute", "in MPI", "waiting"), PART_COLOURS.values(), strict=True))
_WHOLE_SLICE = 2**16 - 1


def _path(path: pd.DataFrame, rows: "pd.Series[float]", scale: float) -> list[Figure]:
    """Returns the critical path as a line over a timeline, or nothing if the path is too long.

    A transfer appears as the slope that joins the steps on two ranks.
    """
    steps = path.assign(row=rows, end_s=path["start_s"] + path["seconds"])
    steps = steps[steps["activity"] != "transfer"]
    stays = (steps["row"] != steps["row"].shift()).cumsum()
    spans = steps.groupby(stays).agg(
        row=("row", "first"), start=("start_s", "first"), end=("end_s", "last")
    )
    if len(spans) > _LONGEST_PATH:
        return []
    line = {
        "name": "critical path",
        "mode": "lines",
        "x": rounded(spans[["start", "end"]].to_numpy().ravel() / scale, 8),
        "y": spans["row"].repeat(2).tolist(),
        "line": {"width": 1.5},
        "hoverinfo": "skip",
    }
    hidden = {"visible": "legendonly", "name": "critical path (click to show)"}
    return [line | (hidden if len(spans) > _LONGEST_PATH_SHOWN else {})]


def _over_time(series: list[Figure], seconds: float, ranks: int, step: int, rows: int) -> Figure:
    scale, unit = readable.time_unit(seconds)
    title = "Rank" if step == 1 else f"Rank (groups of {step:,})"
    ticks = {"dtick": 1} if ranks <= 16 else {}
    return figure(
        series,
        axis(f"Time ({unit})", range=[0, seconds / scale], showgrid=False, ticks="outside"),
        axis(title, range=[ranks - 0.5, -0.5], showgrid=False, **ticks),
        height=110 + min(26 * rows, 420),
        showlegend=True,
    )


def _packed(values: Any) -> dict[str, str]:
    """Returns an array as base64. Whole numbers must not be negative, and take the fewest bytes."""
    array = np.asarray(values)
    kind = np.dtype("f4") if array.dtype.kind == "f" else np.min_scalar_type(array.max(initial=0))
    data = array.astype(kind.newbyteorder("<")).tobytes()
    return {"type": kind.name, "base64": base64.b64encode(data).decode()}


def _single_spans(spans: pd.DataFrame, threads: "pd.Series[int]") -> Figure:
    """Packs a lane for each thread. A span starts where the one before it in its lane ends."""
    lanes = spans.groupby(["rank", "thread"]).size().reset_index(name="spans")
    height = 1 / threads[lanes["rank"]].to_numpy()
    tops = lanes["rank"] - 0.5 + lanes.groupby("rank").cumcount() * height
    return {
        "lanes": {
            **{key: _packed(lanes[key]) for key in ("rank", "thread", "spans")},
            **{"top": _packed(tops), "height": _packed(height)},
        },
        "name": _packed(spans["name"]),
        "length": _packed(spans["seconds"]),
        "partner": _packed(spans["partner_rank"] + 1),
    }


def _slices(spans: pd.DataFrame, ranks: int, step: int) -> Figure:
    """Packs a lane for each group of ranks, with a span for each part of each slice."""
    firsts, width = np.arange(0, ranks, step), float(spans["end_s"].min())
    columns = (spans["start_s"] / width).round().astype(int)
    shape = (len(firsts), int(columns.max()) + 1, len(_PARTS))
    cells = (spans["rank"] // step, columns, spans["part"])

    def dense(values: "pd.Series[Any]") -> dict[str, str]:
        array = np.zeros(shape, int)
        array[cells] = values
        return _packed(array)

    return {
        "slice_s": width,
        "lanes": {
            "rank": _packed(firsts),
            "spans": _packed([shape[1] * shape[2]] * len(firsts)),
            "top": _packed(firsts - 0.5),
            "height": _packed(np.minimum(step, ranks - firsts)),
        },
        "name": dense(spans["name"]),
        "length": dense(
            (spans["seconds"] / (spans["end_s"] - spans["start_s"]) * _WHOLE_SLICE).round()
        ),
        "partner": dense(spans["partner_rank"] + 1),
    }


def timeline(
    spans: pd.DataFrame, names: list[dict[str, Any]], path: pd.DataFrame, seconds: float, ranks: int
) -> Figure:
    """Returns a timeline's axes, legend and critical path, and under `spans` what fills it.

    plotly.js gives every bar at least a pixel, so the page's timeline.js paints the spans itself.
    The column `name` of `spans` is an index into `names`, and `part` counts compute, MPI, waiting.
    """
    scale, _ = readable.time_unit(seconds)
    threads = spans.groupby("rank")["thread"].nunique()
    is_sliced = bool(spans["thread"].iloc[0] < 0)
    step = (int(np.gcd.reduce(threads.index)) or ranks) if is_sliced else 1
    packed = _slices(spans, ranks, step) if is_sliced else _single_spans(spans, threads)
    lanes = threads.reindex(path["rank"], fill_value=1).to_numpy()
    rows = path["rank"] - 0.5 + (np.minimum(path["thread"], lanes - 1) + 0.5) / lanes
    legend = [
        {"name": name, "x": [None], "y": [None], "mode": "markers", "meta": "key"}
        | {"marker": {"color": colour, "symbol": "square", "size": 12}}
        for name, colour in _PARTS.items()
    ]
    series = [*legend, *_path(path, rows, scale)]
    about = {"seconds": seconds, "unit_s": scale, "parts": [*_PARTS.items()], "names": names}
    return _over_time(series, seconds, ranks, step, int(threads.sum())) | {"spans": about | packed}


def activity(cells: pd.DataFrame, path: pd.DataFrame, seconds: float, part: str) -> Figure:
    """Returns a timeline as a heat map of a result's table `activity`, which names no calls.

    Each cell is the share of a time slice that is spent in `part`, which is "mpi" or "waiting".
    """
    scale, unit = readable.time_unit(seconds)
    firsts = cells["rank"].unique()
    shares = (100 * cells[f"{part}_share"].to_numpy().reshape(len(firsts), -1)).round()
    step = int(firsts[1]) if len(firsts) > 1 else 1
    width = seconds / scale / shares.shape[1]
    title = f"{'In MPI' if part == 'mpi' else 'Waiting'} (%)"
    heatmap = {
        "type": "heatmap",
        "z": [[None if np.isnan(cell) else int(cell) for cell in row] for row in shares.tolist()],
        **{"x0": width / 2, "dx": width, "y0": (step - 1) / 2, "dy": step, "zmin": 0, "zmax": 100},
        "colorscale": [
            [0, PART_COLOURS["compute"]],
            [1, PART_COLOURS["transfer"] if part == "mpi" else "#F0E442"],
        ],
        "colorbar": colour_bar(title),
        "hoverongaps": False,
        "hovertemplate": f"rank %{{y:.0f}} at %{{x:.4g}} {unit}: %{{z}} %<extra></extra>",
    }
    series = [heatmap, *_path(path, path["rank"].astype(float), scale)]
    return _over_time(series, seconds, step * len(firsts), step, len(firsts))
