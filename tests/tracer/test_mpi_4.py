"""What MPI 4 adds to the calls that move data, and what a call's further arguments change."""

from collections import Counter

import pytest

from tests import shell
from tests.otf2_oracle import assert_otf2_print_is_content, calls_by_rank, records
from tests.replay.conftest import RING
from tests.round_trip import assert_replays_alike
from tests.synthetic import predict
from tests.tracer.conftest import PROGRAMS, lacks, spread_out
from tests.tracer.each_mpi import launched, with_each_mpi, with_mpi_4
from tests.tracer.test_conformance import listing, messages_of, transfers


@pytest.fixture
def record(mpi, tmp_path):
    def record_case(source, ranks, case="run"):
        command = [*launched(source, ranks, mpi, tmp_path), case]
        recording = shell.record(tmp_path / f"{case}.run", command)
        assert_otf2_print_is_content(recording)
        return recording

    return record_case


def all_transfers(result):
    table = result.table("transfers")[["operation", "sender", "receiver", "bytes"]]
    return Counter(table.itertuples(index=False, name=None))


@with_each_mpi
def test_persistent_collectives_replay_as_the_non_blocking_ones_do(record):
    recording = record("persistent.c", 3, "persistent")
    result = spread_out(recording)
    assert lacks(result.summary["warnings"]) == []
    twin = spread_out(record("persistent.c", 3, "non-blocking"))
    assert all_transfers(result) == all_transfers(twin)
    # The last is the making of the ring.
    assert len({operation for operation, *_ in all_transfers(result)}) == 17 + 5 + 1
    pairs = [(r, s) for r in range(3) for s in range(3) if r != s]
    assert transfers(result, "alltoallw") == {(r, s, 8 * (r + s)): 2 for r, s in pairs}
    assert transfers(result, "scatterv") == {(1, 0, 8): 2, (1, 2, 24): 2}
    assert transfers(result, "neighbor_alltoallv") == {(0, 1, 8): 2, (1, 2, 16): 2, (2, 0, 24): 2}
    assert_replays_alike(recording, "tinis", "node.ranks=1", rel=0.01)


@with_each_mpi
def test_persistent_collectives_match_in_the_order_of_their_init_calls(record):
    result = spread_out(record("persistent.c", 3, "out-of-order"))
    assert lacks(result.summary["warnings"]) == []
    assert transfers(result, "bcast") == {(0, 1, 3): 1, (0, 2, 3): 1, (1, 0, 5): 1, (1, 2, 5): 1}


# Open MPI 5 hangs in this program's Parrived, recorded or not.
@pytest.mark.parametrize("mpi", ["mpich", pytest.param("mpich5", marks=pytest.mark.slow)])
def test_partitioned_messages_match_in_the_order_of_their_init_calls(record):
    recording = record("partitioned.c", 2)
    sender, receiver = calls_by_rank(recording).values()
    contexts = {}

    def describe(event):
        if not hasattr(event, "msg_length"):
            return ""
        assert contexts.setdefault(event.msg_length, event.communicator) == event.communicator
        return str(event.msg_length)

    sent = "Send(9) Startall Pready Pready_list Pready_range(3000) Pready(40) Waitall"
    received = "Startall Wait(40) Parrived(3000) Wait Recv(9)"
    assert listing(sender, describe)[2:-2] == 2 * sent.split()
    assert listing(receiver, describe)[2:-2] == 2 * received.split()
    assert len(set(contexts.values())) == 3
    result = predict(recording, RING)
    assert lacks(result.summary["warnings"]) == []
    assert transfers(result, "send") == {(0, 1, 9): 2, (0, 1, 40): 2, (0, 1, 3000): 2}


@with_mpi_4
def test_partitions_from_several_threads_are_one_message_that_keeps_step_with_its_rank(record):
    recording = record("partitioned.c", 2, "threads")
    result = predict(recording, RING, "network.link.latency=100 s")
    assert transfers(result, "send") == {(0, 1, 600): 4, (1, 0, 0): 4}
    # Four round trips, beside which the recorded run takes no time.
    assert result.summary["predicted_s"] == pytest.approx(4 * 2 * 100, rel=0.05)


