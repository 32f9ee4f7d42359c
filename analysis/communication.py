"""Builds communication tables from a result's `pairs` table or a trace's `traffic` table."""

import math

import pandas as pd

_MOST_ROWS = 128
_MEASURES = ["messages", "bytes", "transfer_s"]
_ENDS = ["sender", "receiver"]


def ranks_per_cell(ranks: int) -> int:
    """Returns how many consecutive ranks share a matrix row, so that there are at most 128 rows."""
    return math.ceil(ranks / _MOST_ROWS)


def matrix(traffic: pd.DataFrame, ranks: int, measure: str) -> pd.DataFrame:
    """Returns the sums of the column `measure`, with a row per sender and a column per receiver.

    A cell without messages is NaN. In a large run, consecutive ranks are summed in groups, and each
    group is labelled with its first rank.
    """
    step = ranks_per_cell(ranks)
    cells = [traffic[end] // step * step for end in ("sender", "receiver")]
    firsts = range(0, ranks, step)
    return traffic.groupby(cells)[measure].sum().unstack().reindex(index=firsts, columns=firsts)


def node_matrix(traffic: pd.DataFrame, ranks: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Returns the sender-by-receiver matrix of the nodes in use. `ranks` is a result's table."""
    node_of_rank = ranks.groupby("rank")["node"].first()
    places, nodes = pd.factorize(node_of_rank, sort=True)
    place_of_rank = pd.Series(places, index=node_of_rank.index)
    ends = {end: traffic[end].map(place_of_rank) for end in ("sender", "receiver")}
    cells = matrix(pd.DataFrame(ends | {measure: traffic[measure]}), len(nodes), measure)
    names = nodes[cells.index]
    return cells.set_axis(names, axis="index").set_axis(names, axis="columns")


def between_nodes(traffic: pd.DataFrame, ranks: pd.DataFrame) -> pd.DataFrame:
    """Returns the traffic with each rank replaced by its node. `ranks` is a result's table."""
    node_of_rank = ranks.groupby("rank")["node"].first()
    return traffic.assign(**{end: traffic[end].map(node_of_rank) for end in _ENDS})


def busiest_pairs(traffic: pd.DataFrame, count: int) -> dict[str, pd.DataFrame]:
    """Returns for each measure the senders and receivers with the most of it, and their `share`."""
    measures = [name for name in _MEASURES if name in traffic]
    sums = traffic.groupby(_ENDS, as_index=False)[measures].sum()
    return {
        name: sums.assign(share=sums[name] / (sums[name].sum() or 1)).nlargest(count, name)
        for name in measures
    }


def message_sizes(traffic: pd.DataFrame) -> pd.DataFrame:
    """Returns the traffic summed by message size, in bins from one power of two to the next."""
    measures = [name for name in _MEASURES if name in traffic]
    table = traffic.groupby("size_below", as_index=False)[measures].sum()
    table.insert(0, "size_from", table["size_below"] // 2)
    return table


def hop_counts(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.groupby("hops", as_index=False)[["messages"]].sum()
