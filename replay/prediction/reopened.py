"""Rebuilds the scenario behind a stored result, so that it can be replayed again."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from foretrace import replay
from foretrace.base.errors import ForetraceError
from foretrace.replay import _native
from foretrace.replay.jobs.given_paths import was_given
from foretrace.replay.jobs.job import Job
from foretrace.replay.jobs.motifs.motifs import open_motifs
from foretrace.replay.jobs.trace import open_trace
from foretrace.replay.jobs.workload import open_workload
from foretrace.replay.machine.load import machine_from_document
from foretrace.replay.prediction.predict import outcome_tables
from foretrace.replay.prediction.recorded import recorded_scenario
from foretrace.replay.prediction.result.link_tables import LinkTables
from foretrace.replay.prediction.result.result import Result
from foretrace.replay.prediction.scenario import Scenario
from foretrace.replay.prediction.self_timed import SelfTimed
from foretrace.replay.prediction.source_machine import recorded_on


def _place(about: dict[str, Any], key: str, noun: str) -> Path:
    """Returns the path of a result's trace or workload, if the user has named it and it exists."""
    places = [Path(place) for place in (about.get(key), about["path"]) if place]
    if not (given := [place for place in places if was_given(place)]):
        raise ForetraceError(
            f"{about['path']}: the result's {noun} is opened only once you have named it "
            "yourself, in this command or an earlier one"
        )
    if not (path := next(filter(Path.exists, given), None)):
        raise ForetraceError(f"{about['path']}: the result's {noun} is no longer there")
    return path


def _job(result: Result) -> Job:
    about = result.trace
    if about.get("motifs"):
        return open_motifs(about["motifs"], about["ranks"])
    if about.get("workload"):
        path = _place(about, "workload", "workload")
        if (workload := open_workload(path)).key != about["key"]:
            raise ForetraceError(f"{path}: is no longer the workload that produced the result")
        return workload
    if plan := about.get("extrapolation"):
        job = replay.reopen_extrapolation(plan, Path(about["path"]), is_own=False)
        if job.key != about["key"]:
            raise ForetraceError(f"{job.path}: its recordings have changed since the result")
        return job.whole() if result.summary["exact"] else job
    if about.get("described"):
        raise ForetraceError(
            f"{about['path']}: cannot be replayed from a stored result; name the job itself"
        )
    path = _place(about, "location", "trace")
    window = about.get("window")
    trace = open_trace(path, window=window and (window[0], window[1]), region=about.get("region"))
    if trace.key != about["key"]:
        raise ForetraceError(f"{path}: is no longer the trace that produced the result")
    return trace


def scenario_of(result: Result) -> Scenario:
    """Returns the scenario that produced a result, and reopens the job if the result was stored."""
    if result.scenario:
        return result.scenario
    job, summary = _job(result), result.summary
    if result.is_recorded:
        return recorded_scenario(job)
    machine = machine_from_document(result.machine.get("file"), summary["machine"])
    nodes = result.table("ranks").groupby("rank")["node"].first()
    node_of_rank = nodes.reindex(range(result.trace["ranks"]), fill_value=0).tolist()
    if not 0 <= min(node_of_rank) <= max(node_of_rank) < machine.spec.network.build().nodes:
        raise ForetraceError(f"{machine.origin}: lacks nodes on which the result has ranks")
    job, seed = job.on(machine, summary["seed"]), summary["seed"]
    given = result.machine.get("source")
    source = machine_from_document(given, "the source") if given else None
    if isinstance(job, SelfTimed):
        job, _ = job.prepared(machine, node_of_rank, summary["compute"], source)
    scenario = Scenario(job, machine, node_of_rank, summary["network"], seed, summary["compute"])
    sources = tuple(recorded_on(each.trace, source, machine) for each in scenario.modelled)
    return replace(scenario, sources=sources, is_exact=summary.get("exact", False)).retimed()


def in_detail(result: Result) -> Result:
    """Returns the result with its scenario, and with the tables that `predict` keeps on request.

    If those tables are missing, the scenario is replayed to build them.
    """
    scenario = scenario_of(result)
    if result.is_recorded or {"pairs", "waits", "links"} <= result.tables.keys():
        return replace(result, scenario=scenario)
    usage = _native.Usage(by_link=True)
    outcome, fabric = scenario.run(transfers=True, history=True, usage=usage)
    check_repeats(result, outcome.totals()["predicted_s"])
    tables = outcome_tables(scenario, outcome, transfers=True, history=True)
    tables |= LinkTables(scenario.job, scenario.machine, fabric, usage, result.summary).by_name()
    about = result.trace | {"visits": outcome.visits()}
    return replace(result, trace=about, tables={**result.tables, **tables}, scenario=scenario)


def check_repeats(result: Result, seconds: float) -> None:
    """Raises an error unless a new replay's runtime, `seconds`, equals the result's runtime."""
    if not result.is_recorded and seconds != result.summary["predicted_s"]:
        raise ForetraceError(
            f"the result for {result.summary['machine']} is from another version or memory run, "
            "and a replay no longer gives its time; replay it again"
        )
