"""Extrapolation, against recordings of the large input itself."""

import os
from pathlib import Path

import pytest

from foretrace import extrapolate, load_machine, open_trace, predict
from tests import public, shell

MACHINE = """
[node]
clock = "1 GHz"
memory = { latency = "100 ns", bandwidth = "1 GB/s" }
caches = [{ size = "512 KiB", latency = "4 cycles" }]
cpu.width = 4
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Jacobi on grids of which the largest has 156 KiB, and on one of 2.5 MiB."""
    folder = tmp_path_factory.mktemp("sizes")
    (folder / "machine.toml").write_text(MACHINE)
    shell.foretrace("cc", "-O2", shell.SAMPLES / "kernels/jacobi.c", "-o", folder / "jacobi")
    for n in (42, 62, 82, 102, 402):
        shell.record(folder / str(n), [folder / "jacobi", n, 20], "--memory", "sampled", "--once")
    return folder


def _arguments(folder, *sizes):
    return [
        "extrapolate",
        *(f"{n}={folder / str(n)}" for n in sizes),
        "-m",
        folder / "machine.toml",
    ]


def test_counts_profile_and_time_at_16_times_the_work_across_a_cache_boundary(folder):
    found = shell.foretrace_json(*_arguments(folder, 102, 42, 62, 82), "--to", 402)
    public.check_json("extrapolate --to", found)
    truth = shell.foretrace_json("reuse", folder / "402")
    assert found["references"] == pytest.approx(truth["references"], rel=0.04)
    assert found["footprint_bytes"] == pytest.approx(16 * 402**2, rel=0.02)
    far = [
        next(r["references"] for r in each["profile"] if r["distance"] == "< 4 MiB")
        for each in (found, truth)
    ]
    assert far[0] == pytest.approx(far[1], rel=0.1)
    assert (found["blocks"][0]["function"], found["blocks"][0]["law"]) == ("sweep", "n^2")

    small, large = (
        shell.foretrace_json("replay", folder / n, "-m", folder / "machine.toml")["predicted_s"]
        for n in ("102", "402")
    )
    assert large > 3 * 16 * small
    assert found["predicted_s"] == pytest.approx(large, rel=0.1)
    assert found["low_s"] <= found["predicted_s"] <= found["high_s"]
    assert not any("poor" in warning for warning in found["warnings"])
    assert "n^2" in shell.foretrace(*_arguments(folder, 42, 62, 82), "--to", "1e3").stdout


@pytest.mark.slow
def test_messages_grow_with_the_input(stencil, tmp_path):
    for n in (40, 60, 80, 100, 400):
        command = [*shell.mpirun(2), stencil, n, 20]
        shell.record(tmp_path / str(n), command, "--memory", "sampled", "--once")
    (tmp_path / "machine.toml").write_text(
        MACHINE + 'ranks = 2\nshared_memory = { latency = "20 us", bandwidth = "1 MB/s" }'
    )
    found = shell.foretrace_json(*_arguments(tmp_path, 40, 60, 80, 100), "--to", 400)
    truth = shell.foretrace_json("replay", tmp_path / "400", "-m", tmp_path / "machine.toml")
    # A row of 400 doubles takes 3.2 ms, in each of the 20 steps.
    assert found["predicted_s"] - found["compute_s"] == pytest.approx(20 * 3.2e-3, rel=0.1)
    assert found["predicted_s"] == pytest.approx(truth["predicted_s"], rel=0.1)


@pytest.mark.slow
def test_the_alignment_of_a_small_array_does_not_spoil_the_fit(tmp_path):
    """Which access of an unrolled loop comes first to a line depends on where the array starts."""
    text = """
    #include <stdlib.h>
    _Alignas(64) volatile double cells[1 << 18];
    int main(int argc, char** argv) {
      const long n = atol(argv[1]), start = n % 7;
      for (int pass = 0; pass < 9; ++pass)
    #pragma unroll 8
        for (long i = 0; i < n; ++i) cells[start + i] = i;
    }
    """
    program = shell.compile_text(tmp_path, text, "-O2")
    for n in (8000, 12000, 16000, 24000, 240000):
        shell.record(tmp_path / str(n), [program, n], "--memory", "exact", "--once")
    (tmp_path / "machine.toml").write_text(MACHINE)
    found = shell.foretrace_json(*_arguments(tmp_path, 8000, 12000, 16000, 24000), "--to", 240000)
    truth = shell.foretrace_json("replay", tmp_path / "240000", "-m", tmp_path / "machine.toml")
    assert found["footprint_bytes"] == pytest.approx(8 * 240000, rel=0.01)
    assert found["predicted_s"] == pytest.approx(truth["predicted_s"], rel=0.05)


