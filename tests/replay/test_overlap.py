"""The overlap model's core, on loops whose time follows from one limit by hand."""

import pytest

from foretrace import ForetraceError, load_machine
from tests import shell
from tests.replay import loops
from tests.replay.loops import MACHINE, near
from tests.replay.programs import record_text
from tests.synthetic import predict, recorded_compute_s

machine, loop = loops.machine, loops.loop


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


def test_a_setting_that_changes_nothing_keeps_the_range_of_the_host(tmp_path):
    text = "volatile double y = 1; int main(void) { for (int i = 0; i < 999999; ++i) y *= 1; }"
    recording = shell.record(
        tmp_path / "run", [shell.compile_text(tmp_path, text)], "--memory", "sampled"
    )

    def cause(*settings):
        return predict(recording, "local", *settings, with_range=True).summary["assumptions"][-1]

    window = load_machine("local").spec.node.cpu.window
    assert cause(f"node.cpu.window={window}") == cause() != cause(f"node.cpu.window={window + 1}")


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
    assert not is_rebuilt("The host", "A twin")
    assert is_rebuilt(host, host.replace("The host", "Another").replace("1 GHz", "2 GHz"))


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
    assert summary["compute"] == "overlap"
    recorded_s = recorded_compute_s(stencil_recording, "genoa")
    assert summary["compute_s"] == pytest.approx(recorded_s, rel=1e-4)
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
