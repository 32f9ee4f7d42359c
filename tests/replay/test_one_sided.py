"""One-sided epochs and MPI-IO. On the ring a hop takes 1000 ns, and a byte 1 ns."""

import pytest
from otf2.enums import (
    IoOperationFlag,
    IoOperationMode,
    LockType,
    RmaAtomicType,
)

from foretrace import ForetraceError
from tests.replay.conftest import ends, nanoseconds, on_ring
from tests.replay.windows import ALL, FENCE, epoch, flush, get, lock, put, unlock
from tests.synthetic import FILE, WINDOW, Call

HOP = 1000
LARGE = 100_000


@pytest.mark.parametrize(
    ("script", "time"),
    [
        ([put(1, 500), flush()], 70 + 500 + 2 * HOP),
        ([put(1, 500), flush(local=True)], 70),
        ([put(1, LARGE), flush(local=True)], 70 + LARGE),
        ([get(1, 500), flush(local=True)], 70 + HOP + 500 + HOP),
        ([get(1, 500), 9000, flush()], 70 + 9000),
        ([get(1, 9000, batch=1), put(7, 5, batch=2), flush(2)], 2 * 70 + 5 + 2 * HOP),
        (
            [
                Call(
                    "MPI_Rget_accumulate",
                    [("rma_atomic", WINDOW, 1, RmaAtomicType.SWAP, 30, 40, 1)],
                ),
                flush(),
            ],
            70 + 30 + HOP + 40 + HOP,
        ),
    ],
)
def test_an_access_costs_only_its_origin(write, network, script, time):
    result = on_ring(write(script, *[[]] * 7), "mpi.overhead=70 ns", network=network)
    assert ends(result) == [time] + [0] * 7
    assert result.summary["messages"] == 0


def test_a_fence_completes_the_accesses_and_then_holds_everyone(write, network):
    trace = write([put(1, 500), FENCE], [FENCE])
    acknowledged = 500 + 2 * HOP
    assert ends(on_ring(trace, network=network)) == [acknowledged, acknowledged + HOP]


def test_puts_to_one_target_share_its_link(write):
    trace = write([], [put(0, 6000), flush()], [put(0, 6000), flush()])
    assert ends(on_ring(trace)) == [0, 2 * 6000 + 2 * HOP, 2 * 6000 + 4 * HOP]


def test_an_origin_waits_for_the_post_and_the_target_for_the_complete(write, network):
    origin = [epoch("start", 1), put(1, 500), epoch("complete", 1)]
    trace = write(origin, [7000, epoch("post", 0), epoch("wait", 0)])
    completed = 7000 + HOP + 500 + 2 * HOP
    assert ends(on_ring(trace, network=network)) == [completed, completed + HOP]


def test_a_missing_post_is_named(write):
    with pytest.raises(ForetraceError, match="MPI_Win_start for rank 1 to open or close its epoch"):
        on_ring(write([epoch("start", 1)], []))


@pytest.mark.parametrize("kind", [LockType.EXCLUSIVE, LockType.SHARED])
def test_exclusive_locks_are_held_in_turn_and_shared_ones_together(write, network, kind):
    # Rank 2's request arrives first, though rank 0 comes first in the replay.
    holds = [lock(1, kind), 50_000, unlock(1)]
    first = 2 * HOP + 50_000
    second = first + 2 * HOP + 50_000 if kind == LockType.EXCLUSIVE else 10 + first
    assert ends(on_ring(write([10, *holds], [], holds), network=network)) == [second, 0, first]


def test_locking_all_asks_the_first_rank_and_unlocking_completes_the_accesses(write):
    trace = write([], [lock(ALL, LockType.SHARED), put(0, 500), unlock(ALL)])
    assert nanoseconds(on_ring(trace)) == 2 * HOP + 500 + 2 * HOP


def test_locking_all_and_an_exclusive_lock_shut_each_other_out(write):
    def run(all_starts, one_starts):
        everywhere = [all_starts, lock(ALL, LockType.SHARED), 50_000, unlock(ALL)]
        return ends(on_ring(write([], everywhere, [one_starts, lock(3), 50_000, unlock(3)], [])))

    # Each asks a neighbour. The release takes a hop, and so does the grant that follows it.
    first = 2 * HOP + 50_000
    second = first + 2 * HOP + 50_000
    assert run(0, 10) == [0, first, second, 0]
    assert run(10, 0) == [0, second, first, 0]


def test_a_lock_taken_inside_a_window_of_time_is_given_back_outside_it(write):
    trace = write([lock(1), 900, unlock(1)], [], [100, lock(1), 900, unlock(1)])
    assert ends(on_ring(trace, window=(0, 500e-9)))[2] == (2 * HOP + 500) + 2 * HOP + 400


def test_an_access_without_a_record_is_reported(write):
    (warning,) = on_ring(write([Call("MPI_Put").lasting(5)])).summary["warnings"]
    assert "MPI_Put (1)" in warning


def _write_all(lasts):
    fields = (FILE, IoOperationMode.WRITE, IoOperationFlag.COLLECTIVE, 64, 1)
    return Call("MPI_File_write_all", [("io_operation_begin", *fields)], lasts)


def test_collective_io_keeps_its_time_but_not_its_wait_for_late_ranks(write):
    trace = write([_write_all(80_000 + 300)], [80_000, _write_all(500)])
    result = on_ring(trace, "node.compute_scale=0.5")
    assert ends(result) == [40_000 + HOP + 300, 40_000 + 500]
    assert "2 MPI-IO calls move 128 bytes" in result.summary["warnings"][0]


def test_collective_io_that_did_not_wait_does_not_wait_in_the_replay(write):
    assert ends(on_ring(write([_write_all(300)], [80_000, _write_all(500)]))) == [300, 80_500]
