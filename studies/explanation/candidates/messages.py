"""Finds candidates for costly messages, and for many small messages or collectives."""

from collections.abc import Iterator

from foretrace.base import readable
from foretrace.replay import SendMode
from foretrace.studies.explanation.candidates.evidence import (
    CALL,
    MOST_OF_A_KIND,
    Candidate,
    Change,
    Evidence,
)

# A call's messages must cost this share of the run, since no program can remove all of the cost.
_LEAST_MESSAGE_GAIN = 0.1
_SMALL_BYTES, _MANY_A_RANK = 1024, 100
_RIVALS = ("placement", "blocking send")
_COMBINED = "The saving shown is for half as many, or a sixteenth where no work lies between them."


def costly_calls(evidence: Evidence) -> Iterator[Candidate]:
    """Yields candidates for the MPI calls whose messages have the most transfer time."""
    pairs = evidence.pairs[evidence.pairs["operation"] != "one_sided"]
    sums = pairs.groupby([*CALL, "operation"], as_index=False, observed=True).agg(
        dict.fromkeys(["messages", "bytes", "transfer_s"], "sum") | {"sender": "nunique"}
    )
    for row in sums.nlargest(MOST_OF_A_KIND, "transfer_s").to_dict("records"):
        call, size = (row["function"], row["site"]), row["bytes"] / row["messages"]
        group, is_send = evidence.groups[call], row["operation"] == "send"
        finding = (
            f"{'' if is_send else 'The collective '}{evidence.name(call)} sends "
            f"{readable.counted(row['messages'], 'message')} of {readable.size(size)} on average."
        )
        visits = evidence.spreads[group].most_visits
        if size <= _SMALL_BYTES and visits >= _MANY_A_RANK:
            kind = "small messages" if is_send else "frequent collective"
            finding += f" A rank calls it up to {round(visits):,} times, and latency sets its cost."
            advice = (
                "Pack the messages to each partner into fewer."
                if is_send
                else "Combine several calls into one, or call it only every few steps."
            )
            change = Change(modes={group: SendMode.COMBINED})
            yield Candidate(
                kind, *call, finding, f"{advice} {_COMBINED}", change, yields_to=_RIVALS
            )
            continue
        advice = (
            "Send fewer or smaller messages, or overlap them with work."
            if is_send
            else "Call it less often, or combine several calls into one."
        )
        advice += " The saving shown is for messages that cost nothing."
        change = Change(modes={group: SendMode.FREE})
        yield Candidate(
            "communication", *call, finding, advice, change, _LEAST_MESSAGE_GAIN, _RIVALS
        )
