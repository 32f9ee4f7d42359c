"""`foretrace stress` on real MPI."""

import json

import pytest

from foretrace import load_machine, open_trace, open_workload, predict
from tests import public, shell
from tests.browser import check_frame, chromium, opened
from tests.replay.conftest import RING

MOTIFS = """
[JOB_NAME] <b>first</b>
[NID_LIST] 0-1
[MOTIF] Halo2D nx=64 ny=32 iterations=3 periodic=true
[MOTIF] Sweep3D nx=8 ny=8 nz=25
[MOTIF] SWFFT nx=8 ny=8 nz=8
[MOTIF] TeaLeaf iterations=2
[MOTIF] Uniform iterations=9 window=2
[MOTIF] Alltoall bytes=100
[JOB_NAME] second
[NID_LIST] 2
[MOTIF] Compute compute=30ms
[MOTIF] Incast bytes=100kB iterations=2
[MOTIF] PingPong bytes=7
[MOTIF] Bcast
[MOTIF] Allgather
[MOTIF] MPIIO -s 3000 -i 2 -m 1 -n MPI_File_write_all
[MOTIF] MPIIO bytes=500 read=true shared=false
[MOTIF] POSIX bytes=100 shared=true
[MOTIF] POSIX bytes=100 read=true
"""


def matrix(run):
    return run.table("traffic").groupby(["sender", "receiver"])[["messages", "bytes"]].sum()


@pytest.mark.slow
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_a_recorded_run_has_the_messages_of_the_replay(mpi, tmp_path):
    (tmp_path / "jobs").write_text(MOTIFS)
    (scratch := tmp_path / "scratch space").mkdir()
    options = ["--ranks-per-node", 2, "--rounds", 1, "--record", tmp_path / "run", "--json"]
    options += ["--scratch", scratch, "-o", tmp_path / "page.html", "--seed", 3]
    done = shell.foretrace("stress", tmp_path / "jobs", *options, "--", *shell.mpirun(6, mpi))
    assert '"congestion_impact"' in done.stdout
    assert not any(scratch.iterdir())

    machine = load_machine(RING, ["node.ranks=2", "storage.nodes=[7]"])
    recording = open_trace(tmp_path / "run")
    replayed = predict(open_workload(tmp_path / "jobs"), machine, seed=3)
    assert matrix(recording).equals(matrix(replayed))
    # The recorder sees MPI-IO alone, with the writes that make the files to read.
    assert predict(recording, machine).summary["file_bytes"] == 2 * 3000 + 2 * 2 * 500
    if mpi == "mpich":
        return
    with chromium() as browser, opened(browser, tmp_path / "page.html") as page:
        assert page.locator(".impacts tbody td:first-child").all_inner_texts() == [
            "<b>first</b>",
            "second",
        ]
        assert page.locator(".impacts .plot .box").count() == 2
        check_frame(page)


@pytest.mark.alone
def test_compute_takes_its_time_and_too_few_ranks_are_named(tmp_path):
    (jobs := tmp_path / "jobs").write_text("[JOB_ID] 1\n[NID_LIST] 1\n[MOTIF] Compute -m 5e7")
    command = ["stress", jobs, "--scratch", tmp_path, "--json", "--"]
    said = shell.refusal(*command, *shell.mpirun(1))
    assert "started 1 rank, but the workload's nodes need 2" in said
    found = json.loads(shell.foretrace(*command, *shell.mpirun(2)).stdout)
    public.check_json("stress", found)
    assert len(found["rounds"]) == 5
    assert found["jobs"][0]["measured_s"] == found["jobs"][0]["alone_s"] >= 0.05
