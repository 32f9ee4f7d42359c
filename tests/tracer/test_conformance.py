"""What is recorded of each family of calls, in each language, as a second reader sees it."""

import re
from collections import Counter

import pytest

from foretrace import open_trace
from foretrace.tracer.pmpi.calls import CALLS
from foretrace.tracer.toolchain.mpi import named_mpi
from tests import shell
from tests.marks import slow
from tests.otf2_oracle import assert_otf2_print_is_content, call_sites, calls_by_rank, records
from tests.round_trip import assert_replays_alike
from tests.tracer.conftest import PROGRAMS, lacks, spread_out

POLLS = re.compile(r"Test.*|I(m?)probe|Request_get_status.*|Win_test|Parrived")
FORTRAN_FLAGS = ["-w", "-fallow-argument-mismatch", "-ffree-line-length-none"]


@pytest.fixture(params=["c", slow("mpif_h"), slow("mpi"), "mpi_f08"])
def record_family(request, mpi, tmp_path):
    """Also checks what holds for every family: the output, the archive and the source lines."""

    def record(family, ranks):
        source = PROGRAMS / f"{family}.{'c' if request.param == 'c' else 'F90'}"
        fortran = [f"mpif90.{mpi}", *FORTRAN_FLAGS, f"-DBINDING_{request.param}"]
        compiler = [f"mpicc.{mpi}"] if request.param == "c" else fortran
        shell.run(*compiler, "-g", source, "-o", "program", cwd=tmp_path)
        command = [*shell.mpirun(ranks, mpi), "./program"]
        output = shell.foretrace("record", "-o", "run", "--", *command, cwd=tmp_path).stdout
        # MPICH 4.0's mpi_f08 counts Testsome's indices from 0, recorded or not.
        assert not output or output == shell.run(*command, cwd=tmp_path).stdout
        assert_otf2_print_is_content(tmp_path / "run")
        sites = call_sites(tmp_path / "run")
        assert len(sites) > 20
        for _, function, site in sites:
            path, line = re.fullmatch(r"(.+):(\d+) \[program\+0x\w+\]", site).groups()
            assert path.startswith(str(PROGRAMS))
            if request.param == "c" and not function.startswith("MPI_Wait"):
                lines = (PROGRAMS / path).read_text().splitlines()
                assert function in lines[int(line) - 1]
        if request.param == "c":
            assert_replays_alike(tmp_path / "run", "tinis", "node.ranks=1", rel=0.01)
        return tmp_path / "run"

    return record


def listing(calls, describe):
    """The calls between Init and Finalize, without unsuccessful polls. Their number varies."""
    assert (calls[0][0].removesuffix("_thread"), calls[-1][0]) == ("MPI_Init", "MPI_Finalize")
    words = []
    for name, events in calls[1:-1]:
        name = name.removeprefix("MPI_")
        details = ",".join(filter(None, map(describe, events)))
        if details or not POLLS.fullmatch(name):
            words.append(f"{name}({details})" if details else name)
    return words


def transfers(result, operation):
    table = result.table("transfers")
    rows = table[table["operation"] == operation][["sender", "receiver", "bytes"]]
    return Counter(rows.itertuples(index=False, name=None))


def messages_of(calls, other):
    """>n sends n bytes and <n receives them; + starts a request, and =n completes a send."""
    sizes = {}

    def describe(event):
        kind = type(event).__name__
        if hasattr(event, "msg_length"):
            sends = hasattr(event, "receiver")
            assert (event.receiver if sends else event.sender) == other
            assert event.msg_tag == event.msg_length
            if kind == "MpiIsend":
                sizes[event.request_id] = event.msg_length
            elif kind == "MpiIrecv":
                assert sizes.pop(event.request_id) is None
            return f"{'>' if sends else '<'}{event.msg_length}"
        if kind == "MpiIrecvRequest":
            sizes[event.request_id] = None
            return "+"
        if kind == "MpiIsendComplete":
            return f"={sizes.pop(event.request_id)}"
        return "cancelled" if kind == "MpiRequestCancelled" else ""

    return listing(calls, describe)


