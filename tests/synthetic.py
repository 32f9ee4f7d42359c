"""Writes traces from short scripts, with the PyPI otf2 package. Times are nanoseconds.

A rank's script is a list of steps. A number computes for that long, and a Call takes no time
unless it says so.
"""

from dataclasses import dataclass, field, replace

import otf2
from otf2.definitions import InterComm
from otf2.enums import (
    CartPeriodicity,
    CollectiveOp,
    GroupType,
    IoHandleFlag,
    IoParadigmClass,
    IoParadigmFlag,
    LocationType,
    Paradigm,
    Type,
)

import foretrace

NO_ROOT = 0xFFFFFFFF
# The package lets it inherit the fields of a Comm, and then cannot write it.
InterComm._fields = InterComm._fields[:1] + InterComm._fields[-4:]


@dataclass(frozen=True)
class On:
    """A communicator, by its world ranks. None is the world."""

    ranks: tuple | None = None


WORLD = On()


@dataclass(frozen=True)
class Between:
    """An inter-communicator."""

    first: tuple
    second: tuple


@dataclass(frozen=True)
class Grid:
    """A Cartesian communicator of the world."""

    sizes: tuple
    is_periodic: bool = False


@dataclass(frozen=True)
class Context:
    """A calling context, by its regions from the outermost."""

    path: tuple


@dataclass(frozen=True)
class Region:
    name: str


@dataclass(frozen=True)
class Ranks:
    """A group."""

    ranks: tuple


# The one window and the one file, both of the world.
WINDOW, FILE = object(), object()
# What takes samples.
TIMER = object()


@dataclass(frozen=True)
class Call:
    name: str | None
    records: list = field(default_factory=list)
    lasts: int = 0
    # Whether the records come at the end, as those of a real receive do.
    is_late: bool = False

    def lasting(self, time):
        return replace(self, lasts=time)


def send(to, size, tag=0, on=WORLD, name="MPI_Send"):
    return Call(name, [("mpi_send", to, on, tag, size)])


def recv(source, tag=0, on=WORLD):
    return Call("MPI_Recv", [("mpi_recv", source, on, tag, 0)])


def probe(source, tag=0, name="MPI_Probe"):
    """As our own recorder writes it."""
    found = {"communicator": WORLD, "peer": source, "tag": tag}
    return Call(None, [("enter", Region(name)), ("leave", Region(name), found)])


def sendrecv(to, size, source):
    return Call("MPI_Sendrecv", send(to, size).records + recv(source).records)


def isend(request, to, size, tag=0):
    return Call("MPI_Isend", [("mpi_isend", to, WORLD, tag, size, request)])


def irecv(request):
    return Call("MPI_Irecv", [("mpi_irecv_request", request)])


def sent(request):
    return ("mpi_isend_complete", request)


def received(request, source, tag=0):
    return ("mpi_irecv", source, WORLD, tag, 0, request)


def wait(*completions, name="MPI_Waitall"):
    return Call(name, list(completions))


def enter(region):
    return Call(None, [("enter", Region(region))])


def leave(region):
    return Call(None, [("leave", Region(region))])


def collective(name, sent_bytes=0, received_bytes=0, root=NO_ROOT, on=WORLD):
    code = getattr(CollectiveOp, name.upper())
    end = ("mpi_collective_end", code, on, root, sent_bytes, received_bytes)
    return Call(f"MPI_{name.capitalize()}", [("mpi_collective_begin",), end])


