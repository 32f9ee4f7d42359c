"""foretrace compare."""

import json

import pytest

from foretrace.studies.gate.matching import Spot, paired
from tests import public, shell
from tests.replay.conftest import RING
from tests.synthetic import collective, write_trace

SOURCE = (shell.ROOT / "benchmarks/planted.c").read_text()
REACT = next(nth for nth, line in enumerate(SOURCE.splitlines(), 1) if "0.01 /" in line)
COUNTED = ("--memory", "sampled", "--once")


def recorded(folder, text, *options, steps=20):
    folder.mkdir()
    (folder / "solver.c").write_text(text)
    program = shell.compile_mpi(folder / "solver.c", folder, instrumented=True)
    return shell.record(folder / "run", [*shell.mpirun(4), program, 0, steps], *options)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("gate") / "base", SOURCE, *COUNTED)


def compare(*arguments, status=0):
    return json.loads(shell.foretrace("compare", *arguments, "--json", status=status).stdout)


def test_a_timed_recording_with_moved_lines_does_not_differ(base, tmp_path):
    new = recorded(tmp_path / "new", "\n" * 7 + SOURCE, "--memory", "sampled")
    verdict = compare(base, new, "-m", "archer2", "--fail-above", "0.05%")
    assert abs(verdict["change"]) < 1e-4
    assert (verdict["basis"], verdict["causes"], verdict["failed"]) == ("counts", [], False)


def test_more_work_in_a_loop_that_has_moved_fails_and_is_named(base, tmp_path):
    new = recorded(tmp_path / "new", "#define MORE_WORK 3\n" + SOURCE, *COUNTED)
    verdict = compare(base, new, "-m", "archer2", "--fail-above", "0.2 %", status=3)
    public.check_json("compare", verdict)
    (cause,) = verdict["causes"]
    assert (cause["function"], cause["base_line"], cause["line"]) == ("react", REACT, REACT + 1)
    assert cause["new_s"] / cause["base_s"] == pytest.approx(1.03, abs=1e-3)
    assert verdict["change"] == pytest.approx(cause["change"], rel=0.01)
    page = shell.foretrace(
        "compare", base, new, "-m", "archer2", "--fail-above", "5%", "--markdown"
    )
    assert page.stdout.splitlines()[0].endswith("%, passed")
    assert f"| react (solver.c:{REACT + 1}) | loop |" in page.stdout


def test_a_further_call_is_named(base, tmp_path):
    line = "    sum = norm(grid, cells);\n"
    more = "    for (int nth = 0; nth < 50; ++nth) MPI_Barrier(MPI_COMM_WORLD);\n"
    new = recorded(tmp_path / "new", SOURCE.replace(line, line + more), *COUNTED)
    cause = compare(base, new, "-m", "archer2", "--set", "node.ranks=1")["causes"][0]
    assert cause["name"].startswith("MPI_Barrier at solver.c:")
    assert (cause["kind"], cause["base_line"]) == ("call", None)


def test_measured_times_get_a_margin_and_cannot_be_set_against_counts(base, tmp_path):
    old, new = (recorded(tmp_path / str(steps), SOURCE, steps=steps) for steps in (100, 101))
    verdict = compare(old, new, "-m", "archer2")
    assert verdict["basis"] == "times"
    assert verdict["margin"] > 0.15
    assert verdict["warning_codes"][:2] == ["unlike-runs", "timing-noise"]
    said = shell.refusal("compare", base, new, "-m", "archer2")
    assert f"{new} has no memory trace, and {base} has no timing run" in said


def test_given_times_are_compared_as_they_are(tmp_path):
    old, new = (
        write_trace(tmp_path / str(work), *[[work, collective("barrier")]] * 2)
        for work in (9000, 9700)
    )
    verdict = compare(old, new, "-m", RING, "--fail-above", "5%", status=3)
    assert verdict["new_s"] - verdict["base_s"] == pytest.approx(700e-9)
    assert compare(new, old, "-m", RING, "--fail-above", "0%")["change"] < 0


@pytest.mark.parametrize("limit", ["5", "-1%", "nan%", ""])
def test_a_limit_is_a_percentage(limit):
    said = shell.refusal("compare", "a", "b", "-m", "hopper", "--fail-above", limit, status=2)
    assert "is not a percentage" in said


def test_loops_are_paired_across_insertions_and_new_names():
    def spots(*loops):
        return [Spot("loop", "", name, "a.c", line, 0, mark=mark) for name, line, mark in loops]

    base = spots(("f", 1, "a"), ("f", 2, "b"), ("f", 3, "c"), ("g", 8, "d"), ("h", 9, "e"))
    new = spots(
        ("f", 11, "new"), ("f", 12, "a"), ("f", 13, "edited"), ("f", 14, "c"), ("k", 18, "d")
    )
    lines = {(old and old.line, now and now.line) for old, now in paired(base, new)}
    assert lines == {(None, 11), (1, 12), (2, 13), (3, 14), (8, 18), (9, None)}
