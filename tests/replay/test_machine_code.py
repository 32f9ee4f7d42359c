"""The overlap model on loops of machine code, whose times follow from LLVM's tables by hand."""

import re

import pytest

from tests import shell
from tests.synthetic import predict

ROUNDS = 20_000
# At 1 GHz a cycle is a nanosecond. The core has no costs of its own for arithmetic.
MACHINE = """
[node]
cores = 1
clock = "1 GHz"
memory = { latency = "100 ns", bandwidth = "64 GB/s" }
caches = [{ name = "L1", size = "32 KiB", ways = 8, latency = "4 cycles" }]
cpu = { model = "skylake-avx512", width = 8, window = 224 }
"""
LOOPS = {
    "folded": "; ".join(["add (%rdi), %rdx"] + ["nop"] * 6),
    "products": "vmulsd %xmm0, %xmm1, %xmm1",
    "sum_and_product": "vaddsd %xmm0, %xmm1, %xmm1; vmulsd %xmm0, %xmm1, %xmm1",
    "sums": "vaddsd %xmm0, %xmm1, %xmm1; vmovapd %xmm1, %xmm2; vaddsd %xmm0, %xmm2, %xmm1",
    "shuffles": "; ".join(f"vpermpd $27, %ymm0, %ymm{n}" for n in range(1, 7)),
    "logic": "; ".join(f"vandpd %ymm0, %ymm7, %ymm{n}" for n in range(1, 7)),
    "aliased": "vmulsd %xmm0, %xmm1, %xmm1; vmovsd %xmm1, (%rdi); vmovsd 4096(%rdi), %xmm2",
    "cleared": "vmulsd %xmm0, %xmm1, %xmm1; vmovsd %xmm1, (%rdi); vxorpd %xmm1, %xmm1, %xmm1",
    "singles": "vdivss %xmm0, %xmm1, %xmm1",
    "doubles": "vdivsd %xmm0, %xmm1, %xmm1",
    "wide_divisions": "vdivpd %ymm0, %ymm0, %ymm1",
    "spilled": "addq $1, (%rdi)",
    "forwarded": "vmovsd %xmm1, (%rdi); vmovsd (%rdi), %xmm1",
    "not_forwarded": "vmovsd %xmm1, (%rdi); vmovupd (%rdi), %xmm1",
    "streamed": "vmovntpd %ymm0, (%rdi); vmovntpd %ymm0, 32(%rdi); add $64, %rdi",
    "stored": "vmovapd %ymm0, (%rdi); vmovapd %ymm0, 32(%rdi); add $64, %rdi",
    "string": "mov %ecx, %edx; mov %rdi, %r8; mov $16, %ecx; rep stosq; mov %r8, %rdi; "
    "mov %edx, %ecx",
    "addend_first": "vfmadd231sd (%rdi), %xmm0, %xmm1",
    "addend_last": "vfmadd213sd %xmm1, %xmm0, %xmm2; vmovapd %xmm2, %xmm1; vmovapd %xmm0, %xmm2",
    "factor": "vfmadd132sd (%rdi), %xmm0, %xmm1",
    "minimum": "vminsd %xmm0, %xmm1, %xmm1",
    "masked": "vmaskmovpd %ymm0, %ymm1, (%rdi)",
    "two_lines": ".nops 64",
    "straddling": ".rept 8; .nops 7; .endr; .nops 6",
    "two_jumps": "jmp 2f; nop; 2:",
    "three_lines_stored": "mov %rdx, (%rdi); mov %rdx, 64(%rdi); mov %rdx, 128(%rdi)",
    "nine": "; ".join(["nop"] * 8),
    "multiply_adds": "; ".join(f"vfmadd231pd %ymm0, %ymm0, %ymm{n}" for n in range(1, 13)),
    "many_singles": "vdivss %xmm0, %xmm0, %xmm1",
    "locked": "lock addq $1, (%rdi); xchg %rdx, 64(%rdi); lock incw 128(%rdi); xchg %rdx, %rsi",
    "dense": ".rept 12; nop; .endr",
    "dense_and_long": ".rept 12; .nops 5; .endr; .nops 5",
    "split": "vmulsd %xmm0, %xmm1, %xmm1; vmovsd %xmm1, 64(%rdi); vmovupd 4152(%rdi), %xmm2",
    "split_apart": "vmulsd %xmm0, %xmm1, %xmm1; vmovsd %xmm1, (%rdi); vmovupd 6200(%rdi), %xmm2",
}


