"""The overlap model's caches, pages and memory, on loops that one of their limits bounds."""

import pytest

from foretrace import open_trace
from tests import shell
from tests.replay import loops
from tests.replay.loops import LINES, ROUNDS, near
from tests.synthetic import predict

machine, loop = loops.machine, loops.loop


def test_a_stream_is_bound_by_bandwidth_and_not_by_latency(loop):
    each = loop(f"lines[i % {LINES}][0]", 4 * LINES)
    assert [each(), each("node.memory.latency=1 us")] == near([64 / 4] * 2)
    assert each("node.caches.L2.size=16MiB") == near((64 / 4 + 3 * 64 / 16) / 4)


@pytest.mark.parametrize(("cached", "counted"), [(0, 0), (1, 1.5), (5, 3 * 1.5)])
def test_streams_share_the_lines_that_the_prefetcher_runs_ahead(loop, cached, counted):
    near_ones = "".join(f"; lines[{nth * 1031} + i % 1024][0]" for nth in range(cached))
    each = loop(f"lines[8192 + i % 65536][0]{near_ones}", 4 * LINES)
    keys = ("node.memory.latency=6 us", "node.cpu.window=1", "node.cpu.prefetched_lines=48")
    assert each(*keys) == pytest.approx(6000 * (1 + counted) / 48, rel=0.08)


def test_a_loop_with_more_streams_than_the_prefetcher_follows_waits_for_each_line(loop):
    each = loop("; ".join(f"lines[{nth * 32003} + i % 32000][0]" for nth in range(4)), LINES)
    keys = ("node.memory.latency=1 us", "node.cpu.window=1")
    assert each(*keys, "node.cpu.prefetched_streams=4") == near(4 * 64 / 4)
    assert each(*keys, "node.cpu.prefetched_streams=3") == near(4 * 1000)


@pytest.mark.parametrize(("gap", "starting"), [(4, 0), (64, 128 / 256)])
def test_the_first_lines_of_a_stream_are_not_prefetched(loop, gap, starting):
    each = loop(f"lines[i / 256 % 400 * {256 + gap} + i % 256][0]", 4 * LINES)
    keys = ("node.memory.latency=1 ns", "node.memory.bandwidth=1000 GB/s")
    time = each(*keys, "node.memory.start_interval=1 us")
    assert time == pytest.approx(1000 * starting, abs=30)


@pytest.mark.parametrize(("store", "held"), [("", 3), ("lines[i % 2048][1] = i", 3 + 7)])
def test_lines_that_enter_and_leave_the_first_cache_hold_up_loads(loop, store, held):
    each = loop(f"lines[i % 2048][0]; {store}")
    keys = ("load_interval=20 cycles", "fill_interval=3 cycles", "write_back_interval=7 cycles")
    assert each(*(f"node.cpu.{key}" for key in keys)) == near(20 + held)


@pytest.mark.parametrize(("kind", "share"), [("double", 1), ("float", 0.6)])
def test_single_precision_divides_faster(loop, kind, share):
    each = loop(f"out = ({kind})cell / ({kind})i")
    assert each("node.cpu.division.interval=20 cycles") == near(20 * share)


def test_the_pass_marks_atomic_updates(loop):
    each = loop("__atomic_fetch_add(lines[0], i, __ATOMIC_RELAXED); lines[1][0] = i")
    assert each("node.cpu.atomic_interval=20 cycles") == near(20)


def test_a_copy_has_a_bandwidth_of_its_own(loop):
    each = loop("__builtin_memcpy((void *)lines[i % 2 * 1024], (void *)lines[2048], 65536)", 4000)
    assert each() == near(2 * 65536 / 16)
    assert each("node.caches.L2.copy_bandwidth=10 GB/s") == near(65536 / 10)


@pytest.mark.parametrize(("store", "kept"), [("", 0.4), ("= i", 0.4 / 2)])
def test_an_adaptive_cache_keeps_part_of_a_stream_that_outgrows_it(loop, store, kept):
    each = loop(f"lines[i % {LINES}][0] {store}", 4 * LINES)
    keys = ("node.caches.L2.retained=0.7", "node.pages.size=1 GiB")
    # The stream has 8 MiB. At twice the size, 4/7 of 0.7 stay, in three of the four passes.
    hits = kept * 3 / 4
    assert each(*keys, "node.caches.L2.size=4 MiB") == near(hits * 64 / 16 + (1 - hits) * 64 / 4)
    assert each(*keys) == near(64 / 4)


def test_a_written_stream_pays_for_its_write_backs(loop):
    each = loop(f"lines[i % {LINES}][0] = i", 4 * LINES)
    assert each("node.memory.write_bandwidth=8 GB/s") == near(64 / 4 + 64 / 8)


# A generator that reaches every line in turn, in no order that a prefetcher can follow.
NEXT = f"(at * 1664525 + 1013904223) % {LINES}"


