"""Messages give the same bits when they run express as with requests and events."""

import itertools
from dataclasses import replace
from random import Random

import pytest

from foretrace import ForetraceError, load_machine, open_motifs, open_trace, predict
from foretrace.replay import Scenario
from foretrace.replay.prediction.ranges import with_free_messages
from foretrace.replay.prediction.scenario import FreeTime
from tests.replay.conftest import RING
from tests.replay.mixed_runs import SIZES, mpi_settings
from tests.replay.runs import as_messages, everything, kept
from tests.replay.test_order import LOADED_NODE
from tests.synthetic import Call, collective, irecv, isend, probe, received, recv, send, sent, wait

# These make a message's costs depend on other messages.
UNFIXED = (
    "stream_overhead",
    "request_overhead",
    "cold",
    "acknowledged",
    "send_buffer",
    "connection",
)


def _assert_finds_free_time(scenario):
    free, refusals = with_free_messages(scenario), []
    asked = FreeTime(min(free.machine.spec.mpi.eager_limit, 2**63), lambda: refusals.append(1))
    (usual, _), (along, _) = scenario.run(), scenario.run(free=asked)
    assert everything(along) == everything(usual)
    assert (along.free_s, refusals) == ((free.seconds(), []) if usual.is_express else (None, [1]))


def _express(job, machine, *settings):
    """Whether the messages ran express, after checking the outcome against the exact method's."""
    target = load_machine(machine, settings)
    scenario, _ = Scenario.build(job, target, "analytic", "measured", None, "linear", 1)
    (usual, _), (exact, _) = scenario.run(), replace(scenario, is_exact=True).run()
    assert not exact.is_express
    assert everything(usual) == everything(exact)
    _assert_finds_free_time(scenario)
    _assert_finds_free_time(replace(scenario, network="flow"))
    assert kept(scenario.run(transfers=True, history=True)[0]) == kept(as_messages(scenario))
    return usual.is_express


def _program(random, ranks, unblocked_bytes=96):
    """The eager limits are 100 B or more."""
    scripts, numbers = [[] for _ in range(ranks)], itertools.count(1)
    for tag in range(60):
        for script in scripts:
            script += random.choice([[], [], [1000], [2000]])
        one, other = random.sample(range(ranks), 2)
        kind, size = random.randrange(4), random.choice(SIZES)
        if kind == 0:
            scripts[one].append(
                send(other, size, tag, name=random.choice(["MPI_Send", "MPI_Ssend"]))
            )
            scripts[other].append(recv(one, tag))
        elif kind == 1:
            scripts[one] += [send(other, 8 * nth, nth) for nth in range(3)]
            scripts[other] += [recv(one, nth) for nth in random.sample(range(3), 3)]
        elif kind == 2:
            shifts = [random.randrange(ranks) for _ in range(random.choice([1, 3, 12]))]
            for rank, script in enumerate(scripts):
                ends = []
                for shift in shifts:
                    coming, going = next(numbers), next(numbers)
                    script += [
                        irecv(coming),
                        isend(going, (rank + shift) % ranks, unblocked_bytes, tag),
                    ]
                    ends += [received(coming, (rank - shift) % ranks, tag), sent(going)]
                script += [*random.choice([[], [5000]]), wait(*random.sample(ends, len(ends)))]
        else:
            for script in scripts:
                script.append(collective("allreduce", size * ranks, size * ranks))
    return scripts


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_on_random_machines(write, seed):
    random = Random(seed)
    trace = open_trace(write(*_program(random, random.randint(3, 7))))
    for node in ((), LOADED_NODE[3:]):
        keys = [
            key
            for key in mpi_settings(random, plain=0.7 * (seed % 2))
            if not any(name in key for name in UNFIXED)
        ]
        assert _express(trace, RING, *keys, *node, f"node.ranks={random.randint(1, 4)}")


@pytest.mark.parametrize("seed", range(4))
def test_a_rendezvous_that_progresses_by_itself_need_not_block(write, seed):
    trace = open_trace(write(*_program(Random(seed), 5, unblocked_bytes=5000)))
    settings = ["mpi.eager_limit=1 kB", "mpi.progress=async", "mpi.overhead=300 ns"]
    assert _express(trace, RING, *settings, *LOADED_NODE[3:] * (seed % 2), "node.ranks=2")


