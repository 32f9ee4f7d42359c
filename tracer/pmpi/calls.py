"""The table of wrapped MPI calls.

`before` and `after` are C++ that runs around the real call, on the Call of call.h. A call with
neither is recorded as a bare region; replay keeps its measured time and reports it as unmodelled.
"""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Wrapped:
    name: str
    parameters: str
    role: str
    before: str = ""
    after: str = ""


_MESSAGE = "buffer count type peer tag comm"
_SEND = "count, type, peer, tag, comm"
_STATUS = "call.need_status(status);"
_RECEIVE = "call.receive(*status, comm);"


def _point_to_point() -> Iterator[Wrapped]:
    def call(name: str, parameters: str, after: str, before: str = "") -> Wrapped:
        return Wrapped(name, parameters, "POINT2POINT", before, after)

    modes = {"": "Standard", "r": "Standard", "s": "Synchronous", "b": "Buffered"}
    for letter, mode in modes.items():
        send = f"{letter}send"
        yield call(send.capitalize(), _MESSAGE, f"call.send({_SEND});")
        yield call(f"I{send}", f"{_MESSAGE} request", f"call.isend({_SEND}, request);")
        yield call(
            f"{send.capitalize()}_init",
            f"{_MESSAGE} request",
            f"Call::send_init({_SEND}, request, SendMode::k{mode});",
        )
    yield call("Recv", f"{_MESSAGE} status", _RECEIVE, _STATUS)
    yield call("Irecv", f"{_MESSAGE} request", "call.irecv(peer, comm, request);")
    yield call("Recv_init", f"{_MESSAGE} request", "Call::recv_init(peer, comm, request);")
    for name, incoming in (("Sendrecv", "into into_count into_type"), ("Sendrecv_replace", "")):
        parameters = f"buffer count type peer tag {incoming} source source_tag comm status"
        yield call(name, parameters, f"call.send({_SEND}); {_RECEIVE}", _STATUS)
    yield call("Start", "request", "call.start(request, 1);")
    yield call("Startall", "count requests", "call.start(requests, count);")
    yield call("Request_free", "request", "", "Call::free_request(request);")
    yield call("Probe", "peer tag comm status", "")
    yield call("Iprobe", "peer tag comm flag status", "")
    probed = "Call::probed(*message, comm);"
    yield call("Mprobe", "peer tag comm message status", probed)
    yield call("Improbe", "peer tag comm flag message status", f"if (*flag) {probed}")
    take = "call.take_message(*message);"
    yield call("Mrecv", "buffer count type message status", "call.mrecv(*status);", take + _STATUS)
    yield call("Imrecv", "buffer count type message request", "call.imrecv(request);", take)


def _completions() -> Iterator[Wrapped]:
    one = "call.watch(requests, count);" + _STATUS
    many = "call.watch(requests, count); call.need_statuses(statuses, count);"
    forms = {
        "": ("request {flag} status", "call.watch(request, 1);" + _STATUS, "0, *status"),
        "any": ("count requests index {flag} status", one, "*index, *status"),
        "all": ("count requests {flag} statuses", many, "count, nullptr, statuses"),
        "some": ("count requests done indices statuses", many, "*done, indices, statuses"),
    }
    for form, (parameters, before, which) in forms.items():
        after = f"call.completed({which});"
        yield Wrapped(f"Wait{form}", parameters.format(flag=""), "FUNCTION", before, after)
        if "{flag}" in parameters:
            after = f"if (*flag) {after}"
        yield Wrapped(f"Test{form}", parameters.format(flag="flag"), "FUNCTION", before, after)


_BLOCKS = "from from_count from_type into count type"
_REDUCTION = "from into count type op"
_UNEVEN = "from from_count from_type into counts places type"
_ALL_UNEVEN = "from from_counts from_places from_type into counts places type"
_ALLTOALLV = "rules.alltoallv(from, from_counts, from_type, counts, type)"
_EVERYONE = "rules.everyone(from, count, type)"

# Name: role, parameters before the communicator, and the rule of sizes.h.
_COLLECTIVES = {
    "Barrier": ("BARRIER", "", "Sizes{}"),
    "Bcast": ("COLL_ONE2ALL", "buffer count type root", "rules.bcast(count, type, root)"),
    "Reduce": ("COLL_ALL2ONE", f"{_REDUCTION} root", "rules.reduce(from, count, type, root)"),
    "Gather": (
        "COLL_ALL2ONE",
        f"{_BLOCKS} root",
        "rules.gather(from, from_count, from_type, count, type, root)",
    ),
    "Gatherv": (
        "COLL_ALL2ONE",
        f"{_UNEVEN} root",
        "rules.gatherv(from, from_count, from_type, counts, type, root)",
    ),
    "Scatter": (
        "COLL_ONE2ALL",
        f"{_BLOCKS} root",
        "SizeRules::reversed(rules.gather(into, count, type, from_count, from_type, root))",
    ),
    "Scatterv": (
        "COLL_ONE2ALL",
        "from counts places from_type into count type root",
        "SizeRules::reversed(rules.gatherv(into, count, type, counts, from_type, root))",
    ),
    "Allreduce": ("COLL_ALL2ALL", _REDUCTION, _EVERYONE),
    "Allgather": ("COLL_ALL2ALL", _BLOCKS, _EVERYONE),
    "Allgatherv": ("COLL_ALL2ALL", _UNEVEN, "rules.allgatherv(from, counts, type)"),
    "Alltoall": ("COLL_ALL2ALL", _BLOCKS, _EVERYONE),
    "Alltoallv": ("COLL_ALL2ALL", _ALL_UNEVEN, _ALLTOALLV),
    "Alltoallw": ("COLL_ALL2ALL", _ALL_UNEVEN, _ALLTOALLV),
    "Reduce_scatter": (
        "COLL_ALL2ALL",
        "from into counts type op",
        "SizeRules::reversed(rules.allgatherv(from, counts, type))",
    ),
    "Reduce_scatter_block": ("COLL_ALL2ALL", _REDUCTION, _EVERYONE),
    "Scan": ("COLL_OTHER", _REDUCTION, "rules.scan(from, count, type)"),
    "Exscan": ("COLL_OTHER", _REDUCTION, "rules.exscan(count, type)"),
}


