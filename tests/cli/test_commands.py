"""The contract that scripts rely on: keys, streams and exit statuses."""

import pytest

from foretrace.replay import preset_names
from tests import shell
from tests.synthetic import recv, send, write_trace

RING = shell.SAMPLES / "machines/ring.toml"


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "trace", [send(3, 1000)], [], [], [recv(0).lasting(8000)])


def test_info(trace):
    expected = {
        "ranks": 4,
        "duration_s": 8e-6,
        "messages": 1,
        "bytes": 1000,
        "collectives": {},
        "warnings": [],
    }
    assert expected.items() <= shell.foretrace_json("info", trace).items()
    assert "duration      8 µs" in shell.foretrace("info", trace).stdout


def test_replay(trace):
    expected = {"predicted_s": 4e-6, "recorded_s": 8e-6, "slowdown": 0.5, "ranks": 4, "messages": 1}
    expected |= {"bytes": 1000, "hops": 3, "energy_j": None, "jobs": [], "warnings": []}
    assert expected.items() <= shell.foretrace_json("replay", trace, "-m", RING).items()
    faster = ["--set", 'network.link.latency="2 us"', "--set", "network.shape=[4]"]
    assert shell.foretrace_json("replay", trace, "-m", RING, *faster)["predicted_s"] == 3e-6
    assert shell.foretrace("replay", trace, "-m", RING).stdout.split()[10:22] == [
        "ring", "4", "4", "8", "µs", "4", "µs", "2.64", "to", "10.4", "µs", "0.50×",
    ]  # fmt: skip


def test_machine(tmp_path):
    expected = {"nodes": 8, "switches": 8, "links": 8, "diameter": 4}
    assert expected.items() <= shell.foretrace_json("machine", RING).items()
    assert list(shell.foretrace_json("machine")) == preset_names()
    (tmp_path / "mine.toml").write_text(shell.foretrace("machine", "local", "--toml").stdout)
    assert shell.foretrace_json("machine", tmp_path / "mine.toml") == shell.foretrace_json(
        "machine", "local"
    )


def test_reuse(stencil_recording):
    found = shell.foretrace_json(
        "reuse", stencil_recording, "--cache", "1K:2:64", "--cache", "1MiB:16:64"
    )
    small, large = (cache["misses"] for cache in found["caches"])
    assert found["cold"] == large < small < found["references"]
    assert "first touch" in shell.foretrace("reuse", stencil_recording).stdout


def test_failures_have_status_1_and_name_the_file(trace, tmp_path):
    assert "nowhere: no such file or folder" in shell.refusal("info", tmp_path / "nowhere")
    assert "ring.toml: not a trace" in shell.refusal("reuse", RING)
    assert "traces.def: not a valid machine file" in shell.refusal(
        "replay", trace, "-m", trace / "traces.def"
    )
    assert "too few nodes" in shell.refusal(
        "replay", trace, "-m", RING, "--set", "network.shape=[2]"
    )
    assert "has no memory trace" in shell.refusal("reuse", trace)
    stuck = write_trace(tmp_path / "stuck", [recv(1)], [recv(0)])
    assert "rank 1 waits in MPI_Recv" in shell.refusal("replay", stuck, "-m", RING)


@pytest.mark.parametrize(
    "arguments",
    [
        ["replay", "trace"],
        ["reuse", "trace", "--cache", "32K:7:64"],
        ["record", "--once", "--", "true"],
        ["replay", "trace", "-m", "hopper", "-m", "tinis"],
        ["record"],
        ["machine", "--toml"],
    ],
)
def test_wrong_usage_has_status_2(arguments):
    assert "Error:" in shell.refusal(*arguments, status=2)


@pytest.mark.slow
def test_the_demo_runs_the_whole_chain_and_can_run_again(tmp_path):
    for _ in range(2):
        output = shell.foretrace("demo", cwd=tmp_path).stdout
    assert output.count("1. memory bandwidth, relax (stencil.c:") == 3
    curves = [line.split()[0] for line in output.splitlines() if " 24000 " in line]
    assert curves == ["archer2"] * 4 + ["lumi"] * 4 + ["fritz"] * 4
    assert "What limits it on lumi" in (tmp_path / "foretrace-demo/scaling.html").read_text()
    assert "Reuse profile" in (tmp_path / "foretrace-demo/report.html").read_text()
