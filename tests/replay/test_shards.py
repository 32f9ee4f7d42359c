"""A replay gives the same bits in any number of shards, on threads and on MPI processes."""

import json
from dataclasses import replace
from random import Random
from unittest import mock

import pytest

from foretrace import ForetraceError, load_machine, open_motifs, open_trace, predict
from foretrace.base.progress import watched_by
from foretrace.replay import _native
from tests import shell
from tests.replay.conftest import RING
from tests.replay.mixed_runs import Program, mpi_settings
from tests.replay.networks import shaped
from tests.replay.runs import everything
from tests.replay.test_order import LOADED_NODE
from tests.replay.windows import FENCE, put
from tests.synthetic import recv, send

SMALL_BUFFERS = (
    "network.packet={payload='500 B', header='20 B', acknowledgement='9 B', buffer='2 kB'}"
)
FIFO = "network.packet.queueing=fifo"
NETWORKS = [
    ("network.routing=hashed", "network.packet.payload=1 KiB"),
    shaped("torus", [4, 4], SMALL_BUFFERS, "network.packet.virtual_channels=4", FIFO),
    shaped("fattree", "2,2:2,2:4", SMALL_BUFFERS),
    shaped("dragonfly", [1, 4, 1, 5], "network.routing=valiant", SMALL_BUFFERS),
    shaped("mesh", [1], "network.nodes_per_switch=16"),
    shaped("mesh", [4, 4], SMALL_BUFFERS, FIFO, "network.packet.switching=store-and-forward"),
]
IN_CALLS = ("mpi.eager_limit=8 kB", "mpi.progress=in-call")
HOSTS = "network.host_link={latency='300 ns', bandwidth='2 GB/s'}"
NODES = [("node.shared_memory={latency='100 ns', bandwidth='3 GB/s'}",), LOADED_NODE[3:-1]]
QUICK = 2 * len(NETWORKS)
SEEDS = [*range(QUICK), *(pytest.param(n, marks=pytest.mark.slow) for n in range(QUICK, 150))]


@pytest.fixture(autouse=True)
def _many_workers(monkeypatch):
    monkeypatch.setattr("foretrace.replay.prediction.scenario._FEWEST_NODES_FOR_WINDOWS", 0)
    monkeypatch.setenv("FORETRACE_WORKERS", "8")


def _scenario(job, settings, network, **options):
    machine = load_machine(RING, [HOSTS, *settings])
    return predict(job, machine, network=network, with_range=False, **options).scenario


