from pathlib import Path

import pytest

from tests import shell

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(params=["openmpi", "mpich"])
def record_program(request, tmp_path):
    """Compiles a program without our pass, and records it; the MPI is inferred."""

    def record(name, ranks, *arguments):
        program = shell.compile_mpi(PROGRAMS / f"{name}.c", tmp_path, request.param)
        command = [*shell.mpirun(ranks, request.param), program, *arguments]
        return shell.record(tmp_path / "recording", command)

    return record


@pytest.fixture(scope="session")
def endings(tmp_path_factory):
    return shell.compile_mpi(PROGRAMS / "endings.c", tmp_path_factory.mktemp("endings"))
