"""Gives the seconds for a unit of each nest's work on a machine.

With memory traces, the timing runs enter by one factor alone: what a replay of one recording, the
anchor, makes of its compute, over what its counts give. The anchor has the most work between its MPI
calls, so a lack of cores disturbed it least.
"""

from dataclasses import replace

import numpy as np

from foretrace.base.errors import ForetraceError
from foretrace.replay import _native
from foretrace.replay.extrapolation.recorded import Recorded
from foretrace.replay.extrapolation.series import Series
from foretrace.replay.extrapolation.terms import Numbers
from foretrace.replay.extrapolation.traced import Processor, Stretch
from foretrace.replay.machine.load import Machine
from foretrace.replay.prediction.compute import time_compute
from foretrace.replay.prediction.scaled import work_ratios
from foretrace.replay.prediction.scenario import Scenario

_SCALED = (
    "Without memory traces, compute is scaled to {} by the speed of its cores and by each rank's "
    "share of the memory bandwidth."
)


class Costs:
    """The costs on a machine and on its variants. `model` and `source` are as for `predict`."""

    def __init__(
        self, series: Series, machine: Machine, model: str | None, source: Machine | None
    ) -> None:
        self._series, works = series, series.works
        self._run = run = max(
            works, key=lambda run: works[run].by_thread.sum() / len(run.intervals)
        )
        if model == "amm" or (series.traced and model not in {None, "overlap"}):
            raise ForetraceError(
                f"--compute {model}: an extrapolation uses overlap if it has memory traces, and "
                "otherwise scaled or measured"
            )
        places = min(max(machine.spec.node.places // run.threads, 1), run.ranks)
        nodes = [rank // places for rank in range(run.ranks)]
        self.timing = timing = time_compute(run.trace, machine, nodes, model, source)
        self.anchor = Scenario(
            run.trace, machine, nodes, model=timing.model, sources=timing.sources
        )
        self.anchor = self.anchor.with_retimings(timing.retimings)
        self.factor = 1.0
        if series.traced:
            self.factor = self._replayed_s() / (self._counted_s(places) or 1)
        elif timing.model == "scaled":
            self.timing = replace(timing, assumptions=[_SCALED.format(machine.name)])

    def _replayed_s(self) -> float:
        """Ranks and threads that lack cores spend their system calls on handing the cores over."""
        trace, retiming = self._run.trace, self.anchor.retiming
        if not retiming:
            return trace.ops.mean_compute_s()
        crowding_s = retiming.system_s / trace.ranks if trace.is_crowded else 0
        return _native.RetimedOps(trace.ops, retiming).mean_compute_s() - crowding_s

    def _counted_s(self, places: int) -> float:
        run, anchor = self._run, self.anchor
        footprint = run.trace.node_footprint(anchor.node_of_rank) or 0
        costs = self.of(run, self.processor(anchor.machine, places, run.threads, footprint), None)
        work = self._series.works[run]
        return float((work.uses() @ (work.slowest @ costs)).sum() / run.ranks)

    def processor(
        self, machine: Machine, ranks: int, threads: int, footprint: int, is_rough: bool = False
    ) -> Processor:
        source = self.timing.sources[0] if self.timing.sources else None
        return Processor(machine, ranks, threads, footprint, source, is_rough)

    def _ratio(self, processor: Processor) -> float:
        if self.timing.model != "scaled" or not processor.source:
            return 1.0
        busy = processor.ranks * processor.threads
        trace, machine = self._run.trace, processor.machine
        return work_ratios(trace, processor.source, machine, busy, processor.footprint).estimate

    def inputs(self, processor: Processor) -> object:
        if self.timing.model == "overlap":
            return processor.fields(self._run), processor.ranks, processor.machine.spec.node.caches
        return self._ratio(processor)

    def of(self, run: Recorded, processor: Processor, stretch: Stretch | None) -> Numbers:
        """Returns the costs for the work of `run`."""
        traced, costs = self._series.traced, np.ones(len(self._series.places))
        if traced and self.timing.model == "overlap":
            costs = traced.costs(run, processor, stretch)
        return costs * self.factor * self._ratio(processor)