def test_sizes_that_do_not_describe_the_runs_give_a_warning(folder):
    pairs = [f"{size}={folder / name}" for size, name in enumerate(["82", "42", "102", "62"], 10)]
    assert "The fit is poor" in shell.foretrace("extrapolate", *pairs, "--to", 100).stderr


def test_a_setting_is_called_idle_only_if_the_model_of_the_series_lacks_it(tmp_path):
    shell.run(
        "gcc", "-O2", shell.SAMPLES / "kernels/jacobi.c", "-o", program := tmp_path / "jacobi"
    )
    runs = [
        (n, open_trace(shell.record(tmp_path / str(n), [program, n, 20], "--memory", "sampled")))
        for n in (40, 80)
    ]
    machine = load_machine("genoa", ["node.cpu.fetched_lines=1", "node.clock=2 GHz"])
    for compute, idle in (("overlap", 0), ("measured", 2)):
        summary = predict(extrapolate(runs, size=200), machine, compute=compute).summary
        assert summary["warning_codes"].count("unused-setting") == idle


def test_what_cannot_be_extrapolated_is_refused(folder, stencil_recording):
    three = _arguments(folder, 42, 62, 82)
    assert "is the same recording as" in shell.refusal(*three, f"9={folder / '42'}", "--to", 100)
    assert "over a million times" in shell.refusal(*three, "--to", "1e9")
    assert "'nan' is not a size" in shell.refusal(*three, "--to", "nan", status=2)
    assert "write SIZE=RECORDING" in shell.refusal(*three, folder, "--to", 100, status=2)
    assert "ran different code" in shell.refusal(*three, f"9={stencil_recording}", "--to", 99)


def test_sizes_for_each_peer_groups_and_one_sided_calls_are_those_of_a_real_run(tmp_path):
    program = shell.compile_mpi(Path(__file__).with_name("every_pattern.c"), tmp_path)
    *small, real = (
        (
            size,
            open_trace(
                shell.record(tmp_path / f"{size}-{ranks}", [*shell.mpirun(ranks), program, size])
            ),
        )
        for size, ranks in ((57600, 4), (115200, 4), (57600, 6), (115200, 8), (460800, 16))
    )
    machine = load_machine("hopper", ["node.ranks=1"])
    ours, theirs = (
        predict(job, machine, keep_transfers=True)
        .table("pairs")
        .groupby("site", observed=True)[["messages", "bytes"]]
        .sum()
        for job in (extrapolate(small, size=460800, ranks=16), real[1])
    )
    assert len(theirs) > 10
    # At the ends of the ring, two of the eight pairs lack a rank.
    assert ours.compare(theirs).to_numpy().tolist() == [[6, 8, 6 * 64, 8 * 64]]


def test_the_noise_of_ranks_that_share_a_core_is_no_imbalance(tmp_path):
    """All ranks do the same, so any waiting at the barrier would come from the host."""
    (source := tmp_path / "even.c").write_text("""
    #include <mpi.h>
    #include <stdlib.h>
    volatile double cells[1 << 16];
    int main(int argc, char** argv) {
      MPI_Init(&argc, &argv);
      for (int step = 0, n = atoi(argv[1]); step < 100; ++step) {
        for (int i = 0; i < n; ++i) cells[i] += 1;
        MPI_Barrier(MPI_COMM_WORLD);
      }
      return MPI_Finalize();
    }
    """)
    program = shell.compile_mpi(source, tmp_path, instrumented=True)
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    command = [*one_core, *shell.mpirun(6), "--bind-to", "none", program, 40_000]
    trace = open_trace(shell.record(tmp_path / "run", command, "--memory", "sampled"))
    times = predict(trace, load_machine("genoa"), keep_timeline=True).table("timeline")
    gaps = times["entered_s"] - times.groupby("rank")["left_s"].shift()
    steps = gaps[times["function"] == "MPI_Barrier"]
    assert steps.quantile(0.95) < 1.02 * steps.quantile(0.05)


def test_a_crowded_binary_extrapolates_to_its_own_replay(tmp_path):
    program = shell.compile_mpi(shell.SAMPLES / "stencil.c", tmp_path, instrumented=False)
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    command = [*one_core, *shell.mpirun(2), "--bind-to", "none", program]
    runs = [
        (n, open_trace(shell.record(tmp_path / str(n), [*command, n, 100], "--memory", "sampled")))
        for n in (200, 400)
    ]
    ours, theirs = (
        predict(job, load_machine("genoa")).summary["compute_s"]
        for job in (extrapolate(runs, size=400), runs[-1][1])
    )
    assert ours == pytest.approx(theirs, rel=0.01)
