"""Replays a job on a machine."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import cast

from foretrace.base.errors import ForetraceError, located
from foretrace.base.notices import Notice
from foretrace.replay import _native
from foretrace.replay.jobs.job import Job, Tables
from foretrace.replay.machine.load import Machine
from foretrace.replay.network.energy import energy_assumptions, energy_parts, needs_meter
from foretrace.replay.ops.calls import call_sites
from foretrace.replay.prediction.beside import replays_beside
from foretrace.replay.prediction.caveats import machine_warnings, run_assumptions
from foretrace.replay.prediction.impact import job_impacts, start_alone
from foretrace.replay.prediction.placement.placement import Placement, placement_name
from foretrace.replay.prediction.ranges import Range, RangeFinder
from foretrace.replay.prediction.result.link_tables import LinkTables
from foretrace.replay.prediction.result.memory_tables import cache_tables, roofline_tables
from foretrace.replay.prediction.result.result import Result, site_fields
from foretrace.replay.prediction.result.summary import Summary
from foretrace.replay.prediction.result.tables import (
    history_tables,
    log_table,
    run_tables,
    transfer_tables,
)
from foretrace.replay.prediction.scenario import Scenario
from foretrace.replay.prediction.shards import Processes, failing_together

_WITHOUT_NOISE = (
    "The ranks lacked cores while recording, so differences in compute time that do not stay with "
    "a rank are taken for noise, and evened out."
)


def outcome_tables(
    scenario: Scenario, outcome: _native.Outcome, *, transfers: bool, history: bool
) -> Tables:
    """Returns the tables of a replay. `transfers` and `history` say what the replay has kept."""
    job, machine, nodes = scenario.job, scenario.machine, scenario.node_of_rank
    tables = run_tables(job, outcome, nodes)
    if transfers:
        tables |= transfer_tables(job, outcome, has_hops=True)
    if history:
        tables |= history_tables(job, outcome)
    for trace in [each.trace for each in job.traces if job.has_memory]:
        if machine.spec.node.caches:
            tables |= cache_tables(trace, machine, nodes)
        if scenario.uses_memory_trace and scenario.retiming:
            tables |= roofline_tables(trace, machine, nodes, scenario.retiming)
    return tables


def _followed(follow: Sequence[int] | None, job: Job) -> _native.Followed | None:
    if follow is None:
        return None
    limits = (job.ranks, job.ranks, 2**31)
    if not (
        isinstance(follow, Sequence)
        and 1 <= len(follow) <= 3
        and all(
            type(number) is int and 0 <= number < limit
            for number, limit in zip(follow, limits, strict=False)
        )
    ):
        raise ForetraceError(
            f"cannot follow {follow!r}: name a rank from 0 to {job.ranks - 1:,}, or a sender, a "
            "receiver and an optional tag (in Python, as a list)"
        )
    return _native.Followed(*follow)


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
    exact: bool = False,
    follow: Sequence[int] | None = None,
    processes: Processes | None = None,
) -> Result:
    """Predicts the job's run on the machine. The options are those of `foretrace replay`.

    `processes` is an mpi4py communicator, all of whose processes make the same call.
    """
    if type(seed) is not int or not 0 <= seed < 2**63:
        raise ForetraceError(f"the seed must be a whole number from 0 to 2^63 - 1, not {seed!r}")
    if not (isinstance(machine, Machine) and isinstance(source, Machine | None)):
        raise ForetraceError("predict needs `machine` and `source` to come from load_machine")
    if not isinstance(trace, Job):
        raise ForetraceError("predict takes an opened job, such as from open_trace")
    placement = trace.usual_placement if placement is None else placement
    trace, machine = trace.whole() if exact else trace, trace.filling(machine)
    scenario, timing = Scenario.build(trace, machine, network, compute, source, placement, seed)
    scenario = replace(scenario, is_exact=exact, processes=processes)
    job, nodes = scenario.job, scenario.node_of_rank
    has_meter = needs_meter(machine)
    usage = _native.Usage(keep_links, has_meter) if keep_links or has_meter else None
    may_split = not (keep_transfers or keep_timeline or follow or usage or processes)
    main = replace(scenario, threads=scenario.best_threads() if may_split else 1)
    # Packets keep all cores busy, so their further replays are split too, and run in turn.
    scenario = main if network == "packet" else scenario
    with (
        failing_together(processes) if processes else nullcontext(),
        located(f"{job.path} on {machine.origin}"),
        replays_beside(scenario) as start,
    ):
        if processes:
            scenario.check_splits()
        finder = RangeFinder(scenario, start) if with_range else None
        alone = start_alone(scenario, start)
        outcome, fabric = main.run(
            transfers=keep_transfers,
            history=keep_timeline,
            usage=usage,
            follow=_followed(follow, job),
            free=finder.free_time if finder else None,
        )
        totals = outcome.totals()
        ends = finder.find(outcome) if finder else Range()
        jobs = job_impacts(scenario, outcome, alone)

    info, described = job.info(), machine.info()
    recorded = info["duration_s"] if info["timed"] else None
    # With --clock cpu the ranks may have shared cores, so a ratio to their time means nothing.
    has_slowdown = recorded and info["clock"] != "cpu"
    energy = energy_parts(machine, outcome, job.ranks, len(set(nodes)), usage)
    metered = usage if machine.spec.network.protocol != "none" else None
    warnings = [
        *job.warnings,
        *timing.warnings,
        *machine_warnings(scenario, totals),
        *map(Notice._make, outcome.warnings),
    ]
    summary: Summary = {
        **cast(Summary, totals),
        "low_s": ends.low_s,
        "high_s": ends.high_s,
        "recorded_s": recorded,
        "slowdown": totals["predicted_s"] / recorded if has_slowdown else None,
        "ranks": job.ranks,
        "nodes": len(set(nodes)),
        "energy_j": math.fsum(energy.values()) if energy else None,
        "energy_parts_j": energy,
        "packets": metered.needed_packets if metered else None,
        "sent_packets": round(metered.sent_packets) if metered else None,
        "jobs": jobs,
        "machine": machine.name,
        "settings": list(machine.settings),
        "network": network,
        "routing": described["routing"],
        "placement": placement_name(placement),
        "seed": seed,
        "exact": exact,
        "compute": timing.model,
        "source": timing.source.name if timing.source else None,
        "unmatched_share": timing.unmatched_share,
        "explained_share": timing.explained_share,
        "node_footprint_bytes": job.node_footprint(nodes),
        "assumptions": [
            *timing.assumptions,
            *[_WITHOUT_NOISE] * bool(scenario.noisy),
            *run_assumptions(scenario, totals),
            *energy_assumptions(machine, energy),
            *ends.assumptions,
        ],
        "warnings": [each.text for each in warnings],
        "warning_codes": [each.code for each in warnings],
    }
    tables = outcome_tables(scenario, outcome, transfers=keep_transfers, history=keep_timeline)
    if usage and keep_links:
        tables |= LinkTables(job, machine, fabric, usage, summary).by_name()
    if follow is not None:
        tables["log"] = partial(log_table, outcome)
    about = {key: totals[key] for key in ("messages", "bytes")} | info | job.origin()
    return Result(
        summary,
        about | site_fields(call_sites(job.ops)) | {"visits": outcome.visits()},
        {
            "info": described,
            "file": machine.document,
            "source": timing.source and timing.source.document,
        },
        tables,
        replace(scenario, threads=1, processes=None),
    )
