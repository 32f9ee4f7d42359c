"""Finds candidates for load imbalance."""

from collections.abc import Iterator
from operator import methodcaller

from foretrace.base import readable
from foretrace.replay import Phases, task_calls
from foretrace.studies.explanation.candidates.evidence import (
    LATE,
    Candidate,
    Change,
    Evidence,
)
from foretrace.studies.explanation.work import in_words

# A rank with a tenth more work than the only other one costs 4.5 % of the compute time.
_LEAST_GAIN = 0.025
_FEW_VISITS, _MOST_PHASES, _WITHIN_NOISE = 4, 4, 1.1


def _phase(evidence: Evidence, group: int) -> str:
    after = evidence.calls[evidence.spreads[group].after]
    before = evidence.name(evidence.calls[group])
    if after == evidence.calls[group] or (
        not evidence.result.trace["timed"] and not after[1].label
    ):
        return f"the work before {before}"
    return f"the work between {readable.call(*after)} and {before}"


def _cause(evidence: Evidence, group: int, *, stays: bool) -> tuple[str, str]:
    """Returns the function that causes a phase's imbalance, and a sentence on it, if known."""
    spread, trace, doubt = evidence.spreads[group], evidence.work.trace, ""
    if stays and evidence.work.is_counted:
        functions, share = evidence.work.beyond(evidence.calls_of(group), spread.slowest)
        if share >= (1 - spread.mean_s / spread.most_s) / 2:
            function, where = in_words(functions)
            return function, f" The difference is {where}."
        doubt = (
            " The ranks run about as much traced code, so the difference is in cache misses, page "
            "faults, system calls or other code."
        )
    elif trace and trace.manifest and spread.most_visits < _FEW_VISITS:
        doubt = " It was measured too seldom to rule out noise; --memory sampled settles that."
    elif trace and trace.is_crowded and spread.most_s < _WITHIN_NOISE * spread.mean_s:
        doubt = " Busy cores can cause so small a difference; --memory sampled settles that."
    function, where = evidence.work_before(group, spread.slowest)
    return function, f" That work is {where}." * bool(where) + doubt


def imbalances(evidence: Evidence) -> Iterator[Candidate]:
    """Yields candidates for the compute phases whose time differs most between ranks."""
    by_excess = sorted(enumerate(evidence.spreads), key=lambda each: -each[1].excess_s)
    for group, spread in by_excess[:_MOST_PHASES]:
        if spread.excess_s <= evidence.least_s:
            return
        phase, stays = _phase(evidence, group), spread.most_s - spread.mean_s >= spread.excess_s / 2
        if stays:
            finding = (
                f"Rank {spread.slowest} spends {readable.duration(spread.most_s)} on {phase}, "
                f"while the mean rank spends {readable.duration(spread.mean_s)}."
            )
            advice = "Distribute that work evenly among the ranks."
        else:
            finding = (
                f"The rank that is slowest at {phase} changes from step to step. In total, the "
                f"slowest ranks take {readable.duration(spread.excess_s)} longer than the mean."
            )
            advice = "Balance the work in each step."
        function, cause = _cause(evidence, group, stays=stays)
        finding += cause
        # If total compute is balanced, the other ranks may do the same work on the other side of a
        # message, and lateness is the better explanation.
        overload = evidence.compute.max() - evidence.compute.mean()
        rivals = LATE if overload < spread.excess_s / 4 else ()
        change, call = Change(intervals=methodcaller("balanced", group)), evidence.calls[group]
        yield Candidate("imbalance", *call, finding, advice, change, _LEAST_GAIN, rivals, function)


def overloaded_rank(evidence: Evidence) -> Iterator[Candidate]:
    """Yields a candidate if one rank has extra work that no single phase's imbalance shows."""
    compute = evidence.compute
    if compute.max() - compute.mean() <= evidence.least_s:
        return
    rank = int(compute.nlargest(1).index[0])
    # Task-farm work is ignored: a worker gets more tasks because it is free, which is already
    # balanced.
    tasks = {evidence.group_of_call[call] for call in task_calls(evidence.scenario.job.ops)}
    own = {
        group: spread.most_s - spread.mean_s * spread.threads / len(compute)
        for group, spread in enumerate(evidence.spreads)
        if spread.threads and spread.slowest == rank and group not in tasks
    }
    if not own or (tasks and sum(own.values()) <= evidence.least_s):
        return
    group = max(own, key=own.__getitem__)
    function, where = evidence.work_before(group, rank)
    finding = (
        f"Rank {rank} computes for {readable.duration(compute.max())}, and the mean rank for "
        f"{readable.duration(compute.mean())}. Most of the difference is {_phase(evidence, group)}."
    )
    finding += f" That work is {where}." if where else ""
    advice, change = "Give the other ranks some of that work.", Change(intervals=Phases.levelled)
    call = evidence.calls[group]
    yield Candidate(
        "imbalance", *call, finding, advice, change, yields_to=["imbalance"], work=function
    )
