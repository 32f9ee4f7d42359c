"""Fits how each loop nest's work grows.

A law describes either a rank's whole work in the nest, or the work of one visit, whichever fits
better. The work of one visit does not depend on a solver's iterations, nor on how many neighbours a
rank has.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from foretrace.base.errors import ForetraceError
from foretrace.base.readable import function_name
from foretrace.replay.extrapolation.laws import fit_laws, part_prior, rest_prior
from foretrace.replay.extrapolation.terms import ONE, Numbers, Point, Term
from foretrace.replay.extrapolation.trend import Trend, fit_trend
from foretrace.replay.extrapolation.work import BARRIERS, FAULTS, OTHER, Work


def _named(places: pd.DataFrame, name: str) -> Numbers:
    """Returns which nests are in the function `name`, or start at `name` as FILE:LINE."""
    lines = "/" + places["file"] + ":" + places["line"].astype(str)
    functions = places["function"].combine(places["file"], function_name)
    found = (functions == name) | (places["function"] == name) | lines.str.endswith(f"/{name}")
    if not found.any():
        some = ", ".join(dict.fromkeys(each for each in functions[:8] if each))
        raise ForetraceError(f"--law {name}=…: no loop nest is at {name}; most work is in {some}")
    return found.to_numpy()


class WorkLaws:
    """`stated` maps a function or a place to its law. The key "" stands for all nests that grow.

    The nests of `in_fans` have a visit for each other rank, so only their whole work has a law.
    `leads` are the leading terms of a rank's data and of all its work.
    """

    def __init__(
        self,
        points: Sequence[Point],
        works: Sequence[Work],
        places: pd.DataFrame,
        in_fans: Numbers,
        leads: tuple[Term, Term],
        noise: float,
        stated: Mapping[str, Term],
    ) -> None:
        whole = np.stack([each.per_rank for each in works], axis=1)
        visit = np.stack([each.per_visit for each in works], axis=1)
        prior, is_rest = part_prior(*leads), (places["function"] == OTHER).tolist()
        of_whole, of_visit = (fit_laws(points, each, prior, noise) for each in (whole, visit))
        given: list[Term | None] = [None] * len(places)
        grows = np.array([lead != ONE for lead in of_whole.leads])
        grows &= ~places["function"].isin([BARRIERS, FAULTS, OTHER]).to_numpy()
        for name, law in sorted(stated.items()):
            for nest in np.flatnonzero(_named(places, name) if name else grows):
                given[nest] = law
        self.is_per_visit = (of_visit.costs[:, 0] < of_whole.costs[:, 0] - 1) & ~in_fans
        self.is_per_visit &= [term is None for term in given]
        values = np.where(self.is_per_visit[:, None], visit, whole)
        self._parts: list[tuple[Numbers, Trend]] = []
        self.leads, self.misfits = np.full(len(places), ONE), np.zeros(len(places))
        kinds = [*zip(given, is_rest, strict=True)]
        for term, rest in dict.fromkeys(kinds):
            nests = np.flatnonzero([each == (term, rest) for each in kinds])
            own = rest_prior(*leads) if rest else prior
            trend = fit_trend(points, values[nests], own, noise, term)
            self._parts.append((nests, trend))
            self.leads[nests], self.misfits[nests] = trend.laws.leads, trend.laws.misfits

    def growth(self, work: Work, weights: Numbers, target: Point) -> Numbers:
        """Returns each nest's factor on `work`, whose intervals are repeated `weights` times."""
        wanted = np.zeros(len(self.leads))
        for nests, trend in self._parts:
            wanted[nests] = trend.at(target)
        once, repeated = (work.total_uses(each) @ work.all for each in (None, weights))
        whole = work.per_rank * repeated / np.maximum(once, 1e-300)
        given = np.where(self.is_per_visit, work.per_visit, whole)
        return np.divide(wanted, given, np.zeros(len(given)), where=given > 0)

    def error(self, target: Point, seconds: Numbers) -> float:
        """Returns the logarithmic error of the compute time, of which each nest has `seconds`."""
        errors = [
            seconds[own].sum() * trend.error(target, seconds[own]) for own, trend in self._parts
        ]
        return float(sum(errors) / (seconds.sum() or 1))
