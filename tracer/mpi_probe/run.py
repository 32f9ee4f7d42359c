"""Builds the probe for the launcher's MPI, runs it, and reads what it prints."""

import json
import shlex
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from foretrace.base.errors import ForetraceError
from foretrace.base.readable import excerpt
from foretrace.tracer.toolchain.own_programs import built_for

_MARK = "foretrace-probe "

Figures = dict[str, dict[int, list[float]]]
"""By name and size, a value for each round. pair.h and main.cpp say what each is."""


@dataclass
class ProbeRun:
    nodes: list[int] = field(default_factory=list)
    """The lowest rank on each rank's node."""
    processor: str = ""
    cores: int = 0
    library: str = ""
    family: str = ""
    teams: dict[str, Figures] = field(default_factory=dict)
    """`inside` a node, `between` two, and the `world`."""


def _take(run: ProbeRun, kind: str, rest: str, progress: Callable[[int], None]) -> None:
    if kind == "figure":
        team, name, size, value = rest.split()
        sizes = run.teams.setdefault(team, {}).setdefault(name, {})
        sizes.setdefault(int(size), []).append(float(value))
    elif kind == "nodes":
        run.nodes = [int(word) for word in rest.split()]
    elif kind == "host":
        host = json.loads(rest)
        run.processor, run.cores = host["processor"], host["cores"]
    elif kind == "library":
        run.library = " ".join(rest.split())
    elif kind == "percent":
        progress(int(rest))


def run_probe(
    launcher: Sequence[str],
    rounds: int,
    most_seconds: float,
    mpi_name: str | None = None,
    progress: Callable[[int], None] = lambda _: None,
) -> ProbeRun:
    """No round starts after `most_seconds`. `progress` gets the percentage that is done."""
    mpi, program = built_for(launcher, mpi_name, "mpi_probe", "probe", "calibrating MPI")
    command = [*launcher, str(program), str(rounds), str(most_seconds)]
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise ForetraceError(f"cannot run {launcher[0]}: {error.strerror}") from error
    run, is_done = ProbeRun(family=mpi.family), False
    said: list[str] = []
    with child:
        for line in child.stdout or ():
            # A launcher may put the rank in front of each line.
            kind, _, rest = line.partition(_MARK)[2].strip().partition(" ")
            is_done |= kind == "done"
            try:
                _take(run, kind, rest, progress) if kind else said.append(line)
            except ValueError:
                said.append(line)
    if len(run.nodes) == 1:
        raise ForetraceError(
            f"{shlex.join(launcher)} started a job of one rank, and messages need two. Add -n 2; "
            f"or if the launcher is not {mpi.family}'s, name its MPI with --mpi."
        )
    if child.returncode != 0 or not is_done:
        ending = f"ended with status {child.returncode}" if child.returncode else "ran no probe"
        raise ForetraceError(f"{shlex.join(launcher)} {ending}\n{excerpt(said)}".rstrip())
    return run
