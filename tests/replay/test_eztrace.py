"""Traces that the real EZTrace makes."""

import pytest

from benchmarks.eztrace import eztrace_command
from foretrace import ForetraceError, open_trace
from tests import shell
from tests.replay.conftest import on_ring

PROGRAM = """
#include <mpi.h>
int main(int argc, char** argv) {
  int rank, out[8] = {0}, in[8];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  if (rank == 0) MPI_Send(out, 3, MPI_INT, 1, 0, MPI_COMM_WORLD);
  else MPI_Recv(in, 8, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Bcast(out, 4, MPI_INT, 1, MPI_COMM_WORLD);
  MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Alltoall(out, 3, MPI_INT, in, 3, MPI_INT, MPI_COMM_WORLD);
  if (argc > 1) {
    MPI_Request request;
    MPI_Irecv(in, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
    MPI_Send(out, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 1, MPI_INT, rank, 0, in, 1, MPI_INT, rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
"""


def _trace(folder, *arguments):
    (folder / "app.c").write_text(PROGRAM)
    shell.compile_mpi(folder / "app.c", folder)
    shell.run(*shell.mpirun(2), *eztrace_command(), "./app", *arguments, cwd=folder)
    return folder / "app_trace"


def test_blocking_calls_replay_with_their_true_sizes(tmp_path):
    result = on_ring(_trace(tmp_path))
    sizes = result.table("transfers").groupby("operation", observed=True)["bytes"].agg(list)
    assert dict(sizes) == {"send": [12], "bcast": [16], "allreduce": [8, 8], "alltoall": [12, 12]}
    assert result.trace["creator"] == "EZTrace"
    assert "start together" in result.summary["warnings"][0]


def test_what_it_lacks_is_said_and_not_replayed(tmp_path):
    trace = _trace(tmp_path, "more")
    info = open_trace(trace).info()
    assert info["messages"] == 3
    assert "MPI_Irecv (2), MPI_Sendrecv (2)" in info["warnings"][0]
    with pytest.raises(ForetraceError, match=r"cannot be replayed\. EZTrace does not record"):
        on_ring(trace)
