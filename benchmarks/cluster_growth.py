"""Finds how a collective's error changes with the number of nodes. That is the error which remains
once a log has corrected the collective on fewer nodes."""

import numpy as np
import pandas as pd

_SERIES = ["site", "cluster", "collective", "ranks_per_node", "bytes"]
# What a correction grows by with twice the nodes (replay/mpi/corrections.h).
_GROWTH = 1.05


def _percentiles(pairs: pd.DataFrame) -> str:
    """Returns the 5th and 95th percentile of `left`. Each site has the same weight."""
    pairs = pairs.sort_values("left")
    weights = 1 / pairs.groupby("site")["left"].transform("size")
    ends = np.interp([0.05, 0.95], weights.cumsum() / weights.sum(), pairs["left"])
    return " to ".join(f"{end:.2f}" for end in ends)


def print_growth(points: pd.DataFrame) -> None:
    """`points` are predictions without a correction. Their `ratio` is measured over predicted."""
    points = points[points["nodes"] > 1].drop_duplicates([*_SERIES, "nodes"])
    pairs = points.merge(points, on=_SERIES, suffixes=("_logged", ""))
    pairs["doublings"] = np.log2(pairs["nodes"] / pairs["nodes_logged"])
    pairs = pairs[pairs["doublings"].between(0.5, 4.5)]
    if pairs.empty:
        return
    grown = pairs["ratio"] / pairs["ratio_logged"]
    by_site = (grown ** (1 / pairs["doublings"])).groupby(pairs["site"]).median()
    print(
        f"\nWith twice the nodes, the error grows by {by_site.median():.2f} on the median of "
        f"{len(by_site)} sites ({by_site.min():.2f} to {by_site.max():.2f}). Beyond {_GROWTH}:\n\n"
        "| times the nodes | below 32 KiB | from 32 KiB |\n| --- | --- | --- |"
    )
    pairs = pairs.assign(left=grown / _GROWTH ** pairs["doublings"])
    for is_far, own in pairs.groupby(pairs["doublings"] > 1.5):
        cells = (_percentiles(sized) for _, sized in own.groupby(own["bytes"] >= 2**15))
        print(f"| {'4 to 16' if is_far else '2'} | {' | '.join(cells)} |")
