"""Tables of the application's point-to-point messages."""

import math

import pandas as pd

_MOST_ROWS = 128


def ranks_per_cell(ranks: int) -> int:
    return math.ceil(ranks / _MOST_ROWS)


def matrix(traffic: pd.DataFrame, ranks: int, measure: str) -> pd.DataFrame:
    """`messages` or `bytes`, senders down and receivers across; NaN where there is no message.

    Large runs are summed over groups of consecutive ranks, each under its first.
    """
    step = ranks_per_cell(ranks)
    cells = [traffic[end] // step * step for end in ("sender", "receiver")]
    firsts = range(0, ranks, step)
    return traffic.groupby(cells)[measure].sum().unstack().reindex(index=firsts, columns=firsts)


def message_sizes(traffic: pd.DataFrame) -> pd.DataFrame:
    """Messages and bytes by size, in classes from each power of two to just below the next."""
    table = traffic.groupby("size_below", as_index=False)[["messages", "bytes"]].sum()
    table.insert(0, "size_from", table["size_below"] // 2)
    return table
