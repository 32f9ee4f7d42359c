"""Efficiencies, sensitivity and comparisons."""

import itertools
import math
import os
import shutil
import signal

import pytest
from hypothesis import given, settings

from foretrace import (
    ForetraceError,
    compare,
    explain,
    load_machine,
    load_result,
    open_motifs,
    open_trace,
    predict as predict_job,
)
from foretrace.studies.executor import Executor
from tests.replay import runs
from tests.replay.conftest import RING, on_ring
from tests.replay.programs import record_text
from tests.synthetic import predict, recv, send

HOP = 1000
ROUND_TRIP = [[8000, send(1, 500), recv(1)], [recv(0), 2000, send(0, 500)]]
ROUND_TRIP_NS = 8000 + 2000 + 2 * (HOP + 500)


def efficiencies(result):
    return result.table("efficiencies").set_index("name")["efficiency"].to_dict()


def parts(first, second):
    return {part: round(time * 1e9, 3) for part, time in compare(first, second).to_numpy()}


def test_efficiencies_by_hand(write):
    assert efficiencies(explain(on_ring(write(*ROUND_TRIP)), effort="brief")) == pytest.approx(
        {
            "parallel": 5000 / ROUND_TRIP_NS,
            "load balance": 5000 / 8000,
            "serialisation": 8000 / 10_000,
            "transfer": 10_000 / ROUND_TRIP_NS,
        }
    )


@settings(max_examples=25)
@given(runs.programs(), runs.SETTINGS)
def test_efficiencies_multiply_out(write, monkeypatch, scripts, changes):
    monkeypatch.setenv("FORETRACE_WORKERS", "1")
    result = explain(on_ring(write(*scripts), *changes), effort="brief")
    found, summary = efficiencies(result), result.summary
    assert all(0 < value <= 1 + 1e-12 for value in found.values())
    found.pop("parallel")
    assert math.prod(found.values()) == pytest.approx(summary["compute_s"] / summary["predicted_s"])
    assert found["load balance"] == pytest.approx(
        summary["compute_s"] / result.table("ranks")["compute_s"].max()
    )


def test_sensitivity_and_tolerated_latency_by_hand(write):
    result = explain(on_ring(write(*ROUND_TRIP), "mpi.overhead=100 ns"))
    whole = ROUND_TRIP_NS + 4 * 100
    table = result.table("sensitivity").set_index("parameter")
    added = (table["predicted_s"][table["factor"] == 2] * 1e9 - whole).round(3).to_dict()
    assert added == {"latency": 2 * HOP, "bandwidth": -500, "MPI overhead": 400, "CPU speed": -5000}
    tolerated = result.table("tolerance")["added_latency_s"] * 1e9
    assert tolerated.tolist() == pytest.approx(
        [whole * s / 2 for s in (0.01, 0.02, 0.05)], rel=2e-3
    )


def test_latency_is_free_until_it_outlasts_the_work_that_hides_it(write):
    result = explain(on_ring(write([send(1, 0)], [100_000, recv(0)])))
    tolerated = result.table("tolerance")["added_latency_s"][0] * 1e9
    assert tolerated == pytest.approx(101_000 - HOP, rel=2e-3)


@pytest.mark.parametrize(
    ("setting", "part", "added"),
    [
        ("network.link.latency=3 us", "latency", 2 * 2000),
        ("network.host_link.bandwidth=0.5 GB/s", "bandwidth", 2 * 500),
        ("mpi.overhead=100 ns", "MPI library", 4 * 100),
        ("node.compute_scale=2", "processor", 10_000),
        ("node.ranks=2", "placement", -2 * (HOP + 500)),
        ("network.failed_links=[[0,1]]", "topology", 2 * 6 * HOP),
    ],
)
def test_one_change_is_the_whole_difference(write, setting, part, added):
    trace = write(*ROUND_TRIP)
    assert parts(on_ring(trace), on_ring(trace, setting)) == {part: added, "remainder": 0}


@settings(max_examples=20)
@given(runs.programs(), runs.SETTINGS)
def test_latency_or_bandwidth_alone_leaves_no_remainder(write, monkeypatch, scripts, changes):
    monkeypatch.setenv("FORETRACE_WORKERS", "1")
    trace = write(*scripts)
    first = on_ring(trace, *changes)
    for part, value in (("latency", "7 us"), ("bandwidth", "0.1 GB/s")):
        second = on_ring(trace, *changes, f"network.link.{part}={value}")
        added = round((second.summary["predicted_s"] - first.summary["predicted_s"]) * 1e9, 3)
        assert {part: 0} | parts(first, second) == {part: added, "remainder": 0}


def test_a_cache_alone_is_the_whole_difference(tmp_path):
    text = """
    volatile long lines[16384][8];
    int main(int argc, char** argv) { for (int i = 0; i < 500000 * argc; ++i) lines[i % 16384][0]; }
    """
    recording = record_text(tmp_path, text, "-O1")
    first, second = (
        predict(recording, "tinis", *more) for more in ([], ["node.caches.L3.size=320KiB"])
    )
    added = round((second.summary["predicted_s"] - first.summary["predicted_s"]) * 1e9, 3)
    assert added > 0
    assert parts(first, second) == {"caches": added, "remainder": 0}
    curves = explain(second).table("sensitivity").set_index(["parameter", "factor"])["predicted_s"]
    assert curves["cache size", 4] < curves["cache size", 1]
    # The memory's bandwidth bounds the loop, and does not follow the clock.
    assert curves["CPU speed", 4] == pytest.approx(curves["cache size", 1], rel=0.01)


