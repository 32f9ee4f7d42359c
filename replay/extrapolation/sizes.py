"""Fits how the bytes of messages, collectives and file accesses grow.

One call may carry both single numbers and whole arrays, as a wrapper does. So a call's sizes are
put in classes, and each class follows the same quantile of that call's sizes in the other
recordings. On a grid, each direction has its own law, which allows for the proportions of the
tiles.
"""

import numpy as np
import pandas as pd

from foretrace.replay.extrapolation.grid import MOST_AXES, Grid
from foretrace.replay.extrapolation.laws import Prior, fit_laws
from foretrace.replay.extrapolation.pattern import Pattern
from foretrace.replay.extrapolation.recorded import Recorded
from foretrace.replay.extrapolation.terms import Numbers, Point
from foretrace.replay.extrapolation.trend import fit_trend

_KEY = ["call", "axes"]
_BITS = 1 << np.arange(MOST_AXES)
# A class spans sizes up to this factor apart.
_CLASS_WIDTH = 4
_NOISE = 0.02


def crossed_axes(pattern: Pattern, run: Recorded, sized: pd.DataFrame) -> Numbers:
    """Returns a bit for each axis along which a row's message goes, or -1 if that is not known."""
    is_near = (sized["rank"] != sized["peer"]) & ~sized["call"].isin(pattern.fans)
    if not (grid := pattern.grids[run]):
        return np.where(is_near & bool(pattern.grids[pattern.runs[-1]]), -1, 0)
    crosses = grid.steps(sized["rank"], sized["peer"]) != 0
    return np.asarray(crosses @ _BITS[: len(grid.shape)] * is_near)


class Sizes:
    """`sized` has the call, the axes and the bytes of each operation of `run`."""

    def __init__(self, pattern: Pattern, run: Recorded, sized: pd.DataFrame, prior: Prior) -> None:
        self._pattern, self._run = pattern, run
        own = sized[sized["bytes"] > 0]
        levels = np.floor(np.log(own["bytes"]) / np.log(_CLASS_WIDTH))
        grouped = own.groupby([*(own[key] for key in _KEY), levels.rename("level")])
        self.of_op = np.zeros(len(sized), "int64")
        """The index of each operation's factor. Operations without bytes have 0."""
        self.of_op[own.index] = grouped.ngroup() + 1
        self.classes = grouped["bytes"].agg(["size", "mean"]).reset_index()

        points = [each.point for each in pattern.runs]
        values = np.stack([self._quantiles(each) for each in pattern.runs], axis=1)
        faces = np.stack([self._faces(pattern.grids[each]) for each in pattern.runs], axis=1)
        plain, shaped = (fit_laws(points, each, prior, _NOISE) for each in (values, values / faces))
        shrinks = np.array([lead.ranks < 0 for lead in shaped.leads], dtype=bool)
        self._is_face = shrinks & (shaped.costs[:, 0] < plain.costs[:, 0] + 1)
        values /= np.where(self._is_face[:, None], faces, 1)
        self.trend = fit_trend(points, values, prior, _NOISE)

    def _quantiles(self, run: Recorded) -> Numbers:
        """Returns the run's size at the middle of each class."""
        sizes = run.sizes.assign(axes=crossed_axes(self._pattern, run, run.sizes))
        by_key = dict(list(sizes.sort_values("bytes").groupby(_KEY)))
        found = np.zeros(len(self.classes))
        for key, classes in self.classes.groupby(_KEY):
            if (own := by_key.get(key)) is not None:
                counts = classes["size"]
                middles = (counts.cumsum() - counts / 2) / counts.sum() * own["count"].sum()
                places = np.searchsorted(own["count"].cumsum(), middles)
                found[classes.index] = own["bytes"].to_numpy()[places]
        return found

    def _faces(self, grid: Grid | None) -> Numbers:
        axes = self.classes["axes"].to_numpy()
        if not grid:
            return np.ones(len(axes))
        crossed = axes[:, None] & _BITS[: len(grid.shape)] != 0
        return np.where(axes > 0, grid.face_shares(crossed), 1)

    def factors(self, target: Point, grid: Grid | None) -> Numbers:
        """Returns the factors that `of_op` indexes, for a run on this grid."""
        faces = self._faces(grid) / self._faces(self._pattern.grids[self._run])
        growth = self.trend.laws.growth(self._run.point, target)
        return np.append(1.0, growth * np.where(self._is_face, faces, 1))

    def error(self, target: Point, factors: Numbers) -> float:
        volumes = self.classes["size"] * self.classes["mean"] * factors[1:]
        return self.trend.error(target, volumes.to_numpy())
