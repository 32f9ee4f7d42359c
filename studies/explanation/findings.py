"""Turns the candidates whose replays save time into findings, the largest saving first."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from foretrace.analysis.waiting import with_lines
from foretrace.base import readable
from foretrace.replay import SendMode
from foretrace.studies.explanation.candidates.evidence import LEAST_GAIN, Candidate, Evidence
from foretrace.studies.explanation.candidates.layout import RANKS_PER_NODE

_LEAST_GAIN_OF_ALL_MESSAGES, _LEAST_PART, _MOST_TOGETHER = 0.2, 0.005, 4
_OF_MESSAGES = {
    *("communication", "small messages", "frequent collective", "placement", "blocking send")
}
_TYPES: dict[str, Any] = {
    **{"kind": str, "function": str, "site": object},
    **dict.fromkeys(["gain_s", "gain"], float),
    **dict.fromkeys(["finding", "advice", "work"], str),
}


class Tried(NamedTuple):
    """A candidate, and the time that its replay saved."""

    candidate: Candidate
    gain_s: float

    def row(self, whole_s: float) -> tuple[Any, ...]:
        each, gains = self.candidate, (self.gain_s, self.gain_s / whole_s)
        return each.kind, each.function, each.site, *gains, each.finding, each.advice, each.work


def _all_messages(evidence: Evidence, ideal_s: float) -> Iterator[tuple[Any, ...]]:
    """Yields one finding for all communication, if an ideal network saves 20 % of the runtime."""
    path, whole = (
        with_lines(evidence.result.table("critical_path"), evidence.result),
        evidence.whole_s,
    )
    in_mpi = path[path["activity"].isin(["MPI", "transfer"])]
    in_calls, gain = in_mpi.groupby(["function", "site"])["seconds"].sum(), whole - ideal_s
    if in_calls.empty or gain < _LEAST_GAIN_OF_ALL_MESSAGES * whole:
        return
    function, site, _ = in_calls.nlargest(1).reset_index().iloc[0]
    finding = (
        f"The critical path spends {readable.duration(in_calls.sum())} in MPI, and "
        f"{readable.duration(in_calls.max())} of that in {evidence.name((function, site))}."
    )
    advice = (
        "Send fewer or smaller messages. The saving shown is for a run in which all messages cost "
        "nothing."
    )
    yield "communication", function, site, gain, gain / whole, finding, advice, ""


def _distinct(tried: Sequence[Tried]) -> list[Tried]:
    """Drops what a more specific candidate explains, and what repeats a larger one."""
    found: dict[object, Tried] = {}
    for each, gain in sorted(tried, key=lambda each: -each.gain_s):
        if not any(
            other is not each and other.kind in each.yields_to and own >= gain / 2
            for other, own in tried
        ):
            # Late sends that follow each other directly share one replay.
            key = gain if each.kind == "late sender" else (each.function, each.site)
            found.setdefault((each.kind, key), Tried(each, gain))
    return [*found.values()]


def _together(evidence: Evidence, tried: Sequence[Tried]) -> tuple[list[Tried], float]:
    """Returns the largest of the small changes, and what a replay with all of them saves."""
    small = [
        each
        for each in tried
        if each.gain_s >= _LEAST_PART * evidence.whole_s
        and each.candidate.kind != RANKS_PER_NODE
        and SendMode.FREE not in each.candidate.change.modes.values()
    ]
    if len(small := _distinct(small)[:_MOST_TOGETHER]) < 2:
        return small, sum(each.gain_s for each in small)
    scenario = evidence.changed(*(each.candidate.change for each in small))
    return small, evidence.baseline_s - scenario.seconds()


def _listed(small: Sequence[Tried], whole_s: float) -> str:
    return "; ".join(
        f"{each.kind}, {readable.subject(each.function, each.site, each.work)} "
        f"({readable.percent(gain, whole_s)})"
        for each, gain in small
    )


def findings(
    evidence: Evidence, tried: Sequence[Tried], ideal_s: float
) -> tuple[pd.DataFrame, list[str]]:
    """Returns the `findings` table, and a note on the changes that are too small for it.

    `ideal_s` is the runtime on an ideal network.
    """
    whole, notes = evidence.whole_s, []
    proven = _distinct([n for n in tried if n.gain_s >= n.candidate.least_gain * whole > 0])
    rows = [each.row(whole) for each in proven if each.candidate.kind != RANKS_PER_NODE]
    if sum(gain for each, gain in proven if each.kind in _OF_MESSAGES) < (whole - ideal_s) / 2:
        rows[:0] = _all_messages(evidence, ideal_s)
    rows.sort(key=lambda row: -row[3])
    small, gain = ([], 0.0) if rows or not whole else _together(evidence, tried)
    if small and gain >= LEAST_GAIN * whole:
        first = small[0].candidate
        finding = f"No one change saves much. The largest are: {_listed(small, whole)}."
        advice = " ".join(
            dict.fromkeys(f"{each.kind.capitalize()}: {each.advice}" for each, _ in small)
        )
        gains = (gain, gain / whole)
        rows = [("several causes", first.function, first.site, *gains, finding, advice, first.work)]
    elif small:
        notes.append(
            f"The best changes tried save {readable.percent(gain, whole)} together: "
            f"{_listed(small, whole)}."
        )
    # A change to the program holds on every machine, so it comes first.
    rows += [each.row(whole) for each in proven if each.candidate.kind == RANKS_PER_NODE]
    table = pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES)
    return table.drop_duplicates(["kind", "function", "site"], ignore_index=True), notes
