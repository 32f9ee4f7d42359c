"""A series: recordings of one program at several sizes or rank counts, with the laws fitted to
them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from scipy.stats import linregress

from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice
from foretrace.replay.extrapolation.call_laws import CallLaws
from foretrace.replay.extrapolation.laws import COUNTED, fit_laws, plain_prior, tile_prior
from foretrace.replay.extrapolation.pattern import Pattern
from foretrace.replay.extrapolation.recorded import CallNumbers, Recorded
from foretrace.replay.extrapolation.target import Target
from foretrace.replay.extrapolation.template import Template
from foretrace.replay.extrapolation.terms import ONE, Numbers, Point, Term
from foretrace.replay.extrapolation.traced import Traced
from foretrace.replay.extrapolation.trend import is_determined
from foretrace.replay.extrapolation.work import measured_work, phase_places
from foretrace.replay.extrapolation.work_laws import WorkLaws
from foretrace.replay.jobs.trace import Trace

_MOST_RECORDINGS, _FURTHEST = 64, 10**6
_TIMED_NOISE, _CROWDED_NOISE = 0.01, 0.05
_PARTLY_TRACED = Notice(
    "untraced-compute",
    "Some recordings or ranks have no memory trace, so the laws come from measured times alone.",
)


def _check(sized: Sequence[tuple[float, Trace]]) -> None:
    if not 2 <= len(sized) <= _MOST_RECORDINGS:
        raise ForetraceError(
            f"extrapolating needs 2 to {_MOST_RECORDINGS} recordings, and at least 3 to test its "
            "fit"
        )
    seen: dict[object, Trace] = {}
    for size, trace in sized:
        trace.require_replayable()
        if trace.selection:
            raise ForetraceError(
                f"{trace.path}: only MPI_Pcontrol can select a part to extrapolate"
            )
        for key, fault in (
            (trace.key, "is the same recording as {}"),
            (
                (size, trace.ranks),
                "has the same size and ranks as {}; write SIZE=RECORDING, or drop one",
            ),
        ):
            if key in seen:
                raise ForetraceError(f"{trace.path}: {fault.format(seen[key].path)}")
            seen[key] = trace


def _are_traced(traces: Sequence[Trace]) -> bool:
    """Returns whether all have whole memory traces. Raises an error if their times cannot stand
    in."""
    lacking = [
        each
        for each in traces
        if not each.has_memory or (each.manifest and each.manifest.untraced_ranks)
    ]
    if not lacking or all(each.is_timed for each in traces):
        return not lacking
    lacking[0].memory.require_all_ranks(
        "Record with --tracer valgrind, or build all programs with `foretrace cc`"
    )
    return False


class Series:
    """`sized` has each recording's size. `laws` are those that the user states; see `WorkLaws`."""

    def __init__(self, sized: Iterable[tuple[float, Trace]], laws: Mapping[str, Term]) -> None:
        ordered = sorted(sized, key=lambda each: (each[1].ranks, each[0]))
        _check(ordered)
        numbers = CallNumbers()
        self.runs = runs = [Recorded(size, trace, numbers) for size, trace in ordered]
        self.points, self.stated = [run.point for run in runs], laws
        self.recordings = [run.trace for run in runs]
        self.traced = Traced(runs) if _are_traced(self.recordings) else None
        is_partly_traced = not self.traced and any(each.has_memory for each in self.recordings)
        self.warnings = [_PARTLY_TRACED] * is_partly_traced
        self._check_alike()
        self.pattern = Pattern(runs)
        self.call_laws = CallLaws(self.pattern, len(numbers.calls))
        if self.traced:
            self.places, noise = self.traced.nests.places, COUNTED
            self.works = {run: self.traced.nests.work(run) for run in runs}
        else:
            self.places = phase_places(numbers.calls)
            self.works = {run: measured_work(run, len(numbers.calls)) for run in runs}
            noise = _CROWDED_NOISE if any(run.trace.is_crowded for run in runs) else _TIMED_NOISE
        totals = np.array([[work.by_thread.sum(axis=1).mean() for work in self.works.values()]])
        self.tile = self._tile(totals, noise)
        """The leading term of a rank's data."""
        whole = fit_laws(self.points, totals, tile_prior(self.tile), 2 * noise, laws.get(""))
        self.total_work = whole.leads[0]
        """The leading term of a rank's work."""
        leads, works = (self.tile, self.total_work), [*self.works.values()]
        self.work_laws = WorkLaws(
            self.points, works, self.places, self._in_fans(), leads, noise, laws
        )
        self._template = cache(lambda run: Template(run, self.pattern, self.tile))

    def _check_alike(self) -> None:
        last = self.runs[-1]
        for run in self.runs:
            if self.traced and run.threads != last.threads:
                raise ForetraceError(
                    f"{run.trace.path}: has {readable.counted(run.threads, 'thread')} in a rank, "
                    f"but {last.trace.path} has {last.threads}; record all with the same threads"
                )
            if run.intervals["call"].isin(last.calls).mean() < 0.5:
                raise ForetraceError(
                    f"{run.trace.path}: mostly made other MPI calls than {last.trace.path}; record "
                    "the same build of the program each time"
                )

    def _tile(self, totals: Numbers, noise: float) -> Term:
        data = self.traced.footprint.leads[0] if self.traced else ONE
        work = fit_laws(self.points, totals, plain_prior, 2 * noise, self.stated.get("")).leads[0]
        lead = data if data != ONE else work
        return Term(lead.size, lead.ranks)

    def _in_fans(self) -> Numbers:
        last = self.runs[-1]
        work, before_fans = self.works[last], last.intervals["call"].isin(self.pattern.fans)
        there = work.total_uses(before_fans.to_numpy(float)) @ work.all
        return np.asarray(there > work.by_thread.sum(axis=0) / 2)

    def completed(self, target: Target) -> tuple[float, int, int]:
        """Returns the target's size, ranks and threads. What it leaves open is as recorded."""
        last, largest = self.runs[-1], max(each.size for each in self.points)
        return target.size or largest, target.ranks or last.ranks, target.threads or last.threads

    def template(self, ranks: int) -> Template:
        """Returns the largest recording among those with the fewest ranks that are enough."""
        enough = min(
            (run.ranks for run in self.runs if run.ranks >= ranks), default=self.runs[-1].ranks
        )
        run = [run for run in self.runs if run.ranks == enough][-1]
        if run.is_rigid and run.ranks != ranks:
            raise ForetraceError(
                f"{run.trace.path}: uses inter-communicators, or calls MPI from several threads of "
                f"a rank, so there is no rule for other ranks. Record {ranks:,} ranks at small "
                "sizes."
            )
        return self._template(run)

    def check_reaches(self, target: Point) -> None:
        sizes, ranks = ([*dict.fromkeys(each)] for each in zip(*self.points, strict=True))
        if not min(sizes) / _FURTHEST <= target.size <= max(sizes) * _FURTHEST:
            raise ForetraceError(
                f"the size {target.size:g} is over a million times from those recorded"
            )
        if is_determined(self.points, target):
            return
        if len(sizes) == 1:
            cause = "all have one size. Record two other sizes, and name each as SIZE=RECORDING"
        elif len(ranks) == 1:
            cause = f"all have {readable.counted(ranks[0], 'rank')}. Record two other rank counts"
        else:
            cause = "only grow in size and ranks together. "
            cause += f"Also record {sizes[-1]:g} on {ranks[0]} ranks"
        raise ForetraceError(
            f"the size {target.size:g} on {target.ranks:,} ranks has no basis: the recordings "
            f"{cause}."
        )

    def peak_bytes(self, size: float, ranks: int) -> float | None:
        """Returns a rank's mean peak of memory: a constant, and a multiple of its data."""
        manifests = [run.trace.manifest for run in self.runs]
        peaks = [
            np.mean(each.rank_peak_bytes) for each in manifests if each and each.rank_peak_bytes
        ]
        if len(peaks) < len(self.runs):
            return None
        points = (*self.points, Point(size, ranks))
        if self.traced:
            data = [self.traced.footprint.at(each)[0] for each in points]
        else:
            data = [self.tile.at(each) for each in points]
        slope = 1.0 if self.traced else 0.0
        if np.ptp(data[:-1]):
            # MPI's own memory varies by more than a small run's data does.
            line = linregress(data[:-1], peaks)
            slope = max(line.slope - 3 * line.stderr * bool(self.traced), slope)
        return float(max(np.mean(peaks) - slope * np.mean(data[:-1]), 0) + slope * data[-1])
