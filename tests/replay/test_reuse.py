"""Reuse distances and cache misses, against plain twins."""

import math
import random
import shutil
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given, strategies as st

from foretrace import ForetraceError, open_trace
from foretrace.replay import Geometry, _native, count_misses
from tests import shell
from tests.replay.programs import record_text

FIRST_TOUCH = -1

# Loads eight bytes at each offset on the command line, and touches nothing else: the offsets are
# read by the C library, which is not traced.
LOADS = r"""
#include <stdio.h>
#include <stdlib.h>
typedef long Unaligned __attribute__((aligned(1)));
int main(void) {
  char* memory = aligned_alloc(1 << 20, 1 << 20);
  long offset = 0;
  for (int digit; (digit = (getchar)()) != EOF;) {
    if (digit == ' ') *(volatile Unaligned*)(memory + offset);
    offset = digit == ' ' ? 0 : offset * 10 + digit - '0';
  }
}
"""


def lru_stack(lines):
    stack, distances = [], []
    for line in lines:
        try:
            distances.append(stack.index(line))
            del stack[distances[-1]]
        except ValueError:
            distances.append(FIRST_TOUCH)
        stack.insert(0, line)
    return distances


@given(st.lists(st.integers(0, 40) | st.integers(0, 2**58), max_size=300), st.integers(1, 40))
def test_distances_equal_an_lru_stack(lines, batch):
    assert _native.reuse_distances(lines, batch) == lru_stack(lines)


@pytest.mark.parametrize(("distinct", "spread"), [(3, 1), (500, 1), (500, 2**20 + 1), (6000, 3)])
def test_distances_equal_an_lru_stack_on_long_traces(distinct, spread):
    """Long enough that the times are renumbered several times."""
    chance = random.Random(distinct)
    lines = [int(distinct * chance.random() ** 2) * spread for _ in range(100_000)]
    expected = lru_stack(lines)
    assert _native.reuse_distances(lines) == _native.reuse_distances(lines, 512) == expected


def test_batches_of_scattered_references_equal_single_ones():
    """Enough lines that the batches prefetch."""
    lines = random.Random(1).choices(range(100_000), k=1_000_000)
    assert _native.reuse_distances(lines, 512) == _native.reuse_distances(lines)


def test_a_sweep_over_many_lines_has_their_number_as_its_distance():
    lines = 300_000
    assert (
        _native.reuse_distances(list(range(lines)) * 6)
        == [FIRST_TOUCH] * lines + [lines - 1] * 5 * lines
    )


@given(st.integers(0, 600), st.sampled_from([1, 2, 8, 12]), st.sampled_from([1, 2, 16]))
def test_sdcm_is_its_formula(distance, ways, sets):
    same = Fraction(1, sets)
    terms = (
        math.comb(distance, n) * same**n * (1 - same) ** (distance - n)
        for n in range(min(ways, distance + 1))
    )
    assert _native.hit_probability(distance, ways * sets, ways) == pytest.approx(
        float(sum(terms)), abs=1e-12
    )


def test_sdcm_is_safe_at_extremes():
    assert _native.hit_probability(10**9, 512, 8) == 0
    assert _native.hit_probability(10**9, 2**40, 16) == pytest.approx(1)
    assert _native.hit_probability(2**20, 2**21, 4096) == pytest.approx(1)


@pytest.fixture(scope="module")
def record_loads(tmp_path_factory):
    program = shell.compile_text(
        tmp_path_factory.mktemp("loads"), LOADS, "-O1", "-fno-inline", "-w"
    )

    def record(offsets):
        folder = tmp_path_factory.mktemp("recording")
        options = ["-o", folder, "--memory", "exact", "--once", "--", program]
        shell.foretrace("record", *options, input="".join(f"{offset} " for offset in offsets))
        return folder

    return record


def _histogram(folder):
    table = open_trace(folder).table("reuse")
    return table.groupby(["distance_from", "distance_to"])["references"].sum().to_dict()


