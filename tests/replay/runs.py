"""Random programs that cannot deadlock, for properties that hold of any run."""

from hypothesis import strategies as st

from foretrace.replay._native import Followed
from tests.synthetic import Call, collective, irecv, isend, received, recv, send, sent, wait

SIZES = st.sampled_from([0, 8, 3000, 100_000])
SETTINGS = st.lists(
    st.sampled_from(
        [
            "mpi.overhead=300 ns",
            "mpi.progress=in-call",
            "mpi.progress=both-in-call",
            "mpi.acknowledged_above=1000 B",
            "mpi.request_overhead=100 ns",
            "mpi.eager_limit=1000 B",
            "node.ranks=2",
        ]
    ),
    max_size=3,
    unique=True,
)


def start_collective(name, request):
    return Call(f"MPI_I{name}", [("non_blocking_collective_request", request)])


def completed(blocking, request):
    """The record that ends the non-blocking form of a collective."""
    _, *fields = blocking.records[-1]
    return ("non_blocking_collective_complete", *fields, request)


@st.composite
def _step(draw, scripts):
    ranks, size = len(scripts), draw(SIZES)
    kind = draw(st.sampled_from(["message", "shift", "allreduce", "bcast", "reduce"]))
    one, other = draw(st.permutations(range(ranks)))[:2]
    for rank, script in enumerate(scripts):
        script.append(draw(st.integers(0, 50_000)))
        if kind == "message":
            script += {one: [send(other, size)], other: [recv(one)]}.get(rank, [])
        elif kind == "shift":
            source = (rank - one) % ranks
            script += [irecv(1), isend(2, (rank + one) % ranks, size), draw(st.integers(0, 9000))]
            script.append(wait(received(1, source), sent(2)))
        elif kind == "allreduce":
            script.append(collective(kind, size * ranks, size * ranks))
        else:
            script.append(collective(kind, size, size, root=one))


@st.composite
def programs(draw):
    scripts = [[] for _ in range(draw(st.integers(2, 6)))]
    for _ in range(draw(st.integers(1, 6))):
        draw(_step(scripts))
    return [[*script, draw(st.integers(1, 5000))] for script in scripts]


def kept(outcome):
    """All that a native outcome has kept of its calls and messages."""
    tables = (outcome.transfers(), outcome.timeline(), outcome.waits(), outcome.critical_path())
    return [{name: column.tolist() for name, column in each.items()} for each in tables]


def as_messages(scenario):
    """The outcome of a replay that neither passes nor runs express, with all that it can keep."""
    outcome, _ = scenario.run(transfers=True, history=True, follow=Followed(0))
    assert (outcome.passes, outcome.is_express) == (0, False)
    return outcome


def everything(outcome):
    """All numbers and warnings of a native outcome."""
    threads = {name: column.tolist() for name, column in outcome.thread_times().items()}
    collectives = [seconds for _, seconds in outcome.collective_seconds()]
    return outcome.totals(), threads, outcome.call_seconds(), collectives, outcome.warnings
