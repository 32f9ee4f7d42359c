"""Programs that were not rebuilt are traced under Valgrind, with their libraries."""

import json
import shutil
import sys

import pytest

from benchmarks.cachegrind import cachegrind_misses
from foretrace import ForetraceError, open_trace
from foretrace.replay.machine.geometry import Geometry
from foretrace.replay.prediction.misses import count_misses
from foretrace.tracer import record
from tests import shell
from tests.synthetic import predict

TRIAD = """
#include <stdio.h>
double a[1000], b[1000], c[1000];
__attribute__((noinline)) void triad(void) {
  for (int i = 0; i < 1000; ++i)
    a[i] = b[i] + 3 * c[i];
}
int main(void) { for (int pass = 0; pass < 50; ++pass) triad(); puts("done"); }
"""


def built(folder, text, *flags, compiler="gcc", suffix=".c"):
    source = (folder / "program").with_suffix(suffix)
    source.write_text(text)
    shell.run(compiler, "-w", source, "-o", folder / "program", *flags)
    return folder / "program"


def traced(folder, *command, options=("--once",), mode="exact"):
    return open_trace(shell.record(folder / "run", command, "--memory", mode, *options))


def within(table, function):
    return table[table["function"].str.contains(function, regex=False)]


@pytest.mark.parametrize(
    ("compiler", "flags", "lanes", "operations"),
    [
        ("gcc", ["-O1"], 1, {"op_float_multiply": 1, "op_float_add": 1, "op_fma": 0}),
        ("gcc", ["-O3", "-march=x86-64-v3"], 4, {"op_float_multiply": 0, "op_fma": 1}),
        # clang's debug information is DWARF 5, on which Valgrind 3.19 itself gives up.
        ("clang-19", ["-O2", "-fno-unroll-loops"], 2, {"op_float_add": 1, "op_store": 1}),
    ],
)
def test_a_loop_has_its_line_iterations_operations_and_bytes(
    tmp_path, compiler, flags, lanes, operations
):
    trace = traced(tmp_path, built(tmp_path, TRIAD, "-g", *flags, compiler=compiler))
    (loop,) = within(trace.table("loops"), "triad").itertuples()
    iterations = 50 * 1000 // lanes
    assert (loop.line, loop.iterations, loop.carried) == (5, iterations, 0)
    body = trace.table("blocks").query("loop == @loop.loop")
    assert (body["flops"].sum(), body["bytes"].sum()) == (2 * 50 * 1000, 24 * 50 * 1000)
    assert {name: body[name].sum() / iterations for name in operations} == operations
    assert body["taken"].sum() == iterations - 50


def test_a_stripped_program_has_functions_named_by_their_address(tmp_path):
    program = built(tmp_path, TRIAD, "-O1")
    symbols = shell.run("nm", program).stdout.split()
    address = int(symbols[symbols.index("triad") - 2], 16)
    shell.run("strip", program)
    loops = traced(tmp_path, program).table("loops")
    assert loops.query("iterations == 50_000")["function"].tolist() == [f"program+{address:#x}"]


def test_a_sum_is_a_chain_and_a_loop_around_a_switch_is_found(tmp_path):
    text = """
    volatile double cell = 1, out; volatile int way;
    void sum(void) { double s = 0; for (int i = 0; i < 900; ++i) s = s * cell + cell; out = s; }
    void cases(void) {
      for (int i = 0; i < 700; ++i) switch ((i + way) % 7) {
        case 0: out = 1; break; case 1: cell = 2; break; case 2: way = 0; break;
        case 3: out = cell; break; case 4: cell = out; break; case 5: out = way; break;
      }
    }
    int main(void) { sum(); cases(); }
    """
    loops = traced(tmp_path, built(tmp_path, text, "-O1", "-fno-inline")).table("loops")
    assert within(loops, "sum")[["iterations", "carried"]].to_numpy().tolist() == [[900, 2]]
    assert within(loops, "cases")["iterations"].tolist() == [700]


def test_fortran_and_its_library_are_traced(tmp_path):
    text = "real(8) :: a(60, 60)\ncall random_number(a)\nprint *, sum(matmul(a, a)) > 0\nend\n"
    program = built(tmp_path, text, "-O0", compiler="gfortran", suffix=".f90")
    blocks = traced(tmp_path, program).table("blocks")
    library = blocks[blocks["file"].str.contains("libgfortran")]
    assert 2 * 60**3 <= library["flops"].sum() < 2.2 * 60**3


