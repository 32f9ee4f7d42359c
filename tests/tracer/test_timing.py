"""What counts as compute: the CPU clock, polling loops and MPI_Pcontrol."""

import pytest

from foretrace import open_trace
from tests import shell
from tests.otf2_oracle import assert_otf2_print_is_content
from tests.synthetic import predict
from tests.tracer.conftest import lacks, spread_out


def _event_bytes(recording):
    return sum(path.stat().st_size for path in recording.glob("traces/*.evt"))


@pytest.mark.slow
def test_the_cpu_clock_lets_64_ranks_share_one_core(phases, tmp_path):
    command = ["taskset", "-c", "0", *shell.mpirun(64), "--bind-to", "none", phases, "steps"]
    recording = shell.record(tmp_path / "run", command, "--clock", "cpu")
    summary = predict(recording, "hopper", compute="measured").summary
    assert summary["recorded_s"] > 64 * 4 * 0.04
    assert summary["compute_s"] == pytest.approx(4 * 0.04, rel=0.1)
    assert summary["predicted_s"] < 3 * summary["compute_s"]
    assert "Compute is CPU time" in summary["warnings"][0]


@pytest.mark.parametrize("clock", ["wall", "cpu"])
def test_only_the_wall_clock_gives_a_slowdown(phases, tmp_path, clock):
    command = ["taskset", "-c", "0", *shell.mpirun(2), "--bind-to", "none", phases, "truncated"]
    recording = shell.record(tmp_path / "run", command, "--clock", clock)
    summary = shell.foretrace_json("replay", recording, "-m", "hopper")
    ratio = summary["predicted_s"] / summary["recorded_s"]
    assert summary["slowdown"] == (None if clock == "cpu" else ratio)
    assert ("no slowdown is given" in summary["warnings"][0]) == (clock == "cpu")
    assert ("×" in shell.foretrace("replay", recording, "-m", "hopper").stdout) == (clock == "wall")


def test_a_million_empty_tests_stay_small(phases, tmp_path):
    recording = shell.record(tmp_path / "run", [*shell.mpirun(2), phases, "million"])
    assert_otf2_print_is_content(recording)
    assert _event_bytes(recording) < 100_000
    assert spread_out(recording).summary["messages"] == 2


@pytest.mark.alone
@pytest.mark.parametrize("clock", ["wall", "cpu"])
@pytest.mark.parametrize("loop", ["spinning", "sleeping"])
def test_a_polling_loop_waits_for_its_message(phases, tmp_path, loop, clock):
    recording = shell.record(tmp_path / "run", [*shell.mpirun(2), phases, loop], "--clock", clock)
    result = spread_out(recording)
    assert result.summary["recorded_s"] > 0.3
    assert result.table("ranks")["compute_s"][1] < result.summary["recorded_s"] / 5


@pytest.mark.alone
@pytest.mark.parametrize("eager_limit", ["0 B", "1 KiB"])
def test_a_probe_waits_for_its_message_but_does_not_receive_it(phases, tmp_path, eager_limit):
    command = [*shell.mpirun(2), phases, "probing"]
    recording = shell.record(tmp_path / "run", command, "--clock", "cpu")
    settings = ("node.ranks=1", f"mpi.eager_limit={eager_limit}")
    summary = predict(recording, "tinis", *settings, compute="measured").summary
    assert summary["predicted_s"] == pytest.approx(3 * 0.020, rel=0.1)


def test_a_truncated_receive_has_taken_its_message(phases, tmp_path):
    result = spread_out(shell.record(tmp_path / "run", [*shell.mpirun(2), phases, "truncated"]))
    assert list(result.table("transfers")["bytes"]) == [8, 9, 10]
    assert lacks(result.summary["warnings"]) == []


@pytest.mark.alone
def test_work_that_the_cpu_clock_does_not_see_is_reported(phases, tmp_path):
    recording = shell.record(tmp_path / "run", [phases, "delegating"], "--clock", "cpu")
    assert "predictions may be too fast" in open_trace(recording).info()["warnings"][-1]


@pytest.fixture(scope="module")
def switched(phases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("switched") / "run"
    return shell.record(folder, [*shell.mpirun(2), phases, "switched"], "--clock", "cpu")


@pytest.mark.alone
def test_pcontrol_leaves_out_what_it_switches_off(switched):
    assert_otf2_print_is_content(switched)
    assert _event_bytes(switched) < 2000
    info = open_trace(switched).info()
    assert (info["messages"], info["collectives"]) == (2, {"barrier": 2})
    assert "MPI_Pcontrol" in info["selection"]
    assert info["duration_s"] < info["whole_duration_s"] - 0.25
    result = spread_out(switched)
    assert list(result.table("transfers").query("operation == 'send'")["bytes"]) == [3, 4]
    assert result.summary["compute_s"] == pytest.approx(0.030, rel=0.1)
    (warning,) = lacks(info["warnings"])
    assert warning.startswith("1 send, receive or collective call has a partner outside")


@pytest.mark.alone
def test_pcontrol_marks_regions(switched):
    options = ("-m", "tinis", "--compute", "measured", "--region", "pcontrol-5")
    summary = shell.foretrace_json("replay", switched, *options)
    assert (summary["messages"], summary["bytes"]) == (1, 4)
    assert summary["compute_s"] == pytest.approx(0.020, rel=0.1)


def test_the_memory_run_is_switched_too(tmp_path):
    source = tmp_path / "passes.c"
    source.write_text("""
        #include <mpi.h>
        volatile char data[64 * 1000];
        static void touch(int lines) { for (int n = 0; n < lines; ++n) data[64 * n] = 1; }
        int main(void) {
          MPI_Init(0, 0); MPI_Pcontrol(0); touch(1000); MPI_Barrier(MPI_COMM_WORLD);
          MPI_Pcontrol(1); touch(300); return MPI_Finalize();
        }""")
    program = shell.compile_mpi(source, tmp_path, instrumented=True)
    recording = shell.record(tmp_path / "run", [program], "--memory", "exact")
    assert shell.foretrace_json("reuse", recording)["references"] == 300
    assert predict(recording, "hopper").summary["unmatched_share"] == 0
