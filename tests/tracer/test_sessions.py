"""Programs that reach MPI through sessions, with MPI_Init or without it."""

import pytest

from foretrace import open_trace
from foretrace.tracer.stopwatch.run import time_run
from tests import shell
from tests.otf2_oracle import assert_otf2_print_is_content
from tests.tracer.conftest import PROGRAMS, lacks, spread_out


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    return shell.compile_mpi(PROGRAMS / "sessions.c", tmp_path_factory.mktemp("sessions"), "mpich")


def assert_all_work_is_there(recording, steps):
    assert_otf2_print_is_content(recording)
    rounds = 5 * steps.count("w")
    assert open_trace(recording).info()["collectives"]["barrier"] == 2 * rounds
    summary = spread_out(recording).summary
    assert (summary["messages"], summary["bytes"]) == (rounds, 100 * rounds)
    assert lacks(summary["warnings"]) == []


@pytest.mark.parametrize("steps", ["SwE", "SwIwFwE", "ISwEF"], ids=["only", "before", "after"])
def test_sessions_are_recorded(sessions, tmp_path, steps):
    command = [*shell.mpirun(2, "mpich"), sessions, steps]
    assert_all_work_is_there(shell.record(tmp_path / "run", command), steps)


def test_the_stopwatch_times_a_session(sessions, tmp_path):
    timed = time_run([*map(str, shell.mpirun(2, "mpich")), str(sessions), "SwE"], tmp_path)
    assert timed.ranks == 2
    assert timed.seconds > 0
