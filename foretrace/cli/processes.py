"""Lets the processes of one `mpirun` act as one command."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from foretrace import replay
from foretrace.base.errors import ForetraceError
from foretrace.base.progress import watched_by


@contextmanager
def mpi_processes() -> Iterator["replay.Processes"]:
    """Yields all processes. Only the first shows progress and errors, and goes on afterwards."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise ForetraceError(
            f"--mpi needs an MPI library and mpi4py (pip install 'foretrace[mpi]'): {error}"
        ) from None
    world = MPI.COMM_WORLD
    if world.size == 1:
        raise ForetraceError(
            "--mpi found no other process. Start it as `mpirun -n 4 foretrace replay --mpi …`, "
            "with the mpirun of the library that mpi4py has loaded: "
            + " ".join(map(str, MPI.get_vendor()))
        )
    if world.rank == 0:
        with replay.failing_together(world):
            yield world
        return
    with suppress(ForetraceError), replay.failing_together(world), watched_by(None):
        yield world
    raise click.exceptions.Exit
