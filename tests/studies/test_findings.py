"""The samples with a planted fault, and findings whose gains follow by hand."""

import os
import shutil

import nbclient
import nbformat
import pytest

from foretrace import explain, open_trace
from foretrace.studies.explanation.candidates.evidence import Evidence
from tests import shell
from tests.marks import slow
from tests.replay.conftest import on_ring
from tests.replay.test_choices import farm
from tests.synthetic import collective, predict, recv, send, write_trace

FAULTS = shell.SAMPLES / "faults"
BARRIER = collective("barrier")
FREE = ["network.link.latency=0 ns", "mpi.collectives.barrier=dissemination"]


def marked_line(name):
    lines = (FAULTS / f"{name}.c").read_text().splitlines()
    (number,) = [nth for nth, line in enumerate(lines, 1) if line.endswith("// fault")]
    return f"{name}.c:{number}"


def record(folder, name, ranks, *options):
    program = shell.compile_mpi(FAULTS / f"{name}.c", folder, instrumented=True)
    return shell.record(folder / "run", [*shell.mpirun(ranks), program], *options)


def findings_on_tinis(folder, name):
    """The model times the compute, so that the host's noise plays no part."""
    recording = record(folder, name, 4, "--memory", "sampled", "--once")
    machine = ["-m", "tinis", "--set", "node.ranks=2", "--no-range"]
    return shell.foretrace_json("replay", recording, *machine, "--explain")["findings"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        slow("imbalance", "imbalance"),
        slow("late_sender", "late sender"),
        ("serial_chain", "serial chain"),
        slow("cache_hostile", "cache-hostile loop"),
        ("bad_placement", "placement"),
    ],
)
def test_a_planted_fault_is_the_first_finding(tmp_path, name, kind):
    first = findings_on_tinis(tmp_path, name)[0]
    assert (first["kind"], first["site"].rpartition("/")[2]) == (kind, marked_line(name))


@pytest.mark.slow
def test_a_sound_program_gets_no_alarm(tmp_path):
    assert findings_on_tinis(tmp_path, "sound") == []


@pytest.mark.parametrize(
    ("name", "kind"), [("imbalance", "imbalance"), ("late_sender", "late sender")]
)
def test_a_fault_shows_in_the_recorded_run_too(tmp_path, name, kind):
    result = explain(open_trace(record(tmp_path, name, 2, "--clock", "cpu")))
    first = result.table("findings").iloc[0]
    assert (first["kind"], first["site"].rpartition("/")[2]) == (kind, marked_line(name))


def test_waiting_for_a_core_is_not_counted_as_a_ranks_work(tmp_path):
    result = explain(open_trace(record(tmp_path, "imbalance", 8, "--clock", "cpu")), effort="brief")
    evidence = Evidence(result, result.scenario, has_core_waits=True, is_small=True)
    assert evidence.compute.mean() == pytest.approx(result.trace["compute_s"], rel=0.05)
    # The thresholds go by that time too, however long the ranks waited for the cores.
    assert evidence.whole_s < 4.1 / 2.25 * 1.2 * evidence.compute.mean()
    assert result.table("findings")["kind"][0] == "imbalance"


def gains(folder, scripts, *settings):
    table = explain(on_ring(write_trace(folder / "trace", *scripts), *settings), effort="brief")
    found = table.table("findings")
    return list(
        zip(found["kind"], found["function"], (found["gain_s"] * 1e9).round(3), strict=True)
    )


def test_an_imbalance_gains_what_the_slowest_has_over_the_mean(tmp_path):
    scripts = [[work, BARRIER] * 3 for work in (1000, 1000, 4000)]
    assert gains(tmp_path, scripts, *FREE) == [("imbalance", "MPI_Barrier", 3 * (4000 - 2000))]


def test_work_that_only_one_rank_has_is_an_imbalance(tmp_path):
    scripts = [[9000, send(1, 0), 1000], [recv(0), 1000]]
    # The first rank's 10,000 ns are cut to the mean, 5,500.
    assert gains(tmp_path, scripts, *FREE) == [("imbalance", "MPI_Send", 9000 * 45 / 100)]


def test_a_farms_tasks_are_no_imbalance_but_its_masters_work_is(tmp_path):
    master, *workers = farm(2, [(20_000, 1 + task % 2) for task in range(20)])
    assert gains(tmp_path / "even", [master, *workers], *FREE) == []
    found = gains(
        tmp_path / "busy", [[900_000, BARRIER, *master], *([BARRIER, *w] for w in workers)], *FREE
    )
    assert [each[:2] for each in found] == [("imbalance", "MPI_Barrier")]


def test_a_late_receiver_gains_the_work_that_it_did_first(tmp_path):
    scripts = [[send(1, 8), 7000], [7000, recv(0)]]
    found = gains(tmp_path, scripts, *FREE, "mpi.eager_limit=0 B")
    assert found == [("late receiver", "MPI_Recv", 7000)]


def test_a_burst_of_sends_moves_as_one(tmp_path):
    scripts = [[5000, send(1, 0), 10, send(2, 0)], [recv(0), 5000], [recv(0), 5000]]
    assert gains(tmp_path, scripts, *FREE) == [("late sender", "MPI_Send", 5000)]


def test_blocking_sends_that_wait_for_each_other(tmp_path):
    shift = [[send(1, 100_000)], [send(2, 100_000), recv(0)], [recv(1)]]
    assert gains(tmp_path, shift, *FREE)[0] == ("blocking send", "MPI_Send", 100_000)


