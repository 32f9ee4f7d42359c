"""Finds candidates for ranks that keep other ranks waiting."""

from collections.abc import Iterator
from operator import methodcaller

from foretrace.analysis.waiting import with_lines
from foretrace.base import readable
from foretrace.replay import SendMode
from foretrace.studies.explanation.candidates.evidence import (
    CALL,
    LATE,
    MOST_OF_A_KIND,
    Candidate,
    Change,
    Evidence,
)

_CHAIN_SHARE = 0.25


def late_partners(evidence: Evidence) -> Iterator[Candidate]:
    """Yields candidates for the late senders, late receivers and serial chains that cost most."""
    waits = with_lines(evidence.result.table("waits"), evidence.result)
    waits = waits[waits["kind"].isin(["late sender", "late receiver"])].astype({"kind": str})
    keys = ["kind", "partner_function", "partner_site"]
    sums = waits.groupby(keys, as_index=False)[["waiting_s", "passed_on_s"]].sum()
    ranks = evidence.result.summary["ranks"]
    for row in sums.nlargest(MOST_OF_A_KIND, "waiting_s").to_dict("records"):
        partner = (row["partner_function"], row["partner_site"])
        own = waits[(waits[keys] == [row[key] for key in keys]).all(axis="columns")]
        longest = own.groupby("rank")["waiting_s"].sum().max()
        if partner not in evidence.groups or longest <= evidence.least_s:
            continue
        where = readable.call(*own.nlargest(1, "waiting_s")[CALL].iloc[0])
        kind, late, group = row["kind"], evidence.name(partner), evidence.groups[partner]
        waiting = own["rank"].nunique()
        finding = (
            f"In {where}, {waiting:,} of {readable.counted(ranks, 'rank')} "
            f"{'waits' if waiting == 1 else 'wait'} up to {readable.duration(longest)} for {late}."
        )
        verb = "Send" if kind == "late sender" else "Post the receive"
        advice = f"{verb} before the work that precedes it, as far as the data allow."
        if kind == "late sender" and row["passed_on_s"] >= _CHAIN_SHARE * row["waiting_s"]:
            kind = "serial chain"
            finding += " The senders are themselves waiting, so the ranks work one after another."
            advice = "Send before doing the work, or pipeline the data in smaller pieces."
        function, work = evidence.work_before(group, evidence.spreads[group].slowest)
        finding += f" The work before that call is {work}." if work else ""
        change = Change(intervals=methodcaller("deferred", group))
        yield Candidate(kind, *partner, finding, advice, change, work=function)


def blocking_sends(evidence: Evidence) -> Iterator[Candidate]:
    """Yields a candidate if the longest wait for a receiver is in MPI_Send or MPI_Ssend."""
    waits = with_lines(evidence.result.table("waits"), evidence.result)
    by_rank = waits[waits["kind"] == "late receiver"].groupby([*CALL, "rank"], as_index=False)
    longest = by_rank[["waiting_s"]].sum().nlargest(1, "waiting_s")
    for row in longest[longest["waiting_s"] > evidence.least_s].to_dict("records"):
        call = (row["function"], row["site"])
        if call[0].lower().rstrip("_") not in {"mpi_send", "mpi_ssend"}:
            return
        finding = (
            f"{evidence.name(call)} blocks for up to {readable.duration(row['waiting_s'])} "
            "until its receiver is ready."
        )
        advice = "Use MPI_Isend or MPI_Sendrecv, or post the receive first."
        change = Change(modes={evidence.groups[call]: SendMode.ALWAYS_EAGER})
        yield Candidate("blocking send", *call, finding, advice, change, yields_to=LATE)