@pytest.mark.parametrize("mode", ["exact", "sampled"])
def test_misses_are_cachegrinds(tmp_path, mode):
    program = tmp_path / "heat"
    shell.run("gcc", "-O2", "-gdwarf-4", shell.SAMPLES / "kernels/heat.c", "-o", program)
    trace = traced(tmp_path, program, 60, 20, mode=mode)
    theirs = cachegrind_misses([program, 60, 20], "32768:8:64", "1048576:16:64", tmp_path / "out")
    ours = count_misses(trace, Geometry.parse("32K:8:64"), "simulate")
    assert trace.memory.profile().is_estimate == (mode == "sampled")
    assert ours == pytest.approx(theirs, rel=0.02)


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_the_mpi_librarys_work_stays_out_and_every_interval_is_paired(tmp_path, mpi):
    text = """
    #include <mpi.h>
    char buffer[1 << 22]; volatile double cell;
    int main(void) {
      MPI_Init(0, 0);
      for (int step = 0; step < 5; ++step) {
        for (int i = 0; i < 1000; ++i) cell = cell + 1;
        MPI_Bcast(buffer, sizeof buffer, MPI_CHAR, 0, MPI_COMM_WORLD);
      }
      MPI_Finalize();
    }
    """
    program = built(tmp_path, text, "-O1", compiler=f"mpicc.{mpi}")
    trace = traced(tmp_path, *shell.mpirun(2, mpi), program, options=())
    assert within(trace.table("blocks"), "main")["flops"].sum() == 2 * 5 * 1000
    assert max(trace.memory.profile().distinct_lines()) * 64 < 2**22 / 4
    assert [len(threads) for threads in trace.memory.files] == [1, 1]
    summary = predict(trace.path, "genoa").summary
    assert (summary["compute"], summary["unmatched_share"]) == ("overlap", 0)


def test_ranks_on_other_nodes_and_behind_a_script_are_traced(tmp_path):
    program = shell.compile_mpi(shell.SAMPLES / "stencil.c", tmp_path)
    (wrapper := tmp_path / "wrapper").write_text('#!/bin/sh\nhostname >/dev/null; exec "$@"\n')
    wrapper.chmod(0o755)
    trace = traced(tmp_path, *shell.on_two_nodes(2, "openmpi", tmp_path), wrapper, program, 32, 4)
    assert all(trace.memory.profile().distinct_lines())
    assert trace.info()["ranks"] == 2


def test_pcontrol_switches_the_trace_off(tmp_path):
    text = """
    #include <mpi.h>
    volatile double cell;
    void work(int n) { for (int i = 0; i < n; ++i) cell = cell + 1; }
    int main(void) {
      MPI_Init(0, 0); MPI_Pcontrol(0); work(5000); MPI_Pcontrol(1); work(300); MPI_Finalize();
    }
    """
    program = built(tmp_path, text, "-O1", "-fno-inline", compiler="mpicc.openmpi")
    trace = traced(tmp_path, *shell.mpirun(1), program)
    assert within(trace.table("blocks"), "work")["flops"].sum() == 300


def test_pages_that_malloc_returns_fault_again(tmp_path):
    text = """
    #include <stdlib.h>
    int main(void) {
      for (int round = 0; round < 5; ++round) {
        volatile char* pieces[256];
        for (int nth = 0; nth < 256; ++nth) {
          pieces[nth] = malloc(16 * 4096);
          for (int page = 0; page < 16; ++page) pieces[nth][page * 4096] = 1;
        }
        for (int nth = 255; nth >= 0; --nth) free((void*)pieces[nth]);
      }
    }
    """
    traced(tmp_path, built(tmp_path, text, "-O1"))
    summary = predict(tmp_path / "run", "genoa", "node.pages.fault=1 s").summary
    assert summary["predicted_s"] == pytest.approx(5 * 256 * 16, rel=0.03)


def test_each_openmp_thread_has_its_own_trace_without_its_spinning(tmp_path):
    text = """
    double a[30000];
    int main(void) {
      for (int pass = 0; pass < 4; ++pass)
        _Pragma("omp parallel for num_threads(3)") for (int i = 0; i < 30000; ++i) a[i] += 1;
    }
    """
    trace = traced(
        tmp_path, "env", "OMP_WAIT_POLICY=active", built(tmp_path, text, "-O1", "-fopenmp")
    )
    for thread in range(3):
        counts, _ = trace.memory.profile().thread_blocks(0, thread)
        assert max(counts.values()) == 4 * 10000


def test_pythons_extensions_are_traced(tmp_path):
    script = "import zlib; zlib.adler32(bytes(3_000_000))"
    trace = traced(tmp_path, sys.executable, "-I", "-S", "-c", script, mode="sampled")
    assert within(trace.table("blocks"), "adler32")["bytes"].sum() >= 3_000_000


