"""Placements of programs that divide their work by node, in traces as Score-P writes them."""

import pytest
from otf2.enums import CollectiveOp, RmaSyncLevel

from foretrace import ForetraceError, load_machine, open_workload, predict
from tests.replay.conftest import RING, on_ring
from tests.synthetic import NO_ROOT, WINDOW, WORLD, Call, enter, leave, recv, send

_MADE = ("mpi_collective_end", CollectiveOp.CREATE_HANDLE, WORLD, NO_ROOT, 0, 0)
SPLIT = Call("MPI_Comm_split_type", [("mpi_collective_begin",), _MADE])


def allocate(name="MPI_Win_allocate_shared"):
    kind, level = CollectiveOp.CREATE_HANDLE_AND_ALLOCATE, RmaSyncLevel.PROCESS
    return Call(name, [("rma_collective_end", kind, level, WINDOW, NO_ROOT, 0, 0)])


@pytest.mark.parametrize("part", [{}, {"window": (1e-6, None)}, {"region": "solve"}])
def test_the_ranks_of_a_shared_window_cannot_be_on_several_nodes(write, part):
    trace = write(*[[allocate(), enter("solve"), 5000, leave("solve")]] * 3)
    with pytest.raises(ForetraceError, match=r"ranks 0 and 2 .* nodes 0 and 1.*-per-node 2`\."):
        on_ring(trace, "node.ranks=2", **part)
    assert on_ring(trace, "node.ranks=4", **part).summary["nodes"] == 1


def test_other_windows_can(write):
    assert on_ring(write(*[[allocate("MPI_Win_allocate")]] * 3)).summary["nodes"] == 3


def test_a_workloads_jobs_are_checked_on_their_own_nodes(write, tmp_path):
    sharing, splitting = write(*[[allocate()]] * 2), write(*[[SPLIT]] * 2)

    def replay(nodes):
        path = tmp_path / "jobs.txt"
        path.write_text(
            f"[JOB_NAME] splits\n[NID_LIST] 0,1\n[TRACE] {splitting.name}\n"
            f"[JOB_NAME] shares\n[NID_LIST] {nodes}\n[TRACE] {sharing.name}\n"
        )
        return predict(open_workload(path), load_machine(RING, ["node.ranks=2"]), with_range=False)

    (warning,) = [each for each in replay("4").summary["warnings"] if "--ranks-per-node 1" in each]
    assert warning.startswith("Job splits: ")
    with pytest.raises(ForetraceError, match="placed on nodes 4 and 5"):
        replay("4,5")


def test_a_program_that_split_by_node_warns_where_the_nodes_are_others(write):
    trace = write(*[[SPLIT]] * 4)

    def warnings(*settings, **options):
        found = on_ring(trace, *settings, **options).summary["warnings"]
        return [each for each in found if "--ranks-per-node" in each]

    assert warnings("node.ranks=4") == []
    (in_order,) = warnings("node.ranks=2")
    assert in_order.endswith("--ranks-per-node 2`.")
    (interleaved,) = warnings("node.ranks=2", placement="interleaved")
    assert interleaved.endswith("ranks in order.")


def test_optimize_moves_whole_nodes_for_a_program_that_split_by_node(write):
    # Ranks talk to the rank that is two nodes on.
    talk = [[send(rank + 4, 50_000)] for rank in range(4)] + [[recv(rank)] for rank in range(4)]

    def nodes(*first):
        trace = write(*[[*first, *own] for own in talk])
        return list(on_ring(trace, "node.ranks=2", placement="optimize").table("ranks")["node"])

    free, kept = nodes(), nodes(SPLIT)
    assert free[:4] == free[4:]
    assert kept[::2] == kept[1::2]
    assert {(kept[rank] - kept[rank + 4]) % 8 for rank in range(4)} <= {1, 7}
