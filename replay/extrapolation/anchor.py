"""Finds what a series' timing runs say about compute on a machine.

With memory traces, they enter by one factor alone: what a replay of one recording, the anchor,
makes of its compute, over what its counts give. The anchor had a core for each rank, if any did,
and has the most work between its MPI calls.
"""

from collections import deque
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice
from foretrace.replay import _native
from foretrace.replay.extrapolation.recorded import Recorded
from foretrace.replay.extrapolation.series import Series
from foretrace.replay.extrapolation.traced import Processor
from foretrace.replay.machine.load import Machine
from foretrace.replay.prediction.compute import Compute, time_compute
from foretrace.replay.prediction.scaled import describes_processor
from foretrace.replay.prediction.scenario import Scenario

_HALF_TRUSTED_S, _WORTH_SAYING = 0.05, 1.25
_NO_CLEAN_RUN = Notice(
    "untraced-compute",
    "The timing runs were short or lacked cores, so it is not known how much time goes to code "
    "that was not traced. Add a run of a second or more with a core for each rank.",
)
# The points of a curve take turns among a few machines, and a sweep may have thousands.
_MOST_KEPT = 8


def _least_disturbed(series: Series) -> Recorded:
    def merit(run: Recorded) -> tuple[bool, float]:
        return not run.trace.is_crowded, series.works[run].by_thread.sum() / len(run.intervals)

    return max(series.runs, key=merit)


def _timing(
    series: Series,
    run: Recorded,
    machine: Machine,
    nodes: list[int],
    model: str | None,
    source: Machine | None,
) -> Compute:
    if model == "amm" or (series.traced and model == "scaled"):
        raise ForetraceError(
            f"--compute {model}: an extrapolation uses overlap if it has memory traces, and "
            "otherwise scaled"
        )
    if not series.traced and run.trace.has_memory and model != "measured":
        model = "scaled" if describes_processor(machine) else "measured"
    timing = time_compute(run.trace, machine, nodes, model, source)
    if timing.model != "scaled":
        return timing
    text = (
        f"Without memory traces, compute is scaled to {machine.name} by the speed of its cores and "
        "by each rank's share of the memory bandwidth."
    )
    return replace(timing, assumptions=[text])


class Anchor:
    """The anchor on a machine. `model` and `source` are as for `predict`."""

    def __init__(
        self, series: Series, machine: Machine, model: str | None, source: Machine | None
    ) -> None:
        self.run = run = _least_disturbed(series)
        places = machine.places_for(run.threads)
        nodes = [rank // places for rank in range(run.ranks)]
        self.timing = timing = _timing(series, run, machine, nodes, model, source)
        scenario = Scenario(run.trace, machine, nodes, model=timing.model, sources=timing.sources)
        self.scenario = scenario.with_retimings(timing.retimings)
        self.source = timing.sources[0] if timing.sources else None
        self.uses_caches = timing.model == "overlap"
        self.costs = np.ones(len(series.places))
        """The seconds for a unit of each nest's work, by the counts."""
        self.factor = self.trusted = 1.0
        if not series.traced:
            return
        if self.uses_caches:
            footprint = run.trace.node_footprint(nodes) or 0
            processor = Processor(machine, nodes.count(0), run.threads, footprint, self.source)
            self.costs = series.traced.costs(run, processor, None)
        work = series.works[run]
        counted_s = (work.uses() @ (work.slowest @ self.costs)).sum() / run.ranks
        self.factor = self._replayed_s() / (counted_s or 1)
        self.trusted = self._trusted() if self.uses_caches else self.factor

    def _trusted(self) -> float:
        """Returns the part of the factor that is the program's. A short run is mostly start-up, and
        time beyond instrumented code may be a library's or only the cost of sharing cores. A
        replay has already dropped such time from a binary that lacked cores."""
        trace = self.run.trace
        seconds, is_binary = trace.ops.mean_compute_s(), bool(trace.memory.cores)
        if not trace.is_timed or (is_binary and trace.is_crowded):
            return self.factor
        power = seconds / (seconds + _HALF_TRUSTED_S)
        trusted = float(self.factor ** (power / 2 if trace.is_crowded else power))
        if self.factor > _WORTH_SAYING * trusted and not is_binary:
            self.timing.warnings.append(_NO_CLEAN_RUN)
        return trusted

    def _replayed_s(self) -> float:
        """Ranks and threads that lack cores spend their system calls on handing the cores over."""
        trace, retiming = self.run.trace, self.scenario.retiming
        if not (retiming and self.scenario.retimings):
            return trace.ops.mean_compute_s()
        crowding_s = self.scenario.retimings[0].system_s / trace.ranks if trace.is_crowded else 0
        return _native.RetimedOps(trace.ops, retiming).mean_compute_s() - crowding_s


_kept: WeakKeyDictionary[Series, deque[tuple[object, Anchor]]] = WeakKeyDictionary()


def anchor_on(
    series: Series, machine: Machine, model: str | None, source: Machine | None
) -> Anchor:
    """Returns the anchor, which is the same for all runs that a series predicts on the machine."""
    kept, key = _kept.setdefault(series, deque(maxlen=_MOST_KEPT)), (machine, model, source)
    found = next((anchor for its, anchor in [*kept] if its == key), None)
    if not found:
        kept.append((key, found := Anchor(series, machine, model, source)))
    return found
