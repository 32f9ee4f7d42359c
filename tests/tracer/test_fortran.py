"""foretrace fc: what it traces, gfortran's flags, and its modules for MPI."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from foretrace import open_trace
from tests import shell
from tests.marks import slow
from tests.otf2_oracle import call_sites
from tests.tracer.builds import total, traced_blocks, write
from tests.tracer.conftest import PROGRAMS
from tests.tracer.test_conformance import FORTRAN_FLAGS, POLLS

WRAPPED = {"OMPI_FC": "foretrace-fc", "MPICH_FC": "foretrace-fc"}
ELEMENTS = 4096
MAIN = """
real(8), save :: a(4096) = 1, b(4096) = 2
call add(a, b)
if (a(4096) /= 3) stop 1
end
"""
ADD = """subroutine add(a, b)
  real(8) :: a(4096), b(4096)
  !$omp parallel do
  do i = 1, 4096
    a(i) = a(i) + b(i)
  end do
end subroutine
"""
MODERN = """
module sums
  use mpi_f08
contains
  subroutine add(invec, inoutvec, len, datatype)
    use iso_c_binding
    type(c_ptr), value :: invec, inoutvec
    integer :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: from(:), to(:)
    call c_f_pointer(invec, from, [len])
    call c_f_pointer(inoutvec, to, [len])
    if (datatype == MPI_INTEGER) to = to + from
  end subroutine
end module

program modern
  use sums
  implicit none
  type(MPI_Comm) :: comm = MPI_COMM_NULL
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: statuses(2)
  type(MPI_Op) :: op
  class(*), allocatable :: anything
  character(MPI_MAX_OBJECT_NAME) :: name
  integer :: rank, n, error = -1, grid(2, 2)
  integer, asynchronous :: got

  call MPI_Init()
  if (comm /= MPI_COMM_NULL .or. comm == MPI_COMM_WORLD) stop 1
  call MPI_Comm_dup(newcomm=comm, comm=MPI_COMM_WORLD, ierror=error)
  if (error /= MPI_SUCCESS) stop 2
  anything = comm
  call MPI_Comm_rank(comm, rank)
  call MPI_Comm_set_name(comm, 'copy')
  call MPI_Comm_get_name(comm, name, n)
  if (name /= 'copy' .or. n /= 4) stop 3

  call MPI_Irecv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, requests(1))
  call MPI_Isend(rank, 1, MPI_INTEGER, dest=1 - rank, tag=7, comm=comm, request=requests(2))
  requests = requests(2:1:-1)
  call MPI_Waitall(2, requests, statuses)
  call MPI_Get_count(statuses(2), MPI_INTEGER, n)
  if (statuses(2)%MPI_SOURCE /= got .or. statuses(2)%MPI_TAG /= 7 .or. n /= 1) stop 4
  if (any(requests /= MPI_REQUEST_NULL)) stop 5

  call MPI_Sendrecv_replace(n, 1, MPI_INTEGER, got, 9, got, 9, comm, MPI_STATUS_IGNORE)
  call MPI_Irecv(got, 1, MPI_INTEGER, rank, 9, comm, requests(1))
  call MPI_Send(n, 1, MPI_INTEGER, rank, 9, comm)
  call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE)
  if (MPI_STATUS_IGNORE%MPI_TAG == 9 .or. MPI_STATUSES_IGNORE(1)%MPI_TAG == 9) stop 6

  grid = rank + 1
  call MPI_Op_create(add, .true., op)
  call MPI_Allreduce(MPI_IN_PLACE, grid(1, :), 2, MPI_INTEGER, op, comm)
  if (any(grid(1, :) /= 3) .or. any(grid(2, :) /= rank + 1)) stop 7
  if (MPI_Wtick() <= 0) stop 8
  call MPI_Finalize()
end program
"""
FAMILIES = {
    "messages": 2,
    "collectives": 3,
    "communicators": 4,
    "neighbours": 3,
    "windows": 2,
    "files": 2,
}


@pytest.fixture(autouse=True)
def _in_project(tmp_path, monkeypatch):
    write(tmp_path, {"main.f90": MAIN, "add.f90": ADD, "modern.f90": MODERN})
    monkeypatch.chdir(tmp_path)


def _trace_add(folder, *flags):
    shell.foretrace("fc", *flags, "main.f90", "add.f90", "-o", "program")
    blocks = traced_blocks(folder, "./program")
    assert total(blocks, "flops", "add.f90") == ELEMENTS
    (loop,) = blocks[blocks["flops"] == ELEMENTS].itertuples()
    assert loop.line in {4, 5}
    return loop


def test_unoptimised_code_makes_a_reference_for_each_use(llvm, tmp_path):
    loop = _trace_add(tmp_path, "-O0")
    assert "add" in loop.function
    assert loop.executions == ELEMENTS
    # a twice and b once. i is stored, loaded once for the subscripts, and loaded to step.
    assert loop.references == (3 + 3) * ELEMENTS


@pytest.mark.parametrize(("flags", "lanes"), [("-O3", 2), ("-O3 -mavx2", 4)])
def test_optimised_code_makes_a_reference_for_each_vector(llvm, flags, lanes, tmp_path):
    shell.foretrace("fc", *flags.split(), "-c", "add.f90")
    # Aligned, so that no vector crosses a line.
    main = "_Alignas(64) double a[4096], b[4096]; void add_(double*, double*);"
    program = shell.compile_text(tmp_path, main + "int main() { add_(a, b); }", "-O2", "add.o")
    traced_blocks(tmp_path, program)
    reuse = shell.foretrace_json("reuse", "run")
    assert (reuse["references"], reuse["cold"]) == (3 * ELEMENTS // lanes, 2 * ELEMENTS * 8 // 64)


def test_every_openmp_thread_is_traced(tmp_path):
    shell.foretrace("fc", "-O2", "-fopenmp", "main.f90", "add.f90", "-o", "program")
    blocks = traced_blocks(tmp_path, "env", "OMP_NUM_THREADS=4", "./program")
    assert total(blocks, "flops", "add.f90") == ELEMENTS


def test_gfortrans_flags(llvm):
    harmless = "-Og -ggdb -Wall -Wextra -std=legacy -fallow-argument-mismatch -frecursive -pipe -lm"
    assert shell.foretrace("fc", "-c", "add.f90", *harmless.split()).stderr.count("warning") == 0
    assert "no -fcheck=all" in shell.foretrace("fc", "-c", "add.f90", "-fcheck=all").stderr
    assert "-finit-local-zero" in shell.refusal("fc", "-c", "add.f90", "-finit-local-zero")


def _mpi_events(recording):
    """Each rank's calls, without polls, whose number varies, and the traffic."""
    calls = sorted(call_sites(recording), key=lambda call: call[0])
    names = [(rank, name) for rank, name, _ in calls if not POLLS.fullmatch(name[4:])]
    info = open_trace(recording).info()
    return names, info["messages"], info["bytes"], info["collectives"]


