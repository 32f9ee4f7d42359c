"""What makes a replay fast changes none of its answers."""

import os

import pytest
from hypothesis import given, strategies as st

from foretrace import open_motifs, predict
from tests import shell
from tests.replay.conftest import ends, nanoseconds, on_ring
from tests.replay.networks import fat_trees, grids, run
from tests.synthetic import irecv, isend, received, recv, send, sendrecv, sent, wait

HOP = 1000


def test_the_containers_agree_with_their_plain_twins(tmp_path):
    source, program = shell.ROOT / "tests/replay/containers.cpp", tmp_path / "containers"
    is_sanitized = "FORETRACE_TEST_SANITIZED" in os.environ
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] * is_sanitized
    shell.run("c++", "-std=c++20", "-O1", *checks, f"-I{shell.ROOT}", source, "-o", program)
    assert [line.split()[1] for line in shell.run(program).stdout.splitlines()] == ["agrees"] * 9


@given(st.one_of(grids(), fat_trees()), st.sampled_from([0, 100, 100_000]))
def test_a_path_known_by_its_kind_is_that_of_the_route(drawn, size):
    """Only routes tell which links were used, so keeping those takes the long way."""
    machine = drawn.machine("node.ranks=2", "node.shared_memory.latency=70 ns")
    job = open_motifs(f"Uniform bytes={size} iterations=4", 2 * machine.info()["nodes"])
    short, long = (
        predict(job, machine, network="analytic", keep_transfers=True, keep_links=links)
        for links in (False, True)
    )
    assert short.table("transfers").equals(long.table("transfers"))


def test_a_rank_that_waits_for_others_to_catch_up_loses_no_time(network):
    count, overhead = 5000, 300
    result = run(
        f"Stream bytes=100 iterations={count}", 2, f"mpi.overhead={overhead} ns", network=network
    )
    assert ends(result) == [count * overhead, count * overhead + HOP + 100 + overhead]


def test_a_rank_far_ahead_meets_the_traffic_of_its_own_time(write):
    # Rank 0's last message shares the link from 1 to 2 with rank 1's, for all of its length.
    count, pause, size = 100, 10_000, 5000
    ahead = [step for _ in range(count) for step in (pause, send(2, size))]
    late = [count * pause, send(3, size)]
    result = on_ring(write(ahead, late, [recv(0)] * count, [recv(1)]))
    assert nanoseconds(result) == count * pause + 2 * size + 2 * HOP


def test_no_rank_is_set_aside_in_the_middle_of_a_call(write, network):
    count = 2100
    result = on_ring(
        write(*([sendrecv(1 - rank, 0, 1 - rank)] * count for rank in (0, 1))), network=network
    )
    assert ends(result) == [count * HOP] * 2


@pytest.mark.parametrize("order", [1, -1])
def test_many_outstanding_receives_each_meet_their_own_message(write, order):
    tags = range(300)
    sender = [step for tag in tags[::order] for step in (10_000, isend(tag, 1, tag, tag))]
    receiver = [*map(irecv, tags), *(wait(received(tag, 0, tag)) for tag in tags)]
    result = on_ring(write([*sender, wait(*map(sent, tags))], receiver))
    assert ends(result)[1] == len(tags) * 10_000 + HOP + tags[::order][-1]
