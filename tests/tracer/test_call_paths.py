"""Call paths, samples, and the names that they get."""

import json

import pytest

from foretrace import ForetraceError, explain, open_trace
from foretrace.base.readable import function_name
from foretrace.tracer.format.code_profile import Frame
from foretrace.tracer.format.wrappers import Wrappers
from tests import shell
from tests.synthetic import predict

LAYER = """#include <mpi.h>
double global_sum(double own) {
  double all = 0;
  MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return all;
}
"""
# Both steps reach the wrapper with the same stack pointer.
PROGRAM = """#include <mpi.h>
double global_sum(double);
#define WORK(name) __attribute__((noinline, noipa)) double name(double x, long count) { \\
  for (; count > 0; --count) x = x * 0.999999 + 1e-3; return x; }
WORK(smooth)
WORK(refine)
__attribute__((noinline)) double even(double x, int rank) {
  return 1 + global_sum(smooth(x, 3000000));  // even
}
__attribute__((noinline)) double uneven(double x, int rank) {
  return 2 + global_sum(refine(x, rank ? 9000000 : 1000000));  // uneven
}
int main(void) {
  int rank = 0;
  double x = 0;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 20; ++step) x = uneven(even(x, rank), rank);
  MPI_Finalize();
  return x < 0;
}
"""
EVEN, UNEVEN = (
    next(nth for nth, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith(f"// {mark}"))
    for mark in ("even", "uneven")
)


def built(folder, *flags, env=None):
    (folder / "layer.c").write_text(LAYER)
    (folder / "solver.c").write_text(PROGRAM)
    sources = (folder / "solver.c", folder / "layer.c")
    shell.run("mpicc.openmpi", "-O2", "-w", *flags, *sources, "-o", folder / "app", env=env)
    return folder / "app"


def recorded(program, *options):
    return open_trace(shell.record(program.parent / "run", [*shell.mpirun(2), program], *options))


def first_finding(run):
    result = explain(run, effort="brief")
    return result.table("findings").iloc[0], result.summary["notes"]


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return recorded(built(tmp_path_factory.mktemp("paths"), "-g"))


def test_each_caller_of_a_wrapper_is_a_site_of_its_own(trace):
    calls = predict(trace.path, "hopper").table("calls").query("function == 'MPI_Allreduce'")
    sites = [site.partition(" [")[0].rpartition("/")[2] for site in calls["site"]]
    assert dict(zip(sites, calls["calls"], strict=True)) == {
        f"solver.c:{EVEN}": 40,
        f"solver.c:{UNEVEN}": 40,
    }
    frames = trace.table("call_paths")
    own = frames[frames["site"].str.contains(f"solver.c:{UNEVEN} ")]
    assert own["function"].tolist()[:3] == ["global_sum", "uneven", "main"]
    assert own["is_wrapper"].tolist()[:3] == [True, False, False]


def test_samples_name_the_work_before_each_site(trace):
    samples = trace.table("samples")
    for line, function in ((EVEN, "smooth"), (UNEVEN, "refine")):
        own = samples[samples["site"].str.contains(f"solver.c:{line} ")]
        assert own.groupby("function")["samples"].sum().idxmax() == function
    finding, _ = first_finding(trace)
    assert (finding["kind"], finding["work"]) == ("imbalance", "refine")
    assert finding["site"].endswith(f"solver.c:{UNEVEN}")
    assert "in uneven (through global_sum)" in finding["finding"]


def test_block_counts_name_the_work_behind_a_wrapper(tmp_path):
    program = built(tmp_path, "-g", env={"OMPI_CC": "foretrace-cc"})
    finding, _ = first_finding(predict(recorded(program, "--memory", "sampled").path, "genoa"))
    assert finding["site"].endswith(f"solver.c:{UNEVEN}")
    assert "The difference is in refine (solver.c:" in finding["finding"]


def test_a_separate_debug_file_gives_lines(tmp_path):
    program = built(tmp_path, "-g")
    shell.run("objcopy", "--only-keep-debug", program, tmp_path / "app.debug")
    shell.run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", program, cwd=tmp_path)
    finding, notes = first_finding(recorded(program))
    assert finding["site"].endswith(f"solver.c:{UNEVEN}")
    assert not any("source lines" in note for note in notes)


