"""A repeated collective runs as a pass over clocks, with the results of its messages."""

import pytest

from foretrace import ForetraceError, load_machine, open_motifs, open_trace, predict
from foretrace.replay import Scenario, algorithms
from tests.replay.runs import as_messages, everything, kept
from tests.synthetic import collective, recv, send, write_trace

RING = "samples/machines/ring.toml"
PLAIN = (RING, "network.shape=[16]", "mpi.overhead=100 ns", "mpi.collectives.allreduce=ring")


def _both(job, machine, *settings, network="analytic"):
    """The outcome with passes, after checking that the one with messages is the same."""
    target = load_machine(machine, settings)
    scenario, _ = Scenario.build(job, target, network, "measured", None, "linear", 1)
    (passed, _), (observed, _) = scenario.run(), scenario.run(transfers=True, history=True)
    sent = as_messages(scenario)
    assert everything(passed) == everything(sent) == everything(observed)
    assert (observed.passes, kept(observed)) == (passed.passes, kept(sent))
    return passed


@pytest.mark.parametrize("kind", ["allreduce", "allgather", "alltoall", "barrier"])
@pytest.mark.parametrize(
    "machine",
    [PLAIN, ("astra", "node.ranks=4"), ("astra", "node.ranks=40", "mpi.library=mpich")],
    ids=["plain", "open mpi", "mpich"],
)
def test_a_pass_gives_the_times_of_messages(kind, machine):
    passes = 0
    for name in algorithms()[kind]:
        for ranks, size in ((2, 8), (13, 2000), (16, 200), (16, 50_000)):
            line = f"{kind} compute=2us noise=500ns iterations=5"
            halo = "Halo2D bytes=3kB compute=1us noise=300ns"
            line += "" if kind == "barrier" else f" bytes={size}"
            job = open_motifs([line, halo, line], ranks)
            passes += _both(job, *machine, f"mpi.collectives.{kind}={name}").passes
    assert passes >= 9


def test_every_call_but_the_first_is_a_pass():
    job = open_motifs("Allreduce bytes=8 compute=1us iterations=7", 8)
    assert _both(job, *PLAIN).passes == 6


def test_a_call_on_whose_size_the_ranks_disagree_is_sent_as_messages(tmp_path):
    def script(rank):
        sizes = [8, 8, 8 if rank else 800, 8]
        return [
            x for n in sizes for x in (1000 * (3 - rank), collective("allreduce", 3 * n, 3 * n))
        ]

    trace = open_trace(write_trace(tmp_path, *map(script, range(3))))
    assert _both(trace, *PLAIN).passes == 2


def test_a_rank_that_never_enters_is_a_deadlock_in_that_collective(tmp_path):
    barrier = collective("barrier")
    trace = write_trace(tmp_path, [barrier, barrier, send(1, 8)], [barrier, recv(0), barrier])
    with pytest.raises(ForetraceError, match=r"(?s)deadlock.*MPI_Barrier"):
        _both(open_trace(trace), *PLAIN)


@pytest.mark.parametrize(("size", "passes"), [(1, 5), (64, 0)])
def test_with_contention_only_a_light_collective_is_a_pass(size, passes):
    """Up to 8 messages of a round share a link, on a route of 8000 ns: 7 x 1 ns is under 1/256 of
    that, and 7 x 64 ns is not."""
    settings = ["network.shape=[16]", "mpi.collectives.allreduce=recursive-doubling"]
    lines = [f"Allreduce bytes={size} compute=1us noise=100ns iterations=3", "Halo2D bytes=3kB"] * 2
    job = open_motifs(lines, 16)
    outcome = _both(job, RING, *settings, network="flow")
    exact_s = predict(job, load_machine(RING, settings), exact=True, seed=1).summary["predicted_s"]
    assert outcome.passes == passes
    assert outcome.totals()["predicted_s"] == pytest.approx(exact_s, rel=1 / 256)


def test_the_links_and_the_energy_count_the_messages_of_passes():
    """In each of 4 rounds, 16 ranks send a byte over 2 host links, and over 1, 2, 4 and 8 hops."""
    settings = ["network.shape=[16]", "mpi.collectives.allreduce=recursive-doubling"]
    lines = ["Allreduce bytes=1 compute=1us iterations=4", "Allreduce bytes=1 iterations=5"]
    job, each_call = open_motifs(lines, 16), 16 * (4 * 2 + 1 + 2 + 4 + 8)
    loads = predict(job, load_machine(RING, settings), keep_links=True).table("link_loads")
    assert sorted(loads.groupby("site")["bytes"].sum()) == [4 * each_call, 5 * each_call]
    metered = load_machine(RING, [*settings, "network.link.energy_per_bit=1 nJ"])
    assert predict(job, metered).summary["energy_j"] == pytest.approx(9 * each_call * 8e-9)