def test_messages(record_family):
    recording = record_family("messages", 2)
    sender, receiver = calls_by_rank(recording).values()
    swaps = "Sendrecv_replace(>10,<10) Sendrecv(>15,<15)"
    sent = f"""Send(>1) Ssend(>2) Bsend(>3) Send Barrier Isend(>4) Irsend(>5) Isend Wait(=4)
        Waitall(=5) Ssend_init Start(>6) Wait(=6) Start(>6) Wait(=6) Wait Request_free Barrier
        Rsend(>7) Issend(>8) Request_free Send_init Bsend_init Rsend_init Startall(>11,>12,>13)
        Waitall(=11,=12,=13) Ibsend(>14) Wait(=14) Buffer_detach {swaps}"""
    received = f"""Recv(<1) Probe Recv(<2) Mprobe Mrecv(<3) Irecv(+) Irecv(+) Barrier Waitany(<4)
        Waitsome(<5) Recv_init Startall(+) Wait(<6) Startall(+) Wait(<6) Request_free Irecv(+)
        Cancel Wait(cancelled) Irecv(+) Irecv(+) Irecv(+) Irecv(+) Barrier Test(<7) Recv(<8)
        Testsome(<11) Testall(<12,<13) Imrecv(+) Request_get_status(<14) Wait {swaps}"""
    assert messages_of(sender, 1) == sent.split()
    assert messages_of(receiver, 0) == received.split()
    assert dict(receiver)["MPI_Testany"] == []
    wildcards = {
        event.msg_tag: value
        for event in records(receiver, "MpiRecv", "MpiIrecv")
        for attribute, value in (event.attributes or {}).items()
        if attribute.name == "foretrace:wildcard"
    }
    assert wildcards == {1: 2, 5: 1}
    result = spread_out(recording)
    assert result.summary["messages"] == 17
    assert lacks(result.summary["warnings"]) == []


def _sizes(rank, in_place):
    """Score-P's sent and received, in blocks, for rank 1 as the root of three."""
    own, total, peers = rank + 1, 6, 2 if in_place else 3
    kept = own if in_place else 0
    gather = (1, 0) if rank != 1 else (int(not in_place), peers)
    gatherv = (own, 0) if rank != 1 else (own - kept, total - kept)
    exscan = (2 - rank, rank)
    # The block between ranks r and s has r + s units.
    uneven = 3 * rank + 3 - (2 * rank if in_place else 0)
    return {
        "Barrier": (0, 0),
        "Bcast": (3 if rank == 1 else 0, 1),
        "Reduce": gather,
        "Gather": gather,
        "Gatherv": gatherv,
        "Scatter": gather[::-1],
        "Scatterv": gatherv[::-1],
        "Allreduce": (peers, peers),
        "Allgather": (peers, peers),
        "Allgatherv": (peers * own, total - kept),
        "Alltoall": (peers, peers),
        "Alltoallv": (uneven, uneven),
        "Alltoallw": (uneven, uneven),
        "Reduce_scatter": (total - kept, peers * own),
        "Reduce_scatter_block": (peers, peers),
        "Scan": exscan if in_place else (3 - rank, rank + 1),
        "Exscan": exscan,
    }


def _collective(event):
    if not hasattr(event, "collective_op"):
        return ""
    return f"{str(event.collective_op).split('.')[-1]},{event.size_sent},{event.size_received}"


def test_collectives(record_family):
    recording = record_family("collectives", 3)
    for rank, calls in calls_by_rank(recording).items():
        expected = []
        for name, (sent, received) in [*_sizes(rank, False).items(), *_sizes(rank, True).items()]:
            record = f"({name.upper()},{8 * sent},{8 * received})"
            expected += [name + record, f"I{name.lower()}", f"Wait{record}"]
        assert listing(calls, _collective) == [*expected, "Allreduce(ALLREDUCE,8,8)"]
    result = spread_out(recording)
    assert lacks(result.summary["warnings"]) == []
    pairs = [(r, s) for r in range(3) for s in range(3) if r != s]
    for operation in ("alltoallv", "alltoallw"):
        assert transfers(result, operation) == {(r, s, 8 * (r + s)): 4 for r, s in pairs}
    assert transfers(result, "scatterv") == {(1, 0, 8): 4, (1, 2, 24): 4}
    assert transfers(result, "gatherv") == {(0, 1, 8): 4, (2, 1, 24): 4}
    assert transfers(result, "alltoall") == {(r, s, 8): 4 for r, s in pairs}


