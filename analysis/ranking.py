"""Says which of several predictions is fastest, by how much, and how certain that is."""

from collections.abc import Sequence
from typing import Any

from foretrace.base import readable

Row = dict[str, Any]

_MOST_NAMED = 3
# Predictions that differ by less than this share count as equal.
_LEAST_LEAD = 0.0005


def _listed(rows: Sequence[Row]) -> str:
    names = [row["label"] for row in rows]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _lead(best: Row, other: Row) -> str:
    saved = other["predicted_s"] - best["predicted_s"]
    if other["predicted_s"] >= 1.5 * best["predicted_s"] > 0:
        lead = f"{readable.factor(other['predicted_s'] / best['predicted_s'])} as fast as"
    else:
        lead = f"{readable.percent(saved, other['predicted_s'])} less than"
    return f"{lead} {other['label']} ({readable.duration(other['predicted_s'])})"


def _certainty(tied: Sequence[Row], slower: Sequence[Row]) -> str:
    if any(row["high_s"] is None for row in (*tied, *slower)):
        return "Not every prediction has a range, so it is not known how certain that is."
    highest = max(row["high_s"] for row in tied)
    if rivals := [row for row in slower if row["low_s"] <= highest]:
        return f"That is not certain: the ranges overlap, so {_listed(rivals)} could be faster."
    return "The ranges leave no doubt: even the slow end is faster than any other's fast end."


def verdict(rows: Sequence[Row]) -> tuple[str, str]:
    """Returns a headline, and the sentences that go with it.

    Each row has a prediction's `label`, `predicted_s`, `low_s` and `high_s`, fastest first.
    """
    best = rows[0]
    tied = [row for row in rows if row["predicted_s"] <= best["predicted_s"] * (1 + _LEAST_LEAD)]
    slower, time = rows[len(tied) :], readable.duration(best["predicted_s"])
    if not slower:
        return f"{_listed(tied)} are equally fast", f"Each takes {time}."
    headline, subject = ("is", "It") if len(tied) == 1 else ("are", "Each")
    return (
        f"{_listed(tied)} {headline} fastest",
        f"{subject} takes {time}, {_lead(best, slower[0])}. {_certainty(tied, slower)}",
    )
