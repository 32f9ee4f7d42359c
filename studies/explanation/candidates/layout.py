"""Finds candidates for another placement of the ranks, or another number of them on a node."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import methodcaller

import numpy as np

from foretrace.base import readable
from foretrace.base.call_site import CallSite
from foretrace.replay import Scenario, group_alike, is_node_aware, with_keys
from foretrace.studies.explanation.candidates.evidence import CALL, Candidate, Change, Evidence

RANKS_PER_NODE = "ranks per node"
# Half-empty nodes cost twice the node-hours, so they must gain much.
_LEAST_GAIN_OF_MORE_NODES, _LEAST_GAIN_OF_FEWER = 0.25, 0.1


def _is_free(evidence: Evidence) -> bool:
    return not (evidence.result.summary.get("jobs") or evidence.scenario.machine.spec.storage.nodes)


def placement(evidence: Evidence) -> Iterator[Candidate]:
    """Yields a candidate that tries `--placement optimize`, if messages travel between nodes."""
    scenario, pairs = evidence.scenario, evidence.pairs
    nodes = np.array(scenario.node_of_rank)
    away = pairs[nodes[pairs["sender"]] != nodes[pairs["receiver"]]]
    if away.empty or evidence.result.summary["placement"] == "optimize" or not _is_free(evidence):
        return
    in_order = [rank // scenario.machine.spec.node.places for rank in range(len(nodes))]
    # For a node-aware program, optimize keeps the linear placement's groups of ranks, and only
    # moves them.
    if is_node_aware(scenario.job.ops) and not group_alike(scenario.node_of_rank, in_order):
        return
    function, site = away.groupby(CALL)["transfer_s"].sum().idxmax()
    own = (pairs["function"] == function) & (pairs["site"] == site)
    leaving = away[own[away.index]]
    hops = (leaving["hops"] * leaving["messages"]).sum() / leaving["messages"].sum()
    finding = (
        f"{readable.percent(leaving['messages'].sum(), pairs['messages'][own].sum())} of the "
        f"messages of {evidence.name((function, site))} leave their node, and travel {hops:.1f} "
        "hops on average."
    )
    advice = "Put ranks that talk to each other close together, as --placement optimize does."
    change = Change(placed=methodcaller("placed", "optimize"))
    yield Candidate("placement", function, site, finding, advice, change)


def _with_ranks(count: int, scenario: Scenario) -> Scenario:
    machine = with_keys(scenario.machine, {"node.ranks": count})
    nodes = [rank // count for rank in range(scenario.job.ranks)]
    # `scaled` only guesses that memory bounds a part of the work, and a guess is no gain.
    if scenario.model == "scaled" and count < scenario.machine.spec.node.places:
        return replace(scenario, machine=machine, node_of_rank=nodes)
    return scenario.on(machine, nodes)


def ranks_per_node(evidence: Evidence) -> Iterator[Candidate]:
    """Yields candidates for full nodes, and for nodes with half as many ranks."""
    scenario, summary = evidence.scenario, evidence.result.summary
    spec, job = scenario.machine.spec, scenario.job
    is_linear = summary["placement"] == "linear" and _is_free(evidence)
    if not (spec.node.cores and is_linear) or is_node_aware(job.ops):
        return
    now = max(Counter(scenario.node_of_rank).values())
    places = spec.node.cores // max(round(max(job.most_threads or [1])), 1)
    for count in (min(places, job.ranks), now // 2):
        nodes = -(-job.ranks // max(count, 1))
        is_fewer = count > now and nodes < summary["nodes"]
        is_more = 0 < count < now and 2 * now > places and nodes <= spec.network.build().nodes
        if not (is_fewer or is_more):
            continue
        cause = (
            "Their messages cross the network, although a node has cores to spare"
            if is_fewer
            else "They compete for their node's cores, caches, memory or network interfaces"
        )
        finding = f"The run has {readable.counted(now, 'rank')} on a node. {cause}."
        advice = (
            f"Run {count:,} on a node (--set node.ranks={count}), which takes "
            f"{readable.counted(nodes, 'node')} in place of {summary['nodes']:,}."
        )
        least = _LEAST_GAIN_OF_FEWER if is_fewer else _LEAST_GAIN_OF_MORE_NODES
        change = Change(placed=partial(_with_ranks, count))
        yield Candidate(
            RANKS_PER_NODE, "", CallSite(""), finding, advice, change, least, ["placement"]
        )
