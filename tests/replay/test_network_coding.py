"""The tree and the coded Allgather, on real payloads and beside counts by hand."""

import itertools
import math
import random

import pytest

from foretrace import ForetraceError
from foretrace.replay import _native
from tests.replay.conftest import nanoseconds
from tests.replay.networks import run, shaped
from tests.replay.schedules import exchange

COMBINING = ["none", "group", "all"]


class Rank:
    """Has only the bytes that it was given or sent."""

    def __init__(self, number, sizes, block):
        self.sizes, self.has = sizes, {(number,): block}

    def _padded_xor(self, one, other, length):
        number = int.from_bytes(one, "little") ^ int.from_bytes(other, "little")
        return number.to_bytes(max(len(one), len(other)), "little")[:length]

    def form_or_undo(self, pairs):
        """In any order in which one of each pair's two blocks is known."""
        while pairs:
            ready = [pair for pair in pairs if any((owner,) in self.has for owner in pair)]
            assert ready, "no key"
            for pair in ready:
                known, wanted = pair if pair[:1] in self.has else pair[::-1]
                if pair in self.has:
                    found = self._padded_xor(self.has[pair], self.has[known,], self.sizes[wanted])
                    self.has[wanted,] = found
                else:
                    self.has[pair] = self._padded_xor(self.has[known,], self.has[wanted,], None)
            pairs = [pair for pair in pairs if pair not in ready]


def gather(algorithm, shape, sizes, group=(), spot=(), combining="group"):
    ranks, draw = math.prod(shape), random.Random(1)
    schedule = _native.Schedule("allgatherv", algorithm, list(range(ranks)), 0)
    schedule.coding = _native.Coding(1, shape, False, group, spot, COMBINING.index(combining))
    listed = [(True, rank, 1, size) for rank, size in enumerate(sizes) if size]
    blocks = [draw.randbytes(size) for size in sizes]
    nodes = [Rank(rank, sizes, blocks[rank]) for rank in range(ranks)]

    def pack(rank, stated, _combines, values):
        parcel = {value: nodes[rank].has[value] for value in values}
        assert stated == sum(map(len, parcel.values())) > 0
        return parcel

    def unpack(rank, parcel):
        assert not parcel.keys() & nodes[rank].has.keys(), "sent twice"
        nodes[rank].has |= parcel

    rounds = [schedule.rounds(rank, 0, 0, listed) for rank in range(ranks)]
    exchange(rounds, pack, unpack, lambda rank, pairs: nodes[rank].form_or_undo(pairs))
    for node in nodes:
        assert [node.has.get((owner,), b"") for owner in range(ranks)] == blocks
    return nodes


SHAPES = [[2, 2], [4, 4], [8, 8], [6, 4], [5, 3], [7], [3, 2, 4], [9, 6]]


@pytest.mark.parametrize("combining", COMBINING)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("algorithm", ["tree", "network-coded"])
def test_every_rank_decodes_every_payload(algorithm, shape, combining):
    gather(algorithm, shape, [24] * math.prod(shape), combining=combining)


def test_any_group_and_coding_node_works():
    for group in itertools.product([1, 2, 3, 6], [1, 2, 4]):
        for spot in itertools.product(*map(range, group)):
            nodes = gather("network-coded", [6, 4], [5] * 24, group, spot)
            # Of each other group, only one block came as it is.
            coded = sum(len(value) == 2 for value in nodes[7].has)
            assert coded >= (24 // math.prod(group) - 1) * (math.prod(group) - 1)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9, 1])
@pytest.mark.parametrize("algorithm", ["tree", "network-coded"])
def test_many_to_all_with_uneven_blocks(algorithm, share):
    draw = random.Random(2)
    for shape, group in ([4, 4], [2, 2]), ([6, 4], [3, 2]), ([8, 4], []):
        sizes = [draw.randint(1, 40) * (draw.random() < share) for _ in range(math.prod(shape))]
        gather(algorithm, shape, [9, *sizes[1:]], group)


def on_mesh(side, algorithm, *settings, line="Allgather bytes=8", network="analytic"):
    own = (f"mpi.collectives.{line.split()[0]}={algorithm}", *settings)
    return run(line, side * side, *shaped("mesh", [side, side]), *own, network=network)


@pytest.mark.parametrize("side", [4, 16])
def test_the_hops_of_all_at_once_and_of_the_tree(side):
    ranks = side * side
    mean_distance = 2 * (side * side - 1) / (3 * side)
    assert on_mesh(side, "all-at-once").summary["hops"] == round(ranks * ranks * mean_distance)
    # Each of a line's steps crosses half of it in all: once along x, and then in each column.
    line = side // 2 * math.log2(side)
    assert on_mesh(side, "tree").summary["hops"] == ranks * (1 + side) * line


def test_the_hops_of_two_coded_groups(network):
    fixed = "mpi.network_coding={group=[2, 4], coding_node=[0, 0]}"
    tree, apart = 1 + 2 * 4, 2
    blocks, values = 16 * (tree + apart), 2 * (apart + tree)
    together = on_mesh(4, "network-coded", fixed, network=network).summary
    each = on_mesh(4, "network-coded", fixed, "mpi.network_coding.combining=none", network=network)
    assert together["hops"] == blocks + values
    assert each.summary["hops"] == blocks + 7 * values == together["hop_bytes"] / 8


@pytest.mark.parametrize("combining", ["none", "group"])
@pytest.mark.parametrize("side", [6, 8])
def test_no_group_has_fewer_hops_than_the_automatic_one(side, combining):
    def hops(*settings):
        own = f"mpi.network_coding.combining={combining}"
        return on_mesh(side, "network-coded", own, *settings).summary["hops"]

    sizes = [size for size in range(1, side + 1) if side % size == 0]
    groups = [f"mpi.network_coding.group={[*each]}" for each in itertools.product(sizes, sizes)]
    assert hops() == min(map(hops, groups))
    assert hops() <= min(hops(each, "mpi.network_coding.coding_node=[0,0]") for each in groups)


def test_xors_take_time():
    fixed = "mpi.network_coding={group=[2, 2], coding_node=[0, 0]}"
    free, slow = (
        nanoseconds(on_mesh(4, "network-coded", fixed, f"mpi.network_coding.xor={time} ms"))
        for time in (0, 1)
    )
    # Three at the coding node, and three for each of three groups at the end.
    assert slow - free == pytest.approx(12e6, abs=free)


def test_one_source_sends_only_its_block():
    for algorithm in ("all-at-once", "tree", "network-coded"):
        found = on_mesh(4, algorithm, line="Allgatherv bytes=8 sources=1").summary
        assert found["transfers"] == 15


def test_a_group_must_divide_the_grid():
    with pytest.raises(
        ForetraceError, match=r"\[3, 2\] must divide each axis .* which is \[4, 4\]"
    ):
        on_mesh(4, "network-coded", "mpi.network_coding.group=[3, 2]")
