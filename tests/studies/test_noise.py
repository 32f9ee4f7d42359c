"""The host's noise reaches neither a finding nor a prediction."""

import random
import re

import pytest

from benchmarks.noise import busy_cores
from foretrace import Trace, explain, load_machine, open_trace, predict
from foretrace.replay import export
from tests import shell
from tests.replay.conftest import on_ring
from tests.studies.test_findings import BARRIER, FREE, gains
from tests.synthetic import Call, Region, write_trace

STEP = 100_000


def noisy(factors, steps=200, seed=1):
    """One interval in four takes half as long again."""
    draw = random.Random(seed)
    return [
        [
            x
            for _ in range(steps)
            for x in (round(STEP * own * draw.choice([1, 1, 1, 1.5])), BARRIER)
        ]
        for own in factors
    ]


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_a_note_and_no_finding(tmp_path, seed):
    result = explain(
        on_ring(write_trace(tmp_path / "t", *noisy([1] * 4, seed=seed)), *FREE), effort="brief"
    )
    assert result.summary["waiting_s"] > 0.15 * result.summary["predicted_s"]
    assert result.table("findings").empty
    assert any("stay with no rank" in note for note in result.summary["notes"])


def test_a_steady_imbalance_is_found_under_noise(tmp_path):
    ((kind, _, gain),) = gains(tmp_path, noisy([1, 1, 1.15, 1], steps=1000), *FREE)
    assert kind == "imbalance"
    assert gain == pytest.approx(1000 * STEP * 1.125 * (1.15 - 4.15 / 4), rel=0.15)


def test_ranks_that_take_turns_are_no_noise(tmp_path):
    scripts = [
        [x for step in range(40) for x in (4000 if step % 4 == rank else 1000, BARRIER)]
        for rank in range(4)
    ]
    assert gains(tmp_path, scripts, *FREE) == [("imbalance", "MPI_Barrier", 40 * (4000 - 1750))]


def test_an_imbalance_that_drifts_to_another_rank_is_no_noise(tmp_path):
    halves = [[1500, BARRIER] * 20, [1000, BARRIER] * 20]
    scripts = [halves[0] + halves[1], halves[1] + halves[0]]
    ((kind, _, gain),) = gains(tmp_path, scripts, *FREE)
    # Only the stretch in which the ranks change places is evened out.
    assert kind == "imbalance"
    assert 35 * 250 <= gain <= 40 * 250


def paced(work, slow_share, exponent, seed):
    """The core's pace is 1.4 times the usual in this share of the stretches of ten steps."""
    draw, barrier, script = random.Random(seed), Region("MPI_Barrier"), []
    for _ in range(60):
        pace = 1.4 if draw.random() < slow_share else 1
        for _ in range(10):
            measured = {"pace_ns": round(400 * pace * draw.gauss(1, 0.05))}
            call = Call(None, [("enter", barrier, measured), *BARRIER.records, ("leave", barrier)])
            script += [round(STEP * work * pace**exponent * draw.gauss(1, 0.02)), call]
    return script


@pytest.mark.parametrize("exponent", [0.4, 1.3])
@pytest.mark.parametrize("slow_share", [0.8, 1])
def test_a_slow_core_is_no_imbalance(tmp_path, exponent, slow_share):
    scripts = [paced(1, 0.1, exponent, seed=1), paced(1, slow_share, exponent, seed=2)]
    assert gains(tmp_path, scripts, *FREE) == []


@pytest.mark.parametrize(
    ("exponent", "slow_shares"), [(0.4, (0.8, 0.1)), (1.3, (0.1, 0.8)), (0, (0.1, 0.8))]
)
def test_an_imbalance_keeps_its_size_whichever_core_is_slow(tmp_path, exponent, slow_shares):
    scripts = [paced(1, slow_shares[0], exponent, 1), paced(1.1, slow_shares[1], exponent, 2)]
    ((kind, _, gain),) = gains(tmp_path, scripts, *FREE)
    both = sum(step for script in scripts for step in script[::2])
    assert kind == "imbalance"
    assert gain == pytest.approx(both * (1.1 / 2.1 - 0.5), rel=0.2)


@pytest.mark.alone
def test_a_run_beside_a_busy_process_shows_its_imbalance_as_recorded(tmp_path):
    program = shell.compile_mpi(shell.ROOT / "benchmarks/planted.c", tmp_path)
    with busy_cores():
        trace = open_trace(shell.record(tmp_path / "run", [*shell.mpirun(2), program, "50"]))
    first = explain(trace, effort="brief").table("findings").iloc[0]
    # The mean rank has 1.25 of the 1.5 parts of work, whatever the ranks waited for their cores.
    assert (first["kind"], first["gain"]) == ("imbalance", pytest.approx(1 / 6, abs=0.06))


def test_a_crowded_recording_predicts_no_waiting_and_its_range_does(tmp_path):
    program = shell.compile_mpi(shell.SAMPLES / "faults/sound.c", tmp_path)
    command = ["taskset", "-c", "0", *shell.mpirun(4), "--bind-to", "none", program]
    result = predict(open_trace(shell.record(tmp_path / "run", command)), load_machine("genoa"))
    scenario = result.scenario
    noisy_s = scenario.with_retimings(scenario.retimings, keeps_noise=True).seconds()
    assert result.summary["predicted_s"] < noisy_s < result.summary["high_s"]
    assert any("taken for noise" in each for each in result.summary["assumptions"])


def test_a_crowded_recording_is_exported_without_its_noise(tmp_path, monkeypatch):
    monkeypatch.setattr(Trace, "is_crowded", True)
    export(open_trace(write_trace(tmp_path / "run", *noisy([1] * 4))), "simgrid", tmp_path / "out")
    steps = [
        re.findall(r"compute (\S+)", (tmp_path / f"out/{rank}.txt").read_text())
        for rank in range(4)
    ]
    assert len(steps[0]) >= 200
    # In the recording, four ranks agree in (3/4)⁴ + (1/4)⁴ of the steps, which is 64 of 200.
    assert sum(len({*step}) == 1 for step in zip(*steps, strict=True)) > 150
