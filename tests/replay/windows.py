"""The calls on a synthetic trace's one window."""

from otf2.enums import CollectiveOp, LockType, RmaSyncLevel

from tests.synthetic import NO_ROOT, WINDOW, Call, Ranks

ALL = 0xFFFFFFFF
PROCESS = RmaSyncLevel.PROCESS
FENCE = Call(
    "MPI_Win_fence", [("rma_collective_end", CollectiveOp.BARRIER, PROCESS, WINDOW, NO_ROOT, 0, 0)]
)


def put(target, size, batch=1):
    return Call("MPI_Put", [("rma_put", WINDOW, target, size, batch)])


def get(target, size, batch=1):
    return Call("MPI_Get", [("rma_get", WINDOW, target, size, batch)])


def flush(batch=1, local=False):
    record = "rma_op_complete_non_blocking" if local else "rma_op_complete_remote"
    return Call("MPI_Win_flush", [(record, WINDOW, batch)])


def lock(target, kind=LockType.EXCLUSIVE):
    return Call("MPI_Win_lock", [("rma_request_lock", WINDOW, target, 0, kind)])


def unlock(target):
    return Call("MPI_Win_unlock", [("rma_release_lock", WINDOW, target, 0)])


def epoch(step, *ranks):
    return Call(f"MPI_Win_{step}", [("rma_group_sync", PROCESS, WINDOW, Ranks(ranks))])
