"""Which machine measured compute is scaled from."""

import hashlib
from dataclasses import replace

import pandas as pd
import pytest

import foretrace
from foretrace import ForetraceError, compare, load_machine, load_result, open_trace
from foretrace.replay.machine.document import parse_toml
from foretrace.replay.machine.fingerprint import fingerprint
from foretrace.replay.prediction.reopened import scenario_of
from foretrace.tracer.format.host import Host, HostCache, this_host
from tests import shell
from tests.replay.conftest import RING
from tests.synthetic import predict

# So slow that the model covers the whole measured time, however busy the host was. All is in
# cycles, so half the clock takes twice the time.
NODE = """
[node]
cores = 4
clock = "200 kHz"
memory = { latency = "100 cycles", bandwidth = "1 B/cycle" }
caches = [{ name = "L1", size = "16 KiB", latency = "2 cycles", bandwidth = "8 B/cycle" }]
"""
HALF = NODE.replace("200 kHz", "100 kHz")
DOUBT = "Give --source the unedited calibration"


def stamped(text, host=None):
    return f'fingerprint = "{fingerprint(parse_toml(NODE), host or this_host())}"{text}'


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    shell.foretrace("cc", "-O2", shell.SAMPLES / "stream.c", "-o", folder / "stream")
    return shell.record(folder / "run", [folder / "stream", 1000, 10], "--memory", "exact")


def _measured_s(run):
    """Unlike the recorded time, it holds no wait for a core."""
    return open_trace(run).info()["compute_s"]


@pytest.fixture
def mine(tmp_path):
    (path := tmp_path / "mine.toml").write_text(stamped(NODE))
    return path


@pytest.fixture
def slower(tmp_path):
    (path := tmp_path / "slower.toml").write_text(stamped(HALF))
    return path


def test_the_fingerprint_that_files_store_stays_the_same():
    host = Host("login1", "Some CPU", 8, 10**9, (HostCache(1, 32768, 8, 64, 1),))
    document = {"node": {"cores": 8, "clock": "1 GHz", "ranks": 2}, "mpi": {}}
    text = b'["Some CPU", [[1, 32768, 8, 64]], {"clock": "1GHz", "cores": 8}]'
    assert fingerprint(document, host) == hashlib.sha256(text).hexdigest()[:16]


def test_bits_are_not_bytes_to_the_fingerprint():
    documents = [{"node": {"memory": {"bandwidth": each}}} for each in ("1 GB/s", "1 Gb/s")]
    assert len({fingerprint(each, this_host()) for each in documents}) == 2


@pytest.mark.parametrize(("settings", "slowdown"), [([], 1), (["node.clock=100 kHz"], 2)])
def test_a_calibration_of_the_recordings_host_is_its_own_source(run, mine, settings, slowdown):
    summary = predict(run, mine, *settings).summary
    assert summary["source"] == "mine"
    assert summary["predicted_s"] == pytest.approx(slowdown * _measured_s(run))
    assert DOUBT not in " ".join(summary["warnings"])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + stamped(NODE).replace("\n", "\r\n\r\n"),
        stamped(NODE.replace("clock", "CLOCK").replace("L1", "l1").replace(" kHz", "kHz")),
        stamped(NODE.replace("memory = {", 'memory = { size = "2 GiB",')),
        stamped(NODE) + 'ranks = 1  # of ours\n[mpi]\noverhead = "1 us"',
    ],
    ids=["saved on Windows", "spelling", "more memory", "other keys"],
)
def test_edits_that_leave_the_processor_alone_do_not_matter(run, mine, text):
    mine.write_bytes(text.encode())
    assert predict(run, mine).summary["predicted_s"] == pytest.approx(_measured_s(run))


@pytest.mark.parametrize(
    "text",
    [stamped(HALF), stamped(NODE, replace(this_host(), processor="another"))],
    ids=["edited", "another host"],
)
def test_any_other_calibration_is_no_source_and_says_so(run, mine, text):
    mine.write_text(text)
    summary = predict(run, mine).summary
    assert summary["source"] is None
    assert DOUBT in " ".join(summary["warnings"])


def test_a_given_source_comes_first(run, mine, slower):
    summary = predict(run, mine, source=load_machine(slower)).summary
    assert summary["source"] == "slower"
    assert summary["predicted_s"] == pytest.approx(0.5 * _measured_s(run))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (stamped(HALF), "The source machine mine was calibrated on another kind of host"),
        (NODE, "The source machine mine has caches of 16 KiB, but the recording's host had "),
    ],
)
def test_a_source_that_is_not_the_recordings_host_gets_a_warning(run, mine, text, cause):
    mine.write_text(text)
    assert cause in " ".join(predict(run, "genoa", source=load_machine(mine)).summary["warnings"])


