"""Threads and ranks in the overlap model: barriers, hardware threads, and like ranks."""

import pytest

from foretrace import open_trace
from tests import shell
from tests.replay.programs import record_text
from tests.synthetic import predict

# At 1 GHz a cycle is a nanosecond.
MACHINE = """
[node]
cores = 4
clock = "1 GHz"
memory = { latency = "100 ns", bandwidth = "4 GB/s" }
caches = [{ name = "L1", size = "32 KiB", ways = 8, latency = "4 cycles" }]
cpu.division = { latency = "20 cycles", interval = "5 cycles" }
"""
HEAD = """
#include <omp.h>
volatile double cell = 1;
#define CHAIN(n) { double x = cell; for (long i = 0; i < (n); ++i) x = 3 / x; cell = x; }
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    (path := tmp_path_factory.mktemp("machine") / "machine.toml").write_text(MACHINE)
    return path


def _milliseconds(recording, machine, *settings):
    return pytest.approx(
        predict(recording, machine, *settings).summary["predicted_s"] * 1e3, rel=0.02
    )


def _team(folder, body):
    text = f'{HEAD} int main(void) {{ _Pragma("omp parallel num_threads(2)") {{ {body} }} }}'
    return record_text(folder, text, "-O1", "-fopenmp")


def test_threads_wait_for_the_slowest_at_each_barrier(tmp_path, machine):
    body = """
    const long own = omp_get_thread_num();
    CHAIN(own == 0 ? 100000 : 50000) _Pragma("omp barrier") CHAIN(own == 0 ? 50000 : 100000)
    """
    assert _milliseconds(_team(tmp_path, body), machine) == 2 * 100_000 * 20e-6


@pytest.mark.parametrize(("compiler", "each"), [("gcc", 3), ("clang-19", 3), ("foretrace", 2)])
def test_a_parallel_region_costs_two_barriers(tmp_path, machine, monkeypatch, compiler, each):
    """The pass does not show the barrier inside. A nested region has no team to wait for."""
    nested = '_Pragma("omp parallel") CHAIN(1)' * (compiler != "foretrace")
    (source := tmp_path / "regions.c").write_text(f"""{HEAD} int main(void) {{
      for (int nth = 0; nth < 100; ++nth) _Pragma("omp parallel num_threads(4)") {{
        CHAIN(10) _Pragma("omp barrier") CHAIN(10) {nested}
      }}
    }}""")
    words = ("-O1", "-fopenmp", source, "-o", tmp_path / "regions")
    shell.foretrace("cc", *words) if compiler == "foretrace" else shell.run(compiler, *words)
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    run = shell.record(tmp_path / "run", [tmp_path / "regions"], "--memory", "sampled", "--once")
    # Four threads need two rounds, of two latencies each.
    assert _milliseconds(run, machine, "node.shared_memory.latency=1 s") == 100 * each * 4e3


def test_threads_with_work_of_their_own_run_side_by_side(tmp_path, machine):
    body = "if (omp_get_thread_num() == 0) CHAIN(100000) else CHAIN(60000)"
    assert _milliseconds(_team(tmp_path, body), machine) == 100_000 * 20e-6


def test_a_second_hardware_thread_hides_latency_and_shares_the_ports(tmp_path, machine):
    recording, one_core = _team(tmp_path, "CHAIN(100000)"), "node.cores=1"
    assert _milliseconds(recording, machine, one_core) == 2 * 100_000 * 20e-6
    assert _milliseconds(recording, machine, one_core, "node.cpu.threads=2") == 100_000 * 20e-6
    busy = "node.cpu.division.interval=20 cycles"
    assert _milliseconds(recording, machine, one_core, "node.cpu.threads=2", busy) == 4


@pytest.mark.parametrize("mode", ["exact", "sampled"])
@pytest.mark.parametrize(("table", "nanoseconds"), [("0", 10), ("omp_get_thread_num()", 100)])
def test_a_shared_cache_holds_the_threads_common_data_once(
    tmp_path, machine, mode, table, nanoseconds
):
    rounds, lines = 400_000, 8192
    text = f"""{HEAD} volatile long tables[4][{lines}][8];
    int main(void) {{ _Pragma("omp parallel num_threads(4)") {{
      volatile long (*own)[8] = tables[{table}];
      for (unsigned long i = 0, at = 0; i < {rounds}; ++i)
        at = (1029 * at + 12345 + own[at][0]) % {lines};
    }} }}"""
    recording = record_text(tmp_path, text, "-O1", "-fopenmp", mode=mode)
    # A table has 512 KiB. Its first round comes from the memory.
    caches = 'node.caches=[{size="1 KiB"}, {size="768 KiB", latency="10 ns", shared_by=4}]'
    expected_ns = lines * 100 + (rounds - lines) * nanoseconds
    summary = predict(recording, machine, caches).summary
    assert summary["predicted_s"] == pytest.approx(expected_ns / 1e9, rel=0.05)


def test_latency_rises_with_the_load_on_the_memory(tmp_path, machine):
    text = """
    volatile long lines[1 << 16][8];
    int main(void) {
      for (unsigned long i = 0, at = 0; i < 200000; ++i)
        at = (5 * at + 12345 + lines[at][0]) % 65536;
    }
    """
    recording = record_text(tmp_path, text, "-O1")
    loaded = ["node.memory.loaded_latency=300 ns"]
    assert _milliseconds(recording, machine, *loaded) == 200_000 * 100e-6
    # A line takes 64 ns of the bandwidth, so the latency L solves L = 100 + 200 (64 / L)³ at 126.
    busy = _milliseconds(recording, machine, *loaded, "node.memory.shared_bandwidth=1 GB/s")
    assert busy == 200_000 * 126e-6


def test_like_ranks_are_modelled_once_and_unlike_ones_apart(tmp_path, machine):
    (source := tmp_path / "ranks.c").write_text("""
    #include <mpi.h>
    volatile long lines[1 << 16][8];
    int main(int argc, char** argv) {
      int rank; MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
      // Rank 2 runs the same instructions on less data, and rank 3 in random order.
      const unsigned long mask = rank == 2 ? 63 : 65535, factor = rank == 3 ? 5 : 1;
      for (unsigned long i = 0, at = 0; i < 400000; ++i)
        at = (factor * at + 1 + lines[at][0]) & mask;
      MPI_Finalize();
    }
    """)
    command = [*shell.mpirun(4), shell.compile_mpi(source, tmp_path, instrumented=True)]
    sampled, exact = (
        shell.record(tmp_path / mode, command, "--memory", mode, "--once")
        for mode in ("sampled", "exact")
    )
    assert open_trace(sampled).memory.profile(shares=True).distinct_threads() == 3
    once, each = (predict(run, machine).table("ranks")["compute_s"] for run in (sampled, exact))
    assert once.tolist() == pytest.approx(each.tolist(), rel=0.01)
    assert each[2] < each[0] == pytest.approx(each[1], rel=0.01)
    assert each[0] < each[3]
