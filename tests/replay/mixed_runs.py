"""Random programs with every kind of MPI call, and random machines with every key of [mpi].

All ranks go through one list of steps, so that none can deadlock. Times are round, for many ties.
"""

import itertools
from dataclasses import replace

from otf2.enums import LockType

from foretrace.replay.machine.libraries import LIBRARIES
from foretrace.replay.machine.mpi import Mpi, NetworkCoding, Transport
from tests.replay.networks import shaped
from tests.replay.runs import completed, start_collective
from tests.replay.windows import ALL, FENCE, epoch, flush, get, lock, put, unlock
from tests.synthetic import (
    Call,
    Ranks,
    collective,
    irecv,
    isend,
    probe,
    received,
    recv,
    send,
    sent,
    wait,
)

SIZES = [0, 8, 1000, 1000, 3000, 20_000]
_TIMES = ["0 ns", "100 ns", "1 us"]
_BY_SIZE = [*map(repr, _TIMES), "{fixed='50 ns', per_byte='30 ps'}"]
_CHOICES = {
    "overhead": _BY_SIZE,
    "receive_overhead": _BY_SIZE,
    "departure": _BY_SIZE,
    "stream_overhead": ["0 ns", "40 ns"],
    "request_overhead": _TIMES,
    "cold": ["[['0 s', '0 s'], ['1 s', '0 s']]", "[['0 s', '0 s'], ['10 us', '9 us']]"],
    "eager_limit": ["2000 B", "100 B"],
    "acknowledged_above": ["1 MB", "10 B", "5000 B"],
    "send_buffer": ["0 B", "5000 B"],
    "connection": ["0 ns", "3 us", "20 us"],
    "progress": ["async", "in-call", "both-in-call"],
    "copying": _BY_SIZE,
    "reducing": _BY_SIZE,
    "collective_overhead": _TIMES,
    "poll": _TIMES,
    "staging": _BY_SIZE,
    "reduce_slots": ["0.0", "4.0"],
    "pack_slots": ["0.0", "20.0"],
    "block_slots": ["0.0", "400.0"],
    "traffic_factor": ["1.0", "1.7"],
    "typical": ["false", "true"],
    "binding": ["compact", "cyclic"],
    "checked_ranks": ["2"],
    "corrections": [
        "[]",
        *(
            f"[{{collective='allreduce', nodes=2, ranks_per_node=2, factors=[['8 B', {factor}]]}}]"
            for factor in (0.3, 2.5)
        ),
    ],
    "library": [*LIBRARIES],
    "collectives": ["{allreduce='ring'}", "{alltoall='all-at-once', bcast='linear'}"],
    "group": ["[2]"],
    "coding_node": ["[1]"],
    "combining": ["none", "all"],
    "xor": _BY_SIZE,
}
_TABLES = {"inside_node": Transport, "network_coding": NetworkCoding}
NETWORKS = [
    ("network.routing=hashed", "network.packet.payload=1 KiB"),
    shaped("dragonfly", [1, 2, 1, 3], "network.routing=ugal", "network.packet.payload=500 B"),
    shaped("fattree", "2,2:4", "network.routing=adaptive", "network.packet.acknowledgement=9 B"),
    ("network.link.latency=0 ns", "network.packet.queueing=fifo"),
    ("network.protocol=dorr", "network.link.loss=0.05", "network.packet.payload=2 KiB"),
]


def mpi_settings(random, plain=0, table=Mpi, path="mpi"):
    """A key that the schema gains fails here until it has choices.

    The share `plain` of the keys get their first choice, which adds no time and so leaves ties.
    """
    for key in table.model_fields:
        if key in _TABLES:
            yield from mpi_settings(random, plain, _TABLES[key], f"{path}.{key}")
        else:
            choices = _CHOICES[key][:1] if random.random() < plain else _CHOICES[key]
            yield f"{path}.{key}={random.choice(choices)}"


def _renumbered(step, new):
    """For the records of messages and accesses."""

    def record(name, *fields):
        if name in {"mpi_send", "mpi_isend", "mpi_recv", "mpi_irecv"}:
            return (name, new(fields[0]), *fields[1:])
        if name in {"rma_put", "rma_get"}:
            return (name, fields[0], new(fields[1]), *fields[2:])
        if name == "rma_group_sync":
            return (name, *fields[:2], Ranks(tuple(map(new, fields[2].ranks))))
        if name == "leave":
            return (name, fields[0], fields[1] | {"peer": new(fields[1]["peer"])})
        return (name, *fields)

    if isinstance(step, int):
        return step
    return replace(step, records=[record(*each) for each in step.records])


