"""Orders a template's segments for a run that repeats them, and shortens a long run.

A shortened run has the same mix of segments as the whole run, and its outcome is multiplied.
Compute does not depend on that sample: each rank's total is kept, by kind of segment.
"""

import math
from itertools import pairwise

import numpy as np

from foretrace.replay.extrapolation.template import Template
from foretrace.replay.extrapolation.terms import Numbers

_RARE = 0.75
# A sample has at least this many of the heaviest kind of segment. It may grow by this factor, until
# rounding to whole segments misplaces no more than this share of the load.
_FEWEST, _MOST_GROWTH, _ROUNDING = 2, 8, 0.01


def _sample(counts: Numbers, loads: Numbers, wanted: float) -> tuple[float, float]:
    """Returns a factor up to `wanted` by which to shorten a run, and the share that it misplaces.

    The run has `counts` segments of each kind, and `loads` are the kinds' shares of it.
    """
    heaviest = counts[(loads * counts).argmax()]
    least = max(math.ceil(heaviest / wanted), _FEWEST)
    tried = np.unique(np.linspace(least, _MOST_GROWTH * least, 200).astype(int))
    factors = np.maximum(heaviest / tried, 1)
    shares = counts / factors[:, None]
    misplaced = np.minimum(abs(np.rint(shares) / np.maximum(shares, 1e-9) - 1), 1) @ loads
    nth = int(np.maximum(misplaced, _ROUNDING).argmin())
    return (float(factors[nth]), float(misplaced[nth])) if wanted >= 2 else (1.0, 0.0)


def _whole_numbers(shares: Numbers, pools: Numbers) -> Numbers:
    """Rounds the shares so that each pool keeps its sum, and its picks are evenly spread."""
    order, found = np.argsort(pools, kind="stable"), np.zeros(len(shares), "int64")
    for own in np.split(order, np.flatnonzero(np.diff(pools[order])) + 1):
        found[own] = np.diff(np.floor(np.cumsum(shares[own]) + 0.5), prepend=0)
    return found


class Schedule:
    """`weights` says how often the whole run has each segment. `budget` limits the effort."""

    def __init__(self, template: Template, weights: Numbers, ranks: int, budget: float) -> None:
        kinds, effort = template.kinds, template.effort(ranks)
        counts = np.bincount(kinds, weights)
        loads = sum(weights * each / (weights @ each or 1) for each in (effort, template.volumes))
        wanted = max(weights @ effort / budget, 1)
        self.repeats, self.error = _sample(
            counts, np.bincount(kinds, loads) / np.sum(loads), wanted
        )
        self._shares = weights / self.repeats
        # Rare kinds are sampled together, as pool 0.
        self._pools = np.where(counts[kinds] < _RARE * self.repeats, 0, kinds + 1)
        self._picks = _whole_numbers(self._shares, self._pools)
        self._picks[-1] += not self._picks.any()
        self.effort = float(self._picks @ effort)
        self._cuts, self._threads = template.cuts, template.run.intervals["thread"].to_numpy()

    @staticmethod
    def once(template: Template, weights: Numbers) -> "Schedule":
        """Returns the schedule that has each segment once, and so is the recording's own."""
        found = Schedule(template, np.ones(len(weights)), template.run.ranks, np.inf)
        found.repeats = template.cuts.mean(weights)
        return found

    @property
    def segments(self) -> Numbers:
        """The segments in their order: pass after pass, and then what follows the last loop."""
        picks = self._picks
        segments = np.repeat(np.arange(len(picks)), picks)
        passes = np.arange(len(segments)) - np.repeat(np.cumsum(picks) - picks, picks)
        is_after = segments > np.flatnonzero(picks > 1).max(initial=-1)
        return segments[np.lexsort((segments, np.where(is_after, picks.max(), passes)))]

    def intervals(self) -> list[Numbers]:
        """Returns, for each thread, the indices of the template's intervals in their order."""
        found, segments = [], self.segments
        firsts = np.searchsorted(self._threads, np.arange(self._threads[-1] + 2))
        for first, end in pairwise(firsts):
            own = self._cuts.of_interval[first:end]
            starts = np.searchsorted(own, segments)
            lengths = np.searchsorted(own, segments, side="right") - starts
            offsets = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
            found.append(first + offsets + np.arange(lengths.sum()))
        return found

    def seconds(self, each_visit: Numbers) -> list[Numbers]:
        """Returns each thread's compute times, from the time of each interval of the template."""
        segments = self._cuts.of_interval
        wanted, is_rare = each_visit * self._shares[segments], self._pools[segments] == 0
        cells = self._threads * (self._pools.max() + 1) + self._pools[segments]
        picked = np.bincount(cells, each_visit * self._picks[segments])
        factors = np.divide(np.bincount(cells, wanted), picked, 0 * picked, where=picked > 0)
        times = np.where(
            is_rare, wanted / np.maximum(self._picks[segments], 1), each_visit * factors[cells]
        )
        found = [times[own] for own in self.intervals()]
        # The compute of segments that were left out goes to the end.
        for own, total in zip(found, np.bincount(self._threads, wanted), strict=True):
            own[-1:] += max(total - own.sum(), 0)
        return found