def test_a_note_says_how_to_get_the_line_of_a_stripped_program(tmp_path):
    program = built(tmp_path, "-g")
    whole = program.read_bytes()
    shell.run("strip", program)
    finding, notes = first_finding(recorded(program))
    assert finding["site"].startswith("app+0x")
    (note,) = [note for note in notes if note.startswith("app has no source lines")]
    program.write_bytes(whole)
    assert f"solver.c:{UNEVEN}" in shell.run("sh", "-c", note.split("`")[1]).stdout


def test_sampling_interrupts_no_system_call_and_yields_its_signal(tmp_path):
    (tmp_path / "sleeper.c").write_text(r"""
    #include <mpi.h>
    #include <signal.h>
    #include <stdio.h>
    #include <time.h>
    static volatile int urgent;
    static void own(int number) { ++urgent; }
    static int broken_sleeps(void) {
      int broken = 0;
      for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        broken += nanosleep(&(struct timespec){0, 1}, 0) != 0;
      return broken;
    }
    int main(void) {
      MPI_Init(0, 0);
      printf("%d ", broken_sleeps());
      MPI_Barrier(MPI_COMM_WORLD);
      printf("%d ", signal(SIGURG, own) == SIG_DFL);
      broken_sleeps();
      printf("%d\n", urgent);
      return MPI_Finalize();
    }
    """)
    program = shell.compile_mpi(tmp_path / "sleeper.c", tmp_path)
    done = shell.foretrace("record", "-o", tmp_path / "run", "--", *shell.mpirun(1), program)
    assert done.stdout == "0 1 0\n"
    assert open_trace(tmp_path / "run").table("samples")["samples"].sum() > 0


@pytest.mark.parametrize(
    "damage",
    [{"paths": [["a", [10**6], 0]]}, {"samples": [[0, -1, 0, 1]]}, {"frames": 3}, {"version": 2}],
)
def test_a_damaged_profile_is_named(trace, tmp_path, damage):
    shell.run("cp", "-r", trace.path, tmp_path / "run")
    path = tmp_path / "run/profile.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(ForetraceError, match=r"profile\.json: (damaged|profile format 2)"):
        open_trace(tmp_path / "run").table("samples")


def frames(*places):
    return tuple(Frame(function, file, line, "app", line) for function, file, line in places)


def test_what_counts_as_a_wrapper():
    main = [("main", "main.c", line) for line in range(9)]
    paths = {
        "in a layer": ("MPI_Bcast", frames(("share", "mp.c", 1), ("read", "io.c", 1), main[0])),
        "the same layer": ("MPI_Reduce", frames(("sum", "mp.c", 9), main[1])),
        "called once": ("MPI_Scan", frames(("offsets", "mesh.c", 1), main[2])),
        "two functions": ("MPI_Send", frames(("halo", "halo.c", 1), main[3])),
        "the same two": ("MPI_Recv", frames(("halo", "halo.c", 2), main[4])),
        "long": ("MPI_Gather", frames(("check", "check.c", 1), main[5])),
        "as long": ("MPI_Gather", frames(("check", "check.c", 1), main[6])),
        "header": ("MPI_Wait", frames(("wait", "/usr/include/mpi.hpp", 1), main[7])),
    }
    wrappers = Wrappers(paths.values(), {paths["long"][1][0]: 300})
    found = {name for name, (_, path) in paths.items() if wrappers.count(path) == 1}
    assert found == {"in a layer", "the same layer", "header"}


@pytest.mark.parametrize(
    ("symbol", "file", "name"),
    [
        ("__pdv_module_MOD_pdv._omp_fn.0", "", "pdv"),
        ("_QMgridPrefine", "", "refine"),
        ("conj_grad_", "cg.f", "conj_grad"),
        ("void ns::f<std::vector<int> >(int (*) [2]) [clone .part.0]", "", "ns::f"),
        ("(anonymous namespace)::apply_operator(int)", "", "apply_operator"),
        ("A::operator()(int) const", "", "A::operator()"),
        ("relax.traced", "", "relax"),
        ("libc.so.6+0x95140", "", "libc.so.6+0x95140"),
    ],
)
def test_a_function_is_named_as_in_its_source(symbol, file, name):
    assert function_name(symbol, file) == name
