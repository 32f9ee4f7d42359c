"""The recorder beside the program's own layers, tools, runtimes and plug-ins."""

import re
import shlex
import sys

import pytest

from foretrace import open_trace
from foretrace.tracer.stopwatch.run import time_run
from tests import shell
from tests.otf2_oracle import call_sites
from tests.tracer.conftest import PROGRAMS, lacks, spread_out

LAYERED = "sum 1\nlayer: 1 in solve at 0.5\n"
HERE = "-Wl,-rpath,$ORIGIN"


def _build(folder, name, text, *flags, compiler="mpicc.mpich", suffix=".c"):
    source = (folder / name).with_suffix(suffix)
    source.parent.mkdir(exist_ok=True)
    source.write_text(text)
    shared = ["-shared", "-fPIC"] if name.endswith(".so") else []
    options = {"cwd": folder, "env": {"MPICH_CC": "foretrace-cc"} if "-DTRACED" in flags else {}}
    shell.run(compiler, "-g", *shared, source, "-o", name, "-L.", HERE, *flags, **options)
    return folder / name


def _record(folder, *command, **keywords):
    """What the command prints. It says nothing else that it would not say alone."""
    done = shell.foretrace("record", "-o", folder / "run", "--", *command, **keywords)
    assert [line for line in done.stderr.splitlines() if not line.startswith("foretrace:")] == []
    return done.stdout


def _collectives(folder):
    info = open_trace(folder / "run").info()
    assert not any("incomplete" in warning for warning in info["warnings"])
    return info["collectives"]


def _places(folder, function):
    """The file and line of each call by rank 0."""
    calls = call_sites(folder / "run")
    sites = (site for rank, name, site in calls if (rank, name) == ("0", function))
    return [re.match(r".*?([^/]*/[^/]*:\d+)", site)[1] for site in sites]


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    layer, main = PROGRAMS / "layer.c", PROGRAMS / "layered.c"
    for words in (
        ["-O2", "-shared", "-fPIC", layer, "-o", "liblayer.so"],
        ["-O2", "-shared", "-fPIC", "-DBY_DLSYM", layer, "-o", "libwatcher.so"],
        [main, "-o", "plain"],
        [main, layer, "-o", "inside"],
        [main, "-o", "linked", "-L.", "-llayer", HERE],
    ):
        shell.run("mpicc.openmpi", "-g", *words, cwd=folder)
    return folder


@pytest.mark.parametrize("how", ["linked", "inside", "preloaded", "by a script"])
def test_the_programs_own_layer_runs_and_its_calls_are_recorded(layers, tmp_path, how):
    command = [*shell.mpirun(3), layers / (how if how in {"linked", "inside"} else "plain")]
    variables = {"LD_PRELOAD": f"{layers}/liblayer.so"} if how == "preloaded" else {}
    if how == "by a script":
        line = f"export LD_PRELOAD={layers}/liblayer.so; {shlex.join(map(str, command))}"
        command = ["sh", "-c", line]
    assert _record(tmp_path, *command, env=variables) == LAYERED
    if how == "inside":
        # That MPI_Pcontrol is the program's own function, and never reaches a library.
        assert _collectives(tmp_path) == {"allgather": 3, "barrier": 3}
    else:
        assert _collectives(tmp_path) == {"allgather": 3}
        assert _places(tmp_path, "MPI_Allgather") == ["programs/layered.c:13"]


def test_a_layer_that_finds_mpi_by_dlsym_hides_no_call(layers, tmp_path):
    command = [*shell.mpirun(3), "-x", f"LD_PRELOAD={layers}/libwatcher.so", layers / "plain"]
    assert _record(tmp_path, *command).endswith("layer: 1 in solve at 0.5\n")
    assert _collectives(tmp_path) == {"allreduce": 3}


def test_the_stopwatch_leaves_a_layer_in_place(layers, tmp_path, capfd):
    assert time_run([*map(str, shell.mpirun(3)), str(layers / "linked")], tmp_path).ranks == 3
    assert capfd.readouterr().out == LAYERED


