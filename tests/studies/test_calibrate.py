"""Calibration on this host. Its figures are checked for sense only: the host may be busy."""

import re
import tomllib

import pytest

from foretrace import load_machine
from foretrace.replay.machine.processor import levels
from tests import shell
from tests.synthetic import predict


@pytest.mark.alone
def test_the_file_describes_this_host_and_prices_everything(tmp_path, stencil_recording):
    path = tmp_path / "host.toml"
    assert "round 1 of 1" in shell.foretrace("calibrate", "--rounds", 1, "-o", path).stderr
    node, local = load_machine(path).spec.node, load_machine("local").spec.node
    assert (node.cores, node.caches[0].geometry) == (local.cores, local.caches[0].geometry)
    first, *_, memory = levels(node, 0)
    assert first.latency_s < memory.latency_s
    assert first.read_s_per_byte < memory.read_s_per_byte
    assert bool(memory.shared_s_per_byte) == (node.cores > node.memory.domains)
    summary = predict(stencil_recording, path, "node.ranks=4").summary
    assert "missing-costs" not in summary["warning_codes"]
    assert summary["source"] == "host"


def test_nothing_is_measured_for_a_file_that_cannot_be_written(tmp_path):
    (tmp_path / "mine.toml").write_text("mine")
    assert "--force replaces it" in shell.refusal("calibrate", "-o", tmp_path / "mine.toml")
    assert "no such folder" in shell.refusal("calibrate", "-o", tmp_path / "no/mine.toml")
    assert (tmp_path / "mine.toml").read_text() == "mine"


def _calibrated(path, *launcher):
    done = shell.foretrace("calibrate", "--rounds", 1, "--no-node", "-o", path, "--", *launcher)
    assert "measuring MPI, round 1 of 1" in done.stderr
    return tomllib.loads(path.read_text())


@pytest.mark.slow
@pytest.mark.alone
def test_the_probe_finds_the_eager_limit_that_the_launcher_sets(tmp_path):
    tcp = "--mca btl self,tcp --mca btl_tcp_if_include lo --mca btl_tcp_eager_limit 20000"
    found = _calibrated(tmp_path / "tcp.toml", *shell.mpirun(2), *tcp.split())
    # Open MPI's limit includes its header.
    assert 20000 - 100 < load_machine(tmp_path / "tcp.toml").spec.mpi.eager_limit <= 20000
    assert (found["mpi"]["library"], found["mpi"]["progress"]) == ("openmpi", "both-in-call")
    assert "network" in found["assumed"]
    errors = re.findall(r"# +(\S+) +median", (tmp_path / "tcp.toml").read_text())
    assert {"ping-pong", "stream", "exchange", "allreduce", "alltoall"} <= set(errors)


@pytest.mark.slow
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_two_nodes_give_the_network_and_leave_the_inside_assumed(tmp_path, stencil_recording, mpi):
    found = _calibrated(tmp_path / "two.toml", *shell.on_two_nodes(2, mpi, tmp_path))
    assert found["mpi"]["library"] == mpi
    assert set(found["assumed"]) == {
        *("node.shared_memory", "mpi.inside_node", "network.topology"),
        *("mpi.pack_slots", "mpi.block_slots", "network.message_gap", "node.nics"),
    }
    assert load_machine(tmp_path / "two.toml").spec.network.message_gap > 0
    summary = predict(stencil_recording, tmp_path / "two.toml", with_range=True).summary
    assert summary["nodes"] == 4
    assert summary["low_s"] < summary["predicted_s"] < summary["high_s"]


@pytest.mark.slow
def test_a_launcher_that_cannot_run_the_probe_is_named(tmp_path, stencil):
    def said(*launcher):
        return shell.refusal("calibrate", "-o", tmp_path / "mine.toml", "--", *launcher)

    assert "Add -n 2" in said(*shell.mpirun(1))
    assert "give the launcher alone" in said(*shell.mpirun(2), stencil)
    assert "cannot run no-such-launcher" in said("no-such-launcher")
    assert "false ended with status 1" in said("false")
    assert list(tmp_path.iterdir()) == []
