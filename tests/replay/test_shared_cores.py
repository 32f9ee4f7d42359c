"""Ranks and threads that outnumber a node's cores. Times are nanoseconds, and messages are free."""

from fractions import Fraction

import pytest
from hypothesis import given, settings, strategies as st

from foretrace import load_machine, open_motifs, open_trace, predict
from tests import synthetic
from tests.synthetic import collective, recv, send

BARRIER = collective("barrier")


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    path = tmp_path_factory.mktemp("machine") / "free.toml"
    path.write_text('[node]\ncores = 1\nranks = 8\n[network]\ntopology = "torus"\nshape = [4]\n')
    return path


def _ends(trace, machine, *settings):
    table = synthetic.predict(trace, machine, *settings).table("ranks")
    return pytest.approx(list(table["end_s"] * 1e9), abs=0.01)


def test_ranks_share_a_core_only_while_both_compute(write, machine):
    assert _ends(write([1000], [400]), machine) == [400 * 2 + 600, 400 * 2]


def test_ranks_that_take_turns_lose_nothing(write, machine):
    trace = write([1000, send(1, 0), recv(1)], [recv(0), 500, send(0, 0)])
    assert _ends(trace, machine) == [1500, 1500]


def test_each_node_shares_its_own_cores(write, machine):
    trace = write(*[[600]] * 5)
    assert _ends(trace, machine, "node.cores=2", "node.ranks=3") == [900] * 3 + [600] * 2


def test_a_scaled_core_is_shared_alike(write, machine):
    assert _ends(write([1000], [400]), machine, "node.compute_scale=3") == [3 * 1400, 3 * 800]


def test_threads_that_call_mpi_share_a_core(write, machine):
    trace = write([recv(0), 1000, recv(0)], threads={0: [send(0, 0), 400, send(0, 0)]})
    assert _ends(trace, machine) == [1400, 800]


@pytest.mark.parametrize(
    ("helper", "exact", "delay"), [(4000, False, 0), (4000, True, 4000), (6000, False, 6000)]
)
def test_a_thread_that_costs_under_half_a_percent_is_left_out(write, machine, helper, exact, delay):
    trace = write([recv(0), 1_000_000, recv(0)], threads={0: [send(0, 0), helper, send(0, 0)]})
    summary = predict(open_trace(trace), load_machine(machine), exact=exact).summary
    assert summary["predicted_s"] * 1e9 == pytest.approx(1_000_000 + delay)


def test_a_motif_shares_cores_and_says_so(machine):
    motifs = open_motifs(["Compute compute=1ms"], 8)
    summary = predict(motifs, load_machine(machine, ["node.cores=2"])).summary
    assert summary["predicted_s"] == pytest.approx(8 / 2 * 1e-3)
    assert "Up to 8 threads or ranks share a node of 2 cores" in " ".join(summary["assumptions"])


def _shared_equally(work, cores):
    """When the last of jobs that start together ends."""
    now, left = Fraction(0), sorted(work)
    while left:
        now += left[0] * max(Fraction(len(left), cores), 1)
        left = [each - left[0] for each in left[1:]]
    return now


@settings(max_examples=15)
@given(
    steps=st.lists(st.lists(st.integers(0, 5000), min_size=5, max_size=5), min_size=1, max_size=4),
    cores=st.integers(1, 5),
)
def test_steps_between_barriers_take_what_equal_shares_give(
    tmp_path_factory, machine, steps, cores
):
    scripts = [[part for step in steps for part in (step[rank], BARRIER)] for rank in range(5)]
    trace = synthetic.write_trace(tmp_path_factory.mktemp("steps") / "trace", *scripts)
    expected = float(sum(_shared_equally(step, cores) for step in steps))
    assert _ends(trace, machine, f"node.cores={cores}") == [expected] * 5
