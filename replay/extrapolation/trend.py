"""Laws together with their error, which is measured by leaving the largest recordings out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foretrace.replay.extrapolation.laws import COUNTED, Laws, Prior, fit_laws
from foretrace.replay.extrapolation.terms import Numbers, Point, Term

# Nine of ten values of a normal distribution lie within this many standard deviations.
_NINE_OF_TEN = 1.645


def is_determined(points: Sequence[Point], target: Point) -> bool:
    """Returns whether powers of the size and the ranks that fit the points fix the target too."""
    logs = np.log(np.array(points, dtype=float))
    offsets, wanted = logs - logs.mean(axis=0), np.log(target) - logs.mean(axis=0)
    _, extents, directions = np.linalg.svd(np.vstack([offsets, [0, 0]]))
    if extents[0] < 1e-9:
        return bool(np.allclose(wanted, 0))
    # A weak series has rounded sizes, so its points are only close to a line.
    slack = 0.05 if np.ptp(logs, axis=0).all() else 1e-9
    return bool(extents[1] > slack or abs(directions[1] @ wanted) <= 2 * slack)


def _distance(points: Sequence[Point], target: Point) -> float:
    """Returns the logarithmic distance from the target to the nearest point."""
    return min(math.dist(np.log(each), np.log(target)) for each in points)


def _anchored(laws: Laws, points: Sequence[Point], values: Numbers, target: Point) -> Numbers:
    fitted, wanted = np.stack([laws.at(each) for each in points], axis=1), laws.at(target)
    with np.errstate(all="ignore"):
        apart = abs(np.log(fitted / wanted[:, None])) + [
            _distance([each], target) / 100 for each in points
        ]
        nearest = np.where(values > 0, apart, np.inf).argmin(axis=1)
        return np.asarray(
            np.nan_to_num(wanted * (values / fitted)[np.arange(len(values)), nearest])
        )


@dataclass(frozen=True)
class Trend:
    laws: Laws
    points: Sequence[Point]
    values: Numbers
    trials: list[tuple[float, Numbers]]
    """For each recording that was left out: its distance from the others, and the logarithm of each
    quantity's prediction from them over its recorded value."""

    def at(self, target: Point) -> Numbers:
        """Returns each quantity's law, through the recorded value that is nearest to the target's.

        That is mostly the largest, which the rounding of a small grid distorts least.
        """
        return _anchored(self.laws, self.points, self.values, target)

    def error(self, target: Point, weights: Numbers) -> float:
        """Returns the logarithmic error of the weighted sum of the quantities at the target.

        Beyond a doubling, a trial's error grows with the root of the distance, like a random walk.
        """
        shares, far = weights / (weights.sum() or 1), _distance(self.points, target)
        missed = [
            abs(float(shares @ logs)) * math.sqrt(far / max(near, math.log(2)))
            for near, logs in self.trials
        ]
        unsure = np.hypot(self.laws.spread(target), self.laws.misfits)
        return max([*missed, _NINE_OF_TEN * float(shares @ unsure)])


def fit_trend(
    points: Sequence[Point],
    values: Numbers,
    prior: Prior,
    noise: float = COUNTED,
    stated: Term | None = None,
) -> Trend:
    """Fits laws as `fit_laws` does, and again without the largest size and without the most
    ranks."""
    trials = []
    for axis in range(2):
        most = max(each[axis] for each in points)
        kept = [nth for nth, each in enumerate(points) if each[axis] < most]
        rest = [points[nth] for nth in kept]
        left = max(set(points) - set(rest))
        if len(rest) > 1 and is_determined(rest, left):
            laws = fit_laws(rest, values[:, kept], prior, noise, stated)
            found = _anchored(laws, rest, values[:, kept], left)
            truth = values[:, points.index(left)]
            ratios = np.divide(found, truth, np.ones(len(truth)), where=truth * found > 0)
            trials.append((_distance(rest, left), np.log(ratios)))
    return Trend(fit_laws(points, values, prior, noise, stated), points, values, trials)