def _record(folder, loops, *more_symbols):
    functions = "".join(
        f".globl {name}; .type {name}, @function; .p2align 6; {name}: .cfi_startproc\n"
        f"mov ${ROUNDS}, %ecx; .p2align 6\n1: {body}\ndec %ecx; jnz 1b\n"
        # The window empties, so that the next loop does not overlap with this one.
        ".rept 256; nop; .endr; ret\n"
        f".cfi_endproc; .size {name}, . - {name}\n"
        for name, body in loops.items()
    )
    labels = "".join(f".globl {name}; {name}: ret\n" for name in more_symbols)
    (folder / "loops.s").write_text(f'{functions}{labels}.section .note.GNU-stack, ""\n')
    calls = "".join(f"{name}(data);" for name in loops)
    main = f"_Alignas(4096) char data[{64 * ROUNDS}]; int main(void) {{ {calls} }}"
    (folder / "main.c").write_text(main)
    shell.run(
        "gcc", "-w", "-std=gnu11", folder / "main.c", folder / "loops.s", "-o", folder / "loops"
    )
    (machine := folder / "machine.toml").write_text(MACHINE)
    recording = shell.record(folder / "run", [folder / "loops"], "--memory", "exact", "--once")

    def cycles(name, *settings):
        result = predict(
            recording, machine, *(f"node.{each}" for each in settings), with_range=False
        )
        trace = result.scenario.job
        blocks = trace.table("blocks").query("function == @name and executions > 1")
        seconds = result.scenario.retiming.block_seconds(trace.memory.profile())
        return pytest.approx(blocks["block"].map(seconds).sum() / ROUNDS * 1e9, rel=0.02)

    cycles.summary = lambda *settings: (
        predict(recording, machine, *settings, with_range=True).summary
    )
    return cycles


@pytest.fixture(scope="module")
def cycles(tmp_path_factory):
    return _record(tmp_path_factory.mktemp("loops"), LOOPS)


@pytest.mark.parametrize("core", ["haswell", "skylake-avx512", "znver3"])
@pytest.mark.parametrize("name", ["products", "sum_and_product", "shuffles", "singles"])
def test_a_loop_takes_as_long_as_in_llvm_mca(cycles, core, name):
    text = LOOPS[name].replace("; ", "\n") + "\n"
    options = [f"-mcpu={core}", "-iterations=1000", "-dispatch=8"]
    said = shell.run("llvm-mca-19", *options, input=text).stdout
    theirs = int(re.search(r"Total Cycles: +(\d+)", said)[1]) / 1000
    assert cycles(name, f"cpu.model={core}") == theirs


def test_instructions_of_one_kind_differ_in_their_ports(cycles):
    # Skylake shuffles across lanes on one port, and has three for logic.
    assert (cycles("shuffles"), cycles("logic")) == (6, 6 / 3)


def test_a_key_of_the_machine_corrects_all_forms_of_its_kind(cycles):
    assert (cycles("doubles"), cycles("singles")) == (14, 11)
    slower, faster = (f"cpu.division.latency={n} cycles" for n in (20, 7))
    assert (cycles("doubles", slower), cycles("singles", slower)) == (20, 11 + 6)
    assert (cycles("doubles", faster), cycles("singles", faster)) == (7, 7)
    # The reference shuffle has one port, so the key doubles the time on every port.
    assert cycles("logic", "cpu.vector.interval=2 cycles") == 2 * 6 / 3
    assert cycles("products", "cpu.operation.latency=9 cycles") == 9


