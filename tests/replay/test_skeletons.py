"""On the ring a hop takes 1000 ns, and a byte 1 ns."""

import numpy as np
import pytest

from foretrace import ForetraceError, load_machine, open_motifs, open_skeleton, predict
from foretrace.skeleton import IN_PLACE, PROC_NULL, UNDEFINED, Request, compute
from tests import shell
from tests.replay.conftest import RING, ends, nanoseconds


def run(main, ranks, *settings, **arguments):
    job = open_skeleton(main, ranks, **arguments)
    return predict(job, load_machine(RING, settings), keep_transfers=True)


def test_messages_meet_by_their_tags_and_their_order():
    def main(comm, size):
        if comm.rank == 0:
            comm.Send(np.zeros(size), 1, tag=1)
            compute(5e-6)
            comm.Send(0, 1, tag=2)
            comm.Send(8, PROC_NULL)
        else:
            late = comm.Irecv(None, 0, tag=2)
            comm.Recv(None, 0)
            compute(1e-6)
            Request.Waitall([late])
            compute(1e-6)

    result = run(main, 2, size=100)
    assert ends(result) == [5000, 5000 + 1000 + 1000]
    assert (result.summary["messages"], result.summary["bytes"]) == (2, 800)


@pytest.mark.parametrize(
    ("motif", "call"),
    [
        ("Barrier", lambda comm: comm.Ibarrier().Wait()),
        ("Bcast bytes=64", lambda comm: comm.Bcast(bytes(64))),
        ("Allreduce bytes=64", lambda comm: comm.Allreduce(IN_PLACE, np.zeros(8))),
        ("Allgather bytes=64", lambda comm: comm.Allgather(64, 6 * 64)),
        ("Alltoall bytes=64", lambda comm: comm.Alltoall(6 * 64, 6 * 64)),
    ],
)
def test_a_collective_is_the_motifs(motif, call):
    assert nanoseconds(run(call, 6)) == nanoseconds(
        predict(open_motifs(motif, 6), load_machine(RING))
    )


def test_a_split_orders_its_members_by_key():
    def main(comm):
        half = comm.Split(comm.rank % 2 if comm.rank < 6 else UNDEFINED, -comm.rank)
        if half is not None:
            pair = half.Split(half.rank > 0).Dup()
            if pair.size == 2:
                pair.Sendrecv(1000 + pair.rank, 1 - pair.rank, source=1 - pair.rank)

    sent = run(main, 7).table("transfers").query("operation == 'send'")
    rows = sorted(sent[["sender", "receiver", "bytes"]].itertuples(index=False, name=None))
    assert rows == [(0, 2, 1001), (1, 3, 1001), (2, 0, 1000), (3, 1, 1000)]


def test_cannons_multiply_takes_its_steps():
    options = ["--ranks", 16, "--arg", "n=400", "--arg", "flops_per_s=1e9", "--network", "analytic"]
    options += ["-m", RING, "--set", "network.shape=[16]", "--set", "network.link.latency=0 ns"]
    found = shell.foretrace_json("replay", shell.SAMPLES / "cannon.py", *options)
    block_s, multiply_s = 8 * 100**2 * 1e-9, 2 * 100**3 / 1e9
    # Twelve ranks take part in each of the two first shifts, and all in three more pairs.
    assert found["messages"] == 2 * 12 + 3 * 2 * 16
    assert found["predicted_s"] == pytest.approx(8 * block_s + 4 * multiply_s, rel=1e-4)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("1 / comm.rank", ":3: rank 0: ZeroDivisionError"),
        ("comm.Send(8, 2)", ":3: rank 0: a rank is a whole number from 0 to 1, not 2"),
        ("comm.Send(8, 1)", ":3: rank 0: rank 1 never receives it"),
        ("comm.Recv(8, 1)", ":3: rank 0: rank 1 sends it nothing"),
        ("comm.Recv(8)", ":3: rank 0: a receive must name its source"),
        ("comm.Isend(8, 0)", ": rank 0: ends without waiting"),
        ("comm.Bcast(8, comm.rank)", ":3: rank 1: another rank has another collective, root"),
        ("comm.rank or comm.Barrier()", ":3: not all of the communicator calls this"),
        ("comm.rank and comm.Split()", ":3: rank 1: not all of the communicator calls this Split"),
        ("compute(float('nan'))", ":3: rank 0: compute.. takes 0 to"),
        ("comm.Send('text', 0)", ":3: rank 0: a buffer is a number of bytes or an array"),
        ("comm.Sendrecv(9, comm.rank, 0, 8, comm.rank)", ":3: rank 0: 9 bytes do not fit its 8"),
        ("yield compute(1)", ": main must be a plain function"),
        ("def", ":3: SyntaxError"),
    ],
)
def test_a_fault_has_its_line_and_rank(tmp_path, body, cause):
    file = tmp_path / "app.py"
    file.write_text(f"from foretrace.skeleton import compute\ndef main(comm):\n    {body}\n")
    with pytest.raises(ForetraceError, match=f"app.py{cause}"):
        open_skeleton(file, 2)
