"""Runs every collective schedule on real values, for 1 to 33 ranks and every root.

A rank's data maps the pieces that it holds to their values. Messages carry what their schedule
says, from what the sender holds at that moment. Values are large random numbers, so a sum is right
only if it has each rank's value exactly once.
"""

import itertools
import random
from collections import Counter
from functools import partial

import pytest

from foretrace.replay import _native
from tests.replay.schedules import exchange

RANKS = range(1, 34)
# Bytes in a vector: some of its shares are uneven, and none is empty.
VECTOR = 37
VECTORS = {"barrier", "bcast", "reduce", "allreduce", "scan", "exscan"}
ROOTED = {"bcast", "reduce", "gather", "gatherv", "scatter", "scatterv"}
LISTED = {"scatterv", "allgatherv", "alltoallv", "alltoallw", "reduce_scatter"}
# test_network_coding.py has the rest.
ALGORITHMS = [
    (each, name)
    for each, names in _native.algorithms().items()
    for name in names
    if name not in {"tree", "network-coded"}
]


def _pieces(parts, is_vector):
    first, count, of, bit = parts
    numbers = [n for n in range(of) if n & bit] if bit else [(first + n) % of for n in range(count)]
    assert len(set(numbers)) == count
    if not is_vector:
        return numbers
    return [byte for n in numbers for byte in range(VECTOR * n // of, VECTOR * (n + 1) // of)]


def execute(rounds, data, *, is_vector, size=None, combine=int.__add__, into=None):
    """Changes `data`, or else `into`, and returns the sum of what each rank received."""
    heard = [Counter() for _ in data]

    def pack(rank, stated, combines, parts):
        pieces = _pieces(parts, is_vector)
        assert size is None or stated == sum(size(rank, piece) for piece in pieces)
        return combines, {piece: data[rank][piece] for piece in pieces}

    def unpack(rank, message):
        combines, values = message
        heard[rank].update(values)
        for piece, value in values.items():
            (into or data)[rank][piece] = combine(data[rank][piece], value) if combines else value

    exchange(rounds, pack, unpack)
    return heard


def _layouts(algorithm, ranks):
    if "two-level" not in algorithm and "shared-" not in algorithm:
        return [list(range(ranks))]
    scattered = random.Random(ranks).choices(range(5), k=ranks)
    return [[rank // 4 for rank in range(ranks)], scattered, [0] * ranks]


def _check_vectors(operation, schedule, ranks, root, values):
    rounds = [schedule.rounds(r, root, VECTOR * (operation != "barrier"), []) for r in range(ranks)]
    if operation == "barrier":
        data = [dict.fromkeys(range(VECTOR), 1 << rank) for rank in range(ranks)]
        execute(rounds, data, is_vector=True, size=lambda *_: 0, combine=int.__or__)
        assert {value for each in data for value in each.values()} == {2**ranks - 1}
        return
    data = [
        dict(enumerate(values[rank])) if operation != "bcast" or rank == root else {}
        for rank in range(ranks)
    ]
    heard = execute(rounds, data, is_vector=True, size=lambda *_: 1)
    for rank in [root] if operation == "reduce" else range(ranks):
        last = {"scan": rank + 1, "exscan": rank}.get(operation, ranks)
        sources = [values[root]] if operation == "bcast" else values[:last]
        result = heard[rank] if operation == "exscan" else data[rank]
        assert [result[at] for at in range(VECTOR)] == [
            sum(each[at] for each in sources) for at in range(VECTOR)
        ]


def _block_size(operation, owner, destination=0):
    """Some of the uneven ones are 0."""
    return (7 * owner + 3 * destination) % 5 if operation in LISTED else 11


def _check_blocks(operation, schedule, ranks, root, values):
    everyone = range(ranks)
    sizes = [_block_size(operation, rank) for rank in everyone]
    listed = [(operation == "allgatherv", r, 1, sizes[r]) for r in everyone if sizes[r]]
    arguments = (0, listed) if operation in LISTED else (11, [])
    rounds = [schedule.rounds(rank, root, *arguments) for rank in everyone]
    if operation.startswith("reduce"):
        data = [dict(enumerate(values[rank][:ranks])) for rank in everyone]
        expected = {(r, r): sum(each[r] for each in values) for r in everyone}
    elif operation.startswith("scatter"):
        data = [dict(enumerate(values[root])) if rank == root else {} for rank in everyone]
        expected = {(r, r): values[root][r] for r in everyone}
    else:
        data = [{rank: values[rank][0]} for rank in everyone]
        holders = [root] if operation in ROOTED else everyone
        expected = {(holder, r): values[r][0] for holder in holders for r in everyone if sizes[r]}
    execute(rounds, data, is_vector=False, size=lambda _, piece: sizes[piece])
    assert {(rank, piece): data[rank][piece] for rank, piece in expected} == expected


def _check_alltoall(operation, schedule, ranks, _root, values, *, copies_aside):
    everyone = range(ranks)
    size = {pair: _block_size(operation, *pair) for pair in itertools.product(everyone, everyone)}

    def arguments(rank):
        listed = [(False, to, 1, size[rank, to]) for to in everyone]
        listed += [(True, source, 1, size[source, rank]) for source in everyone]
        return (0, [run for run in listed if run[3]]) if operation in LISTED else (11, [])

    rounds = [schedule.rounds(rank, 0, *arguments(rank)) for rank in everyone]
    data = [{far: values[rank][(rank + far) % ranks] for far in everyone} for rank in everyone]
    into = [{} for _ in everyone] if copies_aside else data
    execute(
        rounds,
        data,
        is_vector=False,
        size=lambda rank, far: size[rank, (rank + far) % ranks],
        into=into,
    )
    for (source, to), length in size.items():
        assert length == 0 or to == source or into[to][(to - source) % ranks] == values[source][to]


@pytest.mark.parametrize(("operation", "algorithm"), ALGORITHMS)
def test_a_schedule_computes_its_collective(operation, algorithm):
    draw = random.Random(1)
    values = [[draw.getrandbits(60) for _ in range(VECTOR)] for _ in RANKS]
    check = _check_vectors if operation in VECTORS else _check_blocks
    if operation.startswith("alltoall"):
        check = partial(
            _check_alltoall,
            copies_aside=algorithm in {"sendrecv-replace", "both-ways", "pairwise-exchange"},
        )
    for ranks in RANKS:
        for nodes in _layouts(algorithm, ranks):
            schedule = _native.Schedule(operation, algorithm, nodes, 0)
            for root in range(ranks) if operation in ROOTED else [0]:
                check(operation, schedule, ranks, root, values[:ranks])


@pytest.mark.parametrize("operation", ["bcast", "reduce", "allreduce", "reduce_scatter_block"])
def test_vectors_cross_between_two_groups(operation):
    no_root = 2**32 - 1
    for first, second in itertools.product(range(1, 7), repeat=2):
        ranks = first + second
        sides = [range(first), range(first, ranks)]
        schedule = _native.Schedule(operation, "", list(range(ranks)), first)
        for root in range(ranks) if operation in ROOTED else [0]:
            own, other = sides if root < first else sides[::-1]
            roots = [no_root if rank in own and rank != root else root for rank in range(ranks)]
            roots = roots if operation in ROOTED else [0] * ranks
            rounds = [schedule.rounds(rank, roots[rank], VECTOR, []) for rank in range(ranks)]
            data = [dict.fromkeys(range(VECTOR), 100**rank) for rank in range(ranks)]
            execute(rounds, data, is_vector=True, size=lambda *_: 1)
            for rank in {"bcast": other, "reduce": [root]}.get(operation, range(ranks)):
                near, far = (own, other) if rank in own else (other, own)
                expected = 100**root if operation == "bcast" else sum(100**r for r in far)
                scattered = operation == "reduce_scatter_block"
                share = (near.index(rank), 1, len(near), 0) if scattered else (0, 1, 1, 0)
                assert {data[rank][at] for at in _pieces(share, True)} == {expected}
