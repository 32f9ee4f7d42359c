"""What a notebook shows: objects as short tables, and the report's figures."""

from xml.etree import ElementTree

import plotly.graph_objects as go
import pytest

import foretrace
from tests import public, shell
from tests.formats import FIRST
from tests.replay.conftest import RING, on_ring
from tests.synthetic import recv, send

SCRIPTS = [[5000, send(1, 1000)], [recv(0)]]


def shown(thing):
    """Returns the table's title and its rows. Parsing fails on markup that is not escaped."""
    head, *rows = ElementTree.fromstring(thing._repr_html_()).iter("tr")
    assert len(rows) < 15
    return head[0].text, {name.text: value.text for name, value in rows}


def test_a_trace_a_machine_and_a_result_are_short_tables(write, tmp_path):
    path = write(*SCRIPTS).rename(tmp_path / "<b>&run")
    trace, result = foretrace.open_trace(path), on_ring(path)
    assert repr(trace) == f"<Trace {path}: 2 ranks, 5 µs>"
    title, rows = shown(trace)
    assert (title, rows["messages"], rows["duration"]) == (f"Trace {path}", "1 (1000 B)", "5 µs")
    # The message leaves after 5 µs, and takes 1 µs for the hop and 1 µs for its bytes.
    assert repr(result) == f"<Result {path} on ring: 7 µs>"
    rows = shown(result)[1]
    assert (rows["predicted"], rows["slowdown"], rows["ranks"]) == ("7 µs", "1.40×", "2 on 2 nodes")
    assert rows["tables"].split(", ") == result.table_names
    assert shown(foretrace.explain(trace))[1]["recorded"] == "5 µs"
    machine = foretrace.load_machine(RING, ['description="<script>"'])
    assert repr(foretrace.load_machine(RING)) == "<Machine ring: 8 nodes of 1 rank>"
    assert {"description": "<script>", "topology": "torus [8]"}.items() <= shown(machine)[1].items()


def test_other_jobs_and_stored_results_are_short_tables_too():
    assert shown(foretrace.open_motifs("Barrier", 4))[1]["collectives"] == "4 barrier"
    assert shown(foretrace.open_skeleton(shell.SAMPLES / "cannon.py", 4))[1]["ranks"] == "4"
    workload = foretrace.open_workload(path := shell.SAMPLES / "workloads/neighbours.txt")
    names = [line.split()[1] for line in path.read_text().splitlines() if "[JOB_NAME]" in line]
    assert shown(workload)[1] == {"jobs": ", ".join(names)}
    assert repr(workload) == f"<Workload {path}: {len(names)} jobs>"
    assert shown(foretrace.load_result(FIRST / "result"))[0] == "Result exact on hopper"


def test_the_figures_hold_the_results_numbers(write):
    found = foretrace.figures(foretrace.explain(on_ring(write(*SCRIPTS))))
    assert all(isinstance(each, go.Figure) and each.data for each in found.values())
    latency = next(line for line in found["sensitivity"].data if line.name == "latency")
    assert latency.y == pytest.approx([5 + factor + 1 for factor in latency.x])
    assert found["communication: bytes, by rank, without collectives"].data[0].type == "heatmap"
    timelines = [each for name, each in found.items() if name.startswith("timeline")]
    assert {line.type for each in timelines for line in each.data} & {"bar", "heatmap"}


def test_figures_follow_the_tables_that_a_run_has(stencil_recording):
    trace = foretrace.open_trace(stencil_recording)
    of_trace = foretrace.figures(trace)
    assert {"memory: profile", "communication: message sizes"} <= of_trace.keys()
    result = foretrace.predict(trace, foretrace.load_machine("hopper"), with_range=False)
    assert {"times", "roofline", "predictions"} <= foretrace.figures(
        result
    ).keys() - of_trace.keys()
    with pytest.raises(foretrace.ForetraceError, match="for motifs, call predict first"):
        foretrace.figures(foretrace.open_motifs("Barrier", 2))


def test_dir_lists_the_public_names_and_no_others():
    pinned = [line.split()[1] for line in public.PINNED if line.startswith("foretrace: ")]
    assert dir(foretrace) == sorted({name.split("(")[0].split(".")[0] for name in pinned})
