"""Decides how often each segment of a template runs, for a size, ranks and a number of steps."""

from dataclasses import dataclass

import numpy as np

from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice
from foretrace.replay.extrapolation.series import Series
from foretrace.replay.extrapolation.template import Template
from foretrace.replay.extrapolation.terms import Numbers, Point

# Up to this many visits of a marker are one iteration, and more are a whole solve.
_MOST_IN_AN_ITERATION = 4


@dataclass(frozen=True)
class Repetition:
    by_laws: Numbers
    """The weights that the laws of the calls give."""
    weights: Numbers
    growth: float = 1
    """How many times the recording's calls the run makes, if the laws alone decided that."""
    warning: Notice | None = None


def _iterations(series: Series, template: Template, recorded: int) -> int | None:
    """Returns the template's iterations, if the `recorded` steps are a solver's iterations in the
    largest recording. The other recordings then have other numbers of them."""
    last = series.template(series.runs[-1].ranks)
    if not (loop := last.cuts.steps(recorded)):
        return None
    visits = [run.visits.max().get(loop.marker, 0) for run in (template.run, *series.runs)]
    counted = [each for each in visits if each]
    if visits[-1] > _MOST_IN_AN_ITERATION * recorded or max(counted) < 1.1 * min(counted):
        return None
    return max(round(recorded * int(visits[0]) / int(visits[-1])), 1)


def repetition(
    series: Series, template: Template, target: Point, steps: tuple[int, int] | None
) -> Repetition:
    cuts = template.cuts
    by_laws = series.call_laws.weights(template, target)
    growth = cuts.mean(by_laws)
    if not steps:
        return Repetition(by_laws, by_laws, growth)
    (recorded, wanted), weights = steps, by_laws.copy()
    if wanted < recorded:
        raise ForetraceError(f"--steps {recorded}:{wanted}: cannot be fewer than were recorded")
    if iterations := _iterations(series, template, recorded):
        recorded, weights, growth = iterations, np.ones(cuts.count), 1
    if loop := cuts.steps(recorded):
        weights[loop.segments] *= max(1 + (wanted - recorded) / loop.steps, 0)
    if loop or wanted == recorded:
        return Repetition(by_laws, weights, growth)
    text = (
        f"No MPI call marks the {recorded:,} recorded steps, so the set-up is scaled along with "
        "them. Leave it out with MPI_Pcontrol, or record so many steps that it does not matter."
    )
    return Repetition(by_laws, weights * wanted / recorded, growth, Notice("unmarked-steps", text))
