"""Figures of scaling curves."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from foretrace.analysis.figures.frame import Figure, axis, figure, text
from foretrace.analysis.figures.palette import GREY, SERIES
from foretrace.base import readable

Row = dict[str, Any]
_MANY_DECADES = 3000
# A longer name in a legend does not fit a phone's screen.
_LONGEST_KEY = 46
_MEASURES = {
    "efficiency": ("efficiency", "Efficiency (%)", 100),
    "node-hours": ("node_hours", "Node-hours", 1),
    "energy": ("energy_j", "Energy (kWh)", 1 / 3.6e6),
    "price": ("price", "Price", 1),
}


def _count(curves: Sequence[Sequence[Row]]) -> str:
    """Returns the key of the horizontal axis. Several points may be inside one node."""
    return (
        "nodes"
        if all(len({row["nodes"] for row in rows}) == len(rows) for rows in curves)
        else "ranks"
    )


def _line(name: str, x: list[int], y: list[float], colour: str, unit: str = "") -> Figure:
    return {
        "name": text(name),
        "x": x,
        "y": y,
        "mode": "lines+markers",
        "line": {"color": colour},
        "legendgroup": text(name),
        "hovertemplate": f"%{{x}}: %{{y:.4g}} {unit}",
    }


def _times(
    name: str,
    rows: Sequence[Row],
    runs: Sequence[Row],
    key: str,
    colour: str,
    unit: tuple[float, str],
) -> list[Figure]:
    """Returns a machine's range as a band, its predictions as a line, and its real runs as
    crosses."""
    x = [row[key] for row in rows]
    low, middle, high = (
        [row[each] / unit[0] for row in rows] for each in ("low_s", "predicted_s", "high_s")
    )
    band = {
        "x": x + x[::-1],
        "y": high + low[::-1],
        "fill": "toself",
        "fillcolor": colour,
        "opacity": 0.15,
    }
    band |= {"mode": "none", "hoverinfo": "skip", "showlegend": False, "legendgroup": text(name)}
    real = _line(
        f"{name}, measured",
        [each[key] for each in runs],
        [each["seconds"] / unit[0] for each in runs],
        colour,
        unit[1],
    )
    real |= {"mode": "markers", "marker": {"symbol": "x", "size": 11, "color": colour}}
    return [band, _line(name, x, middle, colour, unit[1]), *[real] * bool(runs)]


def curves(
    by_machine: Mapping[str, Sequence[Row]], corrections: Mapping[str, Row]
) -> dict[tuple[str], Figure]:
    """Returns a figure of the time, and of each other measure that all points have."""
    points = [row for rows in by_machine.values() for row in rows]
    key, unit = (
        _count([*by_machine.values()]),
        readable.time_unit(max(row["predicted_s"] for row in points)),
    )
    x = axis(key.capitalize(), type="log", tickvals=sorted({row[key] for row in points}))
    span = max(row["high_s"] for row in points) / min(row["low_s"] for row in points)
    ticks: dict[str, Any] = {"dtick": 1} if span > _MANY_DECADES else {"minorloglabels": "complete"}
    coloured = [*zip(by_machine.items(), itertools.cycle(SERIES), strict=False)]
    times = [
        each
        for (name, rows), colour in coloured
        for each in _times(name, rows, corrections.get(name, {}).get("runs", []), key, colour, unit)
    ]
    found = {
        ("time",): figure(
            times,
            x,
            axis(f"Time ({unit[1]})", type="log", **ticks),
            420,
            showlegend=True,
        )
    }
    for choice, (measure, title, factor) in _MEASURES.items():
        lines = [
            _line(name, [row[key] for row in rows], [factor * row[measure] for row in rows], colour)
            for (name, rows), colour in coloured
            if all(row[measure] is not None for row in rows)
        ]
        if lines:
            found[choice,] = figure(lines, x, axis(title, rangemode="tozero"), 420, showlegend=True)
    return found


def parts(rows: Sequence[Row], listed: Sequence[Row]) -> Figure:
    """Returns each point's time as stacked shares of its largest parts."""
    key, shown = _count([rows]), listed[: len(SERIES)]
    shares = [
        (each["part"], each["shares"], colour) for each, colour in zip(shown, SERIES, strict=False)
    ]
    rest = [max(1 - sum(each["shares"][nth] for each in shown), 0) for nth in range(len(rows))]
    bars = [
        {
            "type": "bar",
            "name": text(name if len(name) <= _LONGEST_KEY else f"{name[: _LONGEST_KEY - 1]}…"),
            "x": [f"{row[key]:,}" for row in rows],
            "y": [100 * each for each in own],
            "marker": {"color": colour},
            "hovertemplate": "%{y:.1f} %",
        }
        for name, own, colour in (*shares, ("all else", rest, GREY))
    ]
    x = axis(key.capitalize(), type="category")
    return figure(bars, x, axis("Share of the time (%)"), 420, barmode="stack", showlegend=True)
