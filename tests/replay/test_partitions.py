"""Partitioned messages, as the recorder writes them. On the ring a hop takes 1000 ns."""

from tests.replay.conftest import ends, on_ring
from tests.synthetic import WORLD, Call, irecv, received, recv, send, sent, wait

HOP = 1000
START = Call("MPI_Start")
LAST_READY = Call("MPI_Pready", [("mpi_isend", 1, WORLD, 0, 100, 1)])
RECEIVER = [irecv(1), wait(received(1, 0))]


def test_a_thread_that_only_marks_partitions_keeps_step_with_its_rank(write):
    # When recorded, the Recv took 50 us. The thread was done 300 ns after the Start.
    main = [recv(1, tag=1).lasting(50_000), START, 500, wait(sent(1))]
    helper = [50_100, Call("MPI_Pready"), 200, LAST_READY]
    trace = write(main, [send(0, 0, tag=1), *RECEIVER], threads={0: helper})
    assert ends(on_ring(trace)) == [HOP + 500, HOP + 300 + HOP + 100]


def test_a_message_waits_for_a_thread_that_is_still_working_when_the_wait_begins(write):
    main = [START, 100, wait(sent(1)).lasting(900)]
    trace = write(main, RECEIVER, threads={0: [700, LAST_READY]})
    assert ends(on_ring(trace)) == [700, 700 + HOP + 100]


def test_work_on_a_partition_that_has_arrived_follows_its_arrival(write):
    arrived = wait(received(1, 0), name="MPI_Parrived")
    trace = write([START, LAST_READY, wait(sent(1))], [irecv(1), 10, arrived, 5000, wait()])
    assert ends(on_ring(trace)) == [0, HOP + 100 + 5000]