def test_the_real_run_goes_last_and_both_runs_get_the_input(tmp_path):
    text = """
    #include <stdio.h>
    #include <stdlib.h>
    int main(int argc, char** argv) {
      int given = 0;
      if (scanf("%d", &given) != 1) return 1;
      fprintf(fopen(argv[1], "w"), "%d %d", given, getenv("FORETRACE_EMULATOR") != 0);
    }
    """
    command = ["record", "--memory", "sampled", "--force", "-o", tmp_path / "run", "--"]
    command += [built(tmp_path, text), result := tmp_path / "result"]
    shell.foretrace(*command, input="7\n")
    assert result.read_text() == "7 0"
    (tmp_path / "input").write_text("8\n")
    with (tmp_path / "input").open() as file:
        shell.foretrace(*command, stdin=file)
    assert result.read_text() == "8 0"


def test_fused_multiply_adds_round_as_on_the_processor(tmp_path):
    text = """
    #include <stdio.h>
    volatile double x = 1 + 0x1p-30; volatile float y = 1 + 0x1p-15f;
    int main(void) { printf("%a %a", __builtin_fma(x, x, -x * x), __builtin_fmaf(y, y, -y * y)); }
    """
    program = built(tmp_path, text, "-O1", "-mfma", "-ffp-contract=off")
    done = shell.foretrace("record", "-o", tmp_path / "run", "--memory", "exact", "--once", program)
    assert done.stdout == "0x1p-60 0x1p-30"


def test_a_child_of_a_fork_leaves_the_trace_alone(tmp_path):
    text = """
    #include <sys/wait.h>
    #include <unistd.h>
    volatile double cell;
    void work(int n) { for (int i = 0; i < n; ++i) cell = cell + 1; }
    int main(void) { if (fork() == 0) { work(500000); return 0; } wait(0); work(100); }
    """
    trace = traced(tmp_path, built(tmp_path, text, "-O1", "-fno-inline"))
    assert within(trace.table("blocks"), "work")["flops"].sum() == 100


def test_a_program_that_needs_avx_512_is_sent_to_the_pass(tmp_path):
    program = built(tmp_path, 'int main(void) { asm volatile("vaddpd %zmm0, %zmm0, %zmm0"); }')
    for options in ([], ["--once"]):
        command = ["record", "-o", tmp_path / "run", "--memory", "sampled", *options, program]
        said = shell.refusal(*command, status=128 + 4)
        assert "uses AVX-512, which Valgrind lacks. Build it with `foretrace cc`" in said
        assert not (tmp_path / "run").exists()


def test_without_valgrind_the_error_names_it_and_the_timing_run_is_kept(tmp_path, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name == "valgrind" else which(name))
    program = shell.compile_mpi(shell.SAMPLES / "stencil.c", tmp_path)
    command = [*map(str, [*shell.mpirun(1), program, 8, 1])]
    with pytest.raises(ForetraceError, match=r"needs Valgrind 3\.19 .*The timing run is kept"):
        record.record(command, tmp_path / "run", memory="sampled")
    assert open_trace(tmp_path / "run").info()["memory"] is None


def test_valgrind_can_trace_an_instrumented_program_with_its_libraries(tmp_path):
    program = shell.compile_text(tmp_path, TRIAD, "-O1")
    blocks = traced(tmp_path, program, options=("--tracer", "valgrind")).table("blocks")
    assert within(blocks, "triad")["flops"].sum() == 2 * 50 * 1000
    assert blocks["function"].str.contains("puts").any()


@pytest.fixture(scope="module")
def triad(tmp_path_factory):
    folder = tmp_path_factory.mktemp("triad")
    return traced(folder, built(folder, TRIAD, "-O1")).path


def test_a_recording_of_a_binary_can_be_replaced(triad, tmp_path):
    copy = shutil.copytree(triad, tmp_path / "run")
    assert traced(tmp_path, built(tmp_path, TRIAD), options=("--force",)).path == copy


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("code.ftm", None, r"code\.ftm"),
        ("cores.json", None, r"cores\.json"),
        ("cores.json", {"kinds": []}, "needs a row for each form"),
        ("cores.json", {"references": {"fma": [10**6]}}, "not among the forms"),
    ],
)
def test_a_lost_or_damaged_description_of_the_code_is_named(triad, tmp_path, name, change, cause):
    path = shutil.copytree(triad, tmp_path / "run") / "memory" / name
    if change:
        path.write_text(json.dumps(json.loads(path.read_text()) | change))
    else:
        path.unlink()
    with pytest.raises(ForetraceError, match=cause):
        predict(tmp_path / "run", "genoa")