def _contended(job, network, *settings):
    """The same for a network with contention."""
    scenario, _ = Scenario.build(
        job, load_machine(RING, settings), network, "measured", None, "linear", 1
    )
    (usual, _), (observed, _) = scenario.run(), scenario.run(transfers=True, history=True)
    sent = as_messages(scenario)
    assert everything(usual) == everything(sent) == everything(observed)
    assert (observed.is_express, kept(observed)) == (usual.is_express, kept(sent))
    return usual.is_express


@pytest.mark.parametrize("network", ["flow", "packet"])
@pytest.mark.parametrize("seed", range(6))
def test_eager_messages_that_contend(network, seed):
    random = Random(seed)
    lines = [
        "Halo3D bytes=90 compute=3us noise=1us iterations=3",
        "Allreduce bytes=20kB",
        "Uniform bytes=64 interval=20ns iterations=30 window=4",
        "Sweep3D compute=1us nx=2 ny=2 nz=2 kba=1 cellbytes=8",
    ]
    keys = [key for key in mpi_settings(random) if not any(name in key for name in UNFIXED)]
    keys += [*LOADED_NODE[3:] * (seed % 2), "network.shape=[8,8,5]", f"node.ranks={1 + seed % 3}"]
    assert _contended(open_motifs(lines, random.choice([12, 300])), network, *keys)


def test_a_contended_rendezvous_does_not_run_express(write):
    trace = open_trace(write([send(1, 8), 3000, send(1, 5000)], [recv(0), recv(0)]))
    assert _contended(trace, "flow", "mpi.eager_limit=5 kB")
    assert not _contended(trace, "flow", "mpi.eager_limit=1 kB")


@pytest.mark.parametrize("machine", ["astra", "hopper", "fritz"])
def test_a_sweep_on_full_and_partly_filled_nodes(machine):
    lines = ["Sweep3D compute=5us noise=1us nz=30", "Halo3D bytes=2kB compute=3us iterations=3"]
    assert _express(open_motifs(lines, 150), machine)


@pytest.mark.parametrize(
    "receiver",
    [[probe(0), recv(0)], [irecv(1), 9000, wait(received(1, 0))]],
    ids=["a probe", "a rendezvous that waits for the receiver's next call"],
)
def test_other_messages_start_the_replay_again(write, receiver):
    trace = open_trace(write([send(1, 8, 1), 3000, send(1, 5000)], [recv(0, 1), *receiver]))
    assert not _express(trace, RING, "mpi.eager_limit=1 kB", "mpi.progress=in-call")


def test_an_eager_buffered_send_is_flushed_at_once(write):
    sender = [send(1, 8, name="MPI_Bsend"), Call("MPI_Buffer_detach")]
    assert _express(open_trace(write(sender, [9000, recv(0)])), RING)


def test_a_deadlock_is_explained_as_ever(write):
    trace = open_trace(write(*([recv(1 - rank), send(1 - rank, 8)] for rank in (0, 1))))
    with pytest.raises(ForetraceError, match="rank 1 waits in MPI_Recv for a message from rank 0"):
        _express(trace, RING)


@pytest.mark.parametrize(
    "settings",
    [
        ["astra", "node.ranks=5"],
        ["hopper", "node.ranks=4"],
        [RING, "node.ranks=5", "mpi.eager_limit=1 kB", "mpi.collectives.allreduce=ring"],
        [RING, "node.ranks=5", "mpi.overhead=1 us", "mpi.collectives.bcast=linear"],
    ],
    ids=lambda settings: settings[-1],
)
def test_second_clocks_give_the_range_of_a_replay_with_free_messages(monkeypatch, settings):
    kinds = ["Bcast", "Reduce", "Gather", "Scatter", "Allreduce", "Allgather", "Alltoall"]
    for size in (0, 8, 200_000):
        lines = [f"{kind} bytes={size} compute=9us noise=3us iterations=3" for kind in kinds]
        job, summaries = open_motifs([*lines, "Sweep3D compute=2us nz=20"], 13), []
        for workers in "12":
            monkeypatch.setenv("FORETRACE_WORKERS", workers)
            machine = load_machine(settings[0], settings[1:])
            summaries.append(predict(job, machine, network="analytic").summary)
        assert summaries[0] == summaries[1]