def test_single_precision_holds_the_divider_for_less(cycles):
    # LLVM's Skylake has 3 cycles for single precision, and 4 for double precision.
    assert cycles("many_singles", "cpu.division.interval=8 cycles") == 8 * 3 / 4


def test_a_faster_core_keeps_a_form_that_is_faster_still(cycles):
    assert cycles("minimum", "cpu.model=znver3", "cpu.float_add.latency=2 cycles") == 1


def test_only_the_addend_of_a_multiply_add_may_come_late(cycles):
    late = ("cpu.fma.latency=4 cycles", "cpu.late_addend=2 cycles")
    assert [cycles(name, *late) for name in ("addend_first", "addend_last", "factor")] == [2, 2, 4]


def test_a_masked_store_takes_a_dozen_cycles_on_zen_3(cycles):
    said = shell.run("llvm-mca-19", "-mcpu=znver3", input=LOOPS["masked"]).stdout
    assert cycles("masked", "cpu.model=znver3") == float(re.search(r"RThroughput: (\S+)", said)[1])
    assert cycles("masked", "cpu.model=znver3", "cpu.masked_store_interval=2 cycles") == 2


def test_a_turn_of_the_front_end_covers_so_many_lines_and_a_cycle_so_many_slots(cycles):
    turn = "cpu.branch.interval=3 cycles"
    assert (cycles("two_lines", turn), cycles("two_lines", turn, "cpu.fetched_lines=1")) == (3, 6)
    # A core of width 6 fetches 8 µops in a cycle, and one of width 7 fetches 10.
    assert (cycles("nine", "cpu.width=6"), cycles("nine", "cpu.width=7")) == (2, 9 / 7)


def test_a_turn_may_cover_two_jumps(cycles):
    turn = "cpu.branch.interval=3 cycles"
    assert (cycles("two_jumps", turn), cycles("two_jumps", turn, "cpu.fetched_jumps=2")) == (6, 3)


def test_the_uop_cache_delivers_two_entries_in_a_cycle(cycles):
    wide = ("cpu.width=64", "cpu.entry_size=6")
    # Ten µops take two entries, and the branch that ends in the next line a third.
    assert (cycles("nine", *wide), cycles("straddling", *wide)) == (1, 2)
    assert (cycles("dense", *wide), cycles("dense_and_long", *wide)) == (3, 4)
    assert cycles("dense", "cpu.width=64", "cpu.entry_size=7") == 1


def test_a_split_load_is_repeated_for_a_store_on_another_page(cycles):
    keys = ("cpu.load_interval=5 cycles", "cpu.store.latency=16 cycles", "cpu.page_aliasing=false")
    assert (cycles("split_apart", *keys), cycles("split", *keys)) == (2 * 5, 4 * 5)


def test_atomic_updates_come_one_at_a_time(cycles):
    key = "cpu.atomic_interval=20 cycles"
    assert (cycles("locked", key), cycles("spilled", key)) == (3 * 20, cycles("spilled").expected)


def test_a_key_that_the_model_does_not_use_gets_a_warning(cycles):
    def idle(setting):
        return [each for each in cycles.summary(setting)["warnings"] if "has no effect" in each]

    (warning,) = idle("node.caches.L1.bandwidth=0.5 B/cycle")
    assert warning.startswith("--set node.caches.L1.bandwidth has no effect on the time")
    assert idle("node.cpu.entry_size=6") == []


def test_the_load_queue_bounds_the_loads_under_way(cycles):
    # A load holds its entry for the 4 cycles of L1.
    assert (cycles("folded", "cpu.load_queue=1"), cycles("folded", "cpu.load_queue=2")) == (4, 2)


