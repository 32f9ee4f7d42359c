"""Fits how often each call is made, and so how often each segment of a template is repeated."""

import numpy as np

from foretrace.replay.extrapolation.laws import count_prior
from foretrace.replay.extrapolation.pattern import Pattern
from foretrace.replay.extrapolation.template import Template
from foretrace.replay.extrapolation.terms import Numbers, Point, Term
from foretrace.replay.extrapolation.trend import fit_trend

_NOISE = 0.005


def _size_alone(term: Term) -> float:
    return np.inf if term.ranks or term.rank_logs else count_prior(term)


class CallLaws:
    """A marker's visits may follow the size and the ranks. Another call's visits depend on how many
    neighbours a rank has, which the layout covers, so they follow the size alone."""

    def __init__(self, pattern: Pattern, calls: int) -> None:
        runs = pattern.runs
        visits = [run.visits.max().reindex(range(calls), fill_value=0) for run in runs]
        points, counts = [run.point for run in runs], np.stack(visits, axis=1).astype(float)
        differs = [run.visits.columns[run.visits.min() != run.visits.max()] for run in runs]
        self._is_uneven = np.isin(range(calls), np.concatenate(differs))
        is_collective = np.isin(range(calls), np.concatenate([run.collectives for run in runs]))
        for own, run in zip(counts.T, runs, strict=True):
            own[~is_collective & pattern.is_narrow(run)] = 0
            own[self._is_uneven & pattern.lacks_inner_ranks(run)] = 0
        self._markers, self._others = (
            fit_trend(points, counts, prior, _NOISE) for prior in (count_prior, _size_alone)
        )

    def weights(self, template: Template, target: Point) -> Numbers:
        """Returns how often each segment runs: as often as the marker in it that grows least.

        A segment without markers, or with most of the run in it, follows its other calls.
        """
        start, cuts, calls = template.run.point, template.cuts, template.calls
        by_marker, by_other = (
            each.laws.growth(start, target) for each in (self._markers, self._others)
        )
        marked = calls[calls["call"].isin(cuts.markers) & ~self._is_uneven[calls["call"]]]
        found = marked.assign(weight=by_marker[marked["call"]]).groupby("segment")["weight"].min()
        weights, ops = found.reindex(range(cuts.count)).to_numpy(copy=True), cuts.sums()
        intervals = template.run.intervals["call"].to_numpy()
        for segment in np.flatnonzero(np.isnan(weights) | (ops > ops.sum() / 2)):
            own = intervals[cuts.of_interval == segment]
            weights[segment] = np.median(by_other[own]) if len(own) else 1
        return weights

    def error(self, template: Template, target: Point) -> float:
        visits = np.bincount(template.cuts.markers, minlength=len(self._markers.laws.misfits))
        growth = self._markers.laws.growth(template.run.point, target)
        return self._markers.error(target, visits * growth * ~self._is_uneven)
