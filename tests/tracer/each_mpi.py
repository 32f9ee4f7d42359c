"""Debian's two MPIs, and in slow tests those of scripts/install-newer-mpis.sh."""

import os
from pathlib import Path

import pytest

from tests import shell
from tests.tracer.conftest import PROGRAMS

_PEERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foretrace-peers"
_NEWER = [pytest.param(name, marks=pytest.mark.slow) for name in ("openmpi5", "mpich5")]

with_each_mpi = pytest.mark.parametrize("mpi", ["openmpi", "mpich", *_NEWER])
with_mpi_4 = pytest.mark.parametrize("mpi", ["mpich", *_NEWER])


def launched(source, ranks, mpi, folder):
    """Compiles a program, and returns the command that runs it."""
    if mpi in {"openmpi", "mpich"}:
        return [*shell.mpirun(ranks, mpi), shell.compile_mpi(PROGRAMS / source, folder, mpi)]
    prefix, program = _PEERS / mpi, folder / Path(source).stem
    flags = ["-pthread", f"-Wl,-rpath,{prefix}/lib", "-o", program]
    shell.run(
        prefix / "bin/mpicc", PROGRAMS / source, *flags, env={"OMPI_CC": "cc", "MPICH_CC": "cc"}
    )
    _, *options = shell.mpirun(ranks, mpi.removesuffix("5"))
    options += ["--mca", "btl", "self,sm"] if mpi == "openmpi5" else []
    return [prefix / "bin/mpirun", *options, program]