def _assert_as_with_gfortran(mpi, family, binding, folder):
    source = PROGRAMS / f"{family}.F90"
    build = [f"mpif90.{mpi}", *FORTRAN_FLAGS, "-O2", f"-DBINDING_{binding}", source, "-o"]
    shell.run(*build, "plain")
    assert "warning" not in shell.run(*build, "traced", env=WRAPPED).stderr
    launch = shell.mpirun(FAMILIES[family], mpi)
    plain = shell.record(folder / "gfortran", [*launch, "./plain"])
    traced = shell.record(folder / "flang", [*launch, "./traced"], "--memory", "exact")
    assert _mpi_events(traced) == _mpi_events(plain)
    assert shell.foretrace_json("reuse", traced)["references"] > 0
    return traced


@pytest.mark.parametrize("binding", [slow("mpif_h"), slow("mpi"), "mpi_f08"])
def test_mpi_calls_are_as_with_gfortran_and_have_their_lines(llvm, mpi, binding, tmp_path):
    recording = _assert_as_with_gfortran(mpi, "messages", binding, tmp_path)
    lines = (PROGRAMS / "messages.F90").read_text().splitlines()
    for _, function, site in call_sites(recording):
        line = lines[int(re.fullmatch(r".*messages\.F90:(\d+)( #\d+)?", site)[1]) - 1]
        assert function in line.replace("START", "MPI_Init")


@pytest.mark.slow
@pytest.mark.parametrize("binding", ["mpi", "mpi_f08"])
@pytest.mark.parametrize("family", list(FAMILIES)[1:])
def test_the_modules_serve_every_family_of_calls(mpi, family, binding, tmp_path):
    _assert_as_with_gfortran(mpi, family, binding, tmp_path)


def test_what_mpi_f08_adds(llvm, mpi, tmp_path):
    shell.run(f"mpif90.{mpi}", "modern.f90", "-o", "program", env=WRAPPED)
    recording = shell.record(tmp_path / "run", [*shell.mpirun(2, mpi), "./program"])
    assert open_trace(recording).info()["messages"] == 2 * 3


def test_mpi_f08_refuses_a_handle_of_another_type(tmp_path):
    write(tmp_path, {"wrong.f90": "use mpi_f08\ncall MPI_Barrier(MPI_INTEGER)\nend\n"})
    done = shell.run("mpif90.openmpi", "-c", "wrong.f90", env=WRAPPED, status=1)
    assert "mpi_barrier" in done.stderr


def test_compilers_that_start_together_build_the_modules_once(tmp_path):
    write(tmp_path, {"uses.f90": "use mpi, only: MPI_Send\nend\n"})
    environment = WRAPPED | {"FORETRACE_CACHE": str(tmp_path / "cache")}

    def compile_one(index):
        # With -flto, compiling does not wait for a new build of the pass.
        command = ["mpif90.mpich", "-flto", "-c", "uses.f90", "-o", f"{index}.o"]
        return shell.run(*command, env=environment).stderr

    with ThreadPoolExecutor(4) as pool:
        assert "".join(pool.map(compile_one, range(4))).count("first use only") == 1


@pytest.mark.slow
def test_cmake_finds_mpi_with_both_modules(tmp_path):
    project = """
        cmake_minimum_required(VERSION 3.24)
        project(modern Fortran)
        find_package(MPI REQUIRED)
        if(NOT MPI_Fortran_HAVE_F90_MODULE OR NOT MPI_Fortran_HAVE_F08_MODULE)
          message(FATAL_ERROR "a module is missing")
        endif()
        add_executable(program modern.f90)
        target_link_libraries(program MPI::MPI_Fortran)
    """
    write(tmp_path, {"CMakeLists.txt": project})
    shell.run(
        "cmake", "-B", "build", "-DMPI_EXECUTABLE_SUFFIX=.openmpi", env={"FC": "foretrace-fc"}
    )
    shell.run("cmake", "--build", "build")
    assert traced_blocks(tmp_path, *shell.mpirun(2), "build/program")["references"].sum() > 0
