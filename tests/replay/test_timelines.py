"""Runs written as OTF2 and as tables."""

import csv
import json

import pytest
from hypothesis import given, settings

from foretrace import ForetraceError, load_result, write_table
from foretrace.replay import export_timeline
from tests import shell
from tests.replay import runs
from tests.replay.conftest import RING, SHARED, needs_shared, on_ring
from tests.round_trip import assert_replays_alike
from tests.synthetic import enter, irecv, isend, leave, received, recv, send, sent, wait


@settings(max_examples=25)
@given(runs.programs(), runs.SETTINGS)
def test_a_predicted_run_replays_in_the_same_time(write, scripts, changes):
    trace = write(*scripts)
    assert_replays_alike(trace, RING, *changes)


def test_threads_and_a_window_that_cuts_a_request_survive(write):
    threads = {0: [900, wait(sent(1)), 50, send(1, 8, tag=3)]}
    assert_replays_alike(
        write([100, isend(1, 1, 100_000), 5000], [recv(0), recv(0, tag=3)], threads=threads), RING
    )
    cut = write([100, send(1, 100_000), 900_000], [irecv(1), 900_000, wait(received(1, 0))])
    assert_replays_alike(cut, RING, window=(0, 8e-4))


@needs_shared
def test_other_tools_traces_survive(tmp_path):
    found = [*SHARED.glob("traces/*/**/*.otf2"), *SHARED.glob("traces/*/**/*.meta")]
    assert found
    for nth, trace in enumerate(found):
        assert_replays_alike(trace, "hopper", "node.ranks=2", to=tmp_path / str(nth))


def test_modelled_compute_is_written_as_predicted(stencil_recording, tmp_path):
    machine = ["-m", "hopper", "--set", "node.ranks=1"]
    stored = shell.foretrace_json("replay", stencil_recording, *machine, "-o", tmp_path / "result")
    shell.foretrace("export", tmp_path / "result", "--format", "otf2", "-o", tmp_path / "otf2")
    again = shell.foretrace_json("replay", tmp_path / "otf2", *machine)
    assert again["predicted_s"] == again["recorded_s"] == stored["predicted_s"]
    assert "give -m" in shell.refusal(
        "export", stencil_recording, "--format", "otf2", "-o", tmp_path / "none"
    )


def test_scaled_compute_comes_with_a_warning(write, tmp_path):
    result = on_ring(write([5]), "node.compute_scale=2")
    assert "node.compute_scale=1" in export_timeline(result, "otf2", tmp_path / "out")[-1]


NAMES = ["=cmd()", "-1+2", "@sum", " =x", "'quoted", "operator<<", "</script>", 'a,"b"\nc']


def test_names_stay_text_in_csv_and_json(write, tmp_path):
    trace = write([step for name in NAMES for step in (enter(name), 5, leave(name))])
    for form in ("csv", "json"):
        shell.foretrace("export", trace, "--format", form, "-o", tmp_path / form)
    with (tmp_path / "csv/regions.csv").open(newline="") as file:
        cells = [row["region"] for row in csv.DictReader(file)]
    assert sorted(cells) == sorted([*(f"'{name}" for name in NAMES[:5]), *NAMES[5:]])
    rows = json.loads((tmp_path / "json/regions.json").read_text())
    assert {row["region"]: row["exclusive_s"] for row in rows} == dict.fromkeys(NAMES, 5e-9)


def test_a_grouped_table_keeps_its_labels(write, tmp_path):
    table = on_ring(write([send(1, 8)], [recv(0)])).table("transfers")
    write_table(table.groupby("function", observed=True)["bytes"].sum(), tmp_path / "sums.csv")
    assert (tmp_path / "sums.csv").read_text() == "function,bytes\nMPI_Send,8\n"


def test_a_trace_exports_its_findings(write, tmp_path):
    trace = write([5000, send(1, 0)], [recv(0).lasting(5000), 5000])
    options = ["--format", "json", "--explain", "--table", "findings", "-o", tmp_path / "out"]
    shell.foretrace("export", trace, *options)
    assert json.loads((tmp_path / "out/findings.json").read_text())[0]["kind"] == "late sender"


@pytest.mark.slow
def test_every_table_of_a_result_exports(stencil_recording, tmp_path):
    options = ["-m", "hopper", "--set", "node.ranks=1", "--no-range", "--explain"]
    shell.foretrace("replay", stencil_recording, *options, "-o", tmp_path / "result")
    result = load_result(tmp_path / "result")
    for form in ("csv", "json"):
        shell.foretrace("export", tmp_path / "result", "--format", form, "-o", tmp_path / form)
    for name in result.table_names:
        table = result.table(name)
        text = (tmp_path / f"json/{name}.json").read_text()
        assert len(json.loads(text, parse_constant=pytest.fail)) == len(table)
        with (tmp_path / f"csv/{name}.csv").open(newline="") as file:
            head, *body = csv.reader(file)
        assert (head, len(body)) == (list(table), len(table))
    with pytest.raises(ForetraceError, match=r"must end in \.csv or \.json"):
        write_table(table, tmp_path / "table.txt")
    with pytest.raises(ForetraceError, match="exists"):
        write_table(table, tmp_path / "csv/ranks.csv")
