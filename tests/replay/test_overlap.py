"""The overlap model, on loops whose time follows from one limit by hand."""

import pytest

from foretrace import ForetraceError, load_machine, open_trace
from tests import shell
from tests.replay.programs import record_text
from tests.synthetic import predict

# At 1 GHz a cycle is a nanosecond.
MACHINE = """
[node]
cores = 4
clock = "1 GHz"
memory = { latency = "100 ns", bandwidth = "4 GB/s" }
caches = [
  { name = "L1", size = "32 KiB", ways = 8, latency = "4 cycles", bandwidth = "64 B/cycle" },
  { name = "L2", size = "1 MiB", latency = "10 cycles", bandwidth = "16 B/cycle" },
]
"""
ROUNDS = 200_000
LINES = 2**17


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    path = tmp_path_factory.mktemp("machine") / "machine.toml"
    path.write_text(MACHINE)
    return path


@pytest.fixture
def loop(tmp_path, machine):
    """Records `body` as a loop, and gives a function from settings to nanoseconds a round."""

    def record(body, rounds=ROUNDS, before="", flags=("-O1",)):
        text = f"""
        #include <math.h>
        _Alignas(4096) volatile long lines[{LINES}][8];
        volatile double cell = 1, out;
        __attribute__((noinline)) void loop(long n) {{
          double x = cell, y = x; unsigned long at = 0;
          for (long i = 0; i < n; ++i) {{ {body}; }}
          out = x + at;
        }}
        int main(int argc, char** argv) {{ {before}; loop({rounds}L * argc); }}
        """
        recording = record_text(tmp_path, text, *flags)

        def each_round(*settings):
            loops = predict(recording, machine, *settings).table("roofline")
            return loops[loops["function"] == "loop"]["model_s"].sum() / rounds * 1e9

        each_round.recording = recording
        return each_round

    return record


def near(value):
    return pytest.approx(value, rel=0.02)


def test_a_chain_takes_its_latencies(loop):
    costs = [
        'node.cpu.division={latency="20 cycles", interval="5 cycles"}',
        "node.cpu.float_add.latency=3 cycles",
    ]
    assert loop("x = y / x + 1")(*costs) == near(20 + 3)


def test_independent_work_overlaps_as_far_as_the_window_reaches(loop):
    each = loop("out = 1 / cell")
    division = 'node.cpu.division={latency="20 cycles", interval="5 cycles"}'
    assert each(division) == near(5)
    # A round is a copy of the 1, a division that loads its operand, a store, an addition and a
    # branch.
    assert each("node.cpu.width=0.5") == near(5 / 0.5)
    assert each(division, "node.cpu.window=1") == near(4 + 20)


def test_waiting_operations_overlap_as_far_as_the_lookahead_reaches(loop):
    each = loop("out = 1 / (1 / (1 / cell))")
    division = 'node.cpu.division={latency="20 cycles", interval="1 cycle"}'
    assert each(division) == near(3)
    # With one place, only a round's first division starts beside the last round's store.
    assert each(division, "node.cpu.lookahead=1") == near(3 * 20)


def test_a_load_into_a_vector_register_takes_longer(loop):
    each = loop("at = ((volatile double*)lines)[at]")
    assert each("node.cpu.float_load_delay=3 cycles") == near(4 + 3)


def test_a_load_that_crosses_a_line_takes_two_turns(loop):
    each = loop("*(volatile long*)((char*)lines + 60)")
    assert each("node.cpu.load_interval=3 cycles") == near(2 * 3)
    assert each("node.cpu.load_interval=3 cycles", "node.cpu.split_interval=5 cycles") == near(
        3 + 5
    )


@pytest.mark.parametrize(("distance", "turns"), [(1, 1), (1024, 2), (1025, 1)])
def test_a_load_at_the_page_offset_of_a_pending_store_is_issued_twice(loop, distance, turns):
    each = loop(f"volatile int* words = (int*)lines; words[0] = i; words[{distance}]")
    costs = ("node.cpu.load_interval=3 cycles", "node.cpu.store.latency=1 us", "node.cpu.width=4")
    assert each(*costs) == near(3 * turns)


def test_loads_and_stores_may_share_their_units(loop):
    each = loop("out = cell")
    own = ("node.cpu.load_interval=3 cycles", "node.cpu.store.interval=3 cycles")
    assert (each(*own), each(*own, "node.cpu.access_interval=2 cycles")) == (near(3), near(2 + 2))


def test_a_minimum_is_one_operation(loop):
    each = loop("double z = cell; x = z < x ? z : x")
    assert each("node.cpu.float_add.latency=3 cycles", "node.cpu.vector.latency=9 cycles") == near(
        3
    )
    assert each("node.cpu.float_add.latency=3 cycles", "node.cpu.minimum_latency=1 cycle") == near(
        1
    )


