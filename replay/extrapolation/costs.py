"""Gives the seconds for a unit of each nest's work on a machine.

The anchor's factor does not apply to the cache misses that a larger run adds, of which a small run
says nothing.
"""

from dataclasses import replace

import numpy as np

from foretrace.replay.extrapolation.anchor import anchor_on
from foretrace.replay.extrapolation.compute import GrownWork
from foretrace.replay.extrapolation.series import Series
from foretrace.replay.extrapolation.terms import Numbers
from foretrace.replay.extrapolation.traced import Processor
from foretrace.replay.prediction.scaled import work_ratios


class Costs:
    """The costs of `work` on a processor and on its variants. `model` is as for `predict`."""

    def __init__(
        self, series: Series, work: GrownWork, processor: Processor, model: str | None
    ) -> None:
        self._series, self._work = series, work
        self.anchor = anchor = anchor_on(series, processor.machine, model, processor.source)
        counted = self._counted(processor)
        known = np.divide(
            anchor.costs, counted, np.ones(len(counted)), where=counted > anchor.costs
        )
        self.factors = 1 + (anchor.trusted - 1) * known
        self.usual = counted * self.factors
        """The costs on `processor` itself."""
        seconds = work.by_nest(counted)
        self.unapplied = anchor.factor * seconds.sum() / (seconds @ self.factors or 1)
        """What compute would be multiplied by, if the factor applied to those misses too."""

    def with_source(self, processor: Processor) -> Processor:
        return replace(processor, source=self.anchor.source)

    def _ratio(self, processor: Processor) -> float:
        anchor = self.anchor
        if anchor.timing.model != "scaled" or not anchor.source:
            return 1.0
        busy, machine = processor.ranks * processor.threads, processor.machine
        return work_ratios(
            anchor.run.trace, anchor.source, machine, busy, processor.footprint
        ).estimate

    def inputs(self, processor: Processor) -> object:
        if not self.anchor.uses_caches:
            return self._ratio(processor)
        fields = self.with_source(processor).fields(self.anchor.run)
        return fields, processor.ranks, processor.machine.spec.node.caches

    def _counted(self, processor: Processor) -> Numbers:
        if (traced := self._series.traced) and self.anchor.uses_caches:
            return traced.costs(self._work.nearest, self.with_source(processor), self._work.stretch)
        return np.full(len(self._series.places), self._ratio(processor))

    def on(self, processor: Processor) -> Numbers:
        return self.factors * self._counted(processor)
