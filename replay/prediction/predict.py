"""Replays a job on a machine."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from foretrace.base.errors import ForetraceError
from foretrace.base.readable import counted, size
from foretrace.replay import _native
from foretrace.replay.jobs.job import Job, Tables
from foretrace.replay.machine.coding import coding_assumptions
from foretrace.replay.machine.idle_settings import idle_settings
from foretrace.replay.machine.load import Machine
from foretrace.replay.network.assumptions import network_assumptions, network_warnings
from foretrace.replay.network.energy import energy_assumptions, energy_parts, needs_meter
from foretrace.replay.prediction.compute import time_compute
from foretrace.replay.prediction.impact import job_impacts
from foretrace.replay.prediction.placement.node_aware import check_node_groups
from foretrace.replay.prediction.placement.placement import Placement, place, placement_name
from foretrace.replay.prediction.ranges import Range, find_range
from foretrace.replay.prediction.result.choices import choice_assumptions
from foretrace.replay.prediction.result.link_tables import LinkTables
from foretrace.replay.prediction.result.memory_tables import cache_tables, roofline_tables
from foretrace.replay.prediction.result.result import Result
from foretrace.replay.prediction.result.tables import (
    history_tables,
    run_tables,
    transfer_tables,
)
from foretrace.replay.prediction.scenario import Scenario


def _assumptions(
    machine: Machine, info: dict[str, Any], totals: dict[str, Any], nodes: int
) -> Iterator[str]:
    node, transfers = machine.spec.node, totals["transfers"]
    if info["selection"]:
        yield f"Only a part of the run is replayed: {info['selection']}."
    if info["clock"] == "cpu":
        yield "Compute was measured as the CPU time of each thread that calls MPI."
    if node.gpu_scale != 1 and info["gpu_s"]:
        yield f"Time with a busy GPU is multiplied by node.gpu_scale, {node.gpu_scale:g}."
    if node.compute_scale != 1:
        yield f"Compute intervals are multiplied by node.compute_scale, {node.compute_scale:g}."
    if transfers and nodes == 1 and not (totals["file_bytes"] and machine.spec.storage.nodes):
        yield "All ranks fit on one node, so no message uses the network (see node.ranks)."
    elif transfers and not totals["hops"]:
        yield "No message goes from one switch to another, so only the host links matter."
    if totals["file_bytes"] and machine.spec.storage.nodes:
        yield (
            f"Blocking reads and writes move {size(totals['file_bytes'])} to or from the storage "
            "nodes, past all caches. Other file calls keep their measured time."
        )
    yield from choice_assumptions(totals["choices"])
    if machine.spec.assumed:
        yield f"Figures of {machine.name} that are assumed: {', '.join(machine.spec.assumed)}."


def _sharing(scenario: Scenario) -> Iterator[str]:
    cores = scenario.machine.spec.node.cores
    if not (cores and (threads := scenario.crowding())):
        return
    spinning = (
        " A thread that was spinning when recorded counts as working; a memory run, or "
        "OMP_WAIT_POLICY=passive while recording, tells the two apart."
        if threads > max(Counter(scenario.node_of_rank).values()) and not scenario.modelled
        else ""
    )
    yield (
        f"Up to {math.ceil(threads):,} threads or ranks share a node of {counted(cores, 'core')} "
        f"equally. One that waits in MPI gives up its core.{spinning}"
    )


def _machine_warnings(
    machine: Machine,
    info: dict[str, Any],
    totals: dict[str, Any],
    footprint: int | None,
    ranks_on_node: Counter[int],
) -> Iterator[str]:
    node, transfers, sharing = machine.spec.node, totals["transfers"], max(ranks_on_node.values())
    if transfers and len(ranks_on_node) > 1:
        yield from network_warnings(machine.spec.network, leaves_a_switch=bool(totals["hops"]))
    if footprint and 0 < node.capacity < footprint:
        yield (
            f"The ranks of one node hold up to {size(footprint)}, but it has {size(node.capacity)} "
            "of memory. The program would not fit; see node.ranks."
        )
    if node.gpu_scale != 1 and not info["gpu_s"]:
        yield "node.gpu_scale has no effect: the trace shows no GPU work outside MPI calls."
    if transfers and sharing > 1 and not node.shared_memory.model_fields_set:
        yield "The machine has no node.shared_memory, so messages inside a node take no time."


def outcome_tables(
    scenario: Scenario, outcome: _native.Outcome, *, transfers: bool, history: bool
) -> Tables:
    job, machine, nodes = scenario.job, scenario.machine, scenario.node_of_rank
    tables = run_tables(job, outcome, nodes)
    if transfers:
        tables |= transfer_tables(job, outcome, has_hops=True)
    if history:
        tables |= history_tables(job, outcome)
    for trace in [each.trace for each in job.traces if job.has_memory]:
        if machine.spec.node.caches:
            tables |= cache_tables(trace, machine, nodes)
        if scenario.modelled and scenario.retiming:
            tables |= roofline_tables(trace, machine, nodes, scenario.retiming)
    return tables


def predict(
    trace: Job,
    machine: Machine,
    *,
    network: str = "flow",
    compute: str | None = None,
    source: Machine | None = None,
    placement: Placement | None = None,
    seed: int = 0,
    keep_transfers: bool = False,
    keep_links: bool = False,
    keep_timeline: bool = False,
    with_range: bool = True,
) -> Result:
    """Predict the run on the machine. The options are those of `foretrace replay`."""
    if type(seed) is not int or not 0 <= seed < 2**63:
        raise ForetraceError(f"the seed must be a whole number from 0 to 2^63 - 1, not {seed!r}")
    if not (isinstance(machine, Machine) and isinstance(source, Machine | None)):
        raise ForetraceError("predict takes its machine and its source from load_machine")
    if not isinstance(trace, Job):
        raise ForetraceError("predict takes an opened job, such as from open_trace")
    job = trace.on(machine, seed)
    info, ranks = job.info(), job.ranks
    placement = job.usual_placement if placement is None else placement
    node_of_rank = place(placement, machine, job, seed)
    regrouped = [
        each.label + warning
        for each in job.traces
        for warning in check_node_groups(each.trace, node_of_rank[each.ranks])
    ]
    timing = time_compute(job, machine, node_of_rank, compute, source)
    source = timing.source
    usage = _native.Usage(keep_links) if keep_links or needs_meter(machine) else None
    scenario = Scenario(job, machine, node_of_rank, network, seed, timing.model, timing.sources)
    scenario = scenario.with_retimings(timing.retimings)
    try:
        outcome, fabric = scenario.run(transfers=keep_transfers, history=keep_timeline, usage=usage)
        predicted = outcome.totals()["predicted_s"]
        ends = find_range(scenario, predicted) if with_range else Range()
        jobs = job_impacts(scenario, outcome)
    except ForetraceError as error:
        raise ForetraceError(f"{job.path} on {machine.origin}: {error}") from error

    totals, described = outcome.totals(), machine.info()
    ranks_on_node = Counter(node_of_rank)
    footprint = job.node_footprint(node_of_rank)
    recorded = info["duration_s"] if info["timed"] else None
    energy = energy_parts(machine, outcome, ranks, len(ranks_on_node), usage)
    metered = usage if machine.spec.network.protocol != "none" else None
    summary = {
        "predicted_s": totals["predicted_s"],
        "low_s": ends.low_s,
        "high_s": ends.high_s,
        "recorded_s": recorded,
        "slowdown": totals["predicted_s"] / recorded if recorded else None,
        "ranks": ranks,
        "nodes": len(ranks_on_node),
        **totals,
        "energy_j": math.fsum(energy.values()) if energy else None,
        "energy_parts_j": energy,
        "packets": metered and metered.needed_packets,
        "sent_packets": metered and round(metered.sent_packets),
        "jobs": jobs,
        "machine": machine.name,
        "settings": list(machine.settings),
        "network": network,
        "routing": described["routing"],
        "placement": placement_name(placement),
        "seed": seed,
        "compute": timing.model,
        "source": source.name if source else None,
        "unmatched_share": timing.unmatched_share,
        "explained_share": timing.explained_share,
        "node_footprint_bytes": footprint,
        "assumptions": [
            *timing.assumptions,
            *_sharing(scenario),
            *_assumptions(machine, info, totals, len(ranks_on_node)),
            *(network_assumptions(machine, network) if totals["transfers"] else []),
            *coding_assumptions(machine.spec, ranks, info["collectives"]),
            *energy_assumptions(machine, energy),
            *ends.assumptions,
        ],
        "warnings": [
            *info["warnings"],
            *regrouped,
            *(f"{machine.name}: {warning}" for warning in machine.spec.warnings),
            *idle_settings(machine, info["collectives"]),
            *timing.warnings,
            *_machine_warnings(machine, info, totals, footprint, ranks_on_node),
            *totals["warnings"],
        ],
    }
    tables = outcome_tables(scenario, outcome, transfers=keep_transfers, history=keep_timeline)
    if usage and keep_links:
        tables |= LinkTables(job, machine, fabric, usage, summary).by_name()
    counts = {key: totals[key] for key in ("messages", "bytes")}
    return Result(
        summary,
        counts | info | job.origin() | {"visits": outcome.visits()},
        {"info": described, "file": machine.document, "source": source and source.document},
        tables,
        scenario,
    )
