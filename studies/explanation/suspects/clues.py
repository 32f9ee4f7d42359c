"""A suspect, and what all searches for one start from."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from foretrace.analysis.waiting import with_lines
from foretrace.replay import Result, _native
from foretrace.replay.ops.calls import call_names
from foretrace.replay.prediction.scenario import Scenario

# Shares of the run.
LEAST_GAIN, WORTH_A_REPLAY = 0.05, 0.03
MOST_OF_A_KIND = 2
LATE = ("late sender", "late receiver", "serial chain")
CALL = ["function", "site"]


@dataclass(frozen=True)
class Suspect:
    kind: str
    function: str
    site: str
    finding: str
    advice: str
    without: Callable[[], Scenario]
    least_gain: float = LEAST_GAIN
    yields_to: Collection[str] = ()
    """Kinds that say more exactly what is wrong, if one of them gains half as much."""


class Clues:
    def __init__(self, result: Result, scenario: Scenario) -> None:
        self.result, self.scenario = result, scenario
        self.least_s = WORTH_A_REPLAY * result.summary["predicted_s"]
        self.compute = result.table("ranks").set_index("rank")["compute_s"]
        ops = scenario.job.ops
        names = pd.DataFrame(call_names(ops, np.arange(len(ops.call_names()["site"][1]))))
        calls = list(with_lines(names)[CALL].itertuples(index=False, name=None))
        self.calls: list[tuple[str, str]] = list(dict.fromkeys(calls))
        self.groups = {call: nth for nth, call in enumerate(self.calls)}
        self.group_of_call = [self.groups[call] for call in calls]
        self.phases = _native.Phases(ops, scenario.retiming, self.group_of_call)
        self.spreads = self.phases.spreads()

    def dealt(self, intervals: Callable[[], _native.Retiming]) -> Callable[[], Scenario]:
        return lambda: replace(self.scenario, retiming=intervals())

    def relieved(self, call: tuple[str, str], relief: _native.Relief) -> Callable[[], Scenario]:
        own = self.groups[call]
        reliefs = [relief if group == own else _native.Relief.NONE for group in self.group_of_call]
        return partial(replace, self.scenario, reliefs=reliefs)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Empty if messages matter little."""
        path = self.result.table("critical_path")
        matters = path["seconds"][path["activity"].isin(["MPI", "transfer"])].sum() > self.least_s
        pairs = self.result.table("pairs")
        return with_lines(pairs[(pairs["operation"] != "storage") & matters])
