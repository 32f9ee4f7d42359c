"""Finds candidates for loops with poor cache locality."""

from collections.abc import Iterator
from functools import partial

from foretrace.base import readable
from foretrace.base.call_site import CallSite
from foretrace.studies.explanation.candidates.evidence import (
    MOST_OF_A_KIND,
    WORTH_A_REPLAY,
    Candidate,
    Evidence,
)


def hostile_loops(evidence: Evidence) -> Iterator[Candidate]:
    """Yields candidates for the loops that would gain most from accessing memory in order."""
    scenario = evidence.scenario
    if not (scenario.job.has_memory and scenario.model == "overlap"):
        return
    trace = scenario.modelled[0].trace
    loops = evidence.result.table("roofline")
    if not loops["bytes"].any():
        return
    line = scenario.machine.spec.node.caches[0].line
    blocks, profile = trace.table("blocks", line=line), trace.memory.profile(line)
    orderly = scenario.retimed(blocks["block"].tolist())
    now, then = (
        blocks["block"].map(each.block_seconds(profile) if each else {}).astype(float).fillna(0)
        for each in (scenario.retiming, orderly.retiming)
    )
    loops = loops.assign(saved_s=loops["loop"].map((now - then).groupby(blocks["loop"]).sum()))
    for loop in loops.nlargest(MOST_OF_A_KIND, "saved_s").to_dict("records"):
        if loop["saved_s"] <= WORTH_A_REPLAY * now.sum():
            return
        finding = (
            f"The loop at {readable.place(loop['function'], loop['file'], loop['line'])} accesses "
            "memory non-sequentially or with gaps, which costs "
            f"{readable.percent(loop['saved_s'], loop['model_s'])} of its time."
        )
        advice = "Interchange or block the loops, or pack the data in the order of use."
        own = blocks["block"][blocks["loop"] == loop["loop"]].tolist()
        site = CallSite("", loop["file"], loop["line"]).whole_line
        without = partial(scenario.retimed, own)
        yield Candidate("cache-hostile loop", loop["function"], site, finding, advice, without)