@with_mpi_4
def test_an_isendrecv_is_a_send_and_a_receive(record, mpi):
    recording = record("exchanges.c", 2)
    first, second = calls_by_rank(recording).values()
    first, second = messages_of(first, 1), messages_of(second, 0)
    large = "" if "openmpi" in mpi else "_c"
    opening = "Isendrecv(+,>1) Wait(=1,<1)"
    closing = f"Isendrecv{large}(+,>4) Wait(=4,<4)"
    mixed = "Isendrecv_replace(+,>2) Test(=2,<2) Isendrecv(>3) Wait(=3)"
    assert first[:8] == f"{opening} {mixed} {closing}".split()
    assert second[:7] == f"{opening} Sendrecv(>2,<2) Isendrecv(+) Wait(<3) {closing}".split()
    result = spread_out(recording)
    assert lacks(result.summary["warnings"]) == []
    sizes = [1, 2, 4]
    if mpi == "mpich5":
        newer = """Comm_attach_buffer Irecv(+) Bsend(>5) Irecv(+) Bsend(>6) Irecv(+) Bsend(>7)
            Comm_flush_buffer Comm_iflush_buffer Wait Comm_detach_buffer
            Request_get_status_any(<5) Request_get_status_some(<6)
            Request_get_status_all(<7) Waitall"""
        assert first[8:23] == newer.split()
        sizes += [5, 6, 7]
    both_ways = [(rank, 1 - rank, size) for rank in range(2) for size in sizes]
    assert transfers(result, "send") == Counter([*both_ways, (0, 1, 3)])
    if large:
        assert transfers(result, "alltoallv") == {(0, 1, 30): 1, (1, 0, 20): 1}


@pytest.mark.slow
@pytest.mark.parametrize("mpi", ["mpich5"])
def test_a_flush_waits_for_what_was_in_its_own_buffer(record):
    result = predict(record("buffers.c", 2), RING, "network.link.latency=100 s")
    assert lacks(result.summary["warnings"]) == []
    took = result.table("calls").groupby("function", observed=True)["predicted_s"].sum()
    # Each send that is waited for needs one round trip, beside which the run takes no time.
    trips = {"MPI_Wait": 2, "MPI_Comm_detach_buffer": 1, "MPI_Buffer_detach": 0, "MPI_Bsend": 0}
    assert {name: round(took[name] / 200, 2) for name in trips} == trips


@with_mpi_4
def test_an_isendrecv_with_wildcards_gets_its_message(record, mpi):
    result = spread_out(record("wild_exchanges.c", 2))
    # Each send waits for its receive, so the replay ends only if all of them have one.
    assert transfers(result, "send") == {(r, 1 - r, n): 1 for r in range(2) for n in (1, 2, 3)}
    warnings = lacks(result.summary["warnings"])
    assert len(warnings) == ("mpich" in mpi)
    assert all("who sent to 2 calls of MPI_Isendrecv" in each for each in warnings)


@with_each_mpi
def test_operations_assertions_and_restarts_are_recorded(record):
    recording = record("usages.c", 2)
    result = predict(recording, RING, "mpi.copying=100 s")
    assert lacks(result.summary["warnings"]) == []
    # MPICH halves the vector only for its own operations.
    sizes = Counter(size for _, _, size in transfers(result, "allreduce").elements())
    assert sizes == {400: 4, 8000: 2, 8800: 2}
    # Each Allreduce copies once. In the Alltoall, rank 0 copies three times and sends, and then
    # rank 1 copies its own block twice.
    assert result.summary["predicted_s"] == pytest.approx((3 + 5) * 100, rel=0.05)
    # The puts, and the notice of Complete. Post sends none.
    assert transfers(result, "one_sided") == {(0, 1, 3): 1, (0, 1, 5): 2, (0, 1, 0): 1}
    origin = calls_by_rank(recording)[0]
    locks = [
        len(records([call], "RmaRequestLock", "RmaReleaseLock"))
        for call in origin
        if "lock" in call[0]
    ]
    assert locks == [0, 0, 1, 1]
    assert transfers(result, "send") == {(0, 1, 2**18): 3}
    assert (
        len(records([call for call in origin if call[0] == "MPI_Win_set_info"], "RmaCollectiveEnd"))
        == 1
    )


@pytest.mark.slow
def test_mpi_4_is_recorded_from_fortran(tmp_path):
    shell.run("mpif90.mpich", PROGRAMS / "mpi_4.F90", "-o", "program", cwd=tmp_path)
    recording = shell.record(tmp_path / "run", [*shell.mpirun(2, "mpich"), tmp_path / "program"])
    result = spread_out(recording)
    assert lacks(result.summary["warnings"]) == []
    assert transfers(result, "bcast") == {(0, 1, 4): 1}
    assert transfers(result, "send") == {(0, 1, 8): 1, (1, 0, 8): 1, (0, 1, 24): 1}
