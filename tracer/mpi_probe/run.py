"""Builds the probe for the launcher's MPI, runs it, and reads what it prints."""

import json
import shlex
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.base.readable import excerpt
from foretrace.tracer.toolchain.mpi import Mpi, mpi_of, mpi_programs
from foretrace.tracer.toolchain.runtime import C_INTERFACE_ONLY, host_compiler, with_run_paths
from foretrace.tracer.toolchain.shared_library import TRACER, SharedLibrary
from foretrace.tracer.toolchain.tools import run_tool

_NEEDS = "a C++20 compiler and MPI's headers (Debian, Ubuntu: g++ libopenmpi-dev)"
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


def _program(mpi: Mpi) -> Path:
    compiler = host_compiler("calibrating", _NEEDS)
    return SharedLibrary(
        name="mpi-probe",
        title=f"the probe for {mpi.family}",
        needs=_NEEDS,
        compiler=compiler,
        toolchain=run_tool([compiler, "--version"]) + mpi.declarations(),
        folders=(TRACER / "mpi_probe",),
        compile_flags=("-O2", *C_INTERFACE_ONLY, *mpi.compile_flags),
        link_flags=tuple(with_run_paths(list(mpi.link_flags))),
        is_program=True,
    ).path()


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
    if programs := mpi_programs(launcher):
        raise ForetraceError(f"give the launcher alone, without {programs[0]}: a probe is added")
    mpi = mpi_of(launcher, mpi_name)
    if mpi is None:
        raise ForetraceError(f"found no mpicc on PATH; calibrating MPI needs {_NEEDS}")
    command = [*launcher, str(_program(mpi)), str(rounds), str(most_seconds)]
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