@pytest.mark.parametrize("flags", [(), ("-mfma",), ("-mfma", "-ffast-math")])
@pytest.mark.parametrize(("body", "cycles"), [("x += y * cell", 4 - 3), ("x = x * y + cell", 4)])
def test_a_multiply_add_may_need_its_addend_later_than_its_factors(loop, body, cycles, flags):
    each = loop(body, flags=("-O1", *flags))
    costs = ("fma.latency=4 cycles", "late_addend=3 cycles", "vector_size=16 B")
    assert each(*(f"node.cpu.{cost}" for cost in costs)) == near(cycles)


def test_a_dependence_through_memory_waits_for_the_store(loop):
    costs = ["node.cpu.store.latency=9 cycles", "node.cpu.float_add.latency=3 cycles"]
    assert loop("cell = cell + 1")(*costs) == near(9 + 3)


def test_a_stream_is_bound_by_bandwidth_and_not_by_latency(loop):
    each = loop(f"lines[i % {LINES}][0]", 4 * LINES)
    assert [each(), each("node.memory.latency=1 us")] == near([64 / 4] * 2)
    assert each("node.caches.L2.size=16MiB") == near((64 / 4 + 3 * 64 / 16) / 4)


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


@pytest.mark.parametrize(("condition", "wrong"), [("at >> 63", 0.5), ("i % 4 == 0", 0)])
def test_only_a_branch_without_a_pattern_pays_the_penalty(loop, condition, wrong):
    each = loop(f"at = at * 6364136223846793005 + 1; if ({condition}) out = 1")
    added = each("node.cpu.width=1", "node.cpu.branch.latency=40 cycles") - each("node.cpu.width=1")
    assert added == pytest.approx(wrong * 40, abs=1)


def test_libm_has_a_cost_for_each_function_and_one_for_the_rest(loop, machine):
    each = loop("x = sin(exp(x))")
    assert each(
        "node.cpu.math.latency=50 cycles", "node.cpu.functions.exp.latency=30 cycles"
    ) == near(80)
    warnings = " ".join(predict(each.recording, machine).summary["warnings"])
    assert "node.cpu.functions.exp, node.cpu.functions.sin" in warnings
    with pytest.raises(ForetraceError, match="did you mean exp"):
        load_machine(machine, ["node.cpu.functions.epx.latency=1 ns"])


def test_a_function_in_single_precision_may_have_its_own_cost(loop):
    each = loop("x = sinf(x)")
    double, single = "node.cpu.functions.sin.latency=50 ns", "node.cpu.functions.sinf.latency=20 ns"
    assert (each(double), each(double, single)) == near((50, 20))


def test_a_minimum_does_not_wait_for_the_comparison_that_finds_its_place(loop):
    each = loop(
        "double z = cell; if (z < x) { x = z; at = i; }", flags=("-O2", "-fno-unroll-loops")
    )
    assert each("node.cpu.float_add.latency=3 ns", "node.cpu.vector.latency=9 ns") == near(3)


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


def test_a_vectorised_loop_is_timed_as_if_built_for_the_machines_vectors(tmp_path, machine):
    text = """
    typedef double Four __attribute__((vector_size(32)));
    volatile Four cell;
    int main(int argc, char** argv) { for (int i = 0; i < 100000 * argc; ++i) cell = 1 / cell; }
    """
    recording = record_text(tmp_path, text, "-O1", "-mavx")
    narrow, same, wide = (
        predict(
            recording, machine, "node.cpu.division.interval=50 ns", f"node.cpu.vector_size={size} B"
        ).summary
        for size in (16, 32, 64)
    )
    assert [each["predicted_s"] for each in (narrow, same, wide)] == near([1e-2, 5e-3, 2.5e-3])
    assert "as if they were built for" in wide["assumptions"][0]


def test_vectors_inside_a_scalar_loop_keep_their_width(loop):
    pair = "typedef double Two __attribute__((vector_size(16))); static volatile Two two = {1, 2}"
    each = loop(f"{pair}; two = 1 / two; x += y")
    costs = ("node.cpu.division.interval=50 ns", "node.cpu.vector_size=64 B")
    assert each(*costs) == near(50)


def test_a_build_for_the_machine_fuses_a_product_and_its_sum(loop):
    each = loop("x = x * y + 1")
    costs = [f"node.cpu.{kind}.latency=4 cycles" for kind in ("float_multiply", "float_add", "fma")]
    assert (each(*costs), each(*costs, "node.cpu.vector_size=32 B")) == (near(4 + 4), near(4))


