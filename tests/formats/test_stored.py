"""Files of the first release open whole, and those of a later one are refused by name."""

import json
import re
import shutil

import pandas as pd
import pytest

import foretrace
from foretrace.base.versioned import read_versioned
from tests import shell
from tests.formats import FIRST

# Of program.c: two ranks, each with two passes over 512 doubles.
REFERENCES, LINES = 2 * 2 * 512, 2 * 512 * 8 // 64
HOP = MESSAGE = 1e-6


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIRST, copy := tmp_path / "copy"))
    return copy


@pytest.mark.parametrize("name", ["exact", "sampled", "unfinished"])
def test_a_recording(folder, name):
    expected = {"ranks": 2, "messages": 1, "bytes": 1000, "collectives": {"allreduce": 2}}
    assert expected.items() <= foretrace.open_trace(folder / name).info().items()


@pytest.mark.parametrize("name", ["exact", "sampled"])
def test_a_memory_trace(folder, name):
    found = shell.foretrace_json("reuse", name, "--cache", "2KiB:full:64")
    misses = found["caches"][0]["misses"]
    assert (found["references"], found["cold"], misses) == (REFERENCES, LINES, 2 * LINES)
    result = foretrace.predict(foretrace.open_trace(folder / name), foretrace.load_machine("genoa"))
    assert result.table("blocks")["flops"].sum() == REFERENCES


def test_instrumented_code(folder):
    shell.run("mpicc.openmpi", FIRST.parent / "program.c", "sum.o", "-o", "program")
    shell.record(folder / "new", [*shell.mpirun(2), "./program"], "--memory", "exact", "--once")
    assert shell.foretrace_json("reuse", "new")["references"] == REFERENCES


def test_a_result(folder):
    stored = json.loads((folder / "result/result.json").read_text())
    result = foretrace.load_result("result")
    assert stored["summary"].items() <= result.summary.items()
    for name in stored["tables"]:
        table = pd.read_parquet(folder / f"result/{name}.parquet")
        pd.testing.assert_frame_equal(result.table(name)[table.columns], table)
    assert sorted(result.table("transfers")["bytes"]) == [8, 8, 1000]
    assert "hopper" in shell.foretrace("report", "result").stdout


def test_a_results_call_sites_have_their_file_and_line(folder):
    result = foretrace.load_result("result")
    labels = ["src/a.c:12 [program+0x1f]", "src/a.c:12 #2", "main [program+0x123b]"]
    places = [(site.file, site.line) for site in map(result.site, labels)]
    assert places == [("src/a.c", 12), ("src/a.c", 12), ("", 0)]


def test_a_recordings_warnings_get_codes(folder):
    path = folder / "exact/recording.json"
    texts = ["3 ranks shared 2 CPUs while recording.", "1 spawned processes were left out."]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"warnings": texts}))
    info = foretrace.open_trace("exact").info()
    assert (info["warnings"], info["warning_codes"]) == (texts, ["crowded-cores", "uncoded"])


def test_a_machine_with_a_placement_and_with_a_workload(folder):
    machine = foretrace.load_machine(folder / "machine.toml")
    pair = foretrace.open_motifs("PingPong bytes=1000 iterations=1", 2)
    placed = foretrace.predict(pair, machine, placement="placement.txt")
    assert placed.summary["predicted_s"] == pytest.approx(2 * (3 * HOP + MESSAGE))
    shared = foretrace.predict(foretrace.open_workload("workload.txt"), machine)
    assert shared.summary["predicted_s"] == pytest.approx(2 * (2 * HOP + MESSAGE))


def test_a_sweep_file_and_its_folder(folder):
    expected = pytest.approx([2 * (2 * hop + MESSAGE) for hop in (HOP, 2 * HOP)])
    kept = [read_versioned(path, "point", 1) for path in folder.glob("sweep/points/*")]
    assert sorted(point["predicted_s"] for point in kept) == expected
    points = shell.foretrace_json("sweep", "sweep.toml")["points"]
    assert [point["predicted_s"] for point in points] == expected


@pytest.mark.parametrize(
    ("name", "command", "kind"),
    [
        ("exact/recording.json", "info exact", "recording"),
        ("exact/memory/0.0.ftm", "reuse exact", "memory trace"),
        ("result/result.json", "report result", "result"),
        ("machine.toml", "machine machine.toml", "machine file"),
        ("workload.txt", "replay workload.txt -m tinis", "workload"),
        ("placement.txt", "replay exact -m tinis --placement placement.txt", "placement"),
        ("sweep.toml", "sweep sweep.toml", "sweep file"),
        ("sweep/sweep.json", "sweep sweep.toml", "sweep"),
    ],
)
def test_a_newer_version_is_refused_by_name(folder, name, command, kind):
    data = (folder / name).read_bytes().replace(b"FTMEMORY\1", b"FTMEMORY\7")
    (folder / name).write_bytes(re.sub(rb"(?i)(version\W+)1", rb"\g<1>7", data))
    said = shell.refusal(*command.split())
    assert name in said
    assert f"{kind} format 7 is not known" in said
