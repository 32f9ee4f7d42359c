"""The job that an extrapolation makes."""

import copy
import math
from collections import Counter
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice
from foretrace.replay import _native
from foretrace.replay.extrapolation.compute import GrownWork
from foretrace.replay.extrapolation.costs import Costs
from foretrace.replay.extrapolation.layout import lay_out
from foretrace.replay.extrapolation.parts import parts_table, thread_tables
from foretrace.replay.extrapolation.remarks import assumptions, fit_warnings
from foretrace.replay.extrapolation.schedule import Schedule
from foretrace.replay.extrapolation.series import Series
from foretrace.replay.extrapolation.steps import repetition
from foretrace.replay.extrapolation.target import Target
from foretrace.replay.extrapolation.terms import Numbers, Point
from foretrace.replay.extrapolation.traced import Processor
from foretrace.replay.jobs.job import Tables
from foretrace.replay.jobs.trace import Trace
from foretrace.replay.machine.load import Machine, machine_from_text
from foretrace.replay.memory.traces import PAGE
from foretrace.replay.prediction.compute import Compute
from foretrace.replay.prediction.self_timed import SelfTimed

# A run with more operations and transfers than the first number is shortened, and one that still
# has more than the second is refused.
_USUAL_EFFORT, _MOST_EFFORT = 2**19, 2**28
# The errors, as logarithms, of tiling a pattern and of a fit that no third recording tests.
_TILING_ERROR, _UNTESTED_ERROR = math.log(2), math.log(1.25)
_UNTESTED = Notice("few-recordings", "Two recordings cannot test the fit; add a third.")


