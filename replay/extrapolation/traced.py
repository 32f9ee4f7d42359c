"""Times the nests of a series with memory traces, for other amounts of data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from foretrace.replay import _native
from foretrace.replay.extrapolation.laws import data_prior, fit_laws
from foretrace.replay.extrapolation.recorded import Recorded
from foretrace.replay.extrapolation.reuse import Reuse
from foretrace.replay.extrapolation.terms import Numbers, Point
from foretrace.replay.extrapolation.work import Nests
from foretrace.replay.machine.load import Machine
from foretrace.replay.memory.traces import DEFAULT_LINE, PAGE
from foretrace.replay.prediction.compute import modelled_processor

# Threads are modelled until they cover all but this share of the work, up to this many.
_UNCOVERED, _MOST_MODELLED = 0.01, 4
_FOOTPRINT_NOISE = 0.01


@dataclass(frozen=True)
class Stretch:
    """The arguments of `Reuse.stretched`."""

    data: float
    split: Numbers
    work: Numbers


@dataclass(frozen=True)
class Modelled:
    """A thread that stands for all others in some nests."""

    rank: int
    number: int
    executions: "pd.Series[float]"
    """By block."""
    nests: Numbers


def _usual_lines(run: Recorded) -> float:
    """Returns the lines that the median rank touches. Like threads of one rank need each other's
    lines for that, and like ranks do not."""
    profile = run.trace.memory.profile(shares=run.threads == 1)
    return float(np.median(np.take(profile.distinct_lines(), _native.like_ranks(profile))))


class Traced:
    def __init__(self, runs: Sequence[Recorded]) -> None:
        self.runs, self.nests = runs, Nests(runs)
        self.threads, self.reuse = cache(self._threads), cache(self._reuse)
        lines = np.array([[_usual_lines(run) for run in runs]])
        points = [run.point for run in runs]
        self.footprint = fit_laws(points, lines * DEFAULT_LINE, data_prior, _FOOTPRINT_NOISE)
        """The bytes that the median rank touches."""

    def data(self, start: Point, point: Point) -> float:
        """Returns the growth of the footprint, without the part that is the same in all runs."""
        before, after = (self.footprint.at(each, with_constant=False)[0] for each in (start, point))
        return float(after / before) if before else 1.0

    def _by_nest(self, run: Recorded, by_block: "pd.Series[float]") -> Numbers:
        columns = self.nests.blocks[run]["column"].loc[by_block.index]
        return np.bincount(columns, by_block, len(self.nests.places))

    def _work(self, run: Recorded, executions: "pd.Series[float]") -> Numbers:
        return self._by_nest(
            run, executions * self.nests.blocks[run]["weight"].loc[executions.index]
        )

    def _threads(self, run: Recorded) -> list[Modelled]:
        """Returns the threads to model, starting with the busiest."""
        profile = run.trace.memory.profile(shares=True)
        threads = _native.unlike_threads(profile)
        ran = [pd.Series(profile.thread_blocks(*each)[0], dtype=float) for each in threads]
        work = np.array([self._work(run, each) for each in ran])
        found: list[Modelled] = []
        left = work.max(axis=0)
        while not found or (
            left.sum() > _UNCOVERED * work.max(axis=0).sum() and len(found) < _MOST_MODELLED
        ):
            nth = int(np.minimum(work, left).sum(axis=1).argmax())
            nests = (work[nth] >= left / 4) & (left > 0)
            found.append(Modelled(*threads[nth], ran[nth], nests))
            left = left * ~nests
        return found

    def _table(self, run: Recorded, thread: Modelled, unit: int) -> pd.DataFrame:
        profile = run.trace.memory.profile(unit, shares=True)
        table = pd.DataFrame(profile.site_reuse(thread.rank, thread.number))
        return table[["site", "block", "references"]].assign(
            column=self.nests.blocks[run]["column"].loc[table["block"]].to_numpy(),
            distance=(table["distance_from"] + table["distance_to"]) / 2,
        )

    def _touched(self, run: Recorded, thread: Modelled, unit: int) -> float:
        if run.threads == 1:
            return run.trace.memory.profile(unit, shares=True).distinct_lines()[thread.rank]
        table = self._table(run, thread, unit)
        return float(table["references"][np.isinf(table["distance"])].sum())

    def _reuse(self, run: Recorded, nth: int, unit: int) -> Reuse:
        thread = self.threads(run)[nth]
        others = [
            (self.data(run.point, each.point), self._table(each, self.threads(each)[0], unit))
            for each in self.runs
            if each is not run
        ]
        own, touched = self._table(run, thread, unit), self._touched(run, thread, unit)
        axes = max(float(self.footprint.leads[0].size), 1)
        return Reuse.fitted(own, touched, others, len(self.nests.places), 1 - 1 / axes)

    def rows(self, run: Recorded, nth: int, unit: int, stretch: Stretch | None) -> pd.DataFrame:
        """Returns the reuse distances of the run's `nth` modelled thread, in lines of `unit`
        bytes."""
        if not stretch:
            return self._table(run, self.threads(run)[nth], unit)
        return self.reuse(run, nth, unit).stretched(stretch.data, stretch.split, stretch.work)

    def block_costs(
        self, run: Recorded, nth: int, processor: "Processor", stretch: Stretch | None
    ) -> "pd.Series[float]":
        """Returns the seconds of one execution of each block."""
        memory, node, thread = run.trace.memory, processor.machine.spec.node, self.threads(run)[nth]
        fields, line = processor.fields(run), node.caches[0].line
        units = (line, PAGE) if node.pages.tlbs else (line,)
        lines, *pages = (memory.profile(unit, shares=True) for unit in units)
        sharing = [processor.ranks] * run.ranks
        host = _native.ComputeHost(
            fields, lines, pages[0] if pages else None, sharing, memory.studies(lines)
        )
        host.is_rough = processor.is_rough
        columns = ["site", "distance", "references"]
        rows = [self.rows(run, nth, unit, stretch)[columns].to_numpy(float) for unit in units]
        busy = processor.ranks * processor.threads
        found = host.overlap_costs(thread.rank, thread.number, busy, rows[0], rows[-1])
        return pd.Series(found, dtype=float).reindex(thread.executions.index, fill_value=0)

    def costs(self, run: Recorded, processor: "Processor", stretch: Stretch | None) -> Numbers:
        """Returns the seconds for a unit of each nest's work."""
        found = np.zeros(len(self.nests.places))
        for nth, thread in reversed([*enumerate(self.threads(run))]):
            each = self.block_costs(run, nth, processor, stretch)
            seconds = self._by_nest(run, each * thread.executions)
            work = self._work(run, thread.executions)
            found[thread.nests] = seconds[thread.nests] / work[thread.nests]
        found[found == 0] = seconds.sum() / (work.sum() or 1)
        fields, page = processor.fields(run), processor.machine.spec.node.pages.size
        barrier_s = fields["barrier_s"] * np.log2(processor.threads)
        found[-2:] = barrier_s, fields["fault_s"] * PAGE / page
        return found


@dataclass(frozen=True)
class Processor:
    """A machine's node with so many ranks of so many threads, which hold `footprint` bytes."""

    machine: Machine
    ranks: int
    threads: int
    footprint: int
    source: Machine | None
    is_rough: bool = False

    def fields(self, run: Recorded) -> dict[str, float]:
        busy = self.ranks * self.threads
        return modelled_processor(run.trace, self.machine, busy, self.footprint, self.source)
