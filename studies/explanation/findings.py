"""The suspects whose replays show a gain, the largest first."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from foretrace.analysis.waiting import with_lines
from foretrace.base import readable
from foretrace.replay import Result
from foretrace.studies.explanation.suspects import LEAST_MESSAGE_GAIN, Suspect

_TYPES: dict[str, Any] = {
    **dict.fromkeys(["kind", "function", "site"], str),
    **dict.fromkeys(["gain_s", "gain"], float),
    **dict.fromkeys(["finding", "advice"], str),
}


def _recorded_messages(result: Result, ideal_s: float) -> Iterator[tuple[Any, ...]]:
    """No replay knows what a single call's messages cost on the recording's machine."""
    whole = result.summary["predicted_s"]
    path = with_lines(result.table("critical_path"))
    in_calls = path[path["activity"] == "MPI"].groupby(["function", "site"])["seconds"].sum()
    gain = whole - ideal_s
    if result.trace["clock"] == "cpu" or in_calls.empty or gain < LEAST_MESSAGE_GAIN * whole:
        return
    function, site, _ = in_calls.nlargest(1).reset_index().iloc[0]
    finding = (
        f"The critical path spends {readable.duration(in_calls.sum())} in MPI, and "
        f"{readable.duration(in_calls.max())} of that in {readable.call(function, site)}."
    )
    advice = "Send fewer or smaller messages. The gain is if all of them were free."
    yield "communication", function, site, gain, gain / whole, finding, advice


def findings(
    result: Result, suspects: Sequence[Suspect], gains_s: Sequence[float], ideal_s: float
) -> pd.DataFrame:
    whole = result.summary["predicted_s"]
    proven = [
        (suspect, gain)
        for suspect, gain in zip(suspects, gains_s, strict=True)
        if gain > 0 and gain >= suspect.least_gain * whole
    ]

    def is_explained(suspect: Suspect, gain: float) -> bool:
        return any(
            other is not suspect and other.kind in suspect.yields_to and own >= gain / 2
            for other, own in proven
        )

    rows: list[tuple[Any, ...]] = [
        (each.kind, each.function, each.site, gain, gain / whole, each.finding, each.advice)
        for each, gain in proven
        if not is_explained(each, gain)
    ]
    if result.is_recorded:
        rows += _recorded_messages(result, ideal_s)
    table = pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES)
    table = table.sort_values("gain_s", ascending=False, kind="stable")
    return table.drop_duplicates(["kind", "function", "site"], ignore_index=True)
