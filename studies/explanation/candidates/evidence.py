"""Defines a candidate, and the evidence from which all searches for candidates start."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial

import pandas as pd

from foretrace.analysis.waiting import with_lines
from foretrace.base.call_site import CallSite
from foretrace.replay import Phases, Result, Retiming, Scenario, SendMode, call_list

# Shares of the runtime: the smallest gain that is reported, and the smallest cost that is replayed.
LEAST_GAIN, WORTH_A_REPLAY = 0.05, 0.03
MOST_OF_A_KIND = 2
LATE = ("late sender", "late receiver", "serial chain")
CALL = ["function", "site"]


@dataclass(frozen=True)
class Candidate:
    """A possible cause of lost time.

    It becomes a finding if replaying the scenario from `without` saves at least `least_gain` of the
    runtime.
    """

    kind: str
    function: str
    site: CallSite
    finding: str
    advice: str
    without: Callable[[], Scenario]
    least_gain: float = LEAST_GAIN
    yields_to: Collection[str] = ()
    """More specific kinds of finding. Such a finding replaces this one if it gains half as much."""


class Evidence:
    """A result and its scenario, with the compute phases that the searches for candidates share.

    Calls of one MPI function on one source line form a group. A phase is the compute before a
    group's calls.
    """

    def __init__(self, result: Result, scenario: Scenario, *, has_core_waits: bool) -> None:
        self.result, self.scenario = result, scenario
        self.least_s = WORTH_A_REPLAY * result.summary["predicted_s"]
        # Waiting for a core is not the program's work, and a replay leaves it out.
        times = scenario.run()[0].thread_times() if has_core_waits else result.table("ranks")
        self.compute = pd.DataFrame(times).set_index("rank")["compute_s"]
        ops = scenario.job.ops
        calls = [(function, site.whole_line) for function, site, _ in call_list(ops)]
        self.calls = list(dict.fromkeys(calls))
        self.groups = {call: nth for nth, call in enumerate(self.calls)}
        self.group_of_call = [self.groups[call] for call in calls]
        self.phases = Phases(ops, scenario.retiming, self.group_of_call)
        self.spreads = self.phases.spreads(scenario.job.repeats)

    def with_intervals(self, intervals: Callable[[], Retiming]) -> Callable[[], Scenario]:
        """Returns a function that builds the scenario with other compute `intervals`."""
        return lambda: replace(self.scenario, retiming=intervals())

    def sent_as(self, call: tuple[str, CallSite], mode: SendMode) -> Callable[[], Scenario]:
        """Returns a function that builds the scenario in which `call` sends in `mode`."""
        own = self.groups[call]
        modes = [mode if group == own else SendMode.STANDARD for group in self.group_of_call]
        return partial(replace, self.scenario, send_modes=modes)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The result's `pairs` table, or no rows if MPI takes little of the critical path."""
        path = self.result.table("critical_path")
        matters = path["seconds"][path["activity"].isin(["MPI", "transfer"])].sum() > self.least_s
        pairs = self.result.table("pairs")
        return with_lines(pairs[(pairs["operation"] != "storage") & matters], self.result)
