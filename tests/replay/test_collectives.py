"""Collectives as schedules of messages. On the ring a byte takes 1 ns."""

import pytest
from otf2.enums import CollectiveOp

from foretrace import ForetraceError
from foretrace.replay import _native
from tests.replay.conftest import ends, nanoseconds, on_ring
from tests.synthetic import NO_ROOT, WORLD, Call, On, collective, wait, write_trace

HOP = 1000
OVERHEAD = 70
BLOCK = 120
ONE_SWITCH = ["network.topology=fattree", 'network.shape="16"', "network.host_link.latency=5 ns"]


def bcast(rank, ranks, size, root=0):
    return collective("bcast", ranks * size if rank == root else 0, size, root)


def test_a_broadcast_is_a_binomial_tree(write):
    trace = write(*[[bcast(rank, 4, 500)] for rank in range(4)])
    result = on_ring(trace, f"mpi.overhead={OVERHEAD} ns", network="analytic")
    at_2 = OVERHEAD + 2 * HOP + 500 + OVERHEAD
    at_1 = 2 * OVERHEAD + HOP + 500 + OVERHEAD
    at_3 = at_2 + OVERHEAD + HOP + 500 + OVERHEAD
    assert ends(result) == [2 * OVERHEAD, at_1, at_2 + OVERHEAD, at_3]
    assert (result.summary["messages"], result.summary["hops"]) == (0, 2 + 1 + 1)


def test_a_broadcasts_steps_contend_like_any_message(write):
    # The root's two sends share its link, and then rank 2 sends alone.
    result = on_ring(write(*[[bcast(rank, 4, 500)] for rank in range(4)]), network="flow")
    assert nanoseconds(result) == (2 * 500 + 2 * HOP) + (500 + HOP)


def test_an_allreduce_doubles_its_distance(write):
    trace = write(*[[collective("allreduce", 8 * 16, 8 * 16)]] * 8)
    assert nanoseconds(on_ring(trace, network="analytic")) == (1 + 2 + 4) * HOP + 3 * 16


def test_a_barrier_holds_everyone_until_the_last(write, network):
    trace = write([10**9, collective("barrier")], [collective("barrier"), 10**9])
    assert nanoseconds(on_ring(trace, network=network)) == 10**9 + HOP + 10**9


def test_a_root_is_a_rank_of_its_communicator(write):
    pair = On((3, 1))
    root, other = (collective("bcast", sent, 100, root=0, on=pair) for sent in (200, 0))
    assert ends(on_ring(write([], [other], [], [root]))) == [0, 2 * HOP + 100, 0, 0]


@pytest.mark.parametrize("compute", [100, 50_000])
def test_a_non_blocking_collective_overlaps_compute(write, network, compute):
    start = Call("MPI_Iallreduce", [("non_blocking_collective_request", 1)])
    end = ("non_blocking_collective_complete", CollectiveOp.ALLREDUCE, WORLD, NO_ROOT, 800, 800, 1)
    trace = write(*[[start, compute, wait(end)]] * 2)
    assert nanoseconds(on_ring(trace, network=network)) == max(compute, HOP + 400)


def test_ranks_in_different_collectives_deadlock(write):
    trace = write([collective("barrier")], [collective("allreduce", 16, 16)])
    with pytest.raises(ForetraceError, match="rank 1 waits in MPI_Allreduce for rank 0's part"):
        on_ring(trace)


def _score_p_sizes(operation, rank, ranks, root):
    """Sent and received, without MPI_IN_PLACE."""
    one, every = BLOCK, ranks * BLOCK
    if operation in {"bcast", "scatter", "scatterv"}:
        return (every if rank == root else 0), one
    if operation in {"reduce", "gather", "gatherv"}:
        return one, (every if rank == root else 0)
    if operation == "scan":
        return (ranks - rank) * one, (rank + 1) * one
    if operation == "exscan":
        return (ranks - rank - 1) * one, rank * one
    return (0, 0) if operation == "barrier" else (every, every)


def _needs(operation, rank, ranks, root):
    """Whose data a rank must have heard of, and the fewest bytes that it must receive."""
    everyone = set(range(ranks))
    if operation in {"bcast", "scatter", "scatterv"}:
        return {root}, 0 if rank == root else BLOCK
    if operation in {"reduce", "gather", "gatherv"} and rank != root:
        return set(), 0
    if operation in {"scan", "exscan"}:
        return set(range(rank)), min(rank, 1) * BLOCK
    blocks = {"barrier": 0, "reduce": 1, "allreduce": 1}.get(operation, ranks - 1)
    return everyone, min(blocks, ranks - 1) * BLOCK


@pytest.mark.parametrize("operation", _native.algorithms())
def test_every_algorithm_brings_each_rank_what_it_needs(tmp_path, operation):
    for ranks in (1, 2, 3, 5, 6, 8, 13):
        root = ranks // 2
        scripts = [
            [collective(operation, *_score_p_sizes(operation, rank, ranks, root), root)]
            for rank in range(ranks)
        ]
        trace = write_trace(tmp_path / str(ranks), *scripts)
        for algorithm in _native.algorithms()[operation]:
            choice = f"mpi.collectives.{operation}={algorithm}"
            result = on_ring(trace, *ONE_SWITCH, choice, "mpi.eager_limit=0 B")
            assert not any("never received" in warning for warning in result.summary["warnings"])
            transfers = result.table("transfers").sort_values("arrived_s")
            heard = [[(0.0, {rank})] for rank in range(ranks)]
            for row in transfers.itertuples():
                known = [news for time, news in heard[row.sender] if time <= row.posted_s]
                heard[row.receiver].append((row.arrived_s, set().union(*known)))
            for rank in range(ranks):
                sources, least_bytes = _needs(operation, rank, ranks, root)
                assert sources <= set().union(*(news for _, news in heard[rank])), (
                    algorithm,
                    ranks,
                )
                assert transfers["bytes"][transfers["receiver"] == rank].sum() >= least_bytes


@pytest.mark.parametrize(
    ("operation", "blocks_moved"),
    [
        ("bcast", 7),
        ("reduce", 7),
        ("gather", 4 * 1 + 2 * 2 + 1 * 4),
        ("scatter", 4 * 1 + 2 * 2 + 1 * 4),
        ("gatherv", 7),
        ("scatterv", 7),
        ("allreduce", 8 * 3),
        ("allgather", 8 * 7),
        ("allgatherv", 8 * 7),
        ("alltoall", 8 * 7),
        ("alltoallv", 8 * 7),
        ("reduce_scatter", 8 * 7),
        ("scan", 7 + 6 + 4),
        ("exscan", 7 + 6 + 4),
    ],
)
def test_score_p_sizes_become_bytes_on_the_wire(write, operation, blocks_moved):
    scripts = [
        [collective(operation, *_score_p_sizes(operation, rank, 8, 3), 3)] for rank in range(8)
    ]
    assert on_ring(write(*scripts)).table("transfers")["bytes"].sum() == blocks_moved * BLOCK


def test_an_in_place_allreduce_is_recognised_where_the_sizes_show_it(write):
    result = on_ring(write(*[[collective("allreduce", 2 * 8, 2 * 8)]] * 3))
    assert set(result.table("transfers")["bytes"]) == {8}
    assert "MPI_IN_PLACE" in result.summary["warnings"][0]