def test_an_edited_copy_of_the_host_runs_the_code_as_it_was_built(tmp_path):
    text = "volatile double y = 1; int main(void) { double x = y; LOOP x = x * y + 1; y = x; }"
    program = shell.compile_text(tmp_path, text.replace("LOOP", "for (int i = 0; i < 9999; ++i)"))
    recording = shell.record(tmp_path / "run", [program], "--memory", "exact")
    host = f'description = "The host"\n{MACHINE}cpu.vector_size = "32 B"\n'
    (source := tmp_path / "host.toml").write_text(host)

    def is_rebuilt(old, new):
        (copy := tmp_path / "copy.toml").write_text(host.replace(old, new))
        summary = predict(recording, copy, source=load_machine(source)).summary
        return "as if they were built" in summary["assumptions"][0]

    assert not is_rebuilt("1 GHz", "2 GHz")
    assert is_rebuilt('"32 B"', '"64 B"')
    assert is_rebuilt("The host", "Another")


def test_a_hot_loop_has_its_roofline_point(loop, machine):
    recording = loop("out = cell * y + 1").recording
    result = predict(
        recording,
        machine,
        "node.cpu.store.interval=4 cycles",
        "node.cpu.fma.interval=1 cycle",
        "node.cpu.vector_size=32 B",
    )
    (point,) = result.table("roofline").itertuples()
    assert (point.flops_per_byte, point.flops_per_s) == (2 / 16, near(2 / 4e-9))
    roofs = result.table("roofs")
    assert roofs["bytes_per_s"].tolist() == near([64e9, 16e9, 4e9])
    assert roofs["flops_per_s"].tolist() == near([2 * 4 * 1e9] * 3)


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


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("int main(void) { if (fork()) return wait(0) < 0; LOOP; }", "forked ran traced code"),
        (
            "void* run(void*) { LOOP; return 0; }\n"
            "int main(void) { pthread_t t; pthread_create(&t, 0, run, 0); pthread_join(t, 0); }",
            "their other waits, as for locks, count as nothing",
        ),
        ("void unused(void) { LOOP; } int main(void) { return 0; }", "holds no memory access"),
    ],
)
def test_what_the_model_cannot_see_is_said(tmp_path, machine, text, warning):
    head = """
    #include <pthread.h>
    #include <sys/wait.h>
    #include <unistd.h>
    volatile long cell;
    #define LOOP for (int i = 0; i < 100000; ++i) cell = i
    """
    recording = record_text(tmp_path, head + text, "-O1")
    assert warning in " ".join(predict(recording, machine).summary["warnings"])


def test_overlap_is_the_default_and_says_what_it_explains(stencil_recording):
    genoa = load_machine("genoa")
    summary = predict(stencil_recording, "genoa", source=genoa).summary
    measured = predict(stencil_recording, "genoa", compute="measured").summary
    assert (summary["compute"], summary["predicted_s"]) == ("overlap", measured["predicted_s"])
    assert 0 < summary["explained_share"] <= 1
    assert measured["explained_share"] is None


@pytest.mark.parametrize(
    "preset",
    [
        "xeon-e5-2695",
        "core-i7-4770hq",
        "genoa",
        "sapphire-rapids",
        "grace",
        "hopper",
        "tinis",
        "local",
    ],
)
def test_a_preset_prices_all_that_a_program_does(stencil_recording, preset):
    assert "missing-costs" not in predict(stencil_recording, preset).summary["warning_codes"]


def test_a_bisection_is_a_branch_that_is_guessed_wrong(tmp_path, machine):
    program, recording = tmp_path / "lookup", tmp_path / "run"
    shell.foretrace("cc", "-O2", shell.SAMPLES / "kernels/lookup.c", "-o", program)
    shell.foretrace("record", "-o", recording, "--memory", "exact", "--once", program, 1024, 20)

    def seconds(penalty):
        setting = f"node.cpu.branch.latency={penalty} cycles"
        return predict(recording, machine, setting).summary["predicted_s"]

    # Each of 20,000 searches has ten steps. Every second guess is wrong, and so is that of its end.
    assert seconds(200) - seconds(100) == pytest.approx(20_000 * (10 / 2 + 1) * 100e-9, rel=0.1)


def test_misses_that_do_not_depend_on_a_wrong_guess_overlap_all_the_same(loop):
    fill = (
        f"unsigned long s = 1; for (long n = 0; n < {LINES}; ++n) "
        "lines[n][0] = (s = s * 6364136223846793005 + 1) >> 63"
    )
    each = loop(f"at = {NEXT}; if (lines[at][0]) out = 1", 4 * LINES, before=fill)
    # Every second guess is wrong, and would otherwise wait 100 ns for its line.
    assert each("node.cpu.branch.latency=10 cycles") == near(64 / 4)
