"""Recording a program that divides its work by node, for nodes of another size."""

import pytest

from foretrace import ForetraceError, open_trace
from tests import shell
from tests.replay.conftest import RING
from tests.synthetic import predict
from tests.tracer.conftest import PROGRAMS, lacks
from tests.tracer.each_mpi import launched, with_each_mpi
from tests.tracer.test_conformance import transfers

# The split's key reverses the order inside each node.
IN_TWOS = ["0 is 1 of 2 on node0", "1 is 0 of 2 on node0", "2 is 0 of 1 on node1"]


def record(folder, *arguments, **options):
    done = shell.foretrace("record", *arguments, cwd=folder, **options)
    return sorted(done.stdout.splitlines()), done.stderr


@with_each_mpi
def test_a_program_divides_its_work_for_the_nodes_that_it_is_told(mpi, tmp_path):
    command = launched("node_aware.c", 3, mpi, tmp_path)
    assert record(tmp_path, "-o", "run", "--ranks-per-node", 2, "--", *command)[0] == IN_TWOS
    result = predict(tmp_path / "run", RING, "node.ranks=2")
    assert transfers(result, "bcast") == {(1, 2, 2**20): 1}
    assert not any("--ranks-per-node" in each for each in result.summary["warnings"])
    on_one_node = predict(tmp_path / "run", RING, "node.ranks=3").summary["warnings"]
    assert any("--ranks-per-node 3" in each for each in lacks(on_one_node))
    with pytest.raises(ForetraceError, match=r"ranks 1 and 0 share memory.*--ranks-per-node 1"):
        predict(tmp_path / "run", RING)


def test_a_shared_window_counts_though_recording_was_off(tmp_path):
    command = [*shell.mpirun(2), shell.compile_mpi(PROGRAMS / "node_aware.c", tmp_path), "off"]
    stray = {"FORETRACE_RANKS_PER_NODE": "1"}
    lines, _ = record(tmp_path, "-o", "run", "--", *command, env=stray)
    assert lines == sorted(shell.run(*command).stdout.splitlines())
    assert "--ranks-per-node 1" in shell.refusal("replay", tmp_path / "run", "-m", RING)


def test_a_program_may_go_by_the_names_that_it_is_told(endings, tmp_path):
    record(tmp_path, "-o", "run", "--ranks-per-node", 1, "--", *shell.mpirun(2), endings, "well")
    assert lacks(predict(tmp_path / "run", "tinis", "node.ranks=1").summary["warnings"]) == []
    (warning,) = lacks(predict(tmp_path / "run", "tinis").summary["warnings"])
    assert "--ranks-per-node 2" in warning


def test_crowded_ranks_that_share_a_window_may_have_spun(tmp_path):
    program = shell.compile_mpi(PROGRAMS / "node_aware.c", tmp_path)
    command = ["taskset", "-c", "0", *shell.mpirun(2), "--bind-to", "none", program]
    warnings = open_trace(shell.record(tmp_path / "run", command)).info()["warnings"]
    assert any("spins on a flag" in warning for warning in warnings)


def test_a_memory_run_is_told_the_same(tmp_path):
    program = shell.compile_mpi(PROGRAMS / "node_aware.c", tmp_path, instrumented=True)
    command = ["--", *shell.mpirun(3), program]
    record(tmp_path, "-o", "run", "--ranks-per-node", 2, *command)
    assert record(tmp_path, "--pair", "run", *command)[0] == IN_TWOS
    _, error = record(tmp_path, "--pair", "run", "--ranks-per-node", 1, *command, status=2)
    assert "--pair keeps" in error


def test_a_node_cannot_span_hosts(tmp_path):
    program = shell.compile_mpi(PROGRAMS / "node_aware.c", tmp_path)
    command = ["--", *shell.on_two_nodes(2, "openmpi", tmp_path), program]
    lines, error = record(tmp_path, "-o", "run", "--ranks-per-node", 2, *command, status=1)
    assert lines == []
    assert "ranks 0 to 1 are to share a node, but do not all run on one host" in error