COLD = (math.inf, math.inf)


@pytest.mark.parametrize(
    ("offsets", "histogram"),
    [([], {}), ([0], {COLD: 1}), ([0, 0], {COLD: 1, (0, 0): 1}), ([60], {COLD: 2})],
)
def test_the_smallest_traces(record_loads, offsets, histogram):
    folder = record_loads(offsets)
    assert _histogram(folder) == histogram
    summary = shell.foretrace_json("reuse", folder, "--cache", "32K:8:64")
    assert (summary["references"], summary["cold"]) == (
        sum(histogram.values()),
        histogram.get(COLD, 0),
    )
    assert summary["caches"] == [{"size": 32768, "ways": 8, "line": 64, "misses": summary["cold"]}]


@pytest.fixture(scope="module")
def random_loads(record_loads):
    chance = random.Random(7)
    offsets = [int(100_000 * chance.random() ** 3) for _ in range(30_000)]
    return offsets, record_loads(offsets)


def _lines(offsets, size):
    return [line for at in offsets for line in range(at // size, (at + 7) // size + 1)]


def test_a_recorded_programs_profile_equals_an_lru_stack(random_loads):
    offsets, folder = random_loads
    expected = Counter(lru_stack(_lines(offsets, 64)))
    found = _histogram(folder)
    assert found.pop(COLD) == expected.pop(FIRST_TOUCH)
    assert sum(found.values()) == expected.total()
    for (low, high), references in found.items():
        assert references == sum(expected[distance] for distance in range(int(low), int(high) + 1))


@pytest.mark.parametrize("cache", ["4KiB:1:64", "24KiB:12:32", "16KiB:4:128", "12KiB:full:64"])
def test_simulated_misses_equal_one_lru_stack_for_each_set(random_loads, cache):
    offsets, folder = random_loads
    shape = Geometry.parse(cache)
    sets, lines = shape.lines // shape.ways, _lines(offsets, shape.line)
    distances = [
        d for index in range(sets) for d in lru_stack(n for n in lines if n % sets == index)
    ]
    misses = sum(not 0 <= distance < shape.ways for distance in distances)
    assert count_misses(open_trace(folder), shape, "simulate") == misses
    if sets == 1:
        assert count_misses(open_trace(folder), shape, "sdcm") == misses


def test_a_trace_that_is_read_in_parts_has_the_distances_of_one_stack(tmp_path):
    text = """
    _Alignas(64) volatile char cells[50][64];
    int main(void) { for (long i = 0; i < 6000000; ++i) cells[i * i / 1000003 % 50][0]; }
    """
    trace = open_trace(record_text(tmp_path, text, "-O1"))
    assert sum(1 for _ in trace.accesses()) >= 64
    expected = Counter(_native.reuse_distances([i * i // 1000003 % 50 for i in range(6_000_000)]))
    found = {low: count for (low, _), count in _histogram(trace.path).items()}
    assert found == {math.inf if d == FIRST_TOUCH else d: count for d, count in expected.items()}


def test_a_damaged_memory_trace_is_refused(random_loads, tmp_path):
    folder = shutil.copytree(random_loads[1], tmp_path / "copy")
    path = folder / "memory/0.0.ftm"
    whole = path.read_bytes()
    chance = random.Random(3)
    damaged = [whole[:cut] for cut in (0, 5, 9, 40, len(whole) // 2, len(whole) - 1)]
    for at in chance.sample(range(20, len(whole)), 30):
        damaged.append(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
    for data in damaged:
        path.write_bytes(data)
        with pytest.raises(
            ForetraceError, match=r"0\.0\.ftm: the memory trace is truncated or dam"
        ):
            open_trace(folder).table("reuse")
    path.write_bytes(whole[:8] + b"\x03" + whole[9:])
    with pytest.raises(ForetraceError, match="memory trace format 3 is not known"):
        open_trace(folder).table("reuse")
