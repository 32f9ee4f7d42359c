"""Code from the pass has the spills and the further instructions that LLVM's back end makes."""

import re

import pytest

from tests import shell
from tests.replay.programs import record_text
from tests.synthetic import predict

ROUNDS = 20_000
MACHINE = """
[node]
clock = "1 GHz"
memory.bandwidth = "1 TB/s"
caches = [{ size = "32 KiB" }]
"""
SUMS = range(24)
# These are 8 more sums than x86-64 has registers for.
CROWDED = f"""
volatile double cell;
__attribute__((noinline)) void loop(long n) {{
  double {", ".join(f"x{nth} = cell" for nth in SUMS)};
  do {{ {"".join(f"x{nth} += x{(nth + 1) % len(SUMS)};" for nth in SUMS)} }} while (--n);
  {"".join(f"cell = x{nth};" for nth in SUMS)}
}}
"""
# SSE has no instruction that converts unsigned lanes.
LACKING = """
typedef unsigned Whole __attribute__((vector_size(16)));
typedef float Real __attribute__((vector_size(16)));
volatile Whole in; volatile Real out;
__attribute__((noinline)) void loop(long n) {
  do out = __builtin_convertvector(in, Real); while (--n);
}
"""
# The IR has the rare store in the middle of the loop, and the machine code has it outside.
RARE = """
volatile long cell;
__attribute__((noinline)) void loop(long n) {
  do if (__builtin_expect(cell == 1, 0)) cell = 2; while (--n);
}
"""
FLAGS = ("-O1", "-fno-slp-vectorize")


def _built(folder, text):
    """Returns the loop's instructions in a plain build, and a function for its modelled cycles."""
    said = shell.run("clang-19", *FLAGS, "-S", "-xc", "-", "-o", "-", input=text).stdout
    body = re.search(r"^(\.LBB\w+):(.*)\tjne\t\1", said, re.MULTILINE | re.DOTALL)[2]
    main = f"int main(int argc, char** argv) {{ loop({ROUNDS}L * argc); }}"
    recording = record_text(folder, text + main, *FLAGS)
    (machine := folder / "machine.toml").write_text(MACHINE)

    def cycles(*settings):
        result = predict(recording, machine, *(f"node.cpu.{each}" for each in settings))
        return pytest.approx(result.summary["predicted_s"] / ROUNDS * 1e9, rel=0.02, abs=0.1)

    return re.findall(r"^\t\w.*", body, re.MULTILINE), cycles


def test_spills_take_the_units_for_loads_and_stores_unless_the_target_has_more_registers(tmp_path):
    instructions, cycles = _built(tmp_path, CROWDED)
    spills, reloads = (sum(word in each for each in instructions) for word in ("Spill", "Reload"))
    assert min(spills, reloads) >= 8
    stores = "store.interval=1 cycle"
    assert (cycles(stores), cycles("load_interval=1 cycle")) == (spills, reloads)
    assert (cycles(stores, "vector_size=32 B"), cycles(stores, "vector_size=64 B")) == (spills, 0)
    assert cycles(stores, "vector_size=16 B", "model=aarch64") == 0


def test_an_operation_that_the_processor_lacks_takes_all_its_instructions(tmp_path):
    instructions, cycles = _built(tmp_path, LACKING)
    computing = [each for each in instructions if "xmm" in each and "\tmov" not in each]
    assert cycles("float_interval=1 cycle") == len(computing) > 3
    assert cycles("float_interval=1 cycle", "vector_size=16 B") == 1


def test_only_the_branches_that_jump_in_the_machine_code_take_a_turn(tmp_path):
    _, cycles = _built(tmp_path, RARE)
    assert cycles("branch.interval=10 cycles") == 10


def test_the_back_ends_warnings_come_once(tmp_path):
    (source := tmp_path / "frame.c").write_text(
        'void never(void) __attribute__((warning("is called")));\nvoid f(int n, ...) { never(); }'
    )
    said = shell.foretrace("cc", "-O2", "-c", source, "-o", tmp_path / "frame.o")
    assert said.stderr.count("warning:") == 1