def test_neighbours(record_family):
    recording = record_family("neighbours", 3)
    middle = listing(calls_by_rank(recording)[1], _collective)
    made = "(CREATE_HANDLE,0,0)"

    def both(name, sent, received):
        record = f"({name.upper()},{sent},{received})"
        return [f"Neighbor_{name}{record}", f"Ineighbor_{name}", f"Wait{record}"]

    assert middle == [
        f"Cart_create{made}", f"Cart_sub{made}", *both("allgather", 2, 2), *both("alltoallv", 5, 5),
        f"Graph_create{made}", *both("alltoall", 4, 4),
        f"Dist_graph_create_adjacent{made}", *both("allgatherv", 6, 5),
        f"Dist_graph_create{made}", *both("alltoallw", 8, 8),
    ]  # fmt: skip
    result = spread_out(recording)
    assert lacks(result.summary["warnings"]) == []
    expected = {
        "allgather": [(0, 1, 1), (1, 0, 1), (1, 2, 1), (2, 1, 1)],
        "alltoallv": [(0, 1, 3), (1, 0, 2), (1, 2, 3), (2, 1, 2)],
        "alltoall": [(0, 1, 4), (0, 2, 4), (1, 0, 4), (2, 0, 4)],
        "allgatherv": [(0, 1, 5), (1, 2, 6), (2, 0, 7)],
        "alltoallw": [(0, 2, 8), (1, 0, 8), (2, 1, 8)],
    }
    for name, messages in expected.items():
        assert transfers(result, f"neighbor_{name}") == dict.fromkeys(messages, 2)


