"""Non-blocking collectives and one-sided accesses in an MPI that needs calls. A byte takes 1 ns."""

import pytest

from tests.replay.conftest import ends, on_ring
from tests.replay.runs import completed, start_collective
from tests.replay.test_history import assert_adds_up
from tests.replay.windows import flush, get, lock, put, unlock
from tests.synthetic import Call, collective, recv, send, wait

HOP = 1000
LARGE = 100_000
LONG = 5_000_000
DOUBLING = "mpi.collectives.allreduce=recursive-doubling"
NEED_CALLS = pytest.mark.parametrize("progress", ["in-call", "both-in-call"])


def allreduce(ranks, size):
    """The blocking call, and the start and the end of the non-blocking one."""
    whole = collective("allreduce", ranks * size, ranks * size)
    return whole, start_collective("allreduce", 1), wait(completed(whole, 1))


@pytest.mark.parametrize(
    ("progress", "in_wait"),
    # Both requests lie waiting. The answers go back, and then the data crosses.
    [("async", 0), ("in-call", 2 * HOP + LARGE), ("both-in-call", 2 * HOP + LARGE)],
)
def test_without_calls_a_large_collective_moves_in_its_wait(write, network, progress, in_wait):
    _, start, end = allreduce(2, LARGE)
    trace = write(*[[start, LONG, end]] * 2)
    result = on_ring(trace, DOUBLING, f"mpi.progress={progress}", network=network)
    assert ends(result) == [LONG + in_wait] * 2


@pytest.mark.parametrize(("progress", "in_wait"), [("in-call", 0), ("both-in-call", HOP + LARGE)])
def test_one_test_answers_the_request_but_does_not_hear_the_answer(write, progress, in_wait):
    _, start, end = allreduce(2, LARGE)
    trace = write(*[[start, LONG, Call("MPI_Test"), LONG, end]] * 2)
    assert ends(on_ring(trace, DOUBLING, f"mpi.progress={progress}")) == [2 * LONG + in_wait] * 2


@NEED_CALLS
@pytest.mark.parametrize(("tests", "in_wait"), [(0, 2 * HOP), (1, 0)])
def test_each_round_needs_a_call(write, progress, tests, in_wait):
    # Four ranks swap empty messages with their neighbour, and then with the rank two hops away.
    _, start, end = allreduce(4, 0)
    trace = write(*[[start, LONG, *[Call("MPI_Test")] * tests, LONG, end]] * 4)
    assert ends(on_ring(trace, DOUBLING, f"mpi.progress={progress}")) == [2 * LONG + in_wait] * 4


@pytest.mark.parametrize(("progress", "own"), [("async", 0), ("in-call", 70 + 70 + 5 * 100)])
def test_the_overheads_and_the_reducing_are_the_ranks_own_time(write, progress, own):
    _, start, end = allreduce(2, 100)
    keys = [DOUBLING, "mpi.overhead=70 ns", "mpi.reducing={per_byte='5 ns'}"]
    result = on_ring(write(*[[start, LONG, end]] * 2), *keys, f"mpi.progress={progress}")
    assert ends(result) == [LONG + own] * 2


@NEED_CALLS
def test_a_rank_that_waits_for_a_message_drives_its_collectives(write, network, progress):
    # Rank 1 sends only once the collective is over, for which rank 0 has to answer its request.
    _, start, end = allreduce(2, LARGE)
    trace = write([start, recv(1), end], [9000, start, end, send(0, 0)])
    result = on_ring(
        trace, DOUBLING, f"mpi.progress={progress}", network=network, keep_timeline=True
    )
    # Rank 1's request arrives a hop after its start, and is answered. Rank 0's data is a hop ahead.
    sent = 9000 + 2 * HOP + LARGE
    assert ends(result) == [sent + HOP, sent]
    waits = result.table("waits").query("rank == 0")
    assert waits["kind"].tolist() == ["late sender"]
    assert waits["waiting_s"].tolist() == pytest.approx([sent * 1e-9])
    assert_adds_up(result)


@NEED_CALLS
@pytest.mark.parametrize("size", [8, LARGE])
def test_a_collective_that_is_waited_for_at_once_is_the_blocking_one(write, progress, size):
    whole, start, end = allreduce(5, size)
    keys = [DOUBLING, "mpi.overhead=70 ns", "mpi.reducing={per_byte='2 ns'}"]
    blocking, other = (
        on_ring(
            write(*([3000 * rank, *calls] for rank in (2, 0, 4, 1, 3))),
            *keys,
            f"mpi.progress={progress}",
            keep_timeline=True,
        )
        for calls in ([whole], [start, end])
    )
    assert other.table("ranks").equals(blocking.table("ranks"))
    assert_adds_up(other)


@pytest.mark.parametrize(
    ("script", "alone", "served"),
    [
        ([put(1, 500), flush()], 500 + 2 * HOP, HOP),
        ([get(1, 500), flush(local=True)], 500 + 2 * HOP, 500 + HOP),
        ([lock(1), unlock(1)], 2 * HOP, HOP),
    ],
)
def test_where_both_need_calls_an_access_waits_for_its_target(write, script, alone, served):
    trace = write(script, [LONG])
    assert ends(on_ring(trace, "mpi.progress=in-call"))[0] == alone
    result = on_ring(trace, "mpi.progress=both-in-call", keep_timeline=True)
    assert ends(result)[0] == LONG + served
    assert result.table("waits").query("rank == 0")["kind"].tolist() == ["one-sided"]
    assert_adds_up(result)