def test_a_chase_pays_latency_and_translation(loop):
    fill = f"for (unsigned long at = 0; at < {LINES}; ++at) lines[at][0] = {NEXT}"
    each = loop("at = lines[at][0]", 4 * LINES, before=fill)
    assert each() == near(100)
    # Of 2,048 pages, a quarter are in the TLB.
    assert each('node.pages.tlbs=[{entries=512, latency="40 ns"}]') == near(100 + 0.75 * 40)


def test_independent_misses_are_bound_by_how_many_can_be_under_way(loop):
    each = loop(f"at = {NEXT}; lines[at][0]", 4 * LINES)
    assert each("node.memory.parallel_misses=2") == near(100 / 2)
    assert each("node.memory.parallel_misses=50") == near(64 / 4)


def test_a_long_stride_is_prefetched_where_the_machine_says_so(loop):
    each = loop(f"lines[i * 33 % {LINES}][0]", 4 * LINES)
    assert each("node.memory.parallel_misses=1") == near(100)
    assert each("node.memory.parallel_misses=1", "node.memory.stride_interval=30 ns") == near(30)


@pytest.mark.parametrize(
    ("body", "paces"),
    [
        ("lines[i % 2000 * 65][0]", (80, 30, 30)),
        ("lines[i % 2000 * 65][0] = i", (80, 30, 20)),
        # Each of 2,048 pages in turn, in no order.
        ("at = (at * 1664525 + 1013904223) % 2048; lines[at * 64 + at % 64][0]", (80, 80, 80)),
    ],
)
def test_page_walks_at_a_constant_stride_have_their_own_pace(loop, body, paces):
    each = loop(body)
    keys = ['entries=512, interval="80 ns"', 'stride_interval="30 ns"', 'store_interval="20 ns"']
    for given, pace in enumerate(paces, start=1):
        assert each(f"node.pages.tlbs=[{{{', '.join(keys[:given])}}}]") == near(pace)


@pytest.mark.parametrize(("stride", "nanoseconds"), [(16, 10), (17, 4)])
def test_stores_to_one_set_each_wait_for_the_second_cache(loop, stride, nanoseconds):
    each = loop(f"lines[i % 768 * {stride}][0] = i", 10 * ROUNDS)
    costs = ("node.caches.L2.size=64 MiB", "node.caches.L2.stride_interval=1 cycle")
    assert each(*costs) == pytest.approx(nanoseconds, rel=0.05)


@pytest.mark.parametrize(
    ("body", "nanoseconds"),
    [
        ("lines[i % 768 * 16][0]", 6),
        ("lines[i % 192 * 64][0]", 2 * 6),
        ("lines[i % 768 * 17][0]", 1),
        ("lines[i % 768 * 16][0] = i", 6 + 3),
        # After a load, a store takes the 10 cycles of the second cache.
        ("lines[i % 768 * 16][0] += i", 6 + 10),
    ],
)
def test_misses_in_four_sets_come_one_by_one_and_in_one_set_at_half_the_rate(
    loop, body, nanoseconds
):
    costs = (
        *(
            "caches.L2.size=64 MiB",
            "caches.L2.bandwidth=64 B/cycle",
            "caches.L2.stride_interval=1 cycle",
        ),
        *("cpu.conflict_interval=6 cycles", "cpu.conflict_store_interval=3 cycles"),
    )
    each = loop(body, 10 * ROUNDS)
    assert each(*(f"node.{cost}" for cost in costs)) == pytest.approx(nanoseconds, rel=0.08)


def test_loads_from_a_page_that_misses_the_tlb_are_issued_twice(loop):
    each = loop("lines[i % 256 * 25][0]", 10 * ROUNDS)
    load = "node.cpu.load_interval=3 cycles"
    # The 256 lines are on 100 pages.
    assert each(load, "node.pages.tlbs=[{entries=128}]") == near(3)
    assert each(load, "node.pages.tlbs=[{entries=64}]") == pytest.approx(2 * 3, rel=0.05)


def test_a_stream_that_pauses_at_the_end_of_a_row_is_still_prefetched(loop):
    # 64 arrays take turns, with a row of 4 lines each. A line takes 16 ns at 4 GB/s.
    body = "for (int k = 0; k < 4; ++k) at += lines[i % 64 * 2047 + i / 64 * 4 + k][0]"
    assert loop(body, 64 * 500)("node.cpu.window=8") == pytest.approx(4 * 16, rel=0.05)


def test_an_exclusive_cache_adds_to_the_one_before(loop):
    each = loop("at = (5 * at + 1 + lines[3 * at][0]) % 1024")
    small = ("node.caches.L2.size=48 KiB", "node.pages.size=2 MiB")
    # The ring of 64 KiB fits into 32 + 48 KiB. Its first round comes from the memory.
    assert each(*small) == near(100)
    assert each(*small, "node.caches.L2.exclusive=true") == near(10 + 90 * 1024 / ROUNDS)


