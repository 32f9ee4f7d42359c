"""Figures of predictions: side by side, the parts of their differences, and their sensitivity."""

import itertools
import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd

from foretrace.analysis.figures.frame import Figure, axis, figure, text
from foretrace.analysis.figures.palette import BLUE, GREEN, GREY, ORANGE, RED, SERIES, SKY
from foretrace.analysis.slowdown import PARTS
from foretrace.base import readable

_LABEL_WIDTH = 24


def _machine_axis(rows: list[int], names: list[str]) -> Figure:
    """Rows are identified by number, so that a machine's name cannot collide with another label."""
    labels = ["<br>".join(map(text, textwrap.wrap(name, _LABEL_WIDTH))) for name in names]
    ticks = {"tickvals": rows, "ticktext": labels, "ticklabelstandoff": 6}
    return axis("", autorange="reversed", showgrid=False, **ticks)


def _rows_height(names: list[str]) -> int:
    lines = max(len(textwrap.wrap(name, _LABEL_WIDTH)) for name in names)
    return len(names) * max(30, 18 * lines)


def ranges(rows: Sequence[dict[str, Any]]) -> Figure:
    """Returns each prediction as a dot, on a bar that spans its range."""
    times = [row["predicted_s"] for row in rows]
    low, high = ([row[end] or row["predicted_s"] for row in rows] for end in ("low_s", "high_s"))
    scale, unit = readable.time_unit(max(high))
    places, names = list(range(len(rows))), [row["label"] for row in rows]
    spans = {
        "type": "bar",
        "orientation": "h",
        "name": "range",
        "y": places,
        "base": [each / scale for each in low],
        "x": [(end - start) / scale for start, end in zip(low, high, strict=True)],
        "width": 0.5,
        "marker": {"color": SKY, "opacity": 0.6},
        "hovertext": [*map(readable.span, low, high)],
        "hoverinfo": "text",
        "showlegend": low != high,
    }
    dots = {
        "name": "predicted",
        "mode": "markers",
        "x": [time / scale for time in times],
        "y": places,
        "marker": {"size": 10},
        "hovertext": [*map(readable.duration, times)],
        "hoverinfo": "text",
    }
    x = axis(f"Runtime ({unit})", range=[0, 1.04 * max(high) / scale or 1])
    return figure([spans, dots], x, _machine_axis(places, names), height=85 + _rows_height(names))


def slowdown(predictions: pd.DataFrame, info: dict[str, Any]) -> Figure:
    """Returns a stacked bar for each prediction.

    The unit is the recorded runtime, or a unit of time if the predictions have no slowdown.
    """
    recorded = info["duration_s"] if predictions["slowdown"].notna().all() else 0
    scale, unit = (
        (recorded, "×") if recorded else readable.time_unit(predictions["predicted_s"].max())
    )
    rows = list(range(1, len(predictions) + 1))
    parts = {part: dict(zip(rows, predictions[f"{part}_s"], strict=True)) for part in PARTS}
    if recorded:
        parts["compute"][0] = info["compute_s"]
        parts["in MPI, as recorded"] = {0: max(recorded - info["compute_s"], 0)}
    series = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "y": list(times),
            "x": [time / scale for time in times.values()],
            "customdata": [readable.duration(time) for time in times.values()],
            "hovertemplate": "%{customdata}",
            "marker": {"color": colour},
        }
        for (name, times), colour in zip(parts.items(), (BLUE, ORANGE, GREEN, GREY), strict=False)
    ]
    names = ["recorded", *predictions["label"]]
    return figure(
        series,
        axis("Time (× the recorded run)" if recorded else f"Time ({unit})"),
        _machine_axis([0, *rows], names),
        height=100 + _rows_height(names),
        barmode="stack",
    )


def parts(table: pd.DataFrame) -> Figure:
    """Returns a waterfall: each part's bar starts where the one before ends, and the last bar is
    their sum."""
    shown = table[table["seconds"] != 0]
    scale, unit = readable.time_unit(shown["seconds"].abs().max())
    names, seconds = [*shown["part"], "together"], [*shown["seconds"], shown["seconds"].sum()]
    colours = [RED if each > 0 else BLUE for each in shown["seconds"]]
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": names,
        "x": [float(each / scale) for each in seconds],
        "base": [*((shown["seconds"].cumsum() - shown["seconds"]) / scale), 0],
        "customdata": [*map(readable.added_time, seconds)],
        "marker": {"color": [*colours, GREY]},
        "hovertemplate": "%{y}: %{customdata}<extra></extra>",
    }
    return figure(
        [bars],
        axis(f"Added time ({unit})", zeroline=True),
        axis("", autorange="reversed", ticklabelstandoff=6),
        height=100 + 30 * len(names),
    )


def sensitivity(table: pd.DataFrame) -> Figure:
    """Returns a plot of the runtime against each machine parameter's scaling factor."""
    scale, unit = readable.time_unit(table["predicted_s"].max())
    styles = zip(
        itertools.cycle(SERIES),
        itertools.cycle(("circle", "square", "diamond", "triangle-up", "x")),
    )
    lines = [
        {
            "name": text(name),
            "mode": "lines+markers",
            "x": rows["factor"].tolist(),
            "y": (rows["predicted_s"] / scale).tolist(),
            "marker": {"color": colour, "symbol": symbol, "size": 8},
            "hovertemplate": f"%{{x}}×: %{{y:.4g}} {unit}",
        }
        for (name, rows), (colour, symbol) in zip(
            table.groupby("parameter", sort=False), styles, strict=False
        )
    ]
    factors = sorted(table["factor"].unique().tolist())
    ticks = {"tickvals": factors, "ticktext": [f"{each:g}" for each in factors]}
    return figure(
        lines,
        axis("Parameter (× the machine's value)", type="log", **ticks),
        axis(f"Runtime ({unit})"),
        showlegend=True,
    )
