"""Defines a candidate, and the evidence from which all searches for candidates start."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from foretrace.analysis.waiting import with_lines
from foretrace.base.call_site import CallSite
from foretrace.replay import (
    Phases,
    Remedy,
    Result,
    Retiming,
    Scenario,
    SendMode,
    call_list,
    outcome_tables,
)
from foretrace.studies.explanation.symbols import Symbols
from foretrace.studies.explanation.work import Work, in_words

# Shares of the runtime: the smallest gain that is reported, and the smallest cost that is replayed.
LEAST_GAIN, WORTH_A_REPLAY = 0.05, 0.01
MOST_OF_A_KIND = 2
LATE = ("late sender", "late receiver", "serial chain")
CALL = ["function", "site"]
Call = tuple[str, CallSite]


@dataclass(frozen=True)
class Change:
    """What a replay does differently. Groups of calls go by their numbers in `Evidence`."""

    placed: Callable[[Scenario], Scenario] | None = None
    remedies: Mapping[Remedy, Collection[int]] = field(default_factory=dict)
    intervals: Callable[[Phases], Retiming] | None = None
    modes: Mapping[int, SendMode] = field(default_factory=dict)


@dataclass(frozen=True)
class Candidate:
    """A possible cause of lost time.

    It becomes a finding if a replay with its change saves at least `least_gain` of the runtime.
    """

    kind: str
    function: str
    site: CallSite
    finding: str
    advice: str
    change: Change
    least_gain: float = LEAST_GAIN
    yields_to: Collection[str] = ()
    """More specific kinds of finding. Such a finding replaces this one if it gains half as much."""
    work: str = ""
    """The function whose work the finding is about, if that is known."""


class Evidence:
    """A run without the host's noise, with the compute phases that the searches share.

    Calls of one MPI function on one source line form a group. A phase is the compute before a
    group's calls.
    """

    def __init__(
        self, result: Result, scenario: Scenario, *, has_core_waits: bool, is_small: bool
    ) -> None:
        is_measured = any(each.trace.is_timed for each in scenario.job.traces)
        self.scenario = scenario = scenario.tuned(is_quiet=True) if is_measured else scenario
        # Neither noise nor a wait for a core is the program's doing, and this replay has neither.
        keeps = has_core_waits or (is_measured and not result.is_recorded)
        # The history of a large run is costly, so the first replay's serves if that is close.
        may_reuse = keeps and not (is_small or has_core_waits)
        keeps &= not may_reuse
        outcome, _ = scenario.run(transfers=keeps, history=keeps)
        if may_reuse and not math.isclose(
            outcome.totals()["predicted_s"], result.summary["predicted_s"], rel_tol=LEAST_GAIN
        ):
            keeps, (outcome, _) = True, scenario.run(transfers=True, history=True)
        tables = outcome_tables(scenario, outcome, transfers=True, history=True) if keeps else {}
        self.result = replace(result, tables={**result.tables, **tables})
        self.baseline_s = float(outcome.totals()["predicted_s"])
        """The time of the scenario, from which all gains count."""
        self.whole_s = self.baseline_s if has_core_waits else result.summary["predicted_s"]
        self.least_s = WORTH_A_REPLAY * self.whole_s
        self.compute = pd.DataFrame(outcome.thread_times()).set_index("rank")["compute_s"]
        ops = scenario.job.ops
        calls = [(function, site.whole_line) for function, site, _ in call_list(ops)]
        self.calls = list(dict.fromkeys(calls))
        self.groups = {call: nth for nth, call in enumerate(self.calls)}
        self.group_of_call = [self.groups[call] for call in calls]
        self.phases = Phases(ops, scenario.retiming, self.group_of_call)
        self.spreads = self.phases.spreads(scenario.job.repeats)
        self.work, self.symbols = Work(scenario), Symbols(scenario.job)

    def changed(self, *changes: Change) -> Scenario:
        """Returns the scenario with all these changes."""
        scenario, remedies = self.scenario, defaultdict[Remedy, set[int]](set)
        for change in changes:
            scenario = change.placed(scenario) if change.placed else scenario
            for remedy, blocks in change.remedies.items():
                remedies[remedy].update(blocks)
        scenario = scenario.tuned(remedies=remedies) if remedies else scenario
        for intervals in filter(None, (change.intervals for change in changes)):
            phases = self.phases
            if scenario is not self.scenario:
                phases = Phases(scenario.job.ops, scenario.retiming, self.group_of_call)
            scenario = replace(scenario, retiming=intervals(phases))
        if modes := {group: mode for each in changes for group, mode in each.modes.items()}:
            own = [modes.get(group, SendMode.STANDARD) for group in self.group_of_call]
            scenario = replace(scenario, send_modes=own)
        return scenario

    def name(self, call: Call) -> str:
        return self.symbols.name(*call)

    def calls_of(self, group: int) -> list[bool]:
        return [each == group for each in self.group_of_call]

    def work_before(self, group: int, rank: int) -> tuple[str, str]:
        """Returns the function of most of a rank's work in a phase, and a phrase on that work."""
        return in_words(self.work.before(self.calls_of(group), rank))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The result's `pairs` table, or no rows if MPI takes little of the critical path."""
        path = self.result.table("critical_path")
        matters = path["seconds"][path["activity"].isin(["MPI", "transfer"])].sum() > self.least_s
        pairs = self.result.table("pairs")
        return with_lines(pairs[(pairs["operation"] != "storage") & matters], self.result)
