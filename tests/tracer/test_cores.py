"""The wait for a core is not compute, and a recording knows how many cores its ranks used."""

import json
import os
import shutil

import pytest

from foretrace import explain, open_trace
from tests import shell
from tests.synthetic import predict
from tests.tracer.conftest import PROGRAMS

ON_ONE_CORE = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]


@pytest.fixture(scope="module")
def cores(tmp_path_factory):
    return shell.compile_mpi(PROGRAMS / "cores.c", tmp_path_factory.mktemp("cores"))


def _beside_a_hog(folder, *command):
    """The hog starts with the program, so that it does not slow the recorder's first build."""
    script = 'while :; do :; done & "$@"; status=$?; kill $!; exit $status'
    return shell.record(folder / "run", [*ON_ONE_CORE, "sh", "-c", script, "-", *command])


def _seconds(recording, *settings):
    return predict(recording, "hopper", *settings, compute="measured").summary["predicted_s"]


@pytest.mark.alone
@pytest.mark.parametrize("name", ["short", "sleeping", "polling", "inside", "delegating"])
def test_the_wait_for_a_busy_core_is_not_compute(cores, tmp_path, name):
    # Each works, sleeps or waits for its helper for 100 ms.
    summary = predict(_beside_a_hog(tmp_path, cores, name), "hopper", compute="measured").summary
    assert summary["recorded_s"] > 0.125
    assert 0.095 < summary["compute_s"] < 0.115
    assert not any("too long" in warning for warning in summary["warnings"])


def test_a_crowded_run_says_so_and_is_explained_without_its_wait(cores, tmp_path):
    trace = open_trace(_beside_a_hog(tmp_path, cores, "short"))
    assert "The cores were busy" in trace.info()["warnings"][0]
    assert "transfer" not in set(explain(trace).table("efficiencies")["name"])


def test_a_program_without_mpi_does_not_count_its_wait_either(tmp_path):
    text = "#include <time.h>\nint main(void) { while (clock() < CLOCKS_PER_SEC / 10) continue; }"
    summary = predict(
        _beside_a_hog(tmp_path, shell.compile_text(tmp_path, text)), "hopper", compute="measured"
    ).summary
    assert summary["recorded_s"] > 0.15
    assert 0.08 < summary["predicted_s"] < 0.11


def test_ranks_that_share_a_core_compute_and_start_as_if_they_did_not(phases, tmp_path):
    command = [*ON_ONE_CORE, *shell.mpirun(6), "--bind-to", "none", phases, "steps"]
    summary = predict(shell.record(tmp_path / "run", command), "hopper", compute="measured").summary
    assert summary["recorded_s"] > 6 * 4 * 0.04
    assert summary["predicted_s"] == pytest.approx(4 * 0.04, rel=0.1)
    assert "6 ranks shared 1 CPU while recording. Predictions leave out" in summary["warnings"][0]


@pytest.mark.parametrize("crowded", [False, True])
def test_threads_share_the_targets_cores_however_many_they_had(cores, tmp_path, crowded):
    recording = shell.record(tmp_path / "run", [*ON_ONE_CORE * crowded, cores, "together"])
    assert _seconds(recording, "node.cores=1") == pytest.approx(2 * 0.1, rel=0.15)
    assert _seconds(recording, "node.cores=2") == pytest.approx(0.1, rel=0.2)


@pytest.mark.alone
def test_many_threads_on_one_core_take_as_long_as_on_a_core_each(tmp_path, monkeypatch):
    (source := tmp_path / "team.c").write_text("""
    #include <mpi.h>
    #include <time.h>
    static long cpu_ns(void) {
      struct timespec now;
      clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
      return now.tv_sec * 1000000000 + now.tv_nsec;
    }
    int main(void) {
      MPI_Init(0, 0);
      for (int step = 0; step < 40; ++step) {
    #pragma omp parallel num_threads(32)
        for (long until = cpu_ns() + 500000; cpu_ns() < until;) continue;
      }
      MPI_Finalize();
    }
    """)
    shell.run("mpicc.openmpi", "-fopenmp", source, "-o", tmp_path / "team")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    recording = shell.record(tmp_path / "run", [*ON_ONE_CORE, tmp_path / "team"])
    assert _seconds(recording, "node.cores=64") == pytest.approx(40 * 0.0005, rel=0.3)


def test_a_thread_that_sleeps_takes_no_core(cores, tmp_path):
    recording = shell.record(tmp_path / "run", [cores, "delegating"])
    assert _seconds(recording, "node.cores=1") == pytest.approx(_seconds(recording), rel=0.02)


def test_sleep_is_not_stretched_where_ranks_share_a_core(cores, tmp_path):
    recording = shell.record(tmp_path / "run", [*shell.mpirun(2), cores, "sleeping"])
    shared = _seconds(recording, "node.cores=1", "node.ranks=2")
    assert shared == pytest.approx(4 * (2 * 0.010 + 0.015), rel=0.1)


def test_the_wait_of_a_thread_that_has_ended_is_in_doubt(cores, tmp_path):
    info = open_trace(_beside_a_hog(tmp_path, cores, "passing")).info()
    assert info["compute_s"] > 0.1
    assert any("one that has since ended" in warning for warning in info["warnings"])


def test_a_thread_that_joins_another_follows_its_pace(cores, tmp_path):
    command = [*ON_ONE_CORE, *shell.mpirun(2), "--bind-to", "none", cores, "joining"]
    recording = shell.record(tmp_path / "run", command)
    assert _seconds(recording) == pytest.approx(0.1 + 0.02, rel=0.15)
    far = ["node.shared_memory.latency=1 s", "mpi.collectives.barrier=dissemination"]
    slow = predict(recording, "hopper", *far, compute="measured")
    # The barrier's message and the helper's.
    assert slow.summary["predicted_s"] == pytest.approx(2 + 0.1 + 0.02, abs=0.02)
    waits = explain(slow, effort="brief").table("waits").groupby("kind", observed=True)["waiting_s"]
    assert waits.sum()["thread"] == pytest.approx(1 + 0.1, abs=0.02)


def test_a_recorder_that_saw_no_waits_still_warns_of_them(tmp_path):
    recording = shutil.copytree(shell.ROOT / "tests/formats/1/unfinished", tmp_path / "run")
    for log in recording.glob("parts/*/definitions.jsonl"):
        with log.open("a") as file:
            print(json.dumps({"cpus": [0]}), file=file)
    assert "it counts as compute" in open_trace(recording).info()["warnings"][0]
