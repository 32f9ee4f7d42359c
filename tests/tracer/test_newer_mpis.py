"""Open MPI 5 and MPICH 5, as scripts/install-newer-mpis.sh installs them, on two nodes."""

import os
from pathlib import Path

import pytest

from tests import shell
from tests.tracer import test_conformance, test_launchers
from tests.tracer.conftest import PROGRAMS
from tests.tracer.test_sessions import assert_all_work_is_there

pytestmark = pytest.mark.slow
PEERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foretrace-peers"
OPEN_MPI, MPICH, ABI = (
    PEERS / "openmpi5/bin/mpicc",
    PEERS / "mpich5/bin/mpicc",
    PEERS / "mpich5/bin/mpicc_abi",
)
each_mpi = pytest.mark.parametrize("mpicc", [OPEN_MPI, MPICH, ABI], ids=["openmpi", "mpich", "abi"])
# The daemons of Open MPI 5 refuse the loopback interface, so they get a network of their own.
NETWORK = """set -e; ip link set lo up; ip link add own type bridge
ip address add 10.0.0.1/24 dev own; ip link set own up; exec "$@" """
APART = ["timeout", "60", "unshare", "-rn", "sh", "-c", NETWORK, "sh"]


def _compile(mpicc, name, folder, *flags):
    options = ["-g", "-pthread", f"-Wl,-rpath,{mpicc.parent.parent}/lib", *flags]
    variables = {"OMPI_CC": "cc", "MPICH_CC": "cc"}
    shell.run(mpicc, *options, PROGRAMS / f"{name}.c", "-o", folder / name, env=variables)
    return folder / name


def _on_two_nodes(mpicc, folder):
    _, *options = shell.on_two_nodes(2, "mpich", folder)
    if mpicc == OPEN_MPI:
        # Daemons with one host name disagree on which ranks share a node.
        named = 'unshare --uts sh -c "hostname $node; $*"'
        (folder / "ssh").write_text(shell.SSH.replace('sh -c "$*"', named))
        options = (
            f"-n 2 --host near,far --prtemca plm_ssh_agent {folder}/ssh --bind-to none "
            "--prtemca plm_ssh_no_tree_spawn 1 --mca pml ob1 --mca btl self,tcp"
        ).split()
    return [mpicc.with_name("mpirun"), *options]


@each_mpi
def test_both_nodes_are_recorded_and_their_clocks_aligned(mpicc, tmp_path):
    program = _compile(mpicc, "other_clock", tmp_path, "-rdynamic")
    test_launchers.assert_clocks_are_aligned(
        [*APART, *_on_two_nodes(mpicc, tmp_path), program], tmp_path
    )


@pytest.mark.parametrize("way", test_launchers.OPEN_MPI_WAYS)
def test_open_mpi_reaches_both_nodes(tmp_path, way):
    launcher, program = _on_two_nodes(OPEN_MPI, tmp_path), _compile(OPEN_MPI, "endings", tmp_path)
    test_launchers.assert_both_nodes_record(way, launcher, program, tmp_path, APART)


@pytest.mark.parametrize("way", test_launchers.HYDRA_WAYS)
def test_mpich_reaches_both_nodes(tmp_path, way):
    launcher, program = _on_two_nodes(MPICH, tmp_path), _compile(MPICH, "endings", tmp_path)
    test_launchers.assert_both_nodes_record(way, launcher, program, tmp_path)


@each_mpi
@pytest.mark.parametrize("steps", ["SwE", "SwIwFwE", "ISwEF", "ISwESwEF"])
def test_sessions_are_recorded_on_two_nodes(mpicc, tmp_path, steps):
    command = [
        *APART,
        *_on_two_nodes(mpicc, tmp_path),
        _compile(mpicc, "sessions", tmp_path),
        steps,
    ]
    assert_all_work_is_there(shell.record(tmp_path / "run", command), steps)


@each_mpi
@pytest.mark.parametrize(
    "family", ["messages", "collectives", "neighbours", "communicators", "windows", "files"]
)
def test_calls_are_recorded_as_with_the_older_ones(mpicc, tmp_path, family):
    def record(name, ranks):
        launcher = [mpicc.with_name("mpirun"), "-n", ranks]
        command = [
            "timeout",
            100,
            *launcher,
            *["--oversubscribe"] * (mpicc == OPEN_MPI),
            f"./{name}",
        ]
        _compile(mpicc, name, tmp_path)
        shell.foretrace("record", "-o", "run", "--", *command, cwd=tmp_path)
        return tmp_path / "run"

    getattr(test_conformance, f"test_{family}")(record)


@pytest.mark.parametrize("steps", ["SwESwE", "IFSwE"])
def test_a_session_may_follow_the_end_of_all_others(tmp_path, steps):
    # Open MPI's other transports do not survive that, recorded or not.
    options = "-n 2 --oversubscribe --mca pml ob1 --mca btl self,sm"
    command = ["timeout", 60, OPEN_MPI.with_name("mpirun"), *options.split()]
    command += [_compile(OPEN_MPI, "sessions", tmp_path), steps]
    assert_all_work_is_there(shell.record(tmp_path / "run", command), steps)