def test_a_load_at_the_page_offset_of_a_pending_store_is_issued_twice(cycles):
    keys = ("cpu.load_interval=5 cycles", "cpu.store.latency=16 cycles")
    assert cycles("aliased", *keys) == 2 * 5
    assert cycles("aliased", *keys, "cpu.page_aliasing=false") == 5


def test_stores_merge_in_the_latest_lines(cycles):
    keys = ("cpu.line_interval=2 cycles", "cpu.store.interval=1 cycle")
    times = [cycles("three_lines_stored", *keys, f"cpu.store_lines={n}") for n in (2, 3)]
    assert times == [3 * 2, 3 * 1]


def test_arithmetic_and_full_vectors_may_have_fewer_ports(cycles):
    shared, full = "cpu.arithmetic_interval=1 cycle", "cpu.full_vector_interval=2 cycles"
    assert (cycles("multiply_adds", shared), cycles("logic", shared)) == (12 * 1, 6 / 3)
    assert cycles("multiply_adds", full, "cpu.vector_size=32 B") == 12 * 2
    assert cycles("multiply_adds", full, "cpu.vector_size=64 B") == 12 / 2


def test_a_string_instruction_moves_32_bytes_at_a_time(cycles):
    assert cycles("string", "cpu.store.interval=10 cycles") == 16 * 8 / 32 * 10


def test_a_narrow_divider_takes_a_vector_in_parts(cycles):
    assert cycles("wide_divisions", "cpu.division.interval=6 cycles", "cpu.divider_size=8 B") == 24


def test_a_copy_takes_no_time_and_a_sum_reaches_another_sum_first(cycles):
    delay = "cpu.float_add_delay=1 cycle"
    assert (cycles("sums", delay), cycles("sum_and_product", delay)) == (4 + 4, 4 + 1 + 4)


def test_clearing_a_register_ends_its_chain(cycles):
    assert cycles("cleared", "cpu.store.interval=1 cycle") == 1


def test_a_folded_load_and_a_fused_branch_take_no_slot(cycles):
    assert cycles("folded", "cpu.width=1") == 1 + 6 + 1
    # AArch64 loads apart, and needs none of x86's NOPs.
    assert cycles("folded", "cpu.width=1", "cpu.model=aarch64") == 2 + 1


def test_a_load_waits_for_its_store_and_longer_if_it_is_wider(cycles):
    store = "cpu.store.latency=6 cycles"
    assert (cycles("forwarded", store), cycles("not_forwarded", store)) == (6, 6 + 4)
    assert cycles("spilled", store) == 6 + 1
    assert cycles("spilled", store, "cpu.integer_forwarding=2 cycles") == 2 + 1


def test_streaming_stores_and_evaded_allocation_halve_the_traffic(cycles):
    bus = "memory.shared_bandwidth=1 GB/s"
    assert (cycles("stored", bus), cycles("streamed", bus)) == (2 * 64, 64)
    assert cycles("stored", bus, "memory.write_allocate=0.25") == 1.25 * 64


def test_only_a_library_with_an_avx_512_path_gains_from_wide_vectors(cycles, tmp_path):
    dispatching = _record(tmp_path, {"multiply_adds": LOOPS["multiply_adds"]}, "dgemm_SKYLAKEX")
    wide, narrow = (f"cpu.vector_size={size} B" for size in (64, 16))
    assert (cycles("multiply_adds", wide), cycles("multiply_adds", narrow)) == (12 / 2, 12)
    assert (dispatching("multiply_adds"), dispatching("multiply_adds", wide)) == (12 / 2, 12 / 4)


def test_another_instruction_set_goes_by_kind_with_a_wider_range(cycles):
    arm = "cpu.model=aarch64"
    assert cycles("singles", arm, "cpu.division.latency=15 cycles") == 15
    own, other = cycles.summary(), cycles.summary(f"node.{arm}")
    assert other["high_s"] / other["low_s"] > 1.3 * own["high_s"] / own["low_s"]
    assert "by their kind alone" in other["assumptions"][0]
