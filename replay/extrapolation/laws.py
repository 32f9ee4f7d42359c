"""Fits how quantities grow with the size and the ranks.

A law is one term, or that term and a lower one, as in Calotoiu et al.'s performance model normal
form, which Extra-P fits. A few noisy runs fit many laws, so each gets a cost: minus the logarithm
of its probability, given the runs and a prior. With N runs, T terms and a residual variance s²,
that is

    (N - T) / 2 * ln(s² + noise²) + (T - 1) * ln(_USUAL_SECOND) + prior

The cheapest law is used. If its second term is in doubt, it is averaged with the law without that
term, by their probabilities. How far its rivals are from it at the target is part of the doubt.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property

import numpy as np

from foretrace.replay.extrapolation.terms import ONE, Numbers, Point, Term

Prior = Callable[[Term], float | Numbers]
"""Returns the cost of a leading term, for all quantities or for each. It is infinite for a term
that is ruled out."""

COUNTED = 0.01
"""The noise of counts, which small grids round."""

_SIZE_POWERS = [
    *map(
        Fraction,
        ["0", "1/3", "1/2", "2/3", "1", "4/3", "3/2", "2", "5/2", "3", "4", "9/2", "5", "6"],
    )
]
_RANK_POWERS = [
    *map(Fraction, ["0", "-1/3", "-1/2", "-2/3", "-1", "-3/2", "-2", "1/3", "1/2", "1"])
]
_LOGS = ((0, 0), (1, 0), (2, 0), (0, 1))
_USUAL_SECOND, _RIVALS, _LEAST_ODDS = 0.3, 12, 0.05
# The added cost of a second term that the ranks do not share, which would dominate on many ranks.
_UNSHARED = 4
# A leading term that explains less than this of every run is noise, and would dominate far from the
# runs.
_LEAST_LEAD = 0.25


def _lower_terms(lead: Term) -> set[Term]:
    """Returns a constant, and the term without a logarithm, for a tile's surface, or unshared."""
    found = {ONE, Term(lead.size, Fraction(0), lead.size_logs)} if lead.ranks < 0 else {ONE}
    if lead.size_logs or lead.rank_logs:
        found.add(Term(lead.size, lead.ranks, max(lead.size_logs - 1, 0)))
    elif lead.size > 1:
        found.add(Term(lead.size - 1, lead.ranks * (lead.size - 1) / lead.size))
    return found - {lead}


def _leads(points: Sequence[Point]) -> Iterator[Term]:
    sizes, ranks = ({*each} for each in zip(*points, strict=True))
    for size in _SIZE_POWERS if len(sizes) > 1 else _SIZE_POWERS[:1]:
        for power in _RANK_POWERS if len(ranks) > 1 else _RANK_POWERS[:1]:
            for size_logs, rank_logs in _LOGS:
                if (len(sizes) > 1 or not size_logs) and (len(ranks) > 1 or not rank_logs):
                    yield Term(size, power, size_logs, rank_logs)


@cache
def _candidates(
    points: tuple[Point, ...], stated: Term | None
) -> tuple[list[tuple[Term, Term | None]], Numbers]:
    """Returns the pairs of terms, and their values at the points relative to the last point."""
    leads = [stated] if stated else _leads(points)
    pairs = [(lead, each) for lead in leads for each in (None, *sorted(_lower_terms(lead)))]
    terms = {term for pair in pairs for term in pair if term}
    values = {term: [term.at(each) / term.at(points[-1]) for each in points] for term in terms}
    none = [0.0] * len(points)
    return pairs, np.array([[values[term] if term else none for term in pair] for pair in pairs])


