"""The host's noise reaches neither a finding nor a prediction."""

import random

import pytest

from foretrace import explain, load_machine, open_trace, predict
from tests import shell
from tests.replay.conftest import on_ring
from tests.studies.test_findings import BARRIER, FREE, gains
from tests.synthetic import write_trace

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


def test_a_crowded_recording_predicts_no_waiting_and_its_range_does(tmp_path):
    program = shell.compile_mpi(shell.SAMPLES / "faults/sound.c", tmp_path)
    command = ["taskset", "-c", "0", *shell.mpirun(4), "--bind-to", "none", program]
    result = predict(open_trace(shell.record(tmp_path / "run", command)), load_machine("genoa"))
    scenario = result.scenario
    noisy_s = scenario.with_retimings(scenario.retimings, keeps_noise=True).seconds()
    assert result.summary["predicted_s"] < noisy_s < result.summary["high_s"]
    assert any("taken for noise" in each for each in result.summary["assumptions"])
