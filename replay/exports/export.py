"""Writes a trace as GOAL for LogGOPSim, or as SimGrid's time-independent traces."""

from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.base.output import staged
from foretrace.replay import _native
from foretrace.replay.machine import native
from foretrace.replay.machine.load import Machine
from foretrace.replay.machine.mpi import Mpi
from foretrace.replay.sources.trace import Trace

SIMGRID_LIST = "ranks.txt"


def export(trace: Trace, form: str, path: Path, machine: Machine | None = None) -> list[str]:
    """Write a file for `goal`, or a folder for `simgrid`, and return warnings.

    The machine chooses the algorithms of collectives that are written as messages.
    """
    trace.require_replayable()
    if not trace.is_timed:
        raise ForetraceError(f"{trace.path}: was recorded with --once, so it has no measured times")
    if path.exists() and not (path.is_dir() and form == "simgrid" and not any(path.iterdir())):
        raise ForetraceError(f"{path}: exists; move it, or write elsewhere")
    info = trace.info()
    ranks = range(info["ranks"])
    nodes = native.place_ranks(machine, len(ranks)) if machine else list(ranks)
    rules = native.collective_rules(machine.spec.mpi if machine else Mpi.model_construct())
    with staged(path) as draft:
        if form == "simgrid":
            draft.mkdir()
            # SimGrid looks for these from its working folder, not from the list's.
            names = "".join(f"{path.resolve()}/{rank}.txt\n" for rank in ranks)
            (draft / SIMGRID_LIST).write_text(names)
        try:
            warnings = _native.export(trace.ops, form, rules, nodes, str(draft))
        except ForetraceError as error:
            raise ForetraceError(f"{trace.path}: {error}") from error
    return [*info["warnings"], *warnings]