def test_messages_that_are_spread_over_many_calls_are_one_finding(tmp_path):
    names = ["Send", "Rsend", "Bsend", "Sendrecv", "Start", "Startall"]
    script = [step for name in names for step in (1000, send(0, 0, name=f"MPI_{name}"), recv(0))]
    found = gains(tmp_path, [script], "node.shared_memory.latency=500 ns")
    assert found == [("communication", "MPI_Recv", 6 * 500)]


def test_an_imbalance_names_the_call_that_most_of_its_work_follows(tmp_path):
    total = collective("allreduce", 16, 16)
    scripts = [
        [first, BARRIER, *[total, step, BARRIER] * 3] for first, step in ((1, 1), (900, 800))
    ]
    found = explain(on_ring(write_trace(tmp_path / "trace", *scripts), *FREE), effort="brief")
    assert "between MPI_Allreduce and MPI_Barrier" in found.table("findings")["finding"][0]


def test_a_late_start_is_a_note_and_no_finding(tmp_path):
    scripts = [[1000, BARRIER], [1000, BARRIER]]
    trace = write_trace(tmp_path / "trace", *scripts, starts={1: 5000})
    result = explain(on_ring(trace, *FREE), effort="brief")
    assert result.table("findings").empty
    assert result.summary["notes"][0].startswith("83.3 % of the time passes before a late rank")


def test_a_calls_messages_gain_their_time(tmp_path):
    scripts = [[send(1, 5000), 1000], [recv(0), 1000]]
    assert gains(tmp_path, scripts) == [("communication", "MPI_Send", 1000 + 5000)]


def test_a_loop_that_streams_is_bound_by_bandwidth_and_not_hostile(tmp_path):
    program = tmp_path / "stream"
    shell.foretrace("cc", "-O2", shell.SAMPLES / "stream.c", "-o", program)
    recording = shell.record(tmp_path / "run", [program], "--memory", "sampled", "--once")
    result = explain(predict(recording, "tinis"), effort="brief")
    found = result.table("findings")
    assert found["kind"].tolist() == ["memory bandwidth"]
    # Half the traffic saves half the time at most.
    assert 0.1 < found["gain"][0] <= 0.5


def test_a_sum_waits_for_its_additions(tmp_path):
    text = """static double cells[1000];
    int main(int count, char** words) {
      double sum = 0;
      for (int at = 0; at < 1000; ++at) cells[at] = at * count;
      for (int pass = 0; pass < 3000; ++pass)
        for (int at = 0; at < 1000; ++at) sum += cells[at];
      return sum < 0;
    }"""
    program = shell.compile_text(tmp_path, text, "-O2", "-g")
    recording = shell.record(tmp_path / "run", [program], "--memory", "sampled", "--once")
    first = explain(predict(recording, "genoa"), effort="brief").table("findings").iloc[0]
    assert (first["kind"], first["site"].rpartition(":")[2]) == ("dependence", "6")
    # Four chains are four times as fast as one, until the adders are busy.
    assert first["gain"] == pytest.approx(0.75, abs=0.06)


@pytest.mark.parametrize(("work", "left"), [(0, 10), (3000, 80)])
def test_frequent_collectives_gain_the_latency_of_those_that_are_combined(tmp_path, work, left):
    found = gains(tmp_path, [[work, BARRIER] * 160] * 2, FREE[1])
    assert found[-1] == ("frequent collective", "MPI_Barrier", (160 - left) * 1000)


def test_small_messages_gain_the_overhead_of_those_that_are_combined(tmp_path):
    scripts = [[send(1, 0), recv(1)] * 160, [recv(0), send(0, 0)] * 160]
    assert gains(tmp_path, scripts) == [("small messages", "MPI_Send", 2 * 150 * 1000)]


def test_full_nodes_gain_the_networks_latency(tmp_path):
    scripts = [[1000, send(1, 0), recv(1)], [1000, recv(0), send(0, 0)]]
    found = gains(
        tmp_path, scripts, "node.cores=2", "node.ranks=1", "node.shared_memory.latency=100 ns"
    )
    assert found[-1] == ("ranks per node", "", 2 * (1000 - 100))


def test_small_causes_gain_together_and_all_time_is_accounted_for(tmp_path):
    calls = [collective(name) for name in ("barrier", "allreduce", "alltoall")]
    # Each rank has a phase with 225 ns more work. That costs 150 ns, or 2.2 % of a step.
    scripts = [
        [x for nth, call in enumerate(calls) for x in (2000 + 225 * (nth == rank), call)] * 40
        for rank in range(3)
    ]
    result = explain(on_ring(write_trace(tmp_path / "trace", *scripts), *FREE), effort="brief")
    (row,) = result.table("findings").to_dict("records")
    # The first interval has no like, so its small difference counts as noise.
    assert (row["kind"], round(row["gain_s"] * 1e9)) == ("several causes", 119 * 150)
    parts = result.table("contributors")
    sums = (parts.groupby("kind")["seconds"].sum() * 1e9).round().to_dict()
    assert sums == {"compute": 40 * 6225, "waiting": 119 * 150}
    assert parts["share"].sum() == pytest.approx(1)


@pytest.mark.slow
def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_rmaps_base_oversubscribe", "1")
    monkeypatch.setenv("TMPDIR", os.fspath(tmp_path))
    shutil.copytree(FAULTS, tmp_path / "faults")
    notebook = nbformat.read(shell.SAMPLES / "tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    shown = [
        each["data"]["text/plain"]
        for cell in notebook.cells
        for each in cell.get("outputs", [])
        if "text/plain" in each.get("data", {})
    ]
    assert "late sender" in shown[1]
    assert shown[-2].startswith("<Result ")
    assert "latency" in shown[-1]
    assert len([*tmp_path.glob("foretrace-tour-*/report.html")]) == 1
