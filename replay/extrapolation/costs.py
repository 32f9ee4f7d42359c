"""Gives the seconds for a unit of each nest's work on a machine.

With memory traces, the timing runs enter by one factor alone: what a replay of one recording, the
anchor, makes of its compute, over what its counts give. The anchor had a core for each rank, if any
did, and has the most work between its MPI calls. The factor does not apply to the cache misses that
a larger run adds, of which a small run says nothing.
"""

from dataclasses import replace

import numpy as np

from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice
from foretrace.replay import _native
from foretrace.replay.extrapolation.compute import GrownWork
from foretrace.replay.extrapolation.series import Series
from foretrace.replay.extrapolation.terms import Numbers
from foretrace.replay.extrapolation.traced import Processor
from foretrace.replay.machine.load import Machine
from foretrace.replay.prediction.compute import time_compute
from foretrace.replay.prediction.scaled import describes_processor, work_ratios
from foretrace.replay.prediction.scenario import Scenario

_HALF_TRUSTED_S, _WORTH_SAYING = 0.05, 1.25
_NO_CLEAN_RUN = Notice(
    "untraced-compute",
    "The timing runs were short or lacked cores, so it is not known how much time goes to code "
    "that was not traced. Add a run of a second or more with a core for each rank.",
)


class Costs:
    """The costs of `work` on a processor and on its variants. `model` is as for `predict`."""

    def __init__(
        self, series: Series, work: GrownWork, processor: Processor, model: str | None
    ) -> None:
        if model == "amm" or (series.traced and model == "scaled"):
            raise ForetraceError(
                f"--compute {model}: an extrapolation uses overlap if it has memory traces, and "
                "otherwise scaled"
            )
        self._series, self._work, machine = series, work, processor.machine
        works = series.works
        self._run = run = max(
            works,
            key=lambda run: (
                not run.trace.is_crowded,
                works[run].by_thread.sum() / len(run.intervals),
            ),
        )
        if not series.traced and run.trace.has_memory and model != "measured":
            model = "scaled" if describes_processor(machine) else "measured"
        self._time_anchor(machine, model, processor.source)
        self.factors = np.ones(len(series.places))
        self.unapplied = 1.0
        """What compute would be multiplied by, if the factor applied to those misses too."""
        self.usual = self.on(processor)
        """The costs on `processor` itself."""
        if series.traced:
            places, nodes = self.anchor.node_of_rank.count(0), self.anchor.node_of_rank
            small = Processor(
                machine, places, run.threads, run.trace.node_footprint(nodes) or 0, self._source
            )
            own = series.traced.costs(run, small, None) if self._uses_caches else self.usual
            counted_s = (works[run].uses() @ (works[run].slowest @ own)).sum() / run.ranks
            known = np.divide(own, self.usual, np.ones(len(own)), where=self.usual > own)
            factor = self._replayed_s() / (counted_s or 1)
            trusted = self._trusted(factor) if self._uses_caches else factor
            self.factors, counted = 1 + (trusted - 1) * known, work.by_nest(self.usual)
            self.unapplied = factor * counted.sum() / (counted @ self.factors or 1)
            self.usual = self.usual * self.factors

    def _time_anchor(self, machine: Machine, model: str | None, source: Machine | None) -> None:
        run = self._run
        places = max(machine.spec.node.places // run.threads, 1)
        nodes = [rank // places for rank in range(run.ranks)]
        self.timing = timing = time_compute(run.trace, machine, nodes, model, source)
        anchor = Scenario(run.trace, machine, nodes, model=timing.model, sources=timing.sources)
        self.anchor = anchor.with_retimings(timing.retimings)
        self._source = timing.sources[0] if timing.sources else None
        self._uses_caches = timing.model == "overlap"
        if timing.model == "scaled":
            text = (
                f"Without memory traces, compute is scaled to {machine.name} by the speed of its "
                "cores and by each rank's share of the memory bandwidth."
            )
            self.timing = replace(timing, assumptions=[text])

    def _trusted(self, factor: float) -> float:
        """Returns the part of the factor that is the program's. A short run is mostly start-up, and
        time beyond instrumented code may be a library's or only the cost of sharing cores."""
        trace = self._run.trace
        seconds, is_binary = trace.ops.mean_compute_s(), bool(trace.memory.cores)
        power = seconds / (seconds + _HALF_TRUSTED_S) if trace.is_timed else 1
        trusted = float(factor ** (power / 2 if trace.is_crowded and not is_binary else power))
        if factor > _WORTH_SAYING * trusted and not is_binary:
            self.timing.warnings.append(_NO_CLEAN_RUN)
        return trusted

    def _replayed_s(self) -> float:
        """Ranks and threads that lack cores spend their system calls on handing the cores over."""
        trace, retiming = self._run.trace, self.anchor.retiming
        if not retiming:
            return trace.ops.mean_compute_s()
        crowding_s = retiming.system_s / trace.ranks if trace.is_crowded else 0
        return _native.RetimedOps(trace.ops, retiming).mean_compute_s() - crowding_s

    def with_source(self, processor: Processor) -> Processor:
        return replace(processor, source=self._source)

    def _ratio(self, processor: Processor) -> float:
        if self.timing.model != "scaled" or not self._source:
            return 1.0
        busy, machine = processor.ranks * processor.threads, processor.machine
        return work_ratios(
            self._run.trace, self._source, machine, busy, processor.footprint
        ).estimate

    def inputs(self, processor: Processor) -> object:
        if not self._uses_caches:
            return self._ratio(processor)
        fields = self.with_source(processor).fields(self._run)
        return fields, processor.ranks, processor.machine.spec.node.caches

    def on(self, processor: Processor) -> Numbers:
        if (traced := self._series.traced) and self._uses_caches:
            work = self._work
            return self.factors * traced.costs(
                work.nearest, self.with_source(processor), work.stretch
            )
        return self.factors * self._ratio(processor)
