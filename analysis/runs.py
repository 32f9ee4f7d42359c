"""Groups traces and results by the recorded run that they are about."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from foretrace.replay import Result, Trace


@dataclass
class Run:
    key: str
    info: dict[str, Any]
    own: Trace | Result
    """What has the trace's own tables."""
    results: list[Result] = field(default_factory=list)
    recorded: Result | None = None


@dataclass(frozen=True)
class Comparison:
    first: Result
    second: Result
    parts: pd.DataFrame | None
    obstacle: str = ""

    @property
    def added_s(self) -> float:
        return float(self.second.summary["predicted_s"] - self.first.summary["predicted_s"])


def group_runs(inputs: Iterable[Trace | Result]) -> list[Run]:
    runs: dict[str, Run] = {}
    for item in inputs:
        info = item.info() | item.origin() if isinstance(item, Trace) else item.trace
        run = runs.setdefault(info["key"], Run(info["key"], info, item))
        # A result may date from before the recording got its memory run.
        if info["memory"] and not run.info["memory"]:
            run.info, run.own = info, item
        if isinstance(item, Result) and item.is_recorded:
            run.recorded = item
        elif isinstance(item, Result):
            run.results.append(item)
    return list(runs.values())