def test_a_layer_in_fortran(mpi, tmp_path):
    layer = """subroutine MPI_Barrier(comm, e)
      integer :: comm, e
      print '(a)', 'twice'
      call PMPI_Barrier(comm, e)
      call PMPI_Barrier(comm, e)
    end subroutine"""
    main = """include 'mpif.h'
      call MPI_Init(i)
      call MPI_Barrier(MPI_COMM_WORLD, i)
      call MPI_Finalize(i)
    end"""
    fortran = {"compiler": f"mpif90.{mpi}", "suffix": ".f90"}
    _build(tmp_path, "liblayer.so", layer, **fortran)
    assert _record(tmp_path, _build(tmp_path, "main", main, "-llayer", **fortran)) == "twice\n"
    assert _collectives(tmp_path) == {"barrier": 2}
    assert _places(tmp_path, "MPI_Barrier") == [f"{tmp_path.name}/main.f90:3"] * 2


BARRIER = """#include <mpi.h>
#include <stdio.h>
int main(void) {
  MPI_Init(0, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  puts("ran");
  return MPI_Finalize();
}
"""


@pytest.mark.parametrize("own_defaults", [False, True])
def test_a_program_with_address_sanitizer_starts(tmp_path, own_defaults):
    defaults = 'const char* __asan_default_options(void) { return "detect_leaks=0"; }'
    program = _build(tmp_path, "main", BARRIER + defaults * own_defaults, "-fsanitize=address")
    setting = [] if own_defaults else ["ASAN_OPTIONS=detect_leaks=0"]
    assert _record(tmp_path, "env", *setting, program) == "ran\n"
    assert _collectives(tmp_path) == {"barrier": 1}


def test_children_with_another_mpi_or_a_stub_for_one_run_unrecorded(mpi, tmp_path):
    other = {"openmpi": "mpich", "mpich": "openmpi"}[mpi]
    stub = "int MPI_Barrier(long comm) { return comm == 1L << 40 ? 7 : 0; }"
    serial = "int MPI_Barrier(long); int main(void) { return MPI_Barrier(1L << 40) - 7; }"
    _build(tmp_path, "libstub.so", stub, compiler="cc")
    _build(tmp_path, "serial", serial, "-lstub", compiler="cc")
    _build(tmp_path, "other", BARRIER, compiler=f"mpicc.{other}")
    program = _build(tmp_path, "main", BARRIER, compiler=f"mpicc.{mpi}")
    command = ["sh", "-c", './serial && ./other && "$0"', program]
    assert _record(tmp_path, *command, cwd=tmp_path) == "ran\nran\n"
    assert _collectives(tmp_path) == {"barrier": 1}


@pytest.mark.parametrize("name", ["libstdc++.so.6", "libmpich.so.12"])
def test_a_library_that_a_module_brings_along_is_not_displaced(tmp_path, name):
    _build(tmp_path, f"own/{name}.so", "int newer = 5;", f"-Wl,-soname,{name}", compiler="cc")
    (tmp_path / f"own/{name}.so").rename(tmp_path / "own" / name)
    text = "extern int newer; int get(void) { return newer; }"
    module = _build(tmp_path, "own/module.so", text, f"own/{name}", compiler="cc")
    script = f"import ctypes; print(ctypes.CDLL('{module}').get(), flush=True)"
    line = f'"{sys.executable}" -S -c "{script}" && "$0"'
    assert _record(tmp_path, "sh", "-c", line, _build(tmp_path, "main", BARRIER)) == "5\nran\n"


def test_an_exception_passes_through_a_call(tmp_path):
    text = """#include <mpi.h>
    #include <cstdio>
    void fail(MPI_Comm*, int*, ...) { throw 3; }
    int main() {
      MPI_Init(0, 0);
      MPI_Errhandler handler;
      MPI_Comm_create_errhandler(fail, &handler);
      MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
      try { MPI_Send(0, 0, MPI_INT, 99, 0, MPI_COMM_WORLD); } catch (int n) { printf("%d", n); }
      MPI_Barrier(MPI_COMM_WORLD);
      return MPI_Finalize();
    }"""
    program = _build(tmp_path, "main", text, compiler="mpicxx.openmpi", suffix=".cpp")
    assert _record(tmp_path, program) == "3"
    assert _collectives(tmp_path) == {"barrier": 1}


