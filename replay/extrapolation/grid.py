"""Finds the grid on which a recording's ranks talk only to neighbours, and the grid of more
ranks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foretrace.replay.extrapolation.terms import Numbers

Shape = tuple[int, ...]
"""The ranks along each axis. Rank numbers run fastest along the last."""

MOST_AXES = 4


def shapes(ranks: int, axes: int) -> Iterator[Shape]:
    if axes == 1:
        yield (ranks,)
        return
    small = [size for size in range(1, math.isqrt(ranks) + 1) if ranks % size == 0]
    for size in sorted({*small, *(ranks // each for each in small)}, reverse=True):
        yield from ((size, *rest) for rest in shapes(ranks // size, axes - 1))


@dataclass(frozen=True)
class Grid:
    shape: Shape
    wraps: tuple[bool, ...] = ()

    def __str__(self) -> str:
        return " × ".join(map(str, self.shape))

    def places(self, ranks: Any) -> Numbers:
        return np.stack(np.unravel_index(np.asarray(ranks, dtype="int64"), self.shape), axis=-1)

    def ranks_at(self, places: Numbers) -> Numbers:
        return np.asarray(np.ravel_multi_index(tuple(places.T), self.shape, mode="wrap"))

    def steps(self, ranks: Any, peers: Any) -> Numbers:
        """Returns the offsets to the peers. From one end of an axis to the other is one step."""
        steps, sizes = self.places(peers) - self.places(ranks), np.array(self.shape)
        return np.where((abs(steps) == sizes - 1) & (sizes > 2), -np.sign(steps), steps)

    def fixed_axes(self, members: Sequence[int]) -> tuple[int, ...] | None:
        """Returns the axes that a row, a column or a plane does not span. None for other groups."""
        is_fixed = np.ptp(self.places(members), axis=0) == 0
        is_whole = len(members) == np.prod(self.shape, where=~is_fixed)
        return tuple(np.flatnonzero(is_fixed).tolist()) if is_whole else None

    def face_shares(self, crossed: Numbers) -> Numbers:
        """Returns the area of a tile's face over that on a grid with equal axes. Each row of
        `crossed` says along which axes a message goes."""
        edges = math.prod(self.shape) ** (1 / len(self.shape)) / np.array(self.shape)
        return np.asarray(np.where(crossed, 1, edges).prod(axis=1))


def _tried(shape: Shape, pairs: Numbers, groups: list[list[int]]) -> tuple[Any, Grid] | None:
    """Returns how complex the pattern is on this shape, and the grid, if the pattern is regular."""
    grid, sizes = Grid(shape), np.array(shape)
    steps = grid.steps(pairs[:, 0], pairs[:, 1])
    wraps = (grid.places(pairs[:, 0]) + steps != grid.places(pairs[:, 1])).any(axis=0)
    offsets, counts = np.unique(steps, axis=0, return_counts=True)
    if (abs(steps) > 1).any() or (counts != (sizes - abs(offsets) * ~wraps).prod(axis=1)).any():
        return None
    slabs = [grid.fixed_axes(members) for members in groups]
    if not len(pairs) and (None in slabs or len(set(slabs)) < 2):
        return None
    cost = len(offsets), slabs.count(None), wraps.sum(), max(shape) / min(shape)
    return cost, Grid(shape, tuple(wraps.tolist()))


def find_grid(ranks: int, axes: int, pairs: Numbers, groups: list[list[int]]) -> Grid | None:
    """Returns the grid on which all ranks have the same neighbours, as far as the edges allow.

    `pairs` has the distinct senders and receivers. Without any, the `groups` must be the grid's
    rows and columns.
    """
    found = [each for shape in shapes(ranks, axes) if (each := _tried(shape, pairs, groups))]
    return min(found, key=lambda each: each[0])[1] if found else None


def shape_for(ranks: int, recorded: Sequence[Shape]) -> Shape:
    """Returns the shape that the program would choose, which is the one most like those recorded.

    An axis keeps its size if it had the same size on three rank counts.
    """
    logs = np.log(np.array(sorted(set(recorded))))
    is_fixed = (np.ptp(logs, axis=0) == 0) & (len(set(map(math.prod, recorded))) > 2)
    growth = (math.log(ranks) - logs.sum(axis=1, keepdims=True)) / (~is_fixed).sum()
    ideal = (logs + growth * ~is_fixed).mean(axis=0)
    # Most programs aim at equal axes, which a small rank count cannot have. So the recorded
    # proportions count fully only where all recordings share them.
    if len(logs) < 2 or np.ptp(logs + growth * ~is_fixed, axis=0).max() > 0.2:
        ideal = np.where(is_fixed, ideal, 0.9 * ideal[~is_fixed].mean() + 0.1 * ideal)
    return min(
        shapes(ranks, logs.shape[1]),
        key=lambda shape: round(((np.log(shape) - ideal) ** 2 * (1 + 9 * is_fixed)).sum(), 9),
    )
