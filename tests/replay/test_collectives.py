"""Collectives as schedules of messages. On the ring a byte takes 1 ns."""

import itertools

import pytest
from otf2.enums import CollectiveOp

from foretrace import ForetraceError, load_machine, open_motifs, open_skeleton, predict
from foretrace.replay import _native
from foretrace.replay._native import Property
from foretrace.replay.machine.libraries import LIBRARIES
from foretrace.replay.machine.native import collective_rules
from foretrace.skeleton import IN_PLACE
from tests.replay.conftest import RING, ends, nanoseconds, on_ring
from tests.synthetic import NO_ROOT, WORLD, Call, On, collective, wait

HOP = 1000
OVERHEAD = 70
BLOCK = 120
COPY = 50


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
    # Up to 2048 bytes, MPICH's non-blocking call swaps the whole vector.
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


@pytest.mark.parametrize(
    ("operation", "blocks_moved"),
    [
        ("bcast", 7),
        ("reduce", 7),
        ("gather", 4 * 1 + 2 * 2 + 1 * 4),
        ("scatter", 4 * 1 + 2 * 2 + 1 * 4),
        ("gatherv", 7),
        ("scatterv", 7),
        ("allreduce", 2 * 7),
        ("allgather", 8 * 7),
        ("allgatherv", 8 * 7),
        ("alltoall", 8 * 3 * 4),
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


@pytest.mark.parametrize(
    ("library", "operation", "ranks", "block", "algorithm"),
    [
        ("mpich", "bcast", 7, 10**6, "binomial"),
        ("mpich", "bcast", 8, 12288, "binomial"),
        ("mpich", "bcast", 8, 12289, "scatter-allgather"),
        ("mpich", "bcast", 8, 524289, "scatter-ring"),
        ("mpich", "allreduce", 8, 56, "recursive-doubling"),
        ("mpich", "allreduce", 8, 64, "rabenseifner"),
        ("mpich", "allgather", 5, 16383, "bruck"),
        ("mpich", "allgather", 5, 16384, "ring"),
        ("mpich", "alltoall", 8, 256, "bruck"),
        ("mpich", "alltoall", 8, 257, "all-at-once"),
        ("mpich", "alltoall", 8, 32769, "pairwise-exchange"),
        ("Open MPI", "allreduce", 8, 8191, "recursive-doubling"),
        ("Open MPI", "allreduce", 8, 8192, "rabenseifner"),
        ("Open MPI", "allreduce", 4, 8, "recursive-doubling"),
        ("Open MPI", "bcast", 8, 100, "knomial"),
        ("Open MPI", "bcast", 8, 4096, "binary"),
        ("Open MPI", "reduce", 4, 4096, "chain"),
        ("Open MPI", "barrier", 7, 0, "linear"),
    ],
)
def test_a_library_chooses_by_size_and_rank_count(
    write, library, operation, ranks, block, algorithm
):
    every = ranks * block
    sizes = {"bcast": (0, block), "reduce": (block, 0)}.get(operation, (every, every))
    trace = write(*[[collective(operation, *sizes, root=0)]] * ranks)

    def transfers(setting):
        return on_ring(trace, setting).table("transfers")

    chosen = transfers(f"mpi.library={library}")
    assert chosen.equals(transfers(f"mpi.collectives.{operation}={algorithm}"))
    others = set(_native.algorithms()[operation]) - {algorithm}
    assert not all(chosen.equals(transfers(f"mpi.collectives.{operation}={o}")) for o in others)


def _rules(library):
    return collective_rules(load_machine(RING, [f"mpi.library={library}"]).spec)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_library_has_a_known_algorithm_for_every_case(library):
    rules = _rules(library)
    layouts = [(ranks, nodes) for ranks in (2, 3, 7, 64, 1000, 2**20) for nodes in (1, 2, ranks)]
    cases = [
        (*layout, *call) for layout in layouts for call in itertools.product(range(16), (0, 2**48))
    ]
    for operation, known in _native.algorithms().items():
        assert {rules.chosen(operation, *case) for case in cases} <= set(known)


STARTED = Property.BUILT_IN | Property.COMMUTES
OWN = Property.BLOCKING | Property.COMMUTES
ORDERED = Property.BLOCKING


@pytest.mark.parametrize(
    ("library", "operation", "ranks", "block", "usage", "algorithm"),
    [
        ("mpich", "barrier", 8, 0, STARTED, "dissemination"),
        ("mpich", "allreduce", 8, 2048, STARTED, "recursive-doubling"),
        ("mpich", "allreduce", 8, 2049, STARTED, "rabenseifner"),
        ("mpich", "alltoall", 8, 2048, STARTED, "bruck"),
        ("mpich", "bcast", 8, 12288, STARTED, "scatter-allgather"),
        ("mpich", "allreduce", 8, 10**6, OWN, "recursive-doubling"),
        ("mpich", "reduce", 8, 10**6, OWN, "binomial"),
        ("mpich", "reduce_scatter", 8, 10**6, OWN, "pairwise"),
        ("openmpi", "allreduce", 8, 65535, STARTED, "binomial"),
        ("openmpi", "allreduce", 8, 65536, STARTED, "rabenseifner"),
        ("openmpi", "allreduce", 8, 65536, STARTED | Property.IN_PLACE, "binomial"),
        ("openmpi", "reduce", 8, 64, STARTED, "rabenseifner"),
        ("openmpi", "bcast", 4, 10**6, STARTED, "linear"),
        ("openmpi", "allgatherv", 64, 8, STARTED, "all-at-once"),
        ("openmpi", "allreduce", 8, 10**5, OWN, "rabenseifner"),
        ("openmpi", "allreduce", 8, 10**5, ORDERED, "recursive-doubling"),
        ("openmpi", "reduce", 4, 4096, ORDERED, "linear"),
        ("openmpi", "allreduce", 8192, 32768, OWN, "linear"),
        ("openmpi", "allreduce", 8192, 32768, OWN | Property.NARROW, "rabenseifner"),
        ("openmpi", "allreduce", 16384, 32768, OWN | Property.NARROW, "linear"),
    ],
)
def test_a_library_chooses_by_how_it_is_called(library, operation, ranks, block, usage, algorithm):
    assert _rules(library).chosen(operation, ranks, ranks, usage.value, block) == algorithm


@pytest.mark.parametrize(
    ("library", "operation", "ranks", "nodes", "block", "algorithm"),
    [
        ("mpich", "allreduce", 512, 4, 24, "shared-memory"),
        ("mpich", "allreduce", 512, 4, 32, "shared-memory-rabenseifner"),
        ("mpich", "allreduce", 512, 4, 10**7, "shared-memory-rabenseifner"),
        ("mpich", "bcast", 512, 4, 12289, "shared-memory-scatter"),
        ("mpich", "bcast", 384, 4, 12288, "scatter-ring"),
        ("mpich", "alltoall", 512, 4, 257, "batches-of-32"),
        ("cray", "allreduce", 512, 4, 262144, "shared-memory-rabenseifner"),
        ("cray", "allreduce", 512, 4, 262145, "rabenseifner"),
        ("cray", "allreduce", 16, 16, 2048, "recursive-doubling"),
        ("cray", "alltoall", 1024, 8, 512, "bruck"),
        ("cray", "alltoall", 2048, 16, 512, "batches-of-32"),
        ("cray", "allgather", 512, 4, 64, "shared-cells"),
        ("cray", "allgather", 512, 4, 65, "two-level"),
        ("cray7", "allgather", 512, 4, 64, "two-level"),
        ("cray", "scan", 512, 4, 8, "recursive-doubling"),
        ("mvapich", "allreduce", 512, 4, 4096, "shared-memory"),
        ("openmpi5", "allreduce", 64, 2, 8, "segmented-two-level"),
        ("openmpi5", "allreduce", 64, 1, 8, "recursive-doubling"),
        ("openmpi5", "allreduce", 64, 64, 8, "recursive-doubling"),
        ("openmpi3", "allreduce", 64, 2, 10000, "ring"),
        ("openmpi3", "bcast", 64, 2, 2048, "segmented-binary"),
    ],
)
def test_a_library_chooses_by_the_ranks_nodes(library, operation, ranks, nodes, block, algorithm):
    usual = (STARTED | Property.BLOCKING).value
    assert _rules(library).chosen(operation, ranks, nodes, usual, block) == algorithm


def test_segments_follow_each_other_down_a_chain(write):
    # Three segments of 8 KiB go from node 0 over node 1 to node 2.
    trace = write(*[[bcast(rank, 3, 3 * 8192)] for rank in range(3)])
    result = on_ring(trace, "mpi.collectives.bcast=segmented-chain")
    assert ends(result)[2] == 2 * HOP + (3 + 1) * 8192


def test_data_in_shared_memory_is_written_once_for_all_readers(write):
    trace = write(*[[bcast(rank, 5, 8)] for rank in range(5)])
    result = on_ring(
        trace, "node.ranks=5", "mpi.overhead=70 ns", "node.shared_memory.latency=100 ns"
    )
    assert ends(result) == [70, *[70 + 100 + 70] * 4]


def test_brucks_alltoall_pays_for_each_block_that_it_packs(write):
    trace = write(*[[collective("alltoall", 8, 8)]] * 8)
    core = ["node.clock=1 GHz", "node.cpu.width=4", "node.ranks=8"]
    # Each of three rounds makes a datatype of 4 blocks, which costs as much as 64 more.
    assert ends(on_ring(trace, *core, "mpi.block_slots=40.0")) == [3 * (64 + 4) * 10] * 8


@pytest.mark.parametrize("factor", [0.5, 2])
@pytest.mark.parametrize("limit", ["1 MB", "1 B"])
def test_a_correction_stretches_its_collective(write, factor, limit):
    trace = write(*[[collective("allreduce", 8 * 4096, 8 * 4096)]] * 8)
    keys = ["node.ranks=2", "mpi.overhead=100 ns", f"mpi.eager_limit={limit}", "mpi.reducing=1 us"]

    def with_correction(name, ranks_per_node):
        # At 4 KiB, the factor lies half way between the two points in its logarithm.
        factors = f"[['1 KiB', 1], ['16 KiB', {factor**2}]]"
        entry = f"collective='{name}', nodes=4, ranks_per_node={ranks_per_node}, factors={factors}"
        return max(ends(on_ring(trace, *keys, f"mpi.corrections=[{{{entry}}}]")))

    plain = max(ends(on_ring(trace, *keys)))
    assert with_correction("allreduce", 2) == factor * plain
    assert with_correction("allreduce", 5) == with_correction("alltoall", 2) == plain


@pytest.mark.parametrize(
    ("measured", "doublings"),
    [({1: 1}, 4 * 0.07), ({64: 2}, 1 - 2 * 0.07), ({2: 1, 8: 1, 64: 8, 128: 1}, 1)],
)
def test_a_correction_follows_the_number_of_nodes(measured, doublings):
    entries = ",".join(
        f"{{collective='allreduce', nodes={nodes}, ranks_per_node=1, factors=[['8 B', {factor}]]}}"
        for nodes, factor in measured.items()
    )

    def seconds(*settings):
        machine = load_machine("lumi", ["node.ranks=1", *settings])
        return predict(open_motifs("Allreduce", 16), machine).summary["predicted_s"]

    stretched = seconds(f"mpi.corrections=[{entries}]")
    assert stretched / seconds() == pytest.approx(2**doublings, rel=0.02)


def ends_with_copying(main, ranks, *settings):
    machine = load_machine(RING, [f"mpi.copying={COPY} ns", *settings])
    return ends(predict(open_skeleton(main, ranks), machine, network="analytic"))


def test_an_alltoall_in_place_uses_the_librarys_algorithm_for_that():
    def main(comm):
        comm.Alltoall(IN_PLACE, 3 * BLOCK)

    near, far = HOP + BLOCK, 2 * HOP + BLOCK
    # Rank 2 hears from rank 0 once that has heard from rank 1, and only then turns to rank 1. A
    # block is copied before it is sent, and a rank's own block twice.
    heard = COPY + near + COPY + far
    assert ends_with_copying(main, 3) == [COPY + far, heard + COPY + near, heard + 3 * COPY]
    # Each rank copies one block, hears from the next rank, and then from the one before.
    both_ways = [COPY + 2 * far, COPY + 2 * near, COPY + 2 * near]
    assert ends_with_copying(main, 3, "mpi.library=openmpi") == both_ways
    assert ends_with_copying(main, 3, "mpi.collectives.alltoall=all-at-once") == [far, near, far]


@pytest.mark.parametrize(("own", "copies"), [(BLOCK, 1), (IN_PLACE, 0)])
def test_a_block_that_is_in_place_is_not_copied(own, copies):
    def main(comm):
        comm.Allgather(own, 2 * BLOCK)

    assert ends_with_copying(main, 2) == [copies * COPY + HOP + BLOCK] * 2


def test_ranks_agree_on_the_algorithm_where_their_estimates_differ(write):
    # In place, each rank reports all blocks but its own, and these lie on both sides of a limit.
    blocks = [10_000, 10_000, 70_000]
    trace = write(*[[collective("allgatherv", 2 * own, 90_000 + 20_000 - own)] for own in blocks])
    assert not any("no partner" in each for each in on_ring(trace).summary["warnings"])


def test_two_level_crosses_the_network_once_for_each_further_node(write):
    trace = write(*[[bcast(rank, 12, 500, root=5)] for rank in range(12)])
    transfers = on_ring(trace, "node.ranks=4", "mpi.collectives.bcast=two-level").table("transfers")
    crossing = transfers[transfers["hops"] > 0]
    assert sorted(zip(crossing["sender"], crossing["receiver"], strict=True)) == [(5, 0), (5, 8)]
    assert len(transfers) == 11


def test_an_in_place_allreduce_is_recognised_where_the_sizes_show_it(write):
    result = on_ring(write(*[[collective("allreduce", 2 * 8, 2 * 8)]] * 3))
    assert set(result.table("transfers")["bytes"]) == {8}