def test_communicators(record_family):
    recording = record_family("communicators", 4)
    names = """Comm_split Recv Intercomm_create Bcast Gather Allreduce Allgather Scatterv Alltoallv
        Intercomm_merge Recv Comm_free Comm_dup Send Comm_disconnect Comm_split Comm_create Send
        Comm_create_group Recv Comm_idup Wait Comm_dup_with_info Comm_split_type Sendrecv_replace"""
    made = [name[4:] for rank, name, _ in call_sites(recording) if rank == "2"]
    assert made == ["Init", *names.split(), "Finalize"]
    traffic = open_trace(recording).table("traffic")
    assert traffic["bytes"].sum() == 4 + sum(range(11, 21))
    result = spread_out(recording)
    (warning,) = lacks(result.summary["warnings"])
    assert "--ranks-per-node 1" in warning
    pairs = [(0, 2), (0, 3), (2, 0), (3, 1), (3, 2), (2, 1), (1, 2), (1, 0), (1, 3), (0, 1)]
    across = [(r, s) for r in range(4) for s in range(4) if (r + s) % 2]
    expected = {
        "send": [(*pair, 11 + n) for n, pair in enumerate(pairs)] + [(r, r, 1) for r in range(4)],
        "bcast": [(2, 1, 1), (1, 3, 1)],
        "gather": [(1, 2, 2), (3, 2, 2)],
        "allreduce": [(2, 0, 3), (3, 1, 3), (0, 1, 3), (1, 0, 3), (0, 2, 3), (1, 3, 3)],
        "allgather": [(r, s, 4) for r, s in across],
        "scatterv": [(2, 1, 5), (2, 3, 6)],
        "alltoallv": [(r, s, 5 + s // 2) for r, s in across],
    }
    for operation, messages in expected.items():
        assert transfers(result, operation) == Counter(messages), operation


def _one_sided(event):
    """>n and <n are bytes out and back; `here` and `there` complete accesses."""
    kind = type(event).__name__
    if kind == "RmaAtomic":
        return f">{event.bytes_sent}<{event.bytes_received}"
    if kind in {"RmaPut", "RmaGet"}:
        return f"{'>' if kind == 'RmaPut' else '<'}{event.bytes}"
    if kind == "RmaGroupSync":
        return "".join(member.group.name[-1] for member in event.group.members)
    if kind in {"RmaRequestLock", "RmaReleaseLock"}:
        return "1" if event.remote == 1 else "all"
    words = {"RmaOpCompleteNonBlocking": "here", "RmaOpCompleteRemote": "there"}
    return (words | {"RmaCollectiveEnd": "sync"}).get(kind, "")


def test_windows(record_family):
    recording = record_family("windows", 2)
    origin, target = (listing(calls, _one_sided) for calls in calls_by_rank(recording).values())
    made = """Win_create(sync) Win_free(sync) Win_create_dynamic(sync) Win_free(sync)
        Win_allocate_shared(sync) Win_free(sync) Win_allocate(sync) Win_fence(sync)"""
    epoch = "Win_start(1) Accumulate(>12<0) Win_complete(here,there,1)"
    accesses = f"""{made} Put(>4) Get(<8) Put Win_fence(here,there,sync) {epoch} {epoch} Barrier
        Win_lock(1) Get_accumulate(>16<16) Win_flush_local(here) Fetch_and_op(>0<4)
        Win_flush(here,there) Compare_and_swap(>8<4) Win_unlock(here,there,1) Win_lock_all(all)
        Rput(>20) Rget(<24) Raccumulate(>28<0) Rget_accumulate(>32<32)
        Waitall(here,here,there,here,here,there) Win_flush_local_all Win_flush_all(there,there)
        Win_unlock_all(all) Win_free(sync)"""
    exposures = f"""{made} Win_fence(sync) Win_post(0) Win_wait(0) Win_post(0) Win_test(0) Barrier
        Win_free(sync)"""
    assert origin == accesses.split()
    assert target == exposures.split()
    result = spread_out(recording)
    assert lacks(result.summary["warnings"]) == []
    out, back = [4, 12, 12, 16, 8, 20, 28, 32, 0, 0], [8, 16, 4, 4, 24, 32, 0, 0]
    assert transfers(result, "one_sided") == Counter(
        [(0, 1, size) for size in out] + [(1, 0, size) for size in back]
    )
    info = open_trace(recording).info()
    assert (info["messages"], info["accesses"], info["access_bytes"]) == (0, 11, sum(out + back))


def test_files(record_family):
    recording = record_family("files", 2)
    source = (PROGRAMS / "files.c").read_text()
    stated = re.findall(r"(MPI_File_i?(?:read|write)\w*)\(.* (\d+), MPI_BYTE", source)
    for rank, calls in calls_by_rank(recording).items():
        names = re.findall(r"MPI_(?:File_\w+|Wait|Barrier)(?=\()", source)
        assert [name for name, _ in calls[1:-1]] == names[: len(names) - rank]
        begun = [
            (name, str(event.bytes_request))
            for name, events in calls
            for event in records([(name, events)], "IoOperationBegin")
            if event.bytes_request
        ]
        assert begun == stated
        assert sorted(each.matching_id for each in records(calls, "IoOperationComplete")) == [
            each.matching_id for each in records(calls, "IoOperationBegin")
        ]
        assert [each.handle.file.name for each in records(calls, "IoCreateHandle")] == ["data.bin"]
    (warning,) = lacks(spread_out(recording).summary["warnings"])
    assert f"MPI-IO calls move {2 * sum(int(size) for _, size in stated)} bytes" in warning


def test_the_table_lacks_no_call_of_mpi_3_that_moves_data_waits_or_makes_a_communicator():
    """Open MPI 4.1 declares MPI 3.1. A call that takes one of these types needs a wrapper."""
    signs = (
        r"MPI_Request\b|MPI_Message\b|MPI_Comm ?\*|MPI_Win ?\*|MPI_Status|MPI_Op\b|buf\b|_addr\b"
    )
    local = re.compile(
        r"(Status_|Get_count|Get_elements|Test_cancelled|Grequest_|Op_|Pack|Unpack|T_|Reduce_local"
        r"|Comm_get_parent|Buffer_attach|Alloc_mem).*|.*_(c2f|f2c)"
    )
    declared = re.findall(r"\bint\s+PMPI_(\w+)\s*\(([^;]*)\)", named_mpi("openmpi").declarations())
    needed = {name for name, parameters in declared if re.search(signs, parameters)}
    wrapped = {"Comm_split_type", *(call.name for call in CALLS)}
    assert len(needed) > 140
    assert {name for name in needed - wrapped if not local.fullmatch(name)} == set()

    programs = " ".join(path.read_text() for path in PROGRAMS.glob("*.c"))
    untested = wrapped & dict(declared).keys() - set(re.findall(r"MPI_(\w+)", programs))
    assert untested == {"Comm_accept", "Comm_connect", "Comm_join", "Comm_spawn_multiple"}