def _assert_splits_alike(scenario):
    whole = everything(scenario.run()[0])
    # The exact method does not run express, which would take the place of the shards.
    scenario = replace(scenario, is_exact=scenario.network == "analytic")
    for threads in (2, 3, 7):
        with mock.patch.object(_native.ReplayOptions, "may_give_up", mock.PropertyMock()):
            outcome, _ = replace(scenario, threads=threads).run()
        assert outcome.shards == threads
        assert everything(outcome) == whole


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs_on_random_machines(write, seed):
    random = Random(seed)
    trace = open_trace(Program(random, random.randint(5, 8), 25, splits=True).write(write))
    for network in ("analytic", "packet"):
        keys = [*mpi_settings(random, plain=0.7 * (seed % 2)), *NODES[seed // 2 % 2]]
        settings = [*NETWORKS[seed % len(NETWORKS)], *keys, f"node.ranks={random.randint(1, 2)}"]
        _assert_splits_alike(_scenario(trace, settings, network, placement="random", seed=seed))


@pytest.mark.parametrize("settings", NETWORKS)
@pytest.mark.parametrize("node", NODES)
def test_ranks_in_lockstep_on_a_congested_network(settings, node):
    lines = ["Uniform bytes=3000 iterations=6", "Alltoall bytes=100", "Allreduce bytes=9000"]
    keys = [*settings, *node, "node.ranks=4", "mpi.eager_limit=2000 B"]
    _assert_splits_alike(_scenario(open_motifs(lines, 32), keys, "packet"))


@pytest.mark.parametrize(("size", "shards"), [("2kB", 1), ("20kB", 2)])
def test_analytic_is_split_unless_it_runs_express(size, shards):
    job = open_motifs(f"Halo2D bytes={size} compute=9us iterations=2", 16)
    scenario = _scenario(job, [*IN_CALLS, "node.ranks=2"], "analytic")
    assert replace(scenario, threads=2).run()[0].shards == shards


def test_shards_give_way_to_passes():
    job = open_motifs(["Halo2D bytes=20kB", "Allreduce bytes=8 iterations=4"], 16)
    scenario = _scenario(
        job, [*IN_CALLS, "mpi.collectives.allreduce=ring", "node.ranks=2"], "analytic"
    )
    outcome, _ = replace(scenario, threads=2).run()
    assert (outcome.shards, outcome.passes) == (1, 3)


def test_a_replay_that_shards_cannot_run_is_run_whole(write):
    trace = open_trace(write([FENCE, put(1, 4000, 1), FENCE], [FENCE, FENCE]))
    scenario = _scenario(trace, [], "packet")
    outcome, _ = replace(scenario, threads=2).run()
    assert (outcome.shards, outcome.totals()) == (1, scenario.run()[0].totals())


def test_shards_that_mostly_meet_give_way_to_one_thread():
    scenario = _scenario(open_motifs("PingPong iterations=5000", 2), [], "packet")
    assert replace(scenario, threads=2).run()[0].shards == 1


def test_a_deadlock_is_explained_as_without_shards(write):
    good = _scenario(open_trace(write([100], [100])), [], "packet")
    stuck = open_trace(write(*([recv(1 - rank), send(1 - rank, 8)] for rank in (0, 1))))
    with pytest.raises(ForetraceError, match="rank 1 waits in MPI_Recv for a message from rank 0"):
        replace(good, job=stuck, threads=2).run()


def test_an_interrupt_stops_all_shards():
    def stop(share):
        if share > 0:
            raise KeyboardInterrupt

    endless = open_motifs("Halo2D bytes=4KiB iterations=1000000000", 256)
    with pytest.raises(KeyboardInterrupt), watched_by(stop):
        predict(endless, load_machine("hopper", ["node.ranks=1"]), network="packet")


def _replay(processes, *arguments, status=0):
    command = ["foretrace", "replay", "-m", "hopper", "--json", *arguments]
    launcher = ["mpirun", "--oversubscribe", "-n", processes]
    return shell.run(*([*launcher, *command, "--mpi"] if processes else command), status=status)


@pytest.mark.parametrize("network", ["analytic", "packet"])
def test_processes_print_once_what_one_process_prints(network):
    job = [
        "--motif",
        "Halo3D bytes=16KiB compute=9us noise=1us",
        "--ranks",
        512,
        "--set=node.ranks=4",
    ]
    alone, split = (_replay(count, *job, "--network", network).stdout for count in (0, 3))
    assert json.loads(split) == json.loads(alone)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "flow has no shards; choose --network analytic"),
        ("--network packet", "packet needs 128 nodes, and the job has 6"),
        ("--network packet --set node.ranks=1 --set network.routing=adaptive", "is adaptive"),
        ("--network analytic --set node.ranks=25", "25 threads share a node's 24 cores"),
    ],
)
def test_processes_say_once_why_they_cannot_share_a_replay(options, cause):
    errors = _replay(2, "--motif", "Barrier", "--ranks", 128, *options.split(), status=1).stderr
    assert errors.count(cause) == 1
    assert "Traceback" not in errors


def test_a_file_that_one_process_lacks_stops_all():
    command = ["foretrace", "replay", "--motif", "Barrier", "--ranks", 96, "--mpi"]
    command += ["--network", "analytic", "-m"]
    parts = ["-n", 1, *command, "hopper", ":", "-n", 1, *command, "absent.toml"]
    errors = shell.run("mpirun", "--oversubscribe", *parts, status=1).stderr
    assert errors.count("foretrace: error:") == 1
    assert "absent.toml" in errors


def test_one_process_is_told_how_to_start_several():
    done = shell.run(
        "foretrace", "replay", "--motif", "Barrier", "--ranks", 2, "-m", "hopper", "--mpi", status=1
    )
    assert "found no other process" in done.stderr
