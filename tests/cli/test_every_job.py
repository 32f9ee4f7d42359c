"""Five commands take every kind of job. Each job here computes for 5 µs and then sends 1,000 B to
the next node of the ring, where a hop takes 1 µs and a byte 1 ns."""

import json

import pandas as pd
import pytest

from tests import shell
from tests.synthetic import recv, send, write_trace

RING = shell.SAMPLES / "machines/ring.toml"
SECONDS = pytest.approx(5e-6 + 1e-6 + 1000e-9, rel=1e-12)
MOTIFS = ["Compute compute=5us", "Stream bytes=1000"]
SKELETON = """
from foretrace.skeleton import compute

def main(comm, size):
    print("not a result")
    compute(5e-6)
    comm.Recv(None, 0) if comm.rank else comm.Send(size, 1)
"""
JOBS = {
    "trace": ["run"],
    "motifs": [word for line in MOTIFS for word in ("--motif", line)] + ["--ranks", 2],
    "skeleton": ["sketch.py", "--ranks", 2, "--arg", "size=1000"],
    "workload": ["jobs.txt"],
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_trace(tmp_path / "run", [5000, send(1, 1000)], [5000, recv(0)])
    (tmp_path / "sketch.py").write_text(SKELETON)
    lines = "".join(f"[MOTIF] {line}\n" for line in MOTIFS)
    (tmp_path / "jobs.txt").write_text(f"[JOB_NAME] only\n[NID_LIST] 0,1\n{lines}")


@pytest.fixture(params=JOBS)
def job(request):
    return JOBS[request.param]


def test_info(job):
    found = shell.foretrace_json("info", *job)
    assert [found[key] for key in ("ranks", "messages", "bytes")] == [2, 1, 1000]
    assert found["compute_s"] == pytest.approx(5e-6)
    assert found.keys() == shell.foretrace_json("info", "run").keys()
    assert "messages      1 (1" in shell.foretrace("info", *job).stdout


def test_replay(job):
    assert shell.foretrace_json("replay", *job, "-m", RING)["predicted_s"] == SECONDS


def test_report(job, tmp_path):
    assert " 7 µs " in shell.foretrace("report", *job, "-m", RING, "--effort", "brief").stdout
    assert "7 µs" in (tmp_path / "report.html").read_text()


def test_sweep(job):
    latencies = 'network.link.latency=["1 us", "3 us"]'
    points = shell.foretrace_json("sweep", *job, "-m", RING, "--vary", latencies)["points"]
    assert [each["predicted_s"] for each in points] == [SECONDS, pytest.approx(9e-6)]


def test_export(job, tmp_path):
    for form in ("otf2", "perfetto", "csv", "goal", "simgrid"):
        shell.foretrace("export", *job, "-m", RING, "--format", form, "-o", form)
    assert shell.foretrace_json("replay", "otf2", "-m", RING)["predicted_s"] == SECONDS
    events = json.loads((tmp_path / "perfetto").read_text())["traceEvents"]
    ends = [each["ts"] for each in events if each["name"] == "message"]
    assert ends == pytest.approx([5, 7], abs=0.002)
    assert pd.read_csv("csv/transfers.csv")["arrived_s"].tolist() == [SECONDS]
    assert "send 1000b to 1" in (tmp_path / "goal").read_text()
    assert "0 compute 5000" in (tmp_path / "simgrid/0.txt").read_text()


def test_a_workloads_ranks_come_from_the_machine():
    alone = shell.foretrace_json("info", "jobs.txt")
    assert "one rank per node" in alone["warnings"][0]
    found = shell.foretrace_json("info", "jobs.txt", "-m", RING, "--set", "node.ranks=3")
    assert (found["ranks"], found["warnings"]) == (6, [])


@pytest.mark.parametrize("command", [["report"], ["export", "--format", "csv", "-o", "out"]])
def test_only_a_trace_has_times_without_a_machine(command):
    assert "jobs.txt: was not recorded, so it needs a machine" in shell.refusal(
        *command, "jobs.txt"
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sketch.py"], "a skeleton needs a number of ranks"),
        (["run", "--ranks", 2], "--ranks is only for --motif or a skeleton"),
        (["jobs.txt", "--window", "1us:"], "--window is only for a trace"),
        (["run", "--arg", "n=1"], "--arg is only for a skeleton"),
        (["run", *JOBS["motifs"]], "give one job"),
    ],
)
def test_an_option_must_suit_the_job(arguments, cause):
    assert cause in shell.refusal("info", *arguments, status=2)