class _Archive:
    def __init__(self, archive, ranks):
        self.archive, self.definitions = archive, archive.definitions
        node = self.node = self.definitions.system_tree_node("node")
        self.processes = [
            self.definitions.location_group(f"MPI Rank {rank}", system_tree_parent=node)
            for rank in range(ranks)
        ]
        self.masters = [self.definitions.location("Master", group=each) for each in self.processes]
        self._group("all", GroupType.COMM_LOCATIONS, self.masters)
        self.communicators = {}

    def _group(self, name, kind, members):
        return self.definitions.group(name, group_type=kind, paradigm=Paradigm.MPI, members=members)

    def communicator(self, on):
        if isinstance(on, Between):
            sides = (self.define(Ranks(on.first)), self.define(Ranks(on.second)))
            return self.definitions.inter_comm(str(on), *sides)
        if isinstance(on, Grid):
            return self._grid(on)
        if on not in self.communicators:
            members = [self.masters[rank] for rank in on.ranks or range(len(self.masters))]
            group = self._group(str(on), GroupType.COMM_GROUP, members)
            self.communicators[on] = self.definitions.comm(str(on), group=group)
        return self.communicators[on]

    def attribute(self, name, value):
        number = {"wildcard": Type.UINT8, "pace_ns": Type.UINT64}.get(name, Type.UINT32)
        kind = Type.COMM if isinstance(value, On) else number
        return self.definitions.attribute(f"foretrace:{name}", type=kind)

    def _grid(self, grid):
        on = self.definitions.comm(str(grid), group=self.communicator(WORLD).group)
        periodicity = CartPeriodicity.TRUE if grid.is_periodic else CartPeriodicity.FALSE
        dimensions = [self.definitions.cart_dimension("", size, periodicity) for size in grid.sizes]
        self.definitions.cart_topology("grid", on, tuple(dimensions))
        return on

    def _context(self, path):
        parent = self._context(path[:-1]) if path[:-1] else None
        return self.definitions.calling_context(self.define(Region(path[-1])), None, parent)

    def define(self, field):
        if isinstance(field, dict):
            return {
                self.attribute(name, value): self.define(value) for name, value in field.items()
            }
        if isinstance(field, Context):
            return self._context(field.path)
        if field is TIMER:
            return self.definitions.interrupt_generator("timer", period=1)
        if isinstance(field, On | Between | Grid):
            return self.communicator(field)
        if isinstance(field, Region):
            return self.definitions.region(field.name)
        if isinstance(field, Ranks):
            members = [self.masters[rank] for rank in field.ranks]
            return self._group(str(field), GroupType.COMM_GROUP, members)
        if field is WINDOW:
            return self.definitions.rma_win("window", self.communicator(WORLD))
        if field is FILE:
            kind = (IoParadigmClass.PARALLEL, IoParadigmFlag.NONE)
            paradigm = self.definitions.io_paradigm("MPI-IO", "MPI-IO", *kind)
            file = self.definitions.io_regular_file("file", self.node)
            return self.definitions.io_handle(
                "file", file, paradigm, IoHandleFlag.NONE, self.communicator(WORLD)
            )
        return field

    def write(self, location, script):
        writer = self.archive.event_writer_from_location(location)
        now = 10**15
        for step in script:
            if isinstance(step, int):
                now += step
                continue
            region = self.definitions.region(step.name) if step.name else None
            if region:
                writer.enter(now, region)
            end = now + step.lasts
            now = end if step.is_late else now
            for record, *fields in step.records:
                fields = [self.define(each) for each in fields]
                if record == "buffer_flush":
                    fields = [now + fields[0]]
                getattr(writer, record)(now, *fields)
            now = end
            if region:
                writer.leave(now, region)


def write_trace(
    folder, *scripts, threads=None, gpus=None, starts=None, name="traces", creator=None
):
    """`threads` gives some ranks a second thread's script, `gpus` a GPU's, and `starts` a delay."""
    with otf2.writer.open(str(folder), archive_name=name, timer_resolution=10**9) as opened:
        if creator:
            opened.creator = creator
        archive = _Archive(opened, len(scripts))
        archive.communicator(WORLD)
        for rank, (master, script) in enumerate(zip(archive.masters, scripts, strict=True)):
            archive.write(
                master,
                [(starts or {}).get(rank, 0), Call("MPI_Init"), *script, Call("MPI_Finalize")],
            )
        for rank, script in (threads or {}).items():
            archive.write(
                archive.definitions.location("Thread", group=archive.processes[rank]), script
            )
        for rank, script in (gpus or {}).items():
            kind = LocationType.ACCELERATOR_STREAM
            stream = archive.definitions.location("GPU", kind, group=archive.processes[rank])
            archive.write(stream, script)
    return folder


def predict(trace, machine, *settings, window=None, region=None, **options):
    loaded = foretrace.load_machine(machine, settings)
    opened = foretrace.open_trace(trace, window=window, region=region)
    return foretrace.predict(opened, loaded, keep_transfers=True, **{"with_range": False} | options)


def recorded_compute_s(trace, machine):
    """With the host's noise, which a prediction from measured times alone may take out."""
    scenario = predict(trace, machine, compute="measured").scenario
    return scenario.with_retimings((), keeps_noise=True).run()[0].totals()["compute_s"]
