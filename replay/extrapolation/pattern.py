"""Finds the rules by which a series' ranks choose their partners."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foretrace.replay.extrapolation.grid import MOST_AXES, Grid, find_grid
from foretrace.replay.extrapolation.recorded import Recorded
from foretrace.replay.extrapolation.terms import Numbers

# In a smaller group, a rank's neighbours are all the others too.
_LEAST_FAN = 4
_NEARLY_ALL = 0.75
# A halo's faces have at least this many times the bytes of its corners.
_FACE_TO_CORNER = 8


def _centres(run: Recorded, pairs: pd.DataFrame) -> set[int] | None:
    """Returns the ranks that reach nearly all of their group, if every pair has such a rank."""
    others = pairs["group"].map(run.group_size) - 1
    sends, hears = (
        pairs.groupby(["group", end])[end].transform("size") >= _NEARLY_ALL * others
        for end in ("rank", "peer")
    )
    if not (sends | hears).all():
        return None
    return {*pairs["rank"][sends].tolist(), *pairs["peer"][hears].tolist()}


def _is_halo(run: Recorded, pairs: pd.DataFrame) -> bool:
    """On a periodic grid with three ranks along each axis, all ranks are neighbours."""
    is_uneven = pairs["bytes"].max() > _FACE_TO_CORNER * pairs["bytes"].min() > 0
    return run.ranks in {9, 27} and len(pairs) == run.ranks * (run.ranks - 1) and is_uneven


class Pattern:
    """`runs` are in the order of their ranks."""

    def __init__(self, runs: Sequence[Recorded]) -> None:
        self.runs, widest = runs, runs[-1]
        self.fans = [
            call
            for call, pairs in widest.pairs.groupby("call")
            if max(map(widest.group_size, set(pairs["group"]))) >= _LEAST_FAN
            and not _is_halo(widest, pairs)
            and all(_centres(run, run.pairs[run.pairs["call"] == call]) is not None for run in runs)
        ]
        """The calls in which some ranks reach all others, so that their messages grow in number."""
        tried = (self._grid(widest, axes) for axes in range(1, MOST_AXES + 1))
        grid = next(filter(None, tried), None)
        self.grids = {run: grid and self._grid(run, len(grid.shape)) for run in runs}

    def near(self, run: Recorded) -> Numbers:
        """Returns the distinct senders and receivers of the calls that are no fans."""
        pairs = run.pairs[~run.pairs["call"].isin(self.fans)]
        return np.unique(pairs[["rank", "peer"]].to_numpy("int64"), axis=0)

    def _grid(self, run: Recorded, axes: int) -> Grid | None:
        groups = [run.groups[each] for each in set(run.group_calls["group"])]
        parts = [members for members in groups if 1 < len(members) < run.ranks]
        return find_grid(run.ranks, axes, self.near(run), parts)

    def is_narrow(self, run: Recorded) -> bool:
        """Returns whether the run's grid lacks a neighbour that the widest grid's ranks all have,
        or has the same neighbour on both sides. Programs make other calls then."""
        grid, widest = self.grids[run], self.grids[self.runs[-1]]
        if not (grid and widest):
            return False
        return any(
            size < min(most, 3 if wraps else 2)
            for size, most, wraps in zip(grid.shape, widest.shape, widest.wraps, strict=True)
        )

    def lacks_inner_ranks(self, run: Recorded) -> bool:
        """Returns whether the run has no rank with as many neighbours as the widest grid has."""
        grid, widest = self.grids[run], self.grids[self.runs[-1]]
        return bool(grid and widest and (grid.shape < np.minimum(widest.shape, 3)).any())

    def hubs(self, run: Recorded) -> list[int]:
        """Returns the ranks with a role of their own: the few that all other ranks talk to."""
        found: set[int] = set()
        for call, pairs in run.pairs.groupby("call"):
            if call in self.fans and run.group_size(pairs["group"].iloc[0]) == run.ranks:
                centres = _centres(run, pairs) or set()
                found |= centres if _LEAST_FAN * len(centres) <= run.ranks else set()
        return sorted(found)

    def grows(self, run: Recorded, group: int) -> bool:
        """Returns whether the calls on this group had larger groups on more ranks."""
        calls = run.group_calls["call"][run.group_calls["group"] == group]
        sizes = []
        for each in self.runs:
            groups = set(each.group_calls["group"][each.group_calls["call"].isin(calls)])
            # A wrapper's call also serves the groups of all ranks and of one rank.
            parts = [size for size in map(each.group_size, groups) if 1 < size < each.ranks]
            sizes.append(max(parts, default=0))
        return run.group_size(group) > 1 and len(set(sizes) - {0}) > 1
