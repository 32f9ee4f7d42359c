"""Figures of memory behaviour: reuse distances, miss ratios and the roofline."""

import itertools
import math

import pandas as pd

from foretrace.analysis.figures.frame import Figure, axis, bars, figure, text
from foretrace.analysis.figures.palette import BLUE, GREEN, GREY, ORANGE, PURPLE, RED
from foretrace.analysis.reuse import FIRST_TOUCH
from foretrace.base import readable

# Only the top loops get a number in the roofline, because more labels would overlap.
_LOOPS_NUMBERED = 5


def reuse_profile(profile: pd.DataFrame) -> Figure:
    """Returns bars of the share of references at each reuse distance."""
    names = profile["distance"].tolist()
    colours = [GREY if name == FIRST_TOUCH else BLUE for name in names]
    shares = 100 * profile["references"] / profile["references"].sum()
    return figure(
        [bars(names, shares, "%{y:.3f} %", colours)],
        axis("Data touched since the line's last use (bytes)", type="category"),
        axis("References (%)"),
    )


def miss_curve(curve: pd.DataFrame, caches: pd.DataFrame) -> Figure:
    """Returns a plot of miss ratio by cache size, with each of `caches` marked at its size per
    rank."""
    marked = caches.assign(share=caches["size"] / caches["sharers"])
    largest = 2 * max([curve["size"].max(), *marked["share"]])
    lines: list[Figure] = [
        {
            "name": "fully associative",
            "mode": "lines",
            "x": [*curve["size"], largest],
            "y": [100 * ratio for ratio in (*curve["miss_ratio"], curve["miss_ratio"].iloc[-1])],
            "line": {"shape": "hv", "color": BLUE},
            "hovertemplate": "%{x:,} B: %{y:.3f} %<extra></extra>",
        }
    ]
    colours = itertools.cycle((ORANGE, GREEN, RED, PURPLE))
    symbols = itertools.cycle(("circle", "square", "diamond"))
    for label, rows in marked.groupby("label", sort=False):
        lines.append(
            {
                "name": text(label),
                "mode": "markers",
                "x": rows["share"].tolist(),
                "y": (100 * rows["miss_ratio"]).tolist(),
                "text": [text(name) for name in rows["name"]],
                "marker": {"size": 9, "color": next(colours), "symbol": next(symbols)},
                "hovertemplate": "%{text}: %{y:.3f} %",
            }
        )
    ticks = [2**power for power in range(6, math.ceil(math.log2(largest)) + 1, 3)]
    return figure(
        lines,
        axis(
            "Cache for each rank (bytes)",
            type="log",
            tickvals=ticks,
            ticktext=[*map(readable.size, ticks)],
        ),
        axis("Miss ratio (%)", rangemode="tozero"),
        showlegend=True,
    )


def roofline(loops: pd.DataFrame, roofs: pd.DataFrame) -> Figure:
    """Returns the roofline plot.

    Each loop is a dot whose area shows the loop's share of the time, and whose number is the loop's
    row in the table beside the plot.
    """
    left, right = (
        min(loops["flops_per_byte"].min(), 0.05) / 2,
        2 * max(loops["flops_per_byte"].max(), 2),
    )
    lines: list[Figure] = []
    for roof, colour in zip(
        roofs.to_dict("records"), itertools.cycle((GREY, GREEN, ORANGE, RED, PURPLE))
    ):
        rate, peak = roof["bytes_per_s"], roof["flops_per_s"]
        peak = math.inf if math.isnan(peak) else peak
        corners = [left, min(max(peak / rate, left), right), right]
        lines.append(
            {
                "name": text(roof["name"]),
                "mode": "lines",
                "x": corners,
                "y": [min(x * rate, peak) / 1e9 for x in corners],
                "line": {"color": colour, "width": 1.5},
                "hovertemplate": f"{rate / 1e9:.3g} GB/s",
            }
        )
    points = {
        "showlegend": False,
        "mode": "markers+text",
        "x": loops["flops_per_byte"].tolist(),
        "y": (loops["flops_per_s"] / 1e9).tolist(),
        "text": [str(row + 1) if row < _LOOPS_NUMBERED else "" for row in loops.index],
        "textposition": "middle right",
        "customdata": [
            text(readable.place(*row)) for row in loops[["function", "file", "line"]].to_numpy()
        ],
        "marker": {"color": BLUE, "size": (5 + 20 * loops["share"] ** 0.5).tolist()},
        "hovertemplate": "%{customdata}: %{y:.3g} Gflop/s<extra></extra>",
    }
    return figure(
        [*lines, points],
        axis("Intensity (flops per byte loaded or stored)", type="log", dtick=1),
        axis("Speed of one core (Gflop/s)", type="log", dtick=1),
        showlegend=True,
    )
