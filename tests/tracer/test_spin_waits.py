"""A thread that spins while it waits for another does no work, whichever way it is traced."""

import pytest

from foretrace import load_machine, open_trace
from tests import shell
from tests.synthetic import predict

ROUNDS = 3_000_000
WAITS = f"""
#include <omp.h>
volatile int flag; int plain; volatile double cell = 1; volatile long left = 1000;
#define APART __attribute__((noinline)) void
APART work(void) {{ double x = cell; for (int i = 0; i < {ROUNDS}; ++i) x = 3 / x; cell = x; }}
APART wait_volatile(void) {{ while (!flag); }}
APART wait_flushing(void) {{ while (!plain) {{ _Pragma("omp flush") }} }}
APART count_in_memory(void) {{ while (--left); }}
int main(void) {{
  _Pragma("omp parallel num_threads(3)") {{
    if (omp_get_thread_num() == 0) work(), count_in_memory(), flag = plain = 1;
    if (omp_get_thread_num() == 1) wait_volatile();
    if (omp_get_thread_num() == 2) wait_flushing();
  }}
}}
"""


def _built(folder, compiler):
    if compiler == "pass":
        return shell.compile_text(folder, WAITS, "-O2", "-fopenmp")
    (folder / "waits.c").write_text(WAITS)
    shell.run("gcc", "-O2", "-fopenmp", folder / "waits.c", "-o", folder / "waits")
    return folder / "waits"


@pytest.mark.parametrize("compiler", ["gcc", "pass"])
def test_a_spin_wait_is_left_out_and_a_loop_that_counts_in_memory_is_not(tmp_path, compiler):
    command = [_built(tmp_path, compiler)]
    recording = shell.record(tmp_path / "run", command, "--memory", "sampled", "--once")
    runs = open_trace(recording).table("blocks").groupby("function")["executions"].max()
    assert (runs["wait_volatile"], runs["wait_flushing"]) == (1, 1)
    assert runs["count_in_memory"] in {999, 1000}


def test_a_binarys_spinning_for_a_thread_without_a_core_is_not_carried_over(tmp_path):
    command = ["taskset", "-c", 0, _built(tmp_path, "gcc")]
    recording = shell.record(tmp_path / "run", command, "--memory", "sampled")
    # With these costs the model explains next to nothing of the measured time.
    fast = tmp_path / "fast.toml"
    fast.write_text(
        '[node]\ncores = 4\nclock = "1 GHz"\ncaches = [{ size = "32 KiB" }]\n'
        'memory.bandwidth = "1 TB/s"\ncpu.division.latency = "0.1 ns"\n'
    )
    summary = predict(recording, fast, source=load_machine(fast)).summary
    # The model scales up to twice its own time. Starting the threads takes some in the kernel.
    assert (
        summary["predicted_s"] < 2 * ROUNDS * 0.1e-9 + open_trace(recording).info()["compute_s"] / 2
    )
