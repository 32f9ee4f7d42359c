"""Fits how the bytes of messages, collectives and file accesses grow.

One call may carry both single numbers and whole arrays, as a wrapper does. So a call's sizes are
put in classes. A class is constant if the same quantile has its size in all recordings. The others
follow the size that the call's typical byte travels in, which many small messages cannot sway.

On a grid, each direction has its own law. Besides the size and the ranks, a law may follow the
proportions of the tiles or the number of ranks in the communicator, whichever fits best.
"""

import numpy as np
import pandas as pd

from foretrace.replay.extrapolation.grid import MOST_AXES, Grid
from foretrace.replay.extrapolation.laws import fit_laws, halo_prior, tile_prior
from foretrace.replay.extrapolation.pattern import Pattern
from foretrace.replay.extrapolation.recorded import Recorded
from foretrace.replay.extrapolation.terms import Numbers, Point, Term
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
    """`sized` has the call, the axes, the group and the bytes of each operation of `run`.
    `tile` is the leading term of a rank's data."""

    def __init__(self, pattern: Pattern, run: Recorded, sized: pd.DataFrame, tile: Term) -> None:
        self._pattern, self._run = pattern, run
        own = sized[sized["bytes"] > 0]
        levels = np.floor(np.log(own["bytes"]) / np.log(_CLASS_WIDTH))
        grouped = own.groupby([*(own[key] for key in _KEY), levels.rename("level")])
        self.of_op = np.zeros(len(sized), "int64")
        """The index of each operation's factor. Operations without bytes have 0."""
        self.of_op[own.index] = grouped.ngroup() + 1
        self.classes = grouped.agg(
            count=("bytes", "size"), mean=("bytes", "mean"), group=("group", "first")
        ).reset_index()

        grid, is_halo = pattern.grids[run], self.classes["axes"].to_numpy() > 0
        usual, halo = tile_prior(tile), halo_prior(tile, len(grid.shape) if grid else 1)

        def prior(term: Term) -> Numbers:
            return np.where(is_halo, halo(term), usual(term))

        points = [each.point for each in pattern.runs]
        middles, typical, members = np.stack(
            [self._observed(each) for each in pattern.runs], axis=2
        )
        is_constant = ((middles == middles.max(axis=1, keepdims=True)) | (middles == 0)).all(axis=1)
        values = np.where(is_constant[:, None], middles, typical)
        shapes = [
            self._shapes(pattern.grids[each], sizes)
            for each, sizes in zip(pattern.runs, members.T, strict=True)
        ]
        options = values / np.stack(shapes, axis=2)
        plain, face, *others = (fit_laws(points, each, prior, _NOISE) for each in options)
        # Square grids cannot show that a size is a face's, but its law can.
        leaning = np.where([lead.ranks < 0 for lead in face.leads], -1, np.inf)
        costs = [
            plain.costs[:, 0],
            face.costs[:, 0] + leaning,
            *(each.costs[:, 0] + 1 for each in others),
        ]
        self._chosen = np.argmin(costs, axis=0), np.arange(len(values))
        self.trend = fit_trend(points, options[self._chosen], prior, _NOISE)

    def _observed(self, run: Recorded) -> Numbers:
        """Returns, for each class, the run's size at its middle quantile, the size of its call's
        typical byte, and the ranks of that byte's communicator."""
        sizes = run.sizes.assign(axes=crossed_axes(self._pattern, run, run.sizes))
        by_key = dict(list(sizes.sort_values("bytes").groupby(_KEY)))
        found = np.zeros((3, len(self.classes)))
        for key, classes in self.classes.groupby(_KEY):
            if (own := by_key.get(key)) is not None:
                counts, volumes = classes["count"], own["count"] * own["bytes"].astype(float)
                middles = (counts.cumsum() - counts / 2) / counts.sum() * own["count"].sum()
                places = np.searchsorted(own["count"].cumsum(), middles)
                found[0, classes.index] = own["bytes"].to_numpy()[places]
                found[1, classes.index] = np.average(own["bytes"], weights=volumes)
                found[2, classes.index] = np.average(
                    own["group"].map(run.group_size), weights=volumes
                )
        return found

    def _shapes(self, grid: Grid | None, members: Numbers) -> Numbers:
        """Returns the factors that a law may have: 1, a face's share, 1 / members, and members."""
        axes, ones = self.classes["axes"].to_numpy(), np.ones(len(self.classes))
        faces, members = ones, np.maximum(members, 1)
        if grid:
            crossed = axes[:, None] & _BITS[: len(grid.shape)] != 0
            faces = np.where(axes > 0, grid.face_shares(crossed), 1)
        return np.stack([ones, faces, 1 / members, members])

    def factors(self, target: Point, grid: Grid | None, groups: list[list[list[int]]]) -> Numbers:
        """Returns the factors that `of_op` indexes, for a run on this grid and with these groups in
        place of the recorded ones."""
        run, own = self._run, self.classes["group"]
        members = own.map(lambda group: target.ranks if group < 0 else max(map(len, groups[group])))
        before = self._shapes(self._pattern.grids[run], own.map(run.group_size).to_numpy(float))
        change = self._shapes(grid, members.to_numpy(float)) / before
        return np.append(1.0, self.trend.laws.growth(run.point, target) * change[self._chosen])

    def error(self, target: Point, factors: Numbers) -> float:
        volumes = self.classes["count"] * self.classes["mean"] * factors[1:]
        return self.trend.error(target, volumes.to_numpy())
