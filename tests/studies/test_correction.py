"""Correcting predictions by real runs, on data that is made from a known rho and delta."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from foretrace import ForetraceError
from foretrace.studies.correction import Correction
from foretrace.studies.measured import read_measured
from tests import public, shell

RANKS = 2 ** np.arange(12)
COMPUTE = 1000 / RANKS
PREDICTED = COMPUTE + 0.3 * np.log2(RANKS)
POINTS = pd.DataFrame(
    {
        "predicted_s": PREDICTED,
        "low_s": PREDICTED / 2,
        "high_s": 2 * PREDICTED,
        "compute_s": COMPUTE,
        "ranks": RANKS,
    }
)


def corrected(real, given):
    correction = Correction(POINTS.iloc[given], real[given].tolist())
    return np.array(correction.apply(POINTS)), correction.describe([{}] * len(given))


@pytest.mark.parametrize(
    ("real", "given", "rho", "follows"),
    [
        (1.4 * PREDICTED, [0, 5, 11], 1, []),
        (2 * PREDICTED**0.8, [0, 1, 3, 6, 11], 0.8, []),
        (PREDICTED * RANKS**0.1, [0, 2, 4, 6, 8, 11], 1, ["ranks"]),
        (3 * PREDICTED**1.2 * RANKS**0.3, [0, 1, 2, 3, 4, 6, 7, 8, 9, 11], 1.2, ["ranks"]),
    ],
)
def test_a_known_correction_is_recovered(real, given, rho, follows):
    found, about = corrected(real, given)
    assert found[:, 0] == pytest.approx(real, rel=0.01)
    assert (about["rho"], about["follows"]) == (pytest.approx(rho), follows)


def test_communication_and_compute_can_err_apart():
    real = 0.9 * COMPUTE + 2 * (PREDICTED - COMPUTE)
    found, about = corrected(real, [0, 7, 11])
    assert found[:, 0] == pytest.approx(real, rel=0.07)
    assert about["follows"] == ["the share of communication"]


def test_one_disturbed_run_does_not_move_the_others():
    real = 1.2 * PREDICTED * np.where(RANKS == 4, 1.5, 1)
    found, _ = corrected(real, [0, 2, 4])
    assert found[:, 0] == pytest.approx(real)


def test_communication_never_gets_a_negative_time():
    """Communication is under 1 % of these runs, so it cannot explain a gain of 30 %."""
    real = COMPUTE - 100 * (PREDICTED - COMPUTE)
    _, about = corrected(real, [0, 1, 2])
    assert "the share of communication" not in about["follows"]


def test_each_run_is_predicted_from_the_others():
    real = PREDICTED * np.where(RANKS == 1, 1.1, 1)
    _, about = corrected(real, [0, 1])
    assert [run["left_out_error"] for run in about["runs"]] == pytest.approx([1 / 1.1 - 1, 0.1])


def test_a_measured_point_has_its_time():
    real = PREDICTED * np.where(RANKS == 1, 1.5, 1)
    found, _ = corrected(real, [0, 2])
    assert found[[0, 2], 0] == pytest.approx(real[[0, 2]])
    assert (found[:, 2] / found[:, 1]).max() < 4.01


def test_the_range_is_narrow_only_among_the_real_runs():
    found, _ = corrected(1.4 * PREDICTED, [0, 1, 2])
    widths = found[:, 2] / found[:, 1]
    assert (widths[1], widths[-1]) == (pytest.approx(1.1, abs=0.01), pytest.approx(4))


@pytest.mark.parametrize(
    "text",
    [
        "nodes,seconds\n1,1200.5\n4,310\n",
        "\ufeffRuns of May\r\n\r\nNodes;Seconds;Remark\r\n1;1200,5;slow\r\n;;\r\n4;310\r\n",
        '"SECONDS", "nodes"\n"1,200.5", 1\n3.1e2, 4.0\n',
        "nodes\tseconds\n1\t1200.5\n# again\n4\t310",
        "nodes;seconds\n1;1.200,5\n4;310\n",
        "nodes|seconds\n1|0-00:20:00.5\n4|00:05:10\n",
        "nodes   seconds\n  1     1200.5\n  4      310\n",
        "| nodes | seconds |\n| --- | ---: |\n| 1 | 1200.5 |\n| 4 | 310 |\n",
    ],
)
def test_a_table_is_read_as_people_save_it(tmp_path, text):
    (path := tmp_path / "runs.csv").write_text(text)
    assert [(run["nodes"], run["seconds"]) for run in read_measured(path).runs] == [
        (1, 1200.5),
        (4, 310),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nodes;seconds\n1;9,572", ":2: seconds: 9,572 may mean 9572 or 9.572"),
        ("nodes,seconds\n1,9,572", ":2: has 3 values for 2 columns"),
        ("nodes,seconds\n1.5,3", ":2: nodes: '1.5' is not a whole number"),
        ("nodes,seconds\n1,", ":2: seconds: '' is not a number above 0"),
        ("nodes,time\n1,3", "no line names the columns"),
        ("nodes,seconds,Seconds\n1,3,4", "two columns are named seconds"),
        ("nodes,seconds\n" + "1,2\n" * 1001, "more than the limit of 1,000 runs"),
    ],
    ids=lambda text: text[:30],
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, text, cause):
    (path := tmp_path / "runs.csv").write_text(text)
    with pytest.raises(ForetraceError, match=cause):
        read_measured(path)


@given(st.text('01.,;"\t \n\0e-|#', max_size=30))
def test_any_rows_give_positive_times_or_an_error(tmp_path_factory, rows):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_text(f"nodes,seconds\n{rows}")
    try:
        seconds = [run["seconds"] for run in read_measured(path).runs]
    except ForetraceError as error:
        assert str(error).startswith(str(path))  # noqa: PT017
    else:
        assert min(seconds) > 0


def test_a_sweep_is_corrected_by_runs_of_some_of_its_points(tmp_path):
    """A message of 1,000 B to the next node takes 1 us and the link's latency."""
    motif = ("--motif", "PingPong bytes=1000 iterations=1", "--ranks", 2)
    ring = ("-m", shell.SAMPLES / "machines/ring.toml", "-o", tmp_path / "sweep")
    words = ("sweep", *motif, *ring, "--vary", 'network.link.latency=["1 us", "2 us", "4 us"]')
    (runs := tmp_path / "runs.csv").write_text("network.link.latency,seconds\n1us,6e-6\n4 us,15e-6")
    found = shell.foretrace_json(*words, "--measured", runs)
    assert [row["uncorrected_s"] for row in found["points"]] == pytest.approx([4e-6, 6e-6, 10e-6])
    assert [row["predicted_s"] for row in found["points"]] == pytest.approx([6e-6, 9e-6, 15e-6])
    public.check_json("sweep --measured", found["correction"])
    runs.write_text("machine,seconds\nring,1")
    assert "add the column network.link.latency" in shell.refusal(*words, "--measured", runs)
