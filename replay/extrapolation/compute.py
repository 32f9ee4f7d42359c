"""Gives the compute of an extrapolated run, on any machine.

An interval's time is the sum, over its nests, of the recorded work, the nest's growth and the cost
of a unit of that work. With memory traces, `overlap` gives the costs from the stretched reuse
distances.
"""

import numpy as np

from foretrace.replay.extrapolation.recorded import Recorded
from foretrace.replay.extrapolation.series import Series
from foretrace.replay.extrapolation.terms import Numbers, Point
from foretrace.replay.extrapolation.traced import Stretch


class GrownWork:
    """The work of `run` at the target.

    `by_size` and `in_all` say how often each of its intervals is repeated, without and with more
    steps. `copies` is how many threads of the target copy each of its threads.
    """

    def __init__(
        self,
        series: Series,
        run: Recorded,
        target: Point,
        threads: int,
        by_size: Numbers,
        in_all: Numbers,
        copies: Numbers,
    ) -> None:
        self._work = work = series.works[run]
        self._growth = series.work_laws.growth(work, by_size, target)
        self._mean_uses = copies / copies.sum() @ work.uses(in_all)
        slowest, every = (work.total_uses() @ each for each in (work.slowest, work.all))
        # Of the slowest thread's work, only what all threads share shrinks with more of them.
        shared = (every - slowest) / max(run.threads - 1, 1)
        change = np.minimum(shared, slowest) * (run.threads / threads - 1)
        self._split = 1 + np.divide(change, slowest, 0 * change, where=slowest > 0)
        repeated = work.total_uses(in_all) @ work.all
        # Each nest's work in the whole run, over that recorded.
        factors = self._growth * np.divide(repeated, every, 0 * every, where=every > 0)
        self.nearest, self.stretch = run, None
        """The recording whose reuse distances are stretched. Its ranks have the most similar
        data."""
        if traced := series.traced:
            self.nearest = min(
                series.runs[::-1],
                key=lambda each: round(abs(np.log(traced.data(each.point, target))), 2),
            )
            before = series.works[self.nearest].per_rank
            more = np.divide(factors * work.per_rank, before, 0 * before, where=before > 0)
            self.stretch = Stretch(traced.data(self.nearest.point, target), self._split, more)

    def intervals(self, costs: Numbers) -> tuple[Numbers, Numbers]:
        """Returns the seconds of one visit of each interval, and how many cores it keeps busy."""
        work, each = self._work, costs * self._growth
        seconds, busy = work.slowest @ (each * self._split), work.all @ each
        cores = np.divide(busy, seconds, np.ones(len(busy)), where=seconds > 0)
        return seconds[work.rows], cores[work.rows]

    def by_nest(self, costs: Numbers) -> Numbers:
        """Returns the mean rank's seconds in each nest."""
        return np.asarray(self._mean_uses @ self._work.slowest * costs * self._growth * self._split)
