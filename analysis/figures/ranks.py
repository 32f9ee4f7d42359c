"""The figure of how each rank spends its time."""

import pandas as pd

from foretrace.analysis.communication import ranks_per_cell
from foretrace.analysis.figures.frame import Figure, axis, figure, rounded
from foretrace.analysis.figures.palette import PART_COLOURS
from foretrace.base import readable


def times(ranks: pd.DataFrame) -> Figure:
    """Returns stacked bars of each rank's compute, transfer and waiting time.

    A large run is averaged over groups of consecutive ranks.
    """
    first = ranks.drop_duplicates("rank")
    step = ranks_per_cell(int(first["rank"].max()) + 1)
    means = first.groupby(first["rank"] // step * step)[
        [f"{part}_s" for part in PART_COLOURS]
    ].mean()
    scale, unit = readable.time_unit(float(means.sum(axis="columns").max()))
    series = [
        {
            "type": "bar",
            "name": part,
            "x": means.index.tolist(),
            "y": rounded(means[f"{part}_s"] / scale),
            "marker": {"color": colour},
            "hovertemplate": f"rank %{{x}}: %{{y:.4g}} {unit}",
        }
        for part, colour in PART_COLOURS.items()
    ]
    x = axis("Rank" if step == 1 else f"Rank (means of {step:,})")
    x |= {"dtick": 1} if len(means) <= 16 else {}
    gap = 0.2 if len(means) <= 32 else 0
    return figure(series, x, axis(f"Time ({unit})"), height=300, barmode="stack", bargap=gap)
