"""Timelines for Perfetto, read by the rules of its importer."""

import json
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings

import foretrace
from foretrace.replay import export_timeline
from tests import shell
from tests.replay import runs
from tests.replay.conftest import RING
from tests.synthetic import irecv, isend, probe, received, recv, send, sendrecv, sent, wait


def _ns(microseconds):
    return round(microseconds * 1000)


def _bound_arrows(events):
    """Returns each arrow's two stacks of slices, by the rules of Perfetto's trace processor.

    Events are sorted by time, with longer slices first and flow events last. Only a new slice
    closes those that have ended. A flow event binds to the top of its track's stack. An arrow is
    turned round if its second slice began before its first.
    """
    stacks, started, arrows, calls = defaultdict(list), {}, [], Counter()
    timed = [each for each in events if "ts" in each]
    for event in sorted(timed, key=lambda e: (_ns(e["ts"]), e["ph"] != "X", -e.get("dur", 0))):
        stack, now = stacks[event["tid"]], _ns(event["ts"])
        if event["ph"] == "X":
            stack[:] = [each for each in stack if each["end"] > now]
            end = now + _ns(event["dur"])
            assert all(end <= each["end"] for each in stack), "Perfetto drops such a slice"
            calls[event["tid"], event["name"]] += 1
            stack.append(event | {"end": end, "nth": calls[event["tid"], event["name"]]})
            continue
        # Other viewers bind to the slice that encloses the event.
        assert now < stack[-1]["end"]
        if event["ph"] == "s":
            started[event["id"]] = [*stack]
        else:
            assert event["bp"] == "e"
            source = started.pop(event["id"])
            assert source[-1]["ts"] <= stack[-1]["ts"], "Perfetto turns such an arrow round"
            arrows.append((source, [*stack]))
    assert started == {}
    return arrows


def arrows_of(trace, *changes, is_recorded=False):
    """Returns each arrow as two calls. A call is its track, its function, and which of the track's
    calls of that function it is. If every rank has one thread, the tracks are the ranks."""
    machine = None if is_recorded else foretrace.load_machine(RING, changes)
    with TemporaryDirectory() as folder:
        export_timeline(foretrace.open_trace(trace), "perfetto", path := Path(folder, "t"), machine)
        events = json.loads(path.read_text())["traceEvents"]
    found = []
    for (sender,), (receiver, *nested) in _bound_arrows(events):
        assert [each["name"] for each in nested] in ([], [f"receiving: {receiver['name']}"])
        found.append(tuple((e["tid"] - 1, e["name"], e["nth"]) for e in (sender, receiver)))
    return sorted(found)


def test_perfetto_gets_slices_arrows_and_the_path(write, tmp_path):
    trace = write([5000, send(1, 100)], [2000, recv(0), 700])
    shell.foretrace("export", trace, "--format", "perfetto", "-m", RING, "-o", tmp_path / "t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    slices = [e for e in events if e.get("dur") and e["name"] not in ("MPI_Init", "MPI_Finalize")]
    # A call that takes no time, such as MPI_Init, gets one nanosecond.
    assert [(names[e["pid"]], e["name"], e["ts"], e["dur"]) for e in slices] == [
        ("rank 0 on node 0", "compute", 0.001, 4.999),
        ("rank 0 on node 0", "MPI_Send", 5, 0.001),
        ("rank 1 on node 1", "compute", 0.001, 1.999),
        ("rank 1 on node 1", "MPI_Recv", 2, 4.1),
        ("rank 1 on node 1", "waiting: late sender", 2, 3),
        ("rank 1 on node 1", "receiving: MPI_Recv", 5, 1.1),
        ("rank 1 on node 1", "compute", 6.1, 0.7),
        ("critical path", "compute of rank 0", 0, 5),
        ("critical path", "transfer of rank 1", 5, 1.1),
        ("critical path", "compute of rank 1", 6.1, 0.7),
    ]
    ends = [(e["ph"], e["pid"], e["ts"]) for e in events if "id" in e]
    assert ends == [("s", 1, 5), ("f", 2, 6.099)]
    refused = shell.refusal("export", trace, "--format", "perfetto", "-o", tmp_path / "t.json")
    assert "exists" in refused


def _calls(scripts, name):
    """Yields the ranks' calls of a function, each with its records."""
    for rank, script in enumerate(scripts):
        own = [step for step in script if getattr(step, "name", "") == name]
        yield from (((rank, name, nth), call.records) for nth, call in enumerate(own, 1))


@settings(max_examples=30)
@given(runs.programs(), runs.SETTINGS)
def test_every_message_joins_its_send_to_the_call_that_completes_its_receive(
    write, scripts, changes
):
    expected = []
    # Between two ranks, the nth send of a kind matches the nth receive of that kind.
    for sends, receives in (("MPI_Send", "MPI_Recv"), ("MPI_Isend", "MPI_Waitall")):
        queues = defaultdict(list)
        for call, records in _calls(scripts, sends):
            queues[call[0], records[0][1]].append(call)
        for call, records in _calls(scripts, receives):
            expected.append((queues[records[0][1], call[0]].pop(0), call))
    assert arrows_of(write(*scripts), *changes) == sorted(expected)


def test_an_early_message_goes_to_its_own_call_and_thread(write):
    first = [send(1, 8, tag=1), send(1, 8, tag=2), send(1, 8, tag=3)]
    second = [irecv(1), 9000, probe(0, 2), recv(0, 2), 9000, wait(received(1, 0, 1))]
    trace = write(first, second, threads={1: [5000, recv(0, 3).lasting(10)]})
    for is_recorded in (False, True):
        assert arrows_of(trace, is_recorded=is_recorded) == [
            ((0, "MPI_Send", 1), (1, "MPI_Waitall", 1)),
            ((0, "MPI_Send", 2), (1, "MPI_Recv", 1)),
            ((0, "MPI_Send", 3), (2, "MPI_Recv", 1)),
        ]


def test_calls_at_one_instant_keep_their_arrows_apart(write):
    """Inside a node of the ring, neither calls nor messages take time."""
    trace = write(
        [recv(1), sendrecv(1, 8, 1)],
        [isend(1, 2, 8), isend(2, 2, 8), wait(sent(1), sent(2)), send(0, 8), sendrecv(0, 8, 0)],
        [recv(1), recv(1)],
    )
    assert arrows_of(trace, "node.ranks=3") == [
        ((0, "MPI_Sendrecv", 1), (1, "MPI_Sendrecv", 1)),
        ((1, "MPI_Isend", 1), (2, "MPI_Recv", 1)),
        ((1, "MPI_Isend", 2), (2, "MPI_Recv", 2)),
        ((1, "MPI_Send", 1), (0, "MPI_Recv", 1)),
        ((1, "MPI_Sendrecv", 1), (0, "MPI_Sendrecv", 1)),
    ]


def test_a_message_that_seems_to_arrive_before_its_send_has_no_arrow(write):
    trace = write([900, send(1, 8), send(1, 8)], [recv(0).lasting(50), 2000, recv(0)])
    assert arrows_of(trace, is_recorded=True) == [((0, "MPI_Send", 2), (1, "MPI_Recv", 2))]


def test_a_real_program_has_an_arrow_for_each_message(stencil_recording):
    messages = foretrace.open_trace(stencil_recording).info()["messages"]
    for changes in (["node.compute_scale=0.3337"], []):
        found = arrows_of(stencil_recording, *changes, is_recorded=not changes)
        assert len(found) == messages > 0
        assert {receiver[1] for _, receiver in found} <= {"MPI_Waitall", "MPI_Sendrecv"}
