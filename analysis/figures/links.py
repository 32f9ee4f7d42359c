"""Figures of the network: the load on each link, and how ports spend their time."""

import pandas as pd

from foretrace.analysis.figures.frame import Figure, axis, figure, rounded, text
from foretrace.analysis.figures.palette import BLUE, GREY, ORANGE, RED, SKY
from foretrace.analysis.link_map import Places
from foretrace.base import readable

# The colour and line width for each grade of load, from the lightest to the heaviest.
_LOADS = ((GREY, 1.0), (SKY, 1.5), (ORANGE, 2.2), (RED, 3.0))
_SWITCHES_NAMED = 24
_BULGE, _ALONG = 0.12, (0, 0.25, 0.5, 0.75, 1)


def _arc(start: tuple[float, float], end: tuple[float, float]) -> list[tuple[float, float]]:
    """Returns the points of an arc that bends right, so that a cable's two directions lie apart."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    bends = [(along, 4 * _BULGE * along * (1 - along)) for along in _ALONG]
    return [(start[0] + at * dx + bend * dy, start[1] + at * dy - bend * dx) for at, bend in bends]


def load_map(links: pd.DataFrame, places: Places) -> Figure:
    """Returns a map of the switches, with the links between them coloured by load.

    The `active` column of `links` is the share of the run for which each link is busy.
    """
    # The colour scale reaches at least 10 %, so that a nearly idle network does not look busy.
    most = max(float(links["active"].max()), 0.1)
    grades = (links["active"] / most * len(_LOADS)).astype(int).clip(upper=len(_LOADS) - 1)
    lines: list[Figure] = []
    for grade, (colour, width) in enumerate(_LOADS):
        rows = links[grades == grade].to_dict("records")
        if not rows:
            continue
        arcs = [_arc(places[row["from"]], places[row["to"]]) for row in rows]
        labels = [
            text(f"{row['from']} → {row['to']}: {readable.size(row['bytes'])}, "
                 f"active {readable.percent(row['active'])}")
            for row in rows
        ]  # fmt: skip
        x, y = ([v for arc in arcs for v in (*rounded(p[n] for p in arc), None)] for n in (0, 1))
        name = f"active up to {rounded([100 * most * (grade + 1) / len(_LOADS)], 2)[0]:g} %"
        group = {"name": name, "legendgroup": name}
        line = {"color": colour, "width": width, "shape": "spline"}
        lines.append(group | {"mode": "lines", "x": x, "y": y, "line": line, "hoverinfo": "skip"})
        middles = {"x": x[2::6], "y": y[2::6], "hovertext": labels, "hoverinfo": "text"}
        dots = {"mode": "markers", "marker": {"color": colour, "size": 3}, "showlegend": False}
        lines.append(group | middles | dots)
    names = sorted({*links["from"], *links["to"]})
    switches = {
        "name": "switch",
        "mode": "markers+text" if len(names) <= _SWITCHES_NAMED else "markers",
        "text": [text(name.removeprefix("switch ")) for name in names],
        "textposition": "top center",
        "cliponaxis": False,
        "x": rounded(places[name][0] for name in names),
        "y": rounded(places[name][1] for name in names),
        "hovertext": [text(name) for name in names],
        "hoverinfo": "text",
        "marker": {"color": BLUE, "symbol": "square", "size": 9 if len(names) < 100 else 5},
    }
    hidden = axis("", visible=False)
    return figure([*lines, switches], hidden, dict(hidden), height=400, showlegend=True)


def ternary(links: pd.DataFrame) -> Figure:
    """Returns a ternary plot of each port's stalled, active and idle shares of the time.

    The shares are rounded to half a percent, and ports with equal shares form one point.
    """
    parts = ["stalled", "active", "idle"]
    times = links[[f"{part}_s" for part in parts]].set_axis(parts, axis="columns")
    shares = (200 * times.div(times.sum(axis="columns"), axis="index")).round() / 2
    points = shares.value_counts().reset_index(name="ports")
    dots = {
        "type": "scatterternary",
        "mode": "markers",
        **{corner: points[part].tolist() for corner, part in zip("abc", parts, strict=True)},
        "customdata": points["ports"].tolist(),
        "marker": {"color": BLUE, "opacity": 0.7, "line": {"color": GREY, "width": 0.5},
                   "size": rounded(6 + 12 * (points["ports"] / points["ports"].max()) ** 0.5, 3)},
        "cliponaxis": False,
        "hovertemplate": "%{a} % stalled, %{b} % active<br>ports: %{customdata:,}<extra></extra>",
    }  # fmt: skip
    corners = {
        f"{corner}axis": {"title": {"text": f"{part.capitalize()} (%)"}}
        for corner, part in zip("abc", parts, strict=True)
    }
    margin = {"l": 60, "r": 60, "t": 50, "b": 50}
    return {
        "data": [dots],
        "layout": {"ternary": {"sum": 100, **corners}, "height": 400, "margin": margin},
    }
