"""Tables of messages, from a result's `pairs` or a trace's `traffic`."""

import math

import pandas as pd

_MOST_ROWS = 128
_MEASURES = ["messages", "bytes", "transfer_s"]


def ranks_per_cell(ranks: int) -> int:
    return math.ceil(ranks / _MOST_ROWS)


def matrix(traffic: pd.DataFrame, ranks: int, measure: str) -> pd.DataFrame:
    """The sums of a column, senders down and receivers across; NaN where there is no message.

    Large runs are summed over groups of consecutive ranks, each under its first.
    """
    step = ranks_per_cell(ranks)
    cells = [traffic[end] // step * step for end in ("sender", "receiver")]
    firsts = range(0, ranks, step)
    return traffic.groupby(cells)[measure].sum().unstack().reindex(index=firsts, columns=firsts)


def node_matrix(traffic: pd.DataFrame, ranks: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The same for the nodes that are in use. `ranks` is a result's table."""
    node_of_rank = ranks.groupby("rank")["node"].first()
    places, nodes = pd.factorize(node_of_rank, sort=True)
    place_of_rank = pd.Series(places, index=node_of_rank.index)
    ends = {end: traffic[end].map(place_of_rank) for end in ("sender", "receiver")}
    cells = matrix(pd.DataFrame(ends | {measure: traffic[measure]}), len(nodes), measure)
    names = nodes[cells.index]
    return cells.set_axis(names, axis="index").set_axis(names, axis="columns")


def message_sizes(traffic: pd.DataFrame) -> pd.DataFrame:
    """Sums by size, in classes from each power of two to just below the next."""
    measures = [name for name in _MEASURES if name in traffic]
    table = traffic.groupby("size_below", as_index=False)[measures].sum()
    table.insert(0, "size_from", table["size_below"] // 2)
    return table


def hop_counts(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.groupby("hops", as_index=False)[["messages"]].sum()