@dataclass(frozen=True)
class Laws:
    """A law and its rivals for each of several quantities."""

    pairs: list[tuple[Term, Term | None]]
    last: Point
    ranked: Numbers
    """By quantity, the index in `pairs` of its law and then of the rivals."""
    factors: Numbers
    """By quantity, rival and term: that term's value at the last point."""
    costs: Numbers
    misfits: Numbers
    """The root mean square of each law's relative errors at the recorded points."""

    @property
    def leads(self) -> list[Term]:
        return [self.pairs[nth][0] for nth in self.ranked[:, 0]]

    def _values(self, point: Point, *, with_constant: bool = True) -> Numbers:
        used, places = np.unique(self.ranked, return_inverse=True)
        growth = [
            [
                term.at(point) / term.at(self.last)
                if term and (with_constant or not nth or term != ONE)
                else 0
                for nth, term in enumerate(self.pairs[pair])
            ]
            for pair in used
        ]
        parts = self.factors * np.reshape(growth, (-1, 2))[places.reshape(self.ranked.shape)]
        # A negative second term, as in (n - 2)², must not take over on tiny tiles.
        return np.asarray(np.maximum(parts.sum(axis=2), parts[..., 0] / 2))

    @cached_property
    def _shares(self) -> Numbers:
        """The weight of each rival. Only the law without its second term has any."""
        numbers = {pair: nth for nth, pair in enumerate(self.pairs)}
        plain = np.array([numbers[self.pairs[nth][0], None] for nth in self.ranked[:, 0]])
        odds = np.exp(self.costs[:, :1] - self.costs)
        odds[:, 1:] *= (self.ranked[:, 1:] == plain[:, None]) & (odds[:, 1:] > _LEAST_ODDS)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def at(self, point: Point, *, with_constant: bool = True) -> Numbers:
        values = self._values(point, with_constant=with_constant)
        return np.asarray((values * self._shares).sum(axis=1))

    def growth(self, start: Point, point: Point) -> Numbers:
        before = self.at(start)
        return np.divide(self.at(point), before, np.ones(len(before)), where=before > 0)

    def spread(self, point: Point) -> Numbers:
        """Returns the standard deviation of the rivals' logarithms from the law's at the point."""
        logs = np.log(np.maximum(self._values(point), 1e-300))
        odds = np.exp(self.costs[:, :1] - self.costs)
        squares = odds * np.minimum((logs - logs[:, :1]) ** 2, 9)
        return np.asarray(np.sqrt(squares.sum(axis=1) / odds.sum(axis=1)))


def fit_laws(
    points: Sequence[Point],
    values: Numbers,
    prior: Prior,
    noise: float = COUNTED,
    stated: Term | None = None,
) -> Laws:
    """Fits a law to each row of `values`, which has a column for each point. Zeros are ignored."""
    pairs, basis = _candidates(tuple(points), stated)
    lead, second = basis[:, 0].T, basis[:, 1].T
    weights = np.divide(1, values, np.zeros(values.shape), where=values > 0)
    known = (values > 0).sum(axis=1, keepdims=True)
    has_second = second.any(axis=0)
    # The normal equations of the relative errors, for all rows and candidates at once.
    aa, ab, bb = (weights**2 @ each for each in (lead**2, lead * second, second**2))
    ay, by = weights @ lead, weights @ second
    determinant = aa * bb - ab**2
    is_solved = np.where(has_second, (determinant > 1e-9 * aa * bb) & (known > 2), known > 0)
    with np.errstate(all="ignore"):
        a = np.where(is_solved, np.where(has_second, (ay * bb - by * ab) / determinant, ay / aa), 0)
        b = np.where(is_solved & has_second, (by * aa - ay * ab) / determinant, 0)
    squares = np.maximum(known - a * ay - b * by, 0)
    spare = np.maximum(known - 1 - has_second, 0)
    costs = spare / 2 * np.log(squares / np.maximum(spare, 1) + noise**2)
    by_lead = {term: 0 if stated else prior(term) for term in {pair[0] for pair in pairs}}
    costs += has_second * np.log(_USUAL_SECOND) + np.transpose([by_lead[pair[0]] for pair in pairs])
    costs += [
        _UNSHARED * bool(b and b.size and b.ranks > a.ranks and b.size == a.size) for a, b in pairs
    ]
    ratios = lead / np.where(has_second, second, 1)
    is_sound = is_solved & (a > 0) & (b >= -a * ratios.min(axis=0) / 2)
    is_sound &= (1 - _LEAST_LEAD) * a * ratios.max(axis=0) >= _LEAST_LEAD * b
    # With a negative second term, a logarithm fits any slight bend.
    is_sound &= (b >= 0) | [not (term.size_logs or term.rank_logs) for term, _ in pairs]
    costs = np.where(is_sound, costs, np.inf)
    costs[known[:, 0] == 0, 0] = 0
    ranked = np.argsort(costs, axis=1, kind="stable")[:, :_RIVALS]
    a, b, costs, squares = (np.take_along_axis(x, ranked, 1) for x in (a, b, costs, squares))
    misfits = np.sqrt(squares[:, 0] / np.maximum(known[:, 0], 1))
    return Laws(pairs, points[-1], ranked, np.stack([a, b], axis=2), costs, misfits)


