"""Splits the time difference between two results into parts, such as latency or placement.

The parts are swapped from the first run to the second one after another, so their changes add up to
the difference. That is done in one order and in the reverse order, and a part is the mean of its
two changes. Each part so comes once before and once after every other part, and gets half of what
the two cause only together. This is the Shapley value, unless three parts or more interact.

For example, 3 hops of 1 µs become 1 hop of 2 µs:

    latency first:   3 -> 6 -> 2 µs     latency +3, topology -4
    topology first:  3 -> 1 -> 2 µs     latency +1, topology -2
    the means:                          latency +2, topology -3
"""

import itertools
import math
from functools import partial

import pandas as pd

from foretrace.base.errors import ForetraceError
from foretrace.replay import KeyFaultError, Result, check_repeats
from foretrace.studies.executor import Executor
from foretrace.studies.explanation.mixtures import Mixtures, Taken


def _seconds(mixtures: Mixtures, taken: Taken, *, may_fail: bool) -> float:
    """Returns a mixture's time, or NaN if its parts do not fit together."""
    try:
        return mixtures.scenario(taken).seconds()
    except (ForetraceError, KeyFaultError):
        if may_fail:
            return math.nan
        raise


def _changes(parts: list[str], forward: list[float], backward: list[float]) -> dict[str, float]:
    """Returns the mean change of each part that has one.

    `forward[n]` is the time with `parts[:n]` taken, and `backward[n]` with `parts[n:]`. Neighbours
    become one part if the mixture between them cannot be replayed.
    """
    cuts = [n for n in range(len(parts) + 1) if math.isfinite(forward[n] + backward[n])]
    changes = {}
    for start, end in itertools.pairwise(cuts):
        *others, last = parts[start:end]
        mean = ((forward[end] - forward[start]) + (backward[start] - backward[end])) / 2
        if round(mean, 13):
            changes[f"{', '.join(others)} and {last}" if others else last] = mean
    return changes


def compared(first: Result, second: Result, executor: Executor) -> pd.DataFrame:
    """Does the work of `compare`, with the replays on `executor`."""
    if not (isinstance(first, Result) and isinstance(second, Result)):
        raise ForetraceError("compare takes two results, from predict or explain")
    if first.is_recorded != second.is_recorded:
        raise ForetraceError(
            "a recorded run has no machine description to compare with. Predict the run on the "
            "machine that `foretrace calibrate` writes, and compare that prediction."
        )
    mixtures = Mixtures(first, second)
    parts = mixtures.parts()
    forward = [frozenset(parts[:n]) for n in range(len(parts) + 1)]
    backward = [frozenset(parts[n:]) for n in range(len(parts) + 1)]
    wanted = list(dict.fromkeys([*forward, *backward]))
    tasks = [
        partial(_seconds, mixtures, taken, may_fail=0 < len(taken) < len(parts)) for taken in wanted
    ]
    times = dict(zip(wanted, executor.run("comparison", tasks), strict=True))
    check_repeats(first, times[forward[0]])
    changes = _changes(parts, [times[each] for each in forward], [times[each] for each in backward])
    whole = second.summary["predicted_s"] - first.summary["predicted_s"]
    # Simulated times are whole picoseconds, so any smaller difference is a rounding error.
    remainder = round(whole - (times[forward[-1]] - times[forward[0]]), 12) + 0.0
    rows = [*changes.items(), ("remainder", remainder)]
    return pd.DataFrame(rows, columns=["part", "seconds"])


def compare(first: Result, second: Result) -> pd.DataFrame:
    """Splits the time that `second` takes beyond `first` into parts, such as latency.

    Returns a table with the columns `part` and `seconds`. The rows add up to the difference.
    """
    return compared(first, second, Executor())
