"""How the parts of a measured interval carry over to another processor."""

import json
import shutil

import pytest

from foretrace import ForetraceError, load_machine, open_trace
from tests import shell
from tests.synthetic import predict

HOST = """
[node]
cores = 4
clock = "2 GHz"
cpu.width = 4
pages.fault = "1 us"
memory = { latency = "100 ns", bandwidth = "16 GB/s", shared_bandwidth = "32 GB/s" }
caches = [{ name = "L1", size = "32 KiB", latency = "4 cycles" }]
"""
PROGRAM = """
#include <mpi.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int argc, char** argv) {
  MPI_Init(0, 0);
  if (argv[1][0] == 'w') for (volatile long i = 0; i < 20000000; ++i) continue;
  if (argv[1][0] == 's') usleep(50000);
  if (argv[1][0] == 'f') {
    char* pages = mmap(0, 5000 * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, 5000 * 4096, MADV_NOHUGEPAGE);
    for (int page = 0; page < 5000; ++page) pages[page * 4096] = 1;
  }
  MPI_Finalize();
}
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scaling")
    (folder / "program.c").write_text(PROGRAM)
    program = shell.compile_mpi(folder / "program.c", folder)
    return {
        name: shell.record(folder / name, [*shell.mpirun(1), program, name])
        for name in ("works", "sleeps", "faults")
    }


@pytest.fixture
def host(tmp_path):
    (path := tmp_path / "host.toml").write_text(HOST)
    return path


def _summary(recording, host, *settings, **options):
    return predict(recording, host, *settings, source=load_machine(host), **options).summary


def _factor(recording, host, *settings):
    measured_s = open_trace(recording).info()["compute_s"]
    return pytest.approx(_summary(recording, host, *settings)["predicted_s"] / measured_s, rel=0.03)


def test_work_takes_the_mean_of_the_cores_and_the_memorys_ratio(runs, host):
    assert _factor(runs["works"], host) == 1
    assert _factor(runs["works"], host, "node.clock=0.5 GHz") == (4 * 1) ** 0.5
    assert _factor(runs["works"], host, "node.cpu.width=0.25") == (16**0.5 * 1) ** 0.5
    assert _factor(runs["works"], host, "node.clock=1 GHz", "node.memory.bandwidth=2 GB/s") == 4


def test_the_range_spans_both_ratios(runs, host):
    measured_s = open_trace(runs["works"]).info()["compute_s"]
    summary = _summary(runs["works"], host, "node.memory.bandwidth=1 GB/s", with_range=True)
    assert summary["compute"] == "scaled"
    assert 0.7 < summary["low_s"] / measured_s < 1
    assert 16 < summary["high_s"] / measured_s < 22
    assert "by 1.00 if the core bounds it, and by 16.00 if" in summary["assumptions"][0]


def test_ranks_that_fill_a_node_share_its_bandwidth(stencil, host, tmp_path):
    recording = shell.record(tmp_path / "run", [*shell.mpirun(4), stencil, 600, 10])
    full, spread = (
        _summary(recording, host, "network={topology='mesh', shape=[4]}", f"node.ranks={ranks}")
        for ranks in (4, 1)
    )
    # Four ranks have 8 GB/s each, and one has 16.
    assert "and by 1.00 if the memory" in full["assumptions"][0]
    assert "and by 0.50 if the memory" in spread["assumptions"][0]


@pytest.mark.parametrize(("compiler", "power"), [("gcc", 0.25), ("foretrace", 0.5)])
def test_only_a_part_of_the_hosts_error_recurs_on_another_processor(tmp_path, compiler, power):
    (source := tmp_path / "chain.c").write_text(
        "volatile double cell = 1;\n"
        "int main(void) { double x = cell; for (int i = 0; i < 9000000; ++i) x = 2 / x; cell = x; }"
    )
    program = tmp_path / "chain"
    if compiler == "gcc":
        shell.run("gcc", "-O1", source, "-o", program)
    else:
        shell.foretrace("cc", "-O1", source, "-o", program)
    recording = shell.record(tmp_path / "run", [program], "--memory", "sampled")
    measured_s = open_trace(recording).info()["compute_s"]
    # The model of this host is 1.8 times too fast.
    model_s = measured_s / 1.8
    costs = f'cpu.model = "aarch64"\ncpu.division.latency = "{model_s / 9e6 * 1e9:.6f} ns"'
    (host := tmp_path / "host.toml").write_text(HOST.replace("cpu.width = 4", costs))
    assert _summary(recording, host)["predicted_s"] == pytest.approx(measured_s, rel=0.01)
    # It differs in a key that this loop does not feel.
    keys = host.read_text().replace(costs, f'{costs}\ncpu.sqrt.latency = "9 ns"')
    (twin := tmp_path / "twin.toml").write_text(f'description = "A twin"\n{keys}')

    def on_twin(**options):
        return predict(recording, twin, source=load_machine(host), **options).summary

    other = on_twin()["predicted_s"]
    assert other == pytest.approx(model_s * 1.8**power, rel=0.03)
    ranged = on_twin(with_range=True)
    assert ranged["high_s"] > 0.99 * measured_s
    assert f"compute takes {100 * (measured_s / other - 1):.0f} % more" in ranged["assumptions"][0]
    assert on_twin(compute="amm")["predicted_s"] == pytest.approx(measured_s, rel=0.01)

    # A copy of a calibration is no other processor, whatever it is called.
    for path in (host, twin):
        path.write_text(f'fingerprint = "0123456789abcdef"\n{path.read_text()}')
    assert on_twin()["predicted_s"] == pytest.approx(measured_s, rel=0.01)

    assert "slow-model" not in on_twin()["warning_codes"]
    slow = load_machine(host, [f"node.cpu.division.latency={3 * measured_s / 9e6 * 1e9:.6f} ns"])
    warnings = predict(recording, host, source=slow).summary["warnings"]
    assert "The model takes 3.0 times the measured compute time" in " ".join(warnings)


def test_sleep_is_not_scaled(runs, host):
    assert _factor(runs["sleeps"], host, "node.clock=0.5 GHz") == 1


def test_page_faults_cost_what_they_cost_on_the_target(runs, host):
    host.write_text(HOST.replace("1 us", "100 ns"))
    same, dear, huge = (
        _summary(runs["faults"], host, *settings)["predicted_s"]
        for settings in (
            [],
            ["node.pages.fault=1 ms"],
            ["node.pages.fault=1 ms", "node.pages.size=2 MiB"],
        )
    )
    assert dear - same == pytest.approx(5000 * 1e-3, rel=0.02)
    assert huge - same == pytest.approx(5000 * (1e-3 / 512 - 1e-7), rel=0.02)


@pytest.mark.parametrize(
    ("machine", "settings", "options", "model"),
    [
        ("genoa", [], {}, "scaled"),
        ("genoa", ["node.compute_scale=1"], {}, "measured"),
        ("genoa", [], {"compute": "measured"}, "measured"),
        ("local", [], {}, "measured"),
        ("local", ["node.clock=1 GHz"], {}, "scaled"),
        (shell.SAMPLES / "machines/ring.toml", [], {}, "measured"),
    ],
)
def test_compute_is_scaled_for_another_processor_alone(runs, machine, settings, options, model):
    assert predict(runs["works"], machine, *settings, **options).summary["compute"] == model


def test_a_recording_has_its_hosts_measured_speed(runs, tmp_path):
    path = shutil.copytree(runs["works"], tmp_path / "run") / "recording.json"
    manifest = json.loads(path.read_text())
    assert 0.5e9 < manifest["host"]["measured_clock_hz"] < 7e9
    before = predict(path.parent, "genoa").summary["predicted_s"]
    manifest["host"]["measured_clock_hz"] *= 2
    manifest["host"]["memory_bytes_per_s"] *= 2
    path.write_text(json.dumps(manifest))
    assert predict(path.parent, "genoa").summary["predicted_s"] == pytest.approx(
        2 * before, rel=0.03
    )


def test_without_a_host_only_the_network_changes_and_the_answer_says_so(write):
    trace = write([5])
    assert "only the network was changed" in predict(trace, "genoa").summary["assumptions"][0]
    with pytest.raises(ForetraceError, match="--compute scaled needs the host of the run"):
        predict(trace, "genoa", compute="scaled")