def _collectives() -> Iterator[Wrapped]:
    for name, (role, parameters, rule) in _COLLECTIVES.items():
        root = "root" if parameters.endswith("root") else "std::nullopt"
        for variant, request in ((name, ""), (f"I{name.lower()}", "request")):
            after = (
                f"call.collective(OTF2_COLLECTIVE_OP_{name.upper()}, comm, {root}, "
                f"{request or 'nullptr'}, "
                f"[&]([[maybe_unused]] const SizeRules& rules) {{ return {rule}; }});"
            )
            yield Wrapped(variant, f"{parameters} comm {request}", role, after=after)


def _unused(count: int) -> str:
    return " ".join(f"unused{index}" for index in range(count))


def _communicators() -> Iterator[Wrapped]:
    # Name: how many parameters stand between the parent and the new communicator.
    from_parent = {
        "Comm_dup": 0, "Comm_dup_with_info": 1, "Comm_create": 1, "Comm_split": 2,
        "Comm_split_type": 3, "Cart_create": 4, "Cart_sub": 1, "Graph_create": 4,
        "Dist_graph_create": 7, "Dist_graph_create_adjacent": 8,
    }  # fmt: skip
    among_members = {"Comm_create_group": 2, "Intercomm_create": 4, "Intercomm_merge": 1}
    for names, over in ((from_parent, "comm"), (among_members, "MPI_COMM_NULL")):
        for name, between in names.items():
            parameters = f"comm {_unused(between)} made"
            yield Wrapped(name, parameters, "COLL_OTHER", after=f"call.created(*made, {over});")
    after = "call.duplicating(*made, comm, request);"
    yield Wrapped("Comm_idup", "comm made request", "COLL_OTHER", after=after)
    for name in ("Comm_free", "Comm_disconnect"):
        yield Wrapped(name, "comm", "COLL_OTHER", before="call.freeing(*comm);")


def _bare_regions() -> Iterator[Wrapped]:
    # Name: number of parameters.
    neighbourhood = {"allgather": 7, "allgatherv": 8, "alltoall": 7, "alltoallv": 9, "alltoallw": 9}
    collective = {f"Neighbor_{name}": count for name, count in neighbourhood.items()}
    collective |= {f"Ineighbor_{name}": count + 1 for name, count in neighbourhood.items()}
    collective |= {"Comm_spawn": 8, "Comm_spawn_multiple": 9, "Comm_accept": 5, "Comm_connect": 5}
    one_sided = {
        "Put": 8, "Get": 8, "Accumulate": 9, "Get_accumulate": 12, "Fetch_and_op": 7,
        "Compare_and_swap": 7, "Rput": 9, "Rget": 9, "Raccumulate": 10, "Rget_accumulate": 13,
        "Win_create": 6, "Win_allocate": 6, "Win_allocate_shared": 6, "Win_create_dynamic": 3,
        "Win_free": 1, "Win_fence": 2, "Win_post": 3, "Win_start": 3, "Win_complete": 1,
        "Win_wait": 1, "Win_test": 2, "Win_lock": 4, "Win_unlock": 2, "Win_lock_all": 2,
        "Win_unlock_all": 1, "Win_flush": 2, "Win_flush_all": 1, "Win_flush_local": 2,
        "Win_flush_local_all": 1,
    }  # fmt: skip
    files = {"File_open": 5, "File_close": 1, "File_sync": 1, "File_set_view": 6}
    transfers = {"": 5, "_all": 5, "_at": 6, "_at_all": 6, "_shared": 5}
    split = {"_ordered": 5, "_all_begin": 4, "_at_all_begin": 5, "_ordered_begin": 4}
    split |= {"_all_end": 3, "_at_all_end": 3, "_ordered_end": 3}
    for verb in ("read", "write"):
        files |= {f"File_{verb}{form}": count for form, count in (transfers | split).items()}
        files |= {f"File_i{verb}{form}": count for form, count in transfers.items()}
    for role, names in (("COLL_OTHER", collective), ("RMA", one_sided), ("FILE_IO", files)):
        for name, count in names.items():
            yield Wrapped(name, _unused(count), role)


CALLS = (*_point_to_point(), *_completions(), *_collectives(), *_communicators(), *_bare_regions())
