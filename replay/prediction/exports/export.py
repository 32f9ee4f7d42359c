"""Writes a run for other tools: as a simulator's trace, as a timeline, or as tables."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from foretrace.base.errors import ForetraceError, located
from foretrace.base.output import staged
from foretrace.replay import _native
from foretrace.replay.jobs.job import Job
from foretrace.replay.jobs.trace import Trace
from foretrace.replay.machine import native
from foretrace.replay.machine.load import Machine
from foretrace.replay.machine.schema import MachineFile
from foretrace.replay.prediction.exports.table_files import write_table
from foretrace.replay.prediction.placement.placement import place
from foretrace.replay.prediction.predict import predict
from foretrace.replay.prediction.recorded import (
    as_recorded,
    recorded_nodes,
    recorded_outcome,
    recorded_scenario,
    recorded_trace,
)
from foretrace.replay.prediction.reopened import check_repeats, scenario_of
from foretrace.replay.prediction.result.result import Result
from foretrace.replay.prediction.self_timed import SelfTimed

SIMGRID_LIST = "ranks.txt"


def _check_free(path: Path, *, is_folder: bool) -> None:
    if path.exists() and not (path.is_dir() and is_folder and not any(path.iterdir())):
        raise ForetraceError(f"{path}: exists; move it, or write elsewhere")


def _for_native(path: Path) -> str:
    """Returns the path as a string whose UTF-8 bytes name the file, whatever the locale.

    The native core opens files by those bytes.
    """
    try:
        return os.fsencode(path).decode()
    except UnicodeDecodeError:
        raise ForetraceError(f"{path}: an export's path must be valid UTF-8") from None


@contextmanager
def _new(path: Path, *, is_folder: bool) -> Iterator[Path]:
    _check_free(path, is_folder=is_folder)
    with staged(path) as draft:
        if is_folder:
            draft.mkdir()
        yield draft


def export(job: Job, form: str, path: Path, machine: Machine | None = None) -> list[str]:
    """Writes a job as a `goal` file or a `simgrid` folder, and returns warnings.

    For collectives that are written as messages, the machine chooses the algorithms.
    """
    job, machine = job.whole().on(machine, seed=0), machine and job.filling(machine)
    if job.repeats > 1:
        raise ForetraceError(
            f"{job.path}: its calls cannot be repeated, so it has no whole run to export"
        )
    for each in job.traces:
        each.trace.require_timed()
    info, ranks = job.info(), range(job.ranks)
    nodes = place(job.usual_placement, machine, job, seed=0) if machine else list(ranks)
    ops = job.ops
    if isinstance(job, SelfTimed):
        if not machine:
            raise ForetraceError(f"{job.path}: has compute times only on a machine; add -m MACHINE")
        ops = _native.RetimedOps(ops, job.prepared(machine, nodes, None, None)[1].retimings[0])
    elif quiet := recorded_scenario(job).with_retimings(()).retiming:
        ops = _native.RetimedOps(ops, quiet)
    spec = machine.spec if machine else MachineFile.model_construct()
    rules = native.collective_rules(spec)
    with _new(path, is_folder=form == "simgrid") as draft:
        if form == "simgrid":
            # The paths are absolute, because SimGrid resolves relative paths from its working
            # folder, not from the list's folder.
            names = "".join(f"{path.resolve()}/{rank}.txt\n" for rank in ranks)
            (draft / SIMGRID_LIST).write_bytes(os.fsencode(names))
        target = _for_native(draft)
        with located(job.path):
            warnings = _native.export(ops, form, rules, nodes, target)
    return [*info["warnings"], *warnings]


def export_timeline(
    run: Job | Result, form: str, path: Path, machine: Machine | None = None
) -> list[str]:
    """Writes a run as a `perfetto` file or an `otf2` folder, and returns warnings.

    With a machine, a job is written as predicted on it. Without a machine, a trace is written as it
    was recorded.
    """
    _check_free(path, is_folder=form == "otf2")
    if isinstance(run, Job):
        run = run.whole() if form == "otf2" else run
        run = predict(run, machine, with_range=False) if machine else as_recorded(run)
    result = run
    scenario, warnings = scenario_of(result), list(result.summary["warnings"])
    if scenario.job.repeats > 1:
        if form == "otf2":
            raise ForetraceError(
                "the result holds only a sample of the steps; export the job itself"
            )
        warnings.append(
            f"The timeline has a sample of the steps, stretched {scenario.job.repeats:,.1f} times "
            "to the length of the run."
        )
    if result.is_recorded and form == "otf2":
        raise ForetraceError("otf2 is for a predicted run: give -m MACHINE, or a result")
    with _new(path, is_folder=form == "otf2") as draft:
        if result.is_recorded:
            trace = recorded_trace(scenario.job)
            outcome, nodes, title = recorded_outcome(trace), recorded_nodes(trace), "As recorded"
        else:
            outcome, _ = scenario.run(history=True)
            check_repeats(result, outcome.totals()["predicted_s"])
            nodes = scenario.node_of_rank
            title = f"Predicted by Foretrace for {result.summary['machine']}"
        warnings += _native.export_timeline(
            scenario.job.ops, outcome, form, nodes, title, _for_native(draft)
        )
    if form == "otf2" and scenario.machine.spec.node.compute_scale != 1:
        warnings.append(
            "Compute is already scaled, so replay the export with --set node.compute_scale=1."
        )
    return warnings


def _table_owners(
    run: Job | Result, machine: Machine | None
) -> tuple[dict[str, Trace | Result], list[str]]:
    """Returns the trace or result that provides each table, keyed by table name, and warnings."""
    if isinstance(run, Result):
        return dict.fromkeys(run.table_names, run), run.summary["warnings"]
    owners: dict[str, Trace | Result] = {}
    if isinstance(run, Trace):
        owners |= dict.fromkeys(run.table_names, run)
    if machine:
        result = predict(
            run, machine, keep_transfers=True, keep_links=True, keep_timeline=True, with_range=False
        )
        return owners | dict.fromkeys(result.tables, result), result.summary["warnings"]
    warnings = recorded_trace(run).info()["warnings"]
    try:
        result = as_recorded(run)
    except ForetraceError as error:
        return owners, [*warnings, f"There are no tables of the run's times. {error}"]
    return owners | dict.fromkeys(result.tables, result), warnings


def export_tables(
    run: Job | Result, form: str, folder: Path, names: Sequence[str], machine: Machine | None
) -> list[str]:
    """Writes a `csv` or `json` file for each table in `names`, and returns warnings.

    If `names` is empty, all tables are written.
    """
    with _new(folder, is_folder=True) as draft:
        owners, warnings = _table_owners(run, machine)
        for name in dict.fromkeys(names or owners):
            if name not in owners:
                raise ForetraceError(
                    f"no table {name!r}; there are {', '.join(owners)}. Some others need -m or "
                    "--explain."
                )
            write_table(owners[name].table(name), draft / f"{name}.{form}")
    return list(warnings)
