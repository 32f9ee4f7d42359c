"""No result depends on the order in which ready ranks run, or on how the ranks are numbered."""

from random import Random

import pytest

from foretrace import load_machine, open_motifs, open_trace, predict
from foretrace.replay import _native
from tests.replay.conftest import RING, ends, nanoseconds, on_ring
from tests.replay.mixed_runs import NETWORKS, Program, mpi_settings
from tests.synthetic import irecv, received, recv, send, wait

HOP = 1000
NODE = (
    "node.shared_memory={latency='100 ns', bandwidth='3 GB/s', shared_bandwidth='2 GB/s'}",
    "node.shared_memory.burst=2 KiB",
    "network.link.bandwidth=700 MB/s",
    "network.link.energy_per_bit=3.3 pJ",
    "network.switch_power={idle='10 W', active='40 W'}",
)
# A node of two sockets, whose caches some of the messages overflow.
LOADED_NODE = (
    *NODE[2:],
    "node={cores=4, sockets=2, nics=2, memory_traffic=true, socket_link={latency='40 ns', "
    "bandwidth='4 GB/s'}, shared_memory={latency='100 ns', bandwidth='3 GB/s'}}",
    "node.memory={domains=2, bandwidth='5 GB/s', shared_bandwidth='6 GB/s'}",
    "node.caches=[{size='8 KiB', shared_by=2, bandwidth='9 GB/s', shared_bandwidth='12 GB/s'}]",
    "network.message_gap=300 ns",
    "node.io_bandwidth=1.5 GB/s",
)
QUICK = len(NETWORKS)
SEEDS = [*range(QUICK), *(pytest.param(n, marks=pytest.mark.slow) for n in range(QUICK, 100))]


def assert_order_is_free(job, machine, network, *, history):
    def run(shuffle):
        kept = {"keep_transfers": True, "keep_links": True, "keep_timeline": history}
        replay = _native.replay

        def shuffled_replay(ops, costs, fabric, network, options, *rest):
            options.shuffle = shuffle
            return replay(ops, costs, fabric, network, options, *rest)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_native, "replay", shuffled_replay)
            result = predict(job, machine, network=network, with_range=False, **kept)
        return result.summary, {name: result.table(name) for name in result.table_names}

    (summary, tables), (shuffled_summary, shuffled) = run(0), run(1)
    assert shuffled_summary == summary
    assert [name for name in tables if not shuffled[name].equals(tables[name])] == []


@pytest.mark.parametrize(("node", "most"), [(NODE, 2), (LOADED_NODE, 4)], ids=["bucket", "memory"])
@pytest.mark.parametrize("seed", SEEDS)
def test_shuffling_the_ready_ranks_changes_no_bit(write, seed, node, most):
    random = Random(seed)
    program = Program(random, random.randint(3, 6), 60, gives_up=seed % 3 == 2)
    trace = open_trace(program.write(write))
    for network in ("analytic", "flow", "packet"):
        keys = mpi_settings(random, plain=0.7 * (seed % 2))
        settings = [*NETWORKS[seed % len(NETWORKS)], *node, *keys]
        machine = load_machine(RING, [*settings, f"node.ranks={random.randint(1, most)}"])
        assert_order_is_free(trace, machine, network, history=True)


@pytest.mark.parametrize("settings", NETWORKS)
def test_ties_between_ranks_in_lockstep_do_not_depend_on_their_order(settings, network):
    lines = ["Uniform bytes=3000 iterations=6", "Alltoall bytes=1500", "Allreduce bytes=9000"]
    keys = [*settings, *NODE, "node.ranks=2", "mpi.eager_limit=2000 B"]
    assert_order_is_free(open_motifs(lines, 12), load_machine(RING, keys), network, history=False)


@pytest.mark.parametrize("settings", NETWORKS[:3])
def test_ties_among_many_flows_do_not_depend_on_their_order(settings):
    lines = ["Uniform bytes=3000 iterations=6", "Alltoall bytes=1500", "Allreduce bytes=90000"]
    machine = load_machine(RING, [*settings, *LOADED_NODE, "node.ranks=8"])
    assert_order_is_free(open_motifs(lines, 48), machine, "flow", history=False)


@pytest.mark.parametrize("seed", SEEDS[:20])
def test_renumbering_the_ranks_changes_no_time(write, seed):
    """Each keeps its node. Collectives tell ranks apart, and so do ties for locks and ports."""
    random = Random(seed)
    program = Program(random, 5, 30, arbitrates=False)
    old_of_new = random.sample(range(5), 5)
    trace, renumbered = program.write(write), program.write(write, old_of_new)
    settings = [*mpi_settings(random), "node.ranks=2", "node.shared_memory.bandwidth=4 GB/s"]
    for network in ("analytic", "flow"):
        before = ends(on_ring(trace, *settings, network=network))
        nodes = [old // 2 for old in old_of_new]
        after = ends(on_ring(renumbered, *settings, network=network, placement=nodes))
        expected = [before[2 * old + thread] for old in old_of_new for thread in (0, 1)]
        # Flows that are solved in another order may end a few picoseconds apart.
        assert after == pytest.approx(expected, abs=0.02 * (network == "flow"), rel=0)


@pytest.mark.parametrize("late", [0, 1])
def test_the_rank_that_sends_first_connects_the_two(write, network, late):
    scripts = [[2_000_000 * (rank == late), send(1 - rank, 8), recv(1 - rank)] for rank in (0, 1)]
    result = on_ring(write(*scripts), "mpi.connection=1 ms", network=network)
    assert nanoseconds(result) == 2_000_000 + HOP + 8


@pytest.mark.parametrize("late", [0, 1])
def test_each_thread_has_its_own_run_of_messages(write, late):
    main, other = ([9000 * (thread == late), send(1, 0, tag=thread)] for thread in (0, 1))
    trace = write(main, [recv(0, tag=0), recv(0, tag=1)], threads={0: other})
    result = on_ring(trace, "mpi.overhead=200 ns", "mpi.stream_overhead=50 ns")
    assert sorted(ends(result)[:2]) == [200, 9000 + 200]


def test_a_wait_does_not_return_before_another_thread_has_posted_the_receive(write):
    other = [5000, irecv(1)]
    main = [recv(1, tag=9).lasting(6000), wait(received(1, 1)), 700]
    trace = write(main, [send(0, 0, tag=9), send(0, 0)], threads={0: other})
    assert ends(on_ring(trace))[0] == 5000 + 700
