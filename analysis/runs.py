"""Groups traces and results by the recorded run that they are about."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from foretrace.replay import Result, Trace


@dataclass
class Run:
    path: str
    info: dict[str, Any]
    table: Callable[[str], pd.DataFrame]
    tables: Collection[str] = ("regions",)
    """Of those that a stored result may lack."""
    results: list[Result] = field(default_factory=list)


def group_runs(inputs: Iterable[Trace | Result]) -> list[Run]:
    runs: dict[str, Run] = {}
    for item in inputs:
        if isinstance(item, Trace):
            key, run = item.key, Run(str(item.path), item.info(), item.table)
        else:
            key, run = (
                item.trace["key"],
                Run(item.trace["path"], item.trace, item.table, item.tables),
            )
        # A result may date from before the recording got its memory run.
        if key not in runs or (run.info["memory"] and not runs[key].info["memory"]):
            run.results = runs[key].results if key in runs else []
            runs[key] = run
        if isinstance(item, Result):
            runs[key].results.append(item)
    return list(runs.values())
