from pathlib import Path

import pytest

from tests import shell
from tests.synthetic import predict

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(params=["openmpi", "mpich"])
def mpi(request):
    return request.param


@pytest.fixture(params=[19, pytest.param(22, marks=pytest.mark.slow)])
def llvm(request, monkeypatch):
    monkeypatch.setenv("FORETRACE_LLVM_CONFIG", f"llvm-config-{request.param}")
    return request.param


@pytest.fixture(scope="session")
def endings(tmp_path_factory):
    return shell.compile_mpi(PROGRAMS / "endings.c", tmp_path_factory.mktemp("endings"))


@pytest.fixture(scope="session")
def phases(tmp_path_factory):
    return shell.compile_mpi(PROGRAMS / "phases.c", tmp_path_factory.mktemp("phases"))


def lacks(warnings):
    """Those that do not depend on how busy the host was."""
    noise = ("while recording", "unsuccessful polls", "to write its buffers", "time in Tests")
    return [warning for warning in warnings if not any(words in warning for words in noise)]


def spread_out(recording):
    """A replay with a node for each rank, and no eager messages to hide a wrong match."""
    return predict(recording, "tinis", "node.ranks=1", "mpi.eager_limit=0 B", compute="measured")
