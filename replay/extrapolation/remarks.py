"""The assumptions and the warnings of an extrapolation that is prepared for a machine."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from foretrace.base import readable
from foretrace.base.notices import Notice
from foretrace.replay.extrapolation.parts import nest_names

if TYPE_CHECKING:
    from foretrace.replay.extrapolation.job import Extrapolation

_POOR_COMPUTE, _POOR_TRAFFIC, _OTHER_CALLS = 1.15, 3, 1.1


def assumptions(job: "Extrapolation") -> Iterator[str]:
    series = job.series
    basis = "the work of each loop nest" if series.traced else "measured compute times"
    yield (
        f"Laws of {basis} are fitted to {len(series.runs)} recordings. A rank's "
        f"{'data' if series.traced else 'work'} goes as {series.tile}, for the size n and p ranks. "
        f"The fit's error is {readable.percent(math.expm1(job.compute_error))} of compute, and is "
        "in the range."
    )
    if not series.traced:
        yield "Without memory traces, it is not seen when a rank's data comes to fit a cache."
    if not 1 / _OTHER_CALLS < (growth := job.repetition.growth) < _OTHER_CALLS:
        yield (
            f"The recordings differ in their numbers of calls, as a solver's iterations do. So the "
            f"run has {growth:,.1f} times the iterations of {job.template.run.trace.path}. If the "
            "program stops at a limit, give --steps with the iterations of the largest recording "
            "and that limit."
        )
    if sentence := job.layout.sentence:
        yield sentence + " That widens the range." * (not job.layout.is_exact)
    if round(job.repeats, 1) > 1:
        yield (
            "A sample of the steps is replayed, and its times and counts are multiplied by "
            f"{job.repeats:,.1f}. So each call in a timeline stands for that many."
        )


def fit_warnings(job: "Extrapolation") -> Iterator[Notice]:
    series = job.series
    if (factor := math.exp(job.compute_error)) > _POOR_COMPUTE:
        worst = nest_names(series.places)[(job.nest_seconds * series.work_laws.misfits).argmax()]
        advice = "" if series.stated else ", or state a --law"
        yield Notice(
            "poor-fit",
            f"The fit is poor: its error is {100 * (factor - 1):.0f} % of compute, most of all for "
            f"{worst}. Record larger sizes or more of them{advice}.",
        )
    if (factor := math.exp(job.traffic_error)) > _POOR_TRAFFIC:
        yield Notice(
            "poor-traffic-fit",
            f"The fit of the messages is poor: they may be off by a factor of {factor:.1f}. Record "
            "more rank counts, and larger ones.",
        )
