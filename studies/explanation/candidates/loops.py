"""Finds candidates among loops: poor locality, the memory's bandwidth, and dependences."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import pandas as pd

from foretrace.base import readable
from foretrace.base.call_site import CallSite
from foretrace.replay import Remedy
from foretrace.studies.executor import Executor
from foretrace.studies.explanation.candidates.evidence import (
    MOST_OF_A_KIND,
    WORTH_A_REPLAY,
    Candidate,
    Change,
    Evidence,
)

# A remedy must save this share of a loop's own time, or something else bounds the loop.
_LEAST_OF_A_LOOP = 0.1
# Nobody is going to rewrite the loops of these libraries.
_RUNTIMES = r"/(?:ld-|lib(?:c|m|mvec|gfortran|stdc\+\+|c\+\+|g?omp|gcc_s)[.-])[^/]*$"


class _Kind(NamedTuple):
    name: str
    fault: str
    advice: str


_KINDS = {
    Remedy.IN_ORDER: _Kind(
        "cache-hostile loop",
        "accesses memory non-sequentially or with gaps, which costs {saved} of its time",
        "Interchange or block the loops, or pack the data in the order of use.",
    ),
    Remedy.HALF_TRAFFIC: _Kind(
        "memory bandwidth",
        "is bound by the memory's bandwidth: half the traffic would save {saved} of its time",
        "Pass over the arrays less often, by fusing or blocking loops, or use smaller types. The "
        "saving shown is for half the bytes from memory.",
    ),
    Remedy.FOUR_CHAINS: _Kind(
        "dependence",
        "waits in each iteration for a floating-point result of the last, which costs {saved} of "
        "its time",
        "Keep four partial sums, as omp simd reduction does, or work on four rows at once if they "
        "do not depend on each other.",
    ),
}


def _candidates(remedy: Remedy, blocks: pd.DataFrame, whole_s: float) -> Iterator[Candidate]:
    """`blocks` has each block's time `now`, and what the remedy has `saved` of it."""
    sums = blocks.groupby("loop")[["now", "saved"]].transform("sum")
    blocks = blocks[sums["saved"] >= _LEAST_OF_A_LOOP * sums["now"]].assign(own=sums["saved"])
    # Fusing is a change to several loops. The copies that a compiler makes of a loop share a line.
    keys = ["function", "file"] + ["line"] * (remedy != Remedy.HALF_TRAFFIC)
    places = sorted((own for _, own in blocks.groupby(keys)), key=lambda own: -own["saved"].sum())
    for own in places[:MOST_OF_A_KIND]:
        if own["saved"].sum() <= WORTH_A_REPLAY * whole_s:
            return
        first, kind = own.nlargest(1, "own").iloc[0], _KINDS[remedy]
        function, file, line = first["function"], first["file"], int(first["line"])
        subject = f"The loop {'at' if file else 'in'} {readable.place(function, file, line)}"
        if (lines := own["line"].nunique()) > 1:
            subject = f"{readable.function_at(function, file, line)}, in {lines} loops,"
        fault = kind.fault.format(saved=readable.percent(own["saved"].sum(), own["now"].sum()))
        site, change = (
            CallSite("", file, line).whole_line,
            Change(remedies={remedy: [*own["block"]]}),
        )
        finding = f"{subject} {fault}."
        yield Candidate(kind.name, function, site, finding, kind.advice, change, work=function)


def slow_loops(evidence: Evidence, executor: Executor) -> Iterator[Candidate]:
    """Yields candidates for the loops that each remedy would speed up most."""
    work = evidence.work
    if not (work.is_counted and evidence.scenario.model == "overlap"):
        return
    blocks = work.blocks.assign(now=work.block_seconds(evidence.scenario))
    # A loop without data is one recurrence, which nothing can be interleaved with.
    has_data = (blocks["loop"] != 0) & (blocks.groupby("loop")["bytes"].transform("sum") > 0)
    has_data &= ~blocks["object"].str.contains(_RUNTIMES)
    if not has_data.any():
        return

    def seconds(remedy: Remedy) -> "pd.Series[float]":
        change = Change(remedies={remedy: [*blocks["block"][has_data]]})
        return work.block_seconds(evidence.changed(change))

    remedied = executor.run("loops", [partial(seconds, remedy) for remedy in _KINDS])
    for remedy, then in zip(_KINDS, remedied, strict=True):
        own = blocks.assign(saved=blocks["now"] - then)[has_data]
        yield from _candidates(remedy, own, blocks["now"].sum())