class Extrapolation(SelfTimed):
    """A job for `predict`. None of its attributes or methods are public."""

    costs: Costs
    nest_seconds: Numbers
    """The mean rank's time in each nest, on the machine for which the job was `prepared`."""

    def __init__(self, series: Series, target: Target, *, is_whole: bool = False) -> None:
        self.series, self.target, last = series, target, series.runs[-1]
        size, ranks, self.threads = series.completed(target)
        self.point = Point(size, ranks)
        recorded = [(float(run.point.size), run.trace.key) for run in series.runs]
        content = recorded, series.stated, float(size), target.steps, self.threads, target.grid
        super().__init__(self._name(), ranks, content, "")
        self._check()
        self.template = template = series.template(ranks)
        self.layout = lay_out(template, series.pattern, ranks, target.grid)
        self.warnings = [each.about(f"{last.trace.path}: ") for each in self._recorded_warnings()]
        self.warnings += series.warnings + [_UNTESTED] * (len(series.runs) == 2)

        self.repetition = found = repetition(series, template, self.point, target.steps)
        by_size, weights = found.by_laws, found.weights
        self.warnings += [found.warning] if found.warning else []
        self._groups = self.layout.groups(template, series.pattern)
        self._factors = template.sizes.factors(self.point, self.layout.grid, self._groups)
        run, intervals = template.run, template.cuts.of_interval
        self._twins = np.arange(len(run.visits)) if run.is_rigid else self.layout.twins
        copies = np.bincount(self._twins, minlength=len(run.visits))
        self.work = GrownWork(
            series, run, self.point, self.threads, by_size[intervals], weights[intervals], copies
        )
        self._schedule, self.ops = self._scheduled(weights, is_whole=is_whole)
        self.repeats = self._schedule.repeats
        visits = template.collectives
        counts = visits["size"] * weights[visits["segment"]] * ranks / run.ranks
        totals = np.bincount(visits["collective"], counts)
        named = run.trace.info()["collectives"]
        for name, count in zip(_native.COLLECTIVES, totals, strict=False):
            if name in named:
                self.collectives[name] = round(count)

    def _name(self) -> str:
        sizes = {each.size for each in self.series.points}
        at = f" at {self.point.size:g}" * (len(sizes) > 1)
        return (
            f"{self.series.runs[-1].trace.path}{at} on {readable.counted(self.point.ranks, 'rank')}"
        )

    def _check(self) -> None:
        series, last = self.series, self.series.runs[-1]
        series.check_reaches(self.point)
        if self.threads != last.threads and (last.threads == 1 or not series.traced):
            raise ForetraceError(
                f"{last.trace.path}: does not show which loops the threads share. To change the "
                "threads, record with two threads in each rank, and with --memory sampled."
            )
        axes = len(grid.shape) if (grid := series.pattern.grids[last]) else 0
        if self.target.grid and len(self.target.grid) != axes:
            found = f"form a {grid} grid" if grid else "form no grid"
            raise ForetraceError(f"{last.trace.path}: its ranks {found}, so leave out --grid")

    def _recorded_warnings(self) -> list[Notice]:
        """With memory traces, the laws come from counts, whatever disturbed the times."""
        own = self.series.runs[-1].trace.warnings
        harmless = ("crowded", "no-timing-run", "unseen-threads") if self.series.traced else ()
        return [each for each in own if not each.code.startswith((*harmless, "tracer-flushes"))]

    def _scheduled(self, weights: Numbers, *, is_whole: bool) -> tuple[Schedule, _native.Ops]:
        template, run = self.template, self.template.run
        keeps_choices = (
            run.trace.ops.has_choices and run.ranks == self.ranks and (weights == 1).all()
        )
        if run.is_rigid or keeps_choices:
            resized = _native.Resized(template.segments, self._factors.tolist())
            return Schedule.once(template, weights), resized
        schedule = Schedule(template, weights, self.ranks, math.inf if is_whole else _USUAL_EFFORT)
        if schedule.effort > _MOST_EFFORT:
            advice = "fewer steps" if is_whole else "fewer ranks"
            raise ForetraceError(
                f"{self.path}: would have over 2^28 operations and transfers; ask for {advice}"
            )
        peers, segments = self.layout.peers.ravel(), schedule.segments
        return schedule, _native.Grown(
            template.segments, self._twins, peers, self._groups, segments, self._factors
        )

    def filling(self, machine: Machine) -> Machine:
        """Each thread gets a core, unless --set says how many ranks a node runs."""
        if (places := machine.places_for(self.threads)) == machine.spec.node.places:
            return machine
        own = f"node.ranks={places}"
        return machine_from_text(machine.text, machine.origin, (*machine.settings, own))

    def whole(self) -> Self:
        return type(self)(self.series, self.target, is_whole=True) if self.repeats > 1 else self

    @property
    def recordings(self) -> list[Trace]:
        return self.series.recordings

    def origin(self) -> dict[str, Any]:
        plan = {
            "recordings": [
                (run.point.size, str(run.trace.origin()["location"])) for run in self.series.runs
            ],
            "laws": [(name, str(term)) for name, term in self.series.stated.items()],
            "target": asdict(self.target),
        }
        return {"path": self.path, "key": self.key, "extrapolation": plan}

    @property
    def most_threads(self) -> list[float] | None:
        return [float(self.threads)] * self.ranks if self.threads > 1 else None

    @cached_property
    def peak_bytes(self) -> float | None:
        return self.series.peak_bytes(*self.point)

    def node_footprint(self, node_of_rank: list[int]) -> int | None:
        fullest = max(Counter(node_of_rank).values())
        return None if self.peak_bytes is None else round(self.peak_bytes * fullest)

    def prepared(
        self, machine: Machine, node_of_rank: list[int], model: str | None, source: Machine | None
    ) -> tuple[Self, Compute]:
        job = copy.copy(self)
        processor = self._processor(machine, node_of_rank, source)
        job.costs = costs = Costs(self.series, self.work, processor, model)
        timing = costs.anchor.timing
        job.anchor, job.nest_seconds = costs.anchor.scenario, self.work.by_nest(costs.usual)
        job.unapplied = costs.unapplied or 1
        job.compute_error, job.traffic_error = self._errors(job.nest_seconds)
        return job, replace(
            timing,
            assumptions=[*assumptions(job), *timing.assumptions],
            warnings=[*timing.warnings, *fit_warnings(job)],
            sources=(),
            retimings=(job._retiming(costs.usual),),
        )

    def _errors(self, seconds: Numbers) -> tuple[float, float]:
        series, point = self.series, self.point
        is_stated = self.repetition.growth == 1 and (self.repetition.by_laws != 1).any()
        calls = 0 if is_stated else series.call_laws.error(self.template, point)
        untested = _UNTESTED_ERROR * (len(series.runs) == 2)
        by_visit = seconds[series.work_laws.is_per_visit].sum() / (seconds.sum() or 1)
        compute = math.hypot(series.work_laws.error(point, seconds), calls * by_visit, untested)
        sizes = self.template.sizes.error(point, self._factors)
        tiling = _TILING_ERROR * (not self.layout.is_exact)
        return compute, math.hypot(sizes, calls, untested, tiling, self._schedule.error)

    def warm_up(self) -> None:
        """Does what all machines need, so that forked workers inherit it."""
        if traced := self.series.traced:
            for run in self.series.runs:
                traced.rows(run, 0, PAGE, None)

    def result_tables(self, outcome: _native.Outcome) -> Tables:
        return super().result_tables(outcome) | {"parts": partial(parts_table, self, outcome)}

    def busiest_thread(
        self, machine: Machine, node_of_rank: list[int]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Returns its reuse distances and its blocks."""
        return thread_tables(self, self.costs.with_source(self._processor(machine, node_of_rank)))

    def describe(self, machine: Machine | None) -> dict[str, Any]:
        found = super().describe(machine)
        counts = {key: round(found[key] * self.repeats) for key in ("messages", "bytes")}
        peak = self.peak_bytes and round(self.peak_bytes)
        return (
            found
            | counts
            | {
                "compute_s": None,
                "footprint_bytes": peak,
                "memory": self.recordings[-1].info()["memory"],
            }
        )

    def _processor(
        self, machine: Machine, node_of_rank: list[int], source: Machine | None = None
    ) -> Processor:
        fullest, footprint = max(Counter(node_of_rank).values()), self.node_footprint(node_of_rank)
        return Processor(machine, fullest, self.threads, footprint or 0, source)

    def compute_inputs(self, machine: Machine, node_of_rank: list[int]) -> object:
        return self.costs.inputs(self._processor(machine, node_of_rank))

    def _retiming(self, costs: Numbers) -> _native.Retiming:
        seconds, cores = self.work.intervals(costs)
        loads = [cores[own] for own in self._schedule.intervals()] if self.threads > 1 else []
        return _native.retiming_of_twins(self._schedule.seconds(seconds), loads, self._twins)

    def retiming(
        self, machine: Machine, node_of_rank: list[int], *, is_rough: bool = False
    ) -> _native.Retiming:
        return self._retiming(
            self.costs.on(replace(self._processor(machine, node_of_rank), is_rough=is_rough))
        )