class Program:
    """Each rank has two threads, and the first makes the collective calls."""

    def __init__(self, random, ranks, steps, *, gives_up=False, arbitrates=True, splits=False):
        """With `splits`, the program has only calls that shards can run."""
        self.random, self.ranks = random, range(ranks)
        self.scripts = [[[] for _ in self.ranks] for _ in range(2)]
        self.numbers, self.open = itertools.count(1), []
        kinds = [self.message, self.burst, self.shift, self.hand_over, self.accesses, self.group]
        kinds += [self.blocking, self.non_blocking, self.finish, self.locks] * arbitrates
        kinds += [self.poll] + [self.give_up] * gives_up
        self.names = ["barrier", "bcast", "allreduce", "alltoall"] + ["reduce_scatter"] * (
            not splits
        )
        if splits:
            kinds = [each for each in kinds if each not in (self.accesses, self.group, self.locks)]
        for _ in range(steps):
            for script in itertools.chain(*self.scripts):
                script += random.choice([[], [], [1000], [2000], [30_000]])
            self.size, self.tag = random.choice(SIZES), next(self.numbers)
            self.one, self.other = random.sample(self.ranks, 2)
            random.choice(kinds)()
        while self.open:
            self.finish()

    def write(self, write, old_of_new=None):
        order = old_of_new or list(self.ranks)
        main, other = (
            [[_renumbered(step, order.index) for step in scripts[old]] for old in order]
            for scripts in self.scripts
        )
        return write(*main, threads=dict(enumerate(other)))

    def thread(self, rank):
        return self.random.choice(self.scripts)[rank]

    def message(self):
        name = self.random.choice(["MPI_Send", "MPI_Ssend", "MPI_Bsend"])
        sender, receiver = self.thread(self.one), self.thread(self.other)
        sender.append(send(self.other, self.size, self.tag, name=name))
        sender += self.random.choice([[], [Call("MPI_Buffer_detach")]])
        receiver += self.random.choice([[], [probe(self.one, self.tag), 1000]])
        receiver.append(recv(self.one, self.tag))

    def burst(self):
        for rank in set(self.ranks) - {self.other}:
            self.thread(rank).extend([send(self.other, self.size, self.tag)] * 4)
            self.thread(self.other).extend([recv(rank, self.tag)] * 4)

    def shift(self):
        for rank in self.ranks:
            to, source = ((rank + way * self.one) % len(self.ranks) for way in (1, -1))
            one, other = next(self.numbers), next(self.numbers)
            script = self.thread(rank)
            script += [irecv(one), isend(other, to, self.size, self.tag)]
            script += self.random.choice([[], [5000]])
            script.append(wait(received(one, source, self.tag), sent(other)))

    def hand_over(self):
        starter, waiter = self.random.sample([each[self.one] for each in self.scripts], 2)
        ends = []
        for rank in set(self.ranks) - {self.one}:
            ends.append(received(next(self.numbers), rank, self.tag))
            starter.append(irecv(ends[-1][-1]))
            self.thread(rank).append(send(self.one, self.size, self.tag))
        ends.append(received(next(self.numbers), self.other, self.tag + 2**20))
        waiter += [5000, irecv(ends[-1][-1])]
        self.thread(self.other).append(send(self.one, self.size, self.tag + 2**20))
        # A call that costs nothing puts the wait after the starts in the trace.
        late = sum(step if isinstance(step, int) else step.lasts for step in starter)
        waiter += [Call("MPI_Pcontrol").lasting(late + 1), wait(*ends)]

    def poll(self):
        self.scripts[0][self.one] += [2000, Call("MPI_Iprobe"), 2000, Call("MPI_Iprobe"), 2000]

    def give_up(self):
        for rank, to in ((self.one, self.other), (self.other, self.one)):
            request = next(self.numbers)
            self.scripts[0][rank] += [
                isend(request, to, max(SIZES), self.tag),
                wait(sent(request), name="MPI_Waitany"),
                recv(to, self.tag),
            ]

    def _collectives(self):
        """Each rank's call. The sizes of a Reduce_scatter lie on both sides of MPICH's limit."""
        name = self.random.choice(self.names)
        whole = self.size * len(self.ranks)
        if name == "bcast":
            return name, [collective(name, self.size, self.size, root=self.one)] * len(self.ranks)
        if name == "reduce_scatter":
            sizes = [self.random.choice([60, 600_000]) for _ in self.ranks]
            return name, [collective(name, size, size) for size in sizes]
        return name, [collective(name, whole, whole)] * len(self.ranks)

    def blocking(self):
        for script, call in zip(self.scripts[0], self._collectives()[1], strict=True):
            script.append(call)

    def non_blocking(self):
        name, calls = self._collectives()
        for script in self.scripts[0]:
            script.append(start_collective(name, self.tag))
        self.open.append([completed(call, self.tag) for call in calls])

    def finish(self):
        if self.open:
            ends = self.open.pop(self.random.randrange(len(self.open)))
            for script, end in zip(self.scripts[0], ends, strict=True):
                script.append(wait(end))

    def _access(self, target):
        return self.random.choice([put, get])(target, self.size, next(self.numbers))

    def accesses(self):
        for script in self.scripts[0]:
            script += [self._access(self.random.choice(self.ranks)), self._access(self.one)]
            script.append(flush(script[-1].records[0][-1]))
            script.append(flush(script[-3].records[0][-1]))

    def group(self):
        origin, target = self.scripts[0][self.one], self.scripts[0][self.other]
        origin += [epoch("start", self.other), self._access(self.other)]
        origin.append(epoch("complete", self.other))
        target += [epoch("post", self.one), epoch("wait", self.one)]

    def locks(self):
        for rank in self.ranks:
            target = self.random.choice([self.one, self.one, self.other, ALL])
            is_shared = target == ALL or self.random.random() < 0.3
            self.thread(rank).extend(
                [
                    lock(target, LockType.SHARED if is_shared else LockType.EXCLUSIVE),
                    self._access(self.one if target == ALL else target),
                    unlock(target),
                ]
            )
        for script in self.scripts[0]:
            script.append(FENCE)