def test_a_source_with_the_hosts_caches_gets_none(run):
    summary = predict(run, "genoa", source=load_machine("local")).summary
    assert DOUBT not in " ".join(summary["warnings"])


@pytest.mark.parametrize(
    ("source", "status", "cause"),
    [(RING, 1, "ring.toml: a source machine needs node.caches"), ("", 2, "is empty")],
)
def test_an_unusable_source_is_refused(run, source, status, cause):
    assert cause in shell.refusal("replay", run, "-m", "genoa", "--source", source, status=status)


def test_names_in_place_of_what_they_name_are_refused(run):
    trace, machine = open_trace(run), load_machine("genoa")
    with pytest.raises(ForetraceError, match="from load_machine"):
        foretrace.predict(trace, "genoa")
    with pytest.raises(ForetraceError, match="from load_machine"):
        foretrace.predict(trace, machine, source="genoa")
    with pytest.raises(ForetraceError, match="from open_trace"):
        foretrace.predict(run, machine)


def test_a_comparison_tells_the_source_from_the_machine(run, mine, slower, tmp_path):
    """Half the target's clock doubles the time, and half the source's halves it."""
    first, second = predict(run, mine), predict(run, slower, source=load_machine(slower))
    parts = compare(first, second).set_index("part")["seconds"] / _measured_s(run)
    # The target first: 1, 2, 1. The source first: 1, 0.5, 1.
    mean = (1 + 0.5) / 2
    assert dict(parts) == pytest.approx(
        {"processor": mean, "source machine": -mean, "remainder": 0}
    )
    first.save(tmp_path / "a")
    second.save(tmp_path / "b")
    said = shell.foretrace("report", "a", "b", "--effort", "brief", cwd=tmp_path).stderr
    assert "warning: Compute times are scaled from different machines: mine, slower" in said


def test_a_sweep_says_when_its_source_is_assumed(run, slower, tmp_path):
    lines = shell.foretrace("sweep", run, "-m", slower, "-o", tmp_path / "o").stderr.splitlines()
    assert any(line.endswith(f"{DOUBT} of the recording's host.") for line in lines)
    assert "foretrace: note: Measured compute is scaled from assumed costs (see --source)." in lines
    assert [*pd.read_csv(tmp_path / "o/points.csv")["scaled_from"]] == ["assumed costs"]


def test_a_stored_result_keeps_the_source(run, mine, tmp_path):
    shell.foretrace("replay", run, "-m", mine, "--set", "node.clock=100 kHz", "-o", tmp_path / "r")
    mine.unlink()
    result = load_result(tmp_path / "r")
    assert scenario_of(result).seconds() == pytest.approx(2 * _measured_s(run))


@pytest.mark.slow
@pytest.mark.parametrize("option", ["-m", "--source"])
def test_a_reports_machines_share_a_source(run, mine, slower, tmp_path, option):
    page = tmp_path / "report.html"
    said = shell.foretrace("report", run, "-m", slower, option, mine, "-o", page).stderr
    assert "from mine to slower" in page.read_text()
    assert DOUBT not in said


def test_a_sweeps_machines_share_a_source(run, mine, slower, tmp_path):
    def slowdowns(*options):
        said = shell.foretrace("sweep", run, "-m", slower, *options, "-o", tmp_path / "out").stderr
        assert "assumed costs" not in said
        return [*pd.read_csv(tmp_path / "out/points.csv")["predicted_s"] / _measured_s(run)]

    assert slowdowns("-m", mine, "-m", RING) == pytest.approx([2, 1, 1])
    # In the same folder, so a point that was kept for another source would show.
    assert slowdowns("--source", slower) == pytest.approx([1])


def test_a_source_that_no_trace_uses_is_refused(mine, tmp_path):
    motif = ["--motif", "Barrier", "--ranks", 2, "-o", tmp_path / "out"]
    assert "source: applies to traces" in shell.refusal(
        "sweep", *motif, "-m", RING, "--source", mine
    )


def test_a_sweep_files_source_is_in_its_folder(tmp_path):
    (file := tmp_path / "sweep.toml").write_text(
        'jobs = [{ path = "run" }]\nmachines = ["hopper"]\nsource = "../mine.toml"'
    )
    assert "'../mine.toml' must be in this file's folder" in shell.refusal("sweep", file)
