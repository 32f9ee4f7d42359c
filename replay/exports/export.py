"""Writes a run for other tools: for simulators, as a timeline, or as tables."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.base.output import staged
from foretrace.replay import _native
from foretrace.replay.exports.table_files import write_table
from foretrace.replay.machine import native
from foretrace.replay.machine.coding import coding_of
from foretrace.replay.machine.load import Machine
from foretrace.replay.machine.schema import MachineFile
from foretrace.replay.prediction import predict
from foretrace.replay.recorded import as_recorded, recorded_nodes, recorded_outcome
from foretrace.replay.reopened import check_repeats, scenario_of
from foretrace.replay.result.result import Result
from foretrace.replay.sources.trace import Trace

SIMGRID_LIST = "ranks.txt"


def _check_free(path: Path, *, is_folder: bool) -> None:
    if path.exists() and not (path.is_dir() and is_folder and not any(path.iterdir())):
        raise ForetraceError(f"{path}: exists; move it, or write elsewhere")


def _for_native(path: Path) -> str:
    """The native core takes text, and opens its UTF-8 whatever the locale."""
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


def export(trace: Trace, form: str, path: Path, machine: Machine | None = None) -> list[str]:
    """Write a file for `goal`, or a folder for `simgrid`, and return warnings.

    The machine chooses the algorithms of collectives that are written as messages.
    """
    trace.require_replayable()
    trace.require_timed()
    info = trace.info()
    ranks = range(info["ranks"])
    nodes = native.place_ranks(machine, len(ranks)) if machine else list(ranks)
    spec = machine.spec if machine else MachineFile.model_construct()
    rules = native.collective_rules(spec.mpi)
    with _new(path, is_folder=form == "simgrid") as draft:
        if form == "simgrid":
            # SimGrid looks for these from its working folder, not from the list's.
            names = "".join(f"{path.resolve()}/{rank}.txt\n" for rank in ranks)
            (draft / SIMGRID_LIST).write_bytes(os.fsencode(names))
        target = _for_native(draft)
        try:
            warnings = _native.export(trace.ops, form, rules, coding_of(spec), nodes, target)
        except ForetraceError as error:
            raise ForetraceError(f"{trace.path}: {error}") from error
    return [*info["warnings"], *warnings]


def export_timeline(
    run: Trace | Result, form: str, path: Path, machine: Machine | None = None
) -> list[str]:
    """Write a file for `perfetto`, or a folder for `otf2`, and return warnings.

    A trace is written as it was recorded, or as it is predicted for the machine.
    """
    _check_free(path, is_folder=form == "otf2")
    if isinstance(run, Trace):
        run = predict(run, machine, with_range=False) if machine else as_recorded(run)
    result = run
    scenario, warnings = scenario_of(result), list(result.summary["warnings"])
    if not isinstance(trace := scenario.job, Trace):
        raise ForetraceError(f"{trace.path}: only a trace's run can be written as {form}")
    if result.is_recorded and form == "otf2":
        raise ForetraceError("otf2 is for a predicted run: give -m MACHINE, or a result")
    with _new(path, is_folder=form == "otf2") as draft:
        if result.is_recorded:
            outcome, nodes, title = recorded_outcome(trace), recorded_nodes(trace), "As recorded"
        else:
            outcome, _ = scenario.run(transfers=form == "perfetto", history=True)
            check_repeats(result, outcome.totals()["predicted_s"])
            nodes, title = (
                scenario.node_of_rank,
                f"Predicted by Foretrace for {result.summary['machine']}",
            )
        warnings += _native.export_timeline(
            trace.ops, outcome, form, nodes, title, _for_native(draft)
        )
    node = scenario.machine.spec.node
    if form == "otf2" and node.compute_scale != 1:
        warnings.append(
            "Compute is already scaled, so replay this with --set node.compute_scale=1."
        )
    return warnings


def export_tables(
    run: Trace | Result, form: str, folder: Path, names: Sequence[str], machine: Machine | None
) -> list[str]:
    """Write a file of `csv` or `json` for each of these tables, or for all, and return warnings."""
    with _new(folder, is_folder=True) as draft:
        warnings = run.info()["warnings"] if isinstance(run, Trace) else run.summary["warnings"]
        owners = dict.fromkeys(run.table_names, run)
        if isinstance(run, Trace) and machine:
            result = predict(
                run,
                machine,
                keep_transfers=True,
                keep_links=True,
                keep_timeline=True,
                with_range=False,
            )
            warnings, owners = (
                result.summary["warnings"],
                owners | dict.fromkeys(result.tables, result),
            )
        elif isinstance(run, Trace):
            try:
                result = as_recorded(run)
                owners |= dict.fromkeys(result.tables, result)
            except ForetraceError as error:
                warnings.append(f"There are no tables of the run's times. {error}")
        for name in dict.fromkeys(names or owners):
            if name not in owners:
                raise ForetraceError(
                    f"no table {name!r}; there are {', '.join(owners)}. Some others need -m or "
                    "--explain."
                )
            write_table(owners[name].table(name), draft / f"{name}.{form}")
    return list(warnings)
