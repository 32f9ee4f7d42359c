"""Figures of sweeps and stress runs: the designs' times and trade-offs, and congestion impacts."""

import itertools
import textwrap

import pandas as pd

from foretrace.analysis.figures.frame import Figure, axis, figure, text
from foretrace.analysis.figures.labels import place_labels
from foretrace.analysis.figures.palette import BLUE, GREY, SERIES
from foretrace.base import readable

_HEIGHT_PX, _PLOT_HEIGHT_PX, _PADDING = 400, 300, 0.12
_LONGEST_NAME, _LABEL_WIDTH, _MOST_NAMED = 50, 26, 12


def runtimes(designs: pd.DataFrame) -> Figure:
    """Returns a bar for each design's time, with its range. The names stand above the bars, so that
    long ones leave room for the bars on a phone."""
    scale, unit = readable.time_unit(designs["high_s"].max())
    rows, times = designs["number"].tolist(), designs["predicted_s"] / scale
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": times.tolist(),
        "y": rows,
        "width": 0.3,
        "marker": {"color": BLUE},
        "error_x": {
            "array": (designs["high_s"] / scale - times).tolist(),
            "arrayminus": (times - designs["low_s"] / scale).tolist(),
            "color": GREY,
        },
        "text": [*map(text, designs["name"])],
        "textposition": "none",
        "hovertemplate": f"%{{text}}: %{{x:.4g}} {unit}<extra></extra>",
    }
    above = {"xref": "paper", "x": 0, "xanchor": "left", "yanchor": "bottom", "showarrow": False}
    names = [
        above | {"y": row - 0.12, "text": text(f"{row}. {_shortened(name, _LONGEST_NAME)}")}
        for row, name in zip(rows, designs["name"], strict=True)
    ]
    return figure(
        [bars],
        axis(f"Predicted time ({unit})", rangemode="tozero"),
        axis("", visible=False, range=[len(rows) + 0.4, 0.25]),
        height=90 + 38 * len(rows),
        annotations=names,
    )


def _shortened(name: str, length: int) -> str:
    """Cuts out the middle, because names differ at their start and their end."""
    return (
        name if len(name) <= length else f"{name[: length // 3]}…{name[length // 3 - length + 1 :]}"
    )


def _padded(values: "pd.Series[float]") -> tuple[list[float], "pd.Series[float]"]:
    """Returns an axis's range for the values, and each value as a share of that range."""
    room = _PADDING * ((values.max() - values.min()) or values.max() or 1)
    low, high = float(values.min() - room), float(values.max() + room)
    return [low, high], (values - low) / (high - low)


def trade_off(designs: pd.DataFrame, aim: str, title: str) -> Figure:
    """Returns a labelled scatter plot of the designs' time against the column `aim`, such as the
    price. The column `is_on_front` marks the designs that no other beats in both."""
    scale, unit = readable.time_unit(designs["predicted_s"].max())
    designs = designs.sort_values("is_on_front", ascending=False, kind="stable")
    (x_range, across), (y_range, up) = map(_padded, (designs[aim], designs["predicted_s"] / scale))
    wordings = []
    for row in designs.to_dict("records"):
        name = f"{row['number']}. {_shortened(row['short_name'], _LONGEST_NAME)}"
        is_named = row["is_on_front"] or len(designs) <= _MOST_NAMED
        names = [name, textwrap.fill(name, _LABEL_WIDTH)] if is_named else []
        wordings.append([*names, str(row["number"])])
    placed = place_labels(zip(across, up, strict=True), wordings, _PLOT_HEIGHT_PX)
    designs[["label", "position"]] = placed
    kinds = {
        "another is better in both": (False, GREY, "circle", 8),
        "best trade-off": (True, BLUE, "diamond", 11),
    }
    series = [
        {
            "name": name,
            "mode": "markers+text",
            "x": rows[aim].tolist(),
            "y": (rows["predicted_s"] / scale).tolist(),
            "text": [text(label).replace("\n", "<br>") for label in rows["label"]],
            "textposition": rows["position"].tolist(),
            "textfont": {"size": 12},
            "hovertext": [*map(text, rows["number"].astype(str) + ". " + rows["name"])],
            "marker": {"color": colour, "symbol": symbol, "size": size},
            "hovertemplate": f"%{{hovertext}}<br>%{{x:.4g}}, %{{y:.4g}} {unit}<extra></extra>",
        }
        for name, (is_on, colour, symbol, size) in kinds.items()
        if len(rows := designs[designs["is_on_front"] == is_on])
    ]
    x = axis(title, range=x_range, exponentformat="e")
    y = axis(f"Predicted time ({unit})", range=y_range)
    return figure(series, x, y, _HEIGHT_PX, showlegend=True)


def impacts(runs: pd.DataFrame) -> Figure:
    """Returns box plots of congestion impact, with a box for each job `name` and `variant`."""
    colours = itertools.cycle(SERIES)
    boxes = [
        {
            "type": "box",
            "name": text(variant),
            "x": [*map(text, rows["name"])],
            "y": rows["congestion_impact"].tolist(),
            "marker": {"color": next(colours)},
            "boxmean": True,
        }
        for variant, rows in runs.groupby("variant", sort=False)
    ]
    y = axis("Congestion impact (× the time alone)")
    return figure(
        boxes, axis("", type="category"), y, 380, boxmode="group", showlegend=len(boxes) > 1
    )