def test_calls_from_constructors_and_destructors_are_recorded(mpi, tmp_path):
    library = """#include <mpi.h>
    #include <stdlib.h>
    void meet(void) { MPI_Barrier(MPI_COMM_WORLD); }
    __attribute__((constructor)) static void begin(void) { MPI_Init(0, 0); meet(); }
    __attribute__((destructor)) static void end(void) { meet(); MPI_Finalize(); }"""
    main = """#include <stdlib.h>
    void meet(void);
    __attribute__((constructor)) static void begin(void) { meet(); }
    __attribute__((destructor)) static void end(void) { meet(); }
    int main(void) { meet(); return atexit(meet); }"""
    _build(tmp_path, "libowner.so", library, compiler=f"mpicc.{mpi}")
    _record(tmp_path, _build(tmp_path, "main", main, "-lowner", compiler="cc"))
    assert _collectives(tmp_path) == {"barrier": 6}
    assert lacks(spread_out(tmp_path / "run").summary["warnings"]) == []


PLUG_IN = """#include <mpi.h>
void run(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}
"""
HOST = """#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
int main(int count, char** paths) {
  MPI_Init(0, 0);
  for (int at = 1; at < count; ++at) {
    void* plug_in = dlopen(paths[at], RTLD_NOW);
    ((void (*)(void))dlsym(plug_in, "run"))();
    dlclose(plug_in);
    if (dlopen(paths[at], RTLD_NOW | RTLD_NOLOAD)) puts("still loaded");
    MPI_Bcast(&at, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
"""


@pytest.mark.parametrize("flags", [[], ["-DTRACED"]], ids=["addresses", "labels"])
def test_each_library_that_comes_and_goes_has_its_own_lines(tmp_path, flags):
    """They have one name and one layout, and the loader gives each the place of the last."""
    first = _build(tmp_path, "a/plug.so", PLUG_IN, *flags)
    second = _build(tmp_path, "b/plug.so", "\n" + PLUG_IN, *flags)
    assert _record(tmp_path, _build(tmp_path, "main", HOST), first, second, first) == ""
    assert _places(tmp_path, "MPI_Barrier") == ["a/plug.c:3", "b/plug.c:4", "a/plug.c:3"]


def test_a_layer_goes_with_the_plug_in_that_brought_it(tmp_path):
    """So do the Fortran bindings."""
    text = """subroutine run() bind(c)
      include 'mpif.h'
      call MPI_Barrier(MPI_COMM_WORLD, i)
    end subroutine"""
    layer = """subroutine MPI_Barrier(comm, e)
      print '(a)', 'skipped'
    end subroutine"""
    fortran = {"compiler": "mpif90.mpich", "suffix": ".f90"}
    _build(tmp_path, "liblayer.so", layer, **fortran)
    plain = _build(tmp_path, "plain.so", text, **fortran)
    layered = _build(tmp_path, "layered.so", text, "-llayer", **fortran)
    host = _build(tmp_path, "main", HOST)
    assert _record(tmp_path, host, plain, layered, plain) == "skipped\n"
    assert _collectives(tmp_path) == {"barrier": 2, "bcast": 3}


def test_open_mpis_persistent_collectives_have_their_standard_names(tmp_path):
    text = """#include <mpi.h>
    #include <mpi-ext.h>
    int main(void) {
      MPI_Request request;
      MPI_Init(0, 0);
      MPIX_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
      MPI_Request_free(&request);
      return MPI_Finalize();
    }"""
    _record(tmp_path, _build(tmp_path, "main", text, compiler="mpicc.openmpi"))
    assert _places(tmp_path, "MPI_Barrier_init") == [f"{tmp_path.name}/main.c:6"]
