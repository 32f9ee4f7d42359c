"""Labels predictions and tabulates them side by side."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from foretrace.analysis.ended_jobs import mean_times
from foretrace.replay import Result

PARTS = ("compute", "transfer", "waiting")


def labels(results: Sequence[Result]) -> list[str]:
    """Returns a unique label for each result.

    A label is the machine's name, followed by any options in which the results on that machine
    differ.
    """
    if not results:
        return []
    table = pd.DataFrame(dict(result.summary) for result in results)
    table["settings"] = table["settings"].map(", ".join)
    table["seed"] = "seed " + table["seed"].astype(str)
    names = table["machine"].copy()
    for option in ("settings", "network", "compute", "placement", "seed"):
        differs = table.groupby("machine")[option].transform("nunique") > 1
        names = names.mask(differs & (table[option] != ""), names + ", " + table[option])
    repeat = names.groupby(names).cumcount() + 1
    return list(names.mask(repeat > 1, names + " #" + repeat.astype(str)))


def full_labels(results: Sequence[Result]) -> dict[int, str]:
    """Returns each result's label, keyed by its id(). With several jobs, labels name the job."""
    keys = {result.trace["key"] for result in results}
    found = {}
    for key in keys:
        own = [result for result in results if result.trace["key"] == key]
        for result, label in zip(own, labels(own), strict=True):
            joint = " " if result.is_recorded else " on "
            found[id(result)] = f"{result.trace['path']}{joint}{label}" if len(keys) > 1 else label
    return found


def rows(results: Sequence[Result]) -> list[dict[str, Any]]:
    """Returns each result's label and summary. The time after a job's end is not waiting here."""
    return [
        {"label": label, **result.summary, **mean_times(result.summary)}
        for result, label in zip(results, labels(results), strict=True)
    ]


def predictions(results: Sequence[Result]) -> pd.DataFrame:
    """Returns `rows` as a table."""
    return pd.DataFrame(rows(results))
