"""Compute intervals re-timed from reuse distances."""

from functools import partial

import pytest

from foretrace import ForetraceError, load_machine, open_trace
from tests import shell
from tests.replay.conftest import RING
from tests.synthetic import predict as predict_by, recorded_compute_s

predict = partial(predict_by, compute="amm")

MACHINE = """
[node]
cores = 4
clock = "1 GHz"
memory = { latency = "100 ns", bandwidth = "0.5 GB/s" }
caches = [
  { name = "L1", size = "16 KiB", latency = "2 cycles", bandwidth = "8 B/cycle" },
  { name = "L2", size = "1 MiB", shared_by = 4, latency = "10 cycles", bandwidth = "2 B/cycle" },
]
"""
# Three sweeps over 1,000 lines, with two 8-byte loads from each.
SWEEPS = """
_Alignas(64) volatile long lines[1000][8];
int main(void) {
#pragma nounroll
  for (int line = 0; line < 3000; ++line) lines[line % 1000][0], lines[line % 1000][1];
}
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    path = tmp_path_factory.mktemp("machine") / "machine.toml"
    path.write_text(MACHINE)
    return path


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    program = shell.compile_text(folder, SWEEPS, "-O2", "-w")
    return shell.record(folder / "recording", [program], "--memory", "exact", "--once")


def test_memory_time_is_the_papers_equation(sweeps, machine):
    summary = predict(sweeps, machine).summary
    from_l1, from_l2, from_memory = 3000 * (2 + 7 / 8), 2000 * (10 + 7 / 2), 1000 * (100 + 7 * 2)
    assert summary["predicted_s"] * 1e9 == pytest.approx(from_l1 + from_l2 + from_memory, abs=1e-3)
    assert (summary["compute"], summary["recorded_s"], summary["slowdown"]) == ("amm", None, None)


def test_cpu_time_has_a_throughput_mode_and_a_latency_mode(sweeps, machine):
    operations = open_trace(sweeps).table("blocks")["operations"].sum()
    cost = 'node.cpu.operation={latency = "4 cycles", interval = "0.5 cycles"}'
    memory, throughput, latency = (
        predict(sweeps, machine, *settings).summary["predicted_s"] * 1e9
        for settings in ([], [cost], [cost, "node.cpu.mode=latency"])
    )
    assert throughput - memory == pytest.approx(4 + (operations - 1) * 0.5)
    assert latency - memory == pytest.approx(operations * 4)


def test_a_recording_without_a_timing_run_has_nothing_measured(sweeps, machine):
    with pytest.raises(ForetraceError, match="recorded with --once"):
        predict(sweeps, machine, compute="measured")
    with pytest.raises(ForetraceError, match=r"the amm model needs node\.caches"):
        predict(sweeps, RING)


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    program = tmp_path_factory.mktemp("stream") / "stream"
    shell.foretrace("cc", "-O2", shell.SAMPLES / "stream.c", "-o", program)
    return program


@pytest.mark.parametrize("once", [[], ["--once"]], ids=["paired", "once"])
@pytest.mark.parametrize(("kibibytes", "slows"), [(900, True), (96, False)])
def test_halving_a_cache_slows_only_what_no_longer_fits(
    stream, machine, tmp_path, once, kibibytes, slows
):
    command = [stream, kibibytes * 1024 // 24, 20]
    recording = shell.record(tmp_path / "recording", command, "--memory", "exact", *once)
    source = load_machine(
        machine, ["node.caches.L2.ways=16", "node.clock=10 MHz", "node.memory.latency=100 cycles"]
    )
    whole, halved = (
        predict(
            recording, machine, *source.settings, f"node.caches.L2.size={size}", source=source
        ).summary["predicted_s"]
        for size in ("1 MiB", "512 KiB")
    )
    assert halved > 1.5 * whole if slows else halved == pytest.approx(whole, rel=1e-4)


def test_on_its_own_source_a_recording_keeps_its_measured_compute(stencil_recording, machine):
    """If its ranks lacked cores, their intervals share that time anew."""
    recorded_s = recorded_compute_s(stencil_recording, machine)
    retimed = predict(stencil_recording, machine, source=load_machine(machine)).summary
    assert retimed["compute_s"] == pytest.approx(recorded_s, rel=1e-4)
    assert retimed["unmatched_share"] == 0


def test_a_slower_clock_scales_the_traced_intervals(stream, machine, tmp_path):
    recording = shell.record(tmp_path / "recording", [stream, 1000, 10], "--memory", "exact")
    # So slow that the model covers the whole measured time, however busy the host was.
    source, target = (
        [f"node.clock={clock} kHz", "node.memory={latency = '100 cycles', bandwidth = '1 B/cycle'}"]
        for clock in (200, 100)
    )
    summary = predict(recording, machine, *target, source=load_machine(machine, source)).summary
    assert summary["predicted_s"] == pytest.approx(2 * open_trace(recording).info()["compute_s"])


def test_ranks_that_share_a_cache_share_its_capacity(stencil_recording, machine):
    # A rank's two tiles take 2 × 34 × 34 × 8 B = 18 KiB.
    small = ["node.caches.L1.size=1 KiB", "node.caches.L2.size=32 KiB"]
    shared, private = (
        predict(
            stencil_recording,
            machine,
            *small,
            f"node.caches.L2.shared_by={cores}",
            source=load_machine(machine),
        )
        for cores in (4, 1)
    )
    assert shared.summary["compute_s"] > private.summary["compute_s"]
    assert shared.table("caches")["miss_ratio"][1] > 5 * private.table("caches")["miss_ratio"][1]


def test_costs_that_a_machine_leaves_out_are_named(sweeps, machine):
    warnings = " ".join(predict(sweeps, machine, "node.caches.L2.latency=0 ns").summary["warnings"])
    assert "no cost for node.caches.L2.latency, node.cpu.operation" in warnings
    assert "not traced, counts as nothing" in warnings


def test_a_few_references_do_not_rescale_a_long_library_call(machine, tmp_path):
    text = "#include <unistd.h>\nvolatile long cell; int main(void) { cell = 1; usleep(50000); }"
    program = shell.compile_text(tmp_path, text, "-O1")
    recording = shell.record(tmp_path / "recording", [program], "--memory", "exact")
    slower = ["node.memory.latency=214 ns"]
    summary = predict(recording, machine, *slower, source=load_machine(machine)).summary
    # The one reference takes twice its 100 + 7 * 2 ns, and twice that much is scaled.
    measured_s = open_trace(recording).info()["compute_s"]
    assert (summary["predicted_s"] - measured_s) * 1e9 == pytest.approx(2 * 114)
    assert "explains only 0 %" in summary["warnings"][-1]


def test_amm_needs_a_memory_trace(write, machine):
    with pytest.raises(ForetraceError, match="has no memory trace"):
        predict(write([5]), machine, compute="amm")
