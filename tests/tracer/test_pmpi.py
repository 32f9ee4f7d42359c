"""What the wrapper writes, as a second reader sees it."""

from collections import Counter

import pytest

from foretrace import open_trace
from tests.otf2_oracle import assert_otf2_print_is_content, calls_by_rank, records
from tests.synthetic import predict


def _model_warnings(recording):
    warnings = predict(recording, "tinis", "node.ranks=1").summary["warnings"]
    noise = ("CPUs while recording", "unsuccessful polls")
    return [warning for warning in warnings if not any(words in warning for words in noise)]


def test_every_kind_of_message(record_program):
    recording = record_program("messages", 2)
    assert_otf2_print_is_content(recording)
    sender, receiver = calls_by_rank(recording).values()
    sizes = [1, 2, 3, 4, 5, 6, 6, 7, 8, 10]
    sends = records(sender, "MpiSend", "MpiIsend")
    receives = records(receiver, "MpiRecv", "MpiIrecv")
    assert [(each.receiver, each.msg_tag, each.msg_length) for each in sends] == [
        (1, n, n) for n in sizes
    ]
    assert [(each.sender, each.msg_tag, each.msg_length) for each in receives] == [
        (0, n, n) for n in sizes
    ]

    # All sends complete but the one whose request was freed, and in the order waited for.
    tags = {each.request_id: each.msg_tag for each in records(sender, "MpiIsend")}
    assert [tags[each.request_id] for each in records(sender, "MpiIsendComplete")] == [5, 4, 6, 6]
    started = Counter(each.request_id for each in records(receiver, "MpiIrecvRequest"))
    ended = Counter(
        each.request_id for each in records(receiver, "MpiIrecv", "MpiRequestCancelled")
    )
    assert started == ended
    assert len(records(receiver, "MpiRequestCancelled")) == 1
    assert dict(receiver)["MPI_Testany"] == []
    assert _model_warnings(recording) == []


def _sizes(rank, in_place):
    """Score-P's sent and received, in blocks, for rank 1 as the root of three."""
    own, total, peers = rank + 1, 6, 2 if in_place else 3
    kept = own if in_place else 0
    gather = (1, 0) if rank != 1 else (int(not in_place), peers)
    gatherv = (own, 0) if rank != 1 else (own - kept, total - kept)
    exscan = (2 - rank, rank)
    return {
        "BARRIER": (0, 0),
        "BCAST": (3 if rank == 1 else 0, 1),
        "REDUCE": gather,
        "GATHER": gather,
        "GATHERV": gatherv,
        "SCATTER": gather[::-1],
        "SCATTERV": gatherv[::-1],
        "ALLGATHERV": (peers * own, total - kept),
        "REDUCE_SCATTER": (total - kept, peers * own),
        "SCAN": exscan if in_place else (3 - rank, rank + 1),
        "EXSCAN": exscan,
    } | dict.fromkeys(
        ["ALLREDUCE", "ALLGATHER", "ALLTOALL", "ALLTOALLV", "REDUCE_SCATTER_BLOCK"], (peers, peers)
    )


@pytest.mark.parametrize("arguments", [[], ["in-place"]])
def test_collectives_have_score_ps_sizes(record_program, arguments):
    recording = record_program("collectives", 3, *arguments)
    assert_otf2_print_is_content(recording)
    for rank, calls in calls_by_rank(recording).items():
        found = {
            str(each.collective_op).split(".")[-1]: (each.size_sent / 8, each.size_received / 8)
            for each in records(calls, "MpiCollectiveEnd", "NonBlockingCollectiveComplete")
        }
        assert found == _sizes(rank, bool(arguments))
    assert set(open_trace(recording).info()["collectives"].values()) == {3}
    transfers = predict(recording, "tinis").table("transfers")
    assert set(
        transfers["bytes"][transfers["operation"].isin(["allreduce", "alltoall", "scan"])]
    ) == {8}
    (warning,) = _model_warnings(recording)
    assert "split evenly" in warning


def test_communicators_are_unified_across_ranks(record_program):
    recording = record_program("communicators", 4)
    assert_otf2_print_is_content(recording)
    traffic = open_trace(recording).table("traffic")[["sender", "receiver", "bytes"]]
    to_self = {(rank, rank, 1) for rank in range(4)}
    expected = {(0, 2, 11), (0, 3, 12), (2, 0, 13), (3, 1, 14)} | to_self
    assert set(traffic.itertuples(index=False, name=None)) == expected
    assert open_trace(recording).info()["collectives"] == {}
    (warning,) = _model_warnings(recording)
    assert "MPI_Win_allocate (4), MPI_Win_fence (4), MPI_Win_free (4)" in warning


def test_each_thread_that_calls_mpi_is_a_stream(record_program):
    recording = record_program("endings", 2, "threads")
    assert_otf2_print_is_content(recording)
    result = predict(recording, "local")
    assert result.summary["messages"] == 2 * 2 * 100
    assert list(result.table("ranks")["thread"]) == [0, 1, 2] * 2