def test_two_parts_share_what_they_cause_only_together(write):
    trace = write([send(3, 0)], [], [], [recv(0)])
    second = on_ring(trace, "network.link.latency=2 us", "network.shape=[4]")
    # Three hops become one, and each takes twice as long.
    assert parts(on_ring(trace), second) == {
        "latency": (3 + 1) / 2 * HOP,
        "topology": -2 * (HOP + 2 * HOP) / 2,
        "remainder": 0,
    }


def test_the_parts_are_the_means_over_all_orders_if_only_pairs_interact(write):
    trace = write([send(3, 500)], [], [], [recv(0)])
    changes = {
        "latency": "network.link.latency=2 us",
        "topology": "network.shape=[4]",
        "bandwidth": "network.host_link.bandwidth=0.5 GB/s",
        "MPI library": "mpi.overhead=100 ns",
    }

    def time(taken):
        hops, hop = (1 if "topology" in taken else 3), HOP * (2 if "latency" in taken else 1)
        return (
            hops * hop + 500 * (2 if "bandwidth" in taken else 1) + 200 * ("MPI library" in taken)
        )

    expected = dict.fromkeys([*changes, "remainder"], 0)
    for order in itertools.permutations(changes):
        for nth, part in enumerate(order):
            expected[part] += (time(order[: nth + 1]) - time(order[:nth])) / math.factorial(4)
    assert parts(on_ring(trace), on_ring(trace, *changes.values())) == pytest.approx(expected)


@settings(max_examples=6)
@given(runs.programs(), runs.SETTINGS, runs.SETTINGS)
def test_the_parts_add_up_and_change_sign_with_the_direction(write, monkeypatch, scripts, one, two):
    monkeypatch.setenv("FORETRACE_WORKERS", "1")
    trace = write(*scripts)
    first = on_ring(trace, *one)
    second = predict(trace, "hopper", *two, placement="random", network="analytic")
    found, whole = (
        parts(first, second),
        second.summary["predicted_s"] - first.summary["predicted_s"],
    )
    assert found["remainder"] == 0
    assert sum(found.values()) == pytest.approx(whole * 1e9, abs=0.01)
    assert {part: -time for part, time in parts(second, first).items()} == found


@pytest.mark.parametrize("other", ["fritz", RING])
def test_nothing_remains_between_two_processors(stencil_recording, other):
    first, second = (predict(stencil_recording, each) for each in ("hopper", other))
    found = parts(first, second)
    assert found["remainder"] == 0
    assert ("compute" if other == RING else "processor") in found


def test_smaller_nodes_with_fewer_ranks_each_crowd_nobody(write):
    trace = write([1000], [1000], [1000], [1000])
    large, small = (on_ring(trace, f"node.cores={each}", f"node.ranks={each}") for each in (4, 2))
    assert parts(large, small) == parts(small, large) == {"remainder": 0}
    crowded = on_ring(trace, "node.cores=2", "node.ranks=4")
    assert parts(large, crowded) == {"processor": 1000, "remainder": 0}


def test_parts_that_need_each_other_become_one(write):
    trace = write([send(1, 0)], [recv(0)])
    second = on_ring(trace, "network.shape=[16]", "mpi.overhead=100 ns", placement=[0, 12])
    # The first ring has no node 12. On the second, that node is four hops away instead of one.
    assert parts(on_ring(trace), second) == {
        "placement and topology": 3 * HOP,
        "MPI library": 2 * 100,
        "remainder": 0,
    }


def test_two_runs_differ_in_their_program(write):
    before, after = write([900]), write([400])
    assert parts(on_ring(before), on_ring(after)) == {"program": -500, "remainder": 0}
    recorded = [explain(open_trace(each)) for each in (before, after)]
    assert parts(*recorded) == {"program": -500, "remainder": 0}
    with pytest.raises(ForetraceError, match="a recorded run has no machine"):
        compare(recorded[0], on_ring(after))


def test_a_stored_result_is_explained_while_its_trace_is_unchanged(write, tmp_path):
    trace = write(*ROUND_TRIP)
    fresh = on_ring(trace, "mpi.overhead=70 ns", placement=[0, 3], window=(1e-6, None))
    fresh.save(tmp_path / "result")
    stored = load_result(tmp_path / "result")
    for name in ("findings", "sensitivity", "critical_path"):
        assert explain(stored).table(name).equals(explain(fresh).table(name))
    shutil.rmtree(trace)
    write([5000]).rename(trace)
    with pytest.raises(ForetraceError, match="no longer the trace"):
        explain(stored)


def test_stored_motifs_are_explained(tmp_path):
    motifs = open_motifs("PingPong bytes=1000 iterations=3", 2)
    predict_job(motifs, load_machine(RING)).save(tmp_path / "result")
    findings = explain(load_result(tmp_path / "result")).table("findings")
    assert findings[["kind", "gain"]].to_numpy().tolist() == [["communication", 1.0]]


def test_the_executor_keeps_the_order_and_passes_failures_on(monkeypatch):
    def refuse():
        raise ForetraceError("refused")

    monkeypatch.setenv("FORETRACE_WORKERS", "2")
    seen = []
    executor = Executor(lambda _what, done, _count: seen.append(done))
    assert executor.run("", [lambda n=n: n for n in range(5)]) == [0, 1, 2, 3, 4]
    assert seen == [0, 1, 2, 3, 4, 5]
    with pytest.raises(ForetraceError, match="refused"):
        executor.run("", [refuse, signal.pause])
    with pytest.raises(ForetraceError, match="was killed"):
        executor.run("", [lambda: os.kill(os.getpid(), signal.SIGKILL), signal.pause])
