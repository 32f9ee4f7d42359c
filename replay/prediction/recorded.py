"""Presents a recorded run as a result, so that it has the same tables as a prediction."""

from typing import cast

from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice, warning_fields
from foretrace.replay import _native
from foretrace.replay.jobs.job import Job
from foretrace.replay.jobs.trace import Trace
from foretrace.replay.machine.changed import ideal
from foretrace.replay.ops.calls import call_sites
from foretrace.replay.prediction.result.result import RECORDED, Result, site_fields
from foretrace.replay.prediction.result.summary import Summary
from foretrace.replay.prediction.result.tables import history_tables, run_tables, transfer_tables
from foretrace.replay.prediction.scenario import Scenario
from foretrace.tracer.format.crowding import MOST_WAITING

_ASSUMPTION = (
    "Times are as recorded. A call counts as waiting until its partner enters its own call; what "
    "happens inside calls is not seen."
)
_SHARED_CORES = Notice(
    "crowded-cores",
    "The run was recorded with --clock cpu, so these times may include waiting for a core. "
    "Predictions exclude that waiting.",
)


def recorded_trace(job: Job) -> Trace:
    """Returns the job as a trace, or raises: other jobs have no times without a machine."""
    if not isinstance(job, Trace):
        raise ForetraceError(f"{job.path}: was not recorded, so it needs a machine: add -m MACHINE")
    return job


def recorded_outcome(trace: Trace) -> _native.Outcome:
    """Returns the trace's recorded times in the form of a replay's outcome."""
    trace.require_replayable()
    trace.require_timed()
    if not trace.ops.is_one_stretch:
        raise ForetraceError(
            f"{trace.path}: with a region or MPI_Pcontrol, the recorded run is not one stretch of "
            "time, so only a prediction has a timeline and waiting times"
        )
    return _native.as_recorded(trace.ops)


def recorded_nodes(trace: Trace) -> list[int]:
    """Returns each rank's node in the recorded run. Other tools' traces count as one node."""
    nodes = trace.manifest.rank_nodes if trace.manifest else None
    return nodes or [0] * trace.ranks


def recorded_scenario(job: Job) -> Scenario:
    """Returns a scenario with an ideal network, since the recorded run's machine is unknown."""
    return Scenario(job, ideal(None, 1), [0] * job.ranks, "analytic")


def as_recorded(job: Job) -> Result:
    """Returns the result of a trace's recorded run, without predicting anything."""
    trace = recorded_trace(job)
    outcome, info, nodes = recorded_outcome(trace), trace.info(), recorded_nodes(trace)
    totals = outcome.totals()
    shared = [_SHARED_CORES] if info["clock"] == "cpu" else []
    summary = {
        **totals,
        **dict.fromkeys(["low_s", "high_s", "slowdown", "hops", "hop_bytes"]),
        "recorded_s": info["duration_s"],
        "ranks": info["ranks"],
        "nodes": len(set(nodes)),
        "machine": "as recorded",
        "settings": [],
        **dict.fromkeys(["network", "placement"], RECORDED),
        "seed": 0,
        "compute": "measured",
        "assumptions": [_ASSUMPTION],
        **warning_fields([*trace.warnings, *map(Notice._make, outcome.warnings), *shared]),
    }
    tables = {
        **run_tables(trace, outcome, nodes),
        **transfer_tables(trace, outcome, has_hops=False),
        **history_tables(trace, outcome),
    }
    # Replays of Foretrace recordings exclude the wait for a core from compute. So that wait is the
    # recorded compute time minus the replayed compute time.
    waited_s = totals["compute_s"] - info["compute_s"] if trace.manifest else 0
    crowded = trace.is_crowded or waited_s > MOST_WAITING * info["duration_s"]
    about = info | trace.origin() | {"visits": outcome.visits(), "crowded": crowded}
    about |= site_fields(call_sites(trace.ops))
    return Result(cast(Summary, summary), about, {}, tables, recorded_scenario(trace))