def plain_prior(term: Term) -> float:
    """Prefers whole powers, and work that the ranks divide evenly or not at all."""
    odd_ranks = 0 if term.ranks in {0, -1} else 3
    fraction = 0 if term.size.denominator == 1 else 1.5 if term.size < 2 else 4
    return odd_ranks + fraction + 2 * term.size_logs + 3 * term.rank_logs


def data_prior(term: Term) -> float:
    """Arrays seldom grow with a logarithm, but one fits the allocator's steps on small runs."""
    return plain_prior(term) + 3 * term.size_logs


def count_prior(term: Term) -> float:
    """Prefers a number of calls that is constant, or that follows only the size or the ranks."""
    if term == ONE:
        return 0
    follows = [bool(term.size or term.size_logs), bool(term.ranks or term.rank_logs)]
    logs = term.size_logs + term.rank_logs
    parts = (
        term.size.denominator > 1,
        term.ranks.denominator > 1,
        logs and (term.size or term.ranks),
    )
    return 3 * sum(follows) + 2 * sum(map(bool, parts))


def tile_prior(tile: Term) -> Callable[[Term], float]:
    """Prefers a constant and `tile`, the law of a rank's data, and then a tile's faces and edges.

    Each other term is one of hundreds, of which some will fit a few runs by chance.
    """

    def prior(term: Term) -> float:
        logs = 3 * term.size_logs + 4 * term.rank_logs
        if (term.size, term.ranks) == (tile.size, tile.ranks):
            return logs
        if not (term.size or term.ranks):
            return logs + 0.5
        fraction = 2 * (term.size.denominator > tile.size.denominator and tile.size > 1)
        if term.size * tile.ranks == term.ranks * tile.size:
            return logs + fraction + 1.5
        if term.size and term.ranks > 0:
            return logs + fraction + 10
        return logs + fraction + (3 if term.ranks in {0, tile.ranks, tile.ranks - 1} else 7)

    return prior


def part_prior(tile: Term, whole: Term) -> Callable[[Term], float]:
    """Is `tile_prior` for a part of work that grows as `whole`.

    A steeper part comes to dominate, so it needs the more evidence the steeper it is.
    """
    usual = tile_prior(tile)
    return lambda term: usual(term) + 1.5 * max(float(term.size - max(whole.size, tile.size)), 0)


def rest_prior(tile: Term, whole: Term) -> Prior:
    """Is `part_prior` for the sum of many small parts, which follows no one law. It cannot outgrow
    the whole, neither with the size alone nor with tiles of a fixed size."""
    usual = part_prior(tile, whole)

    def weak(term: Term) -> Fraction:
        return term.ranks - (term.size * tile.ranks / tile.size if tile.size else 0)

    def prior(term: Term) -> float:
        outgrows = term.size > whole.size or weak(term) > max(weak(whole), Fraction(0))
        return np.inf if outgrows else usual(term)

    return prior


def halo_prior(tile: Term, axes: int) -> Callable[[Term], float]:
    """Prefers a tile's face, for messages between neighbours on a grid with so many axes.

    A thick halo around a small tile grows more slowly than that, and its counts bend.
    """
    usual, across = tile_prior(tile), Fraction(axes - 1, axes)
    # The size counts either an edge, or all the elements.
    sizes = {tile.size * across, *[tile.size - 1] * (tile.size >= 2)}
    faces = {Term(size, tile.ranks * across) for size in sizes}

    def prior(term: Term) -> float:
        if term in faces or term == ONE:
            return usual(ONE) * (term == ONE)
        is_of_tile = term.size * tile.ranks == term.ranks * tile.size
        return max(usual(term), 1.5) if is_of_tile else usual(term) + 3

    return prior