def test_a_power_of_two_stride_has_conflict_misses(loop):
    # 16 lines of one set of 8 ways: they fit the cache, but every load misses.
    each = loop("lines[i % 16 * 64][0]")
    assert each() == near(64 / 16)
    assert each("node.caches.L1.ways=16", "node.cpu.load_interval=1 cycle") == near(1)


def test_first_touches_of_pages_fault(loop, machine):
    recording = loop(f"lines[i % {LINES}][0] = i", 2 * LINES).recording
    free, small, large = (
        predict(recording, machine, *settings).summary["predicted_s"]
        for settings in (
            [],
            ["node.pages.fault=1 ms"],
            ["node.pages.fault=1 ms", "node.pages.size=64K"],
        )
    )
    assert small - free == near(LINES / 64 * 1e-3)
    assert large - free == near(LINES / 1024 * 1e-3)


def test_the_fault_of_a_huge_page_takes_the_time_to_clear_it(loop, machine):
    recording = loop(f"lines[i % {LINES}][0] = i", LINES).recording
    free, huge = (
        predict(recording, machine, "node.pages.size=2 MiB", *fault).summary["predicted_s"]
        for fault in ([], ["node.pages.fault=1 us"])
    )
    assert huge - free == near(LINES * 64 / 4e9)


def test_misses_that_do_not_depend_on_a_wrong_guess_overlap_all_the_same(loop):
    fill = (
        f"unsigned long s = 1; for (long n = 0; n < {LINES}; ++n) "
        "lines[n][0] = (s = s * 6364136223846793005 + 1) >> 63"
    )
    each = loop(f"at = {NEXT}; if (lines[at][0]) out = 1", 4 * LINES, before=fill)
    # Every second guess is wrong, and would otherwise wait 100 ns for its line.
    assert each("node.cpu.branch.latency=10 cycles") == near(64 / 4)


RANKS = f"""
#include <mpi.h>
_Alignas(64) volatile long lines[{LINES}][8];
int main(int argc, char** argv) {{
  MPI_Init(0, 0);
  for (long i = 0; i < {4 * LINES}L * argc; ++i) lines[i % {LINES}][0] = i;
  MPI_Finalize();
}}
"""


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    (folder / "ranks.c").write_text(RANKS)
    program = shell.compile_mpi(folder / "ranks.c", folder, instrumented=True)
    return shell.record(
        folder / "run", [*shell.mpirun(4), program], "--memory", "sampled", "--once"
    )


@pytest.mark.parametrize(
    ("settings", "nanoseconds"),
    [
        # Each line is read and written back.
        ([], 2 * 64 / (2 / 4)),
        (["node.memory.domains=2"], 2 * 64 / (2 / 2)),
        (["node.cores=8", "node.memory.domains=2"], 2 * 64 / (2 / 4)),
        (
            ["node.cores=8", "node.memory.domains=2", "node.memory.placement=interleaved",
             "node.memory.remote.latency=200 ns"],
            2 * 64 / (2 * 2 / 4),
        ),
        (['node.hbm={size="1 GiB", bandwidth="8 GB/s"}'], 64 / 8),
    ],
)  # fmt: skip
def test_ranks_share_their_domains_bandwidth(ranks, machine, settings, nanoseconds):
    summary = predict(ranks, machine, "node.memory.shared_bandwidth=2 GB/s", *settings).summary
    assert summary["compute_s"] * 1e9 / (4 * LINES) == near(nanoseconds)


def test_one_core_gets_no_more_than_all_would(ranks, machine):
    alone = ["node.ranks=1", "network.topology=mesh", "network.shape=[4]"]
    summary = predict(ranks, machine, "node.memory.shared_bandwidth=2 GB/s", *alone).summary
    assert summary["compute_s"] * 1e9 / (4 * LINES) == near(2 * 64 / 2)


def test_high_bandwidth_memory_holds_what_fits_or_is_a_cache(ranks, machine):
    def each_line(size, mode):
        hbm = f'node.hbm={{size={size!r}, mode="{mode}", bandwidth="8 GB/s"}}'
        return predict(ranks, machine, hbm).summary["compute_s"] * 1e9 / (4 * LINES)

    held = open_trace(ranks).node_footprint([0] * 4)
    assert each_line(f"{held // 2} B", "flat") == near((64 / 8 + 64 / 4) / 2)
    # Only the first of four sweeps comes from the memory.
    assert each_line("16 GiB", "cache") == near((64 / 4 + 3 * 64 / 8) / 4)


def test_a_footprint_beyond_the_memory_is_a_warning(ranks, machine):
    def warns(*settings):
        summary = predict(ranks, machine, *settings).summary
        return any("would not fit" in warning for warning in summary["warnings"])

    rank = open_trace(ranks).info()["footprint_bytes"]
    assert 64 * LINES < rank < 64 * LINES + 64 * 2**20
    room = f"node.memory.size={2 * rank} B"
    assert warns(room)
    assert not warns(room, "node.ranks=1", "network.topology=mesh", "network.shape=[4]")
