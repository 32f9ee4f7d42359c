"""The drivers stand in for a compiler in real build systems, and under LTO."""

import pytest

from tests import shell
from tests.tracer.builds import total, traced_blocks, write

# Each kernel makes one addition for each of 4096 doubles.
ELEMENTS = 4096
SOURCES = {
    "first.c": "void first(double* a, int n) { for (int i = 0; i < n; ++i) a[i] += 1; }\n",
    "second.cpp": """
extern "C" void second(double* a, int n) {
  try {
    throw n;
  } catch (int caught) {
    for (int i = 0; i < caught; ++i) a[i] += 2;
  }
}
""",
    "third.f90": """
subroutine third(a, n) bind(c)
  integer, value :: n
  real(8) :: a(n)
  do i = 1, n
    a(i) = a(i) + 3
  end do
end subroutine
""",
    "main.c": """
void first(double*, int), second(double*, int), third(double*, int);
double a[4096];
int main(int count, char** words) {
  first(a, 4096 * count);
  second(a, 4096 * count);
  third(a, 4096 * count);
  return a[4095 * count] != 6;
}
""",
}
COMPILERS = {"CC": "foretrace-cc", "CXX": "foretrace-c++", "FC": "foretrace-fc"}
MAKEFILE = """
program: main.o first.o second.o third.o
\t$(CXX) $^ -o $@
%.o: %.f90
\t$(FC) -O2 -Wall -std=f2008 -ffree-line-length-none -funroll-loops -fbacktrace -c $<
"""
CMAKE = """
cmake_minimum_required(VERSION 3.24)
project(kernels C CXX Fortran)
add_library(first STATIC first.c)
add_library(second SHARED second.cpp)
add_library(third ${THIRD} third.f90)
add_executable(program main.c)
target_link_libraries(program first second third)
set_target_properties(first second program PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${IPO})
"""
AUTOTOOLS = {
    # A shared library can use a module's variable only from position-independent code.
    "state.f90": "module state\ninteger :: n\ncontains\nsubroutine step\nn = n + 1\nend\nend\n",
    "configure.ac": """
AC_INIT([kernels], [1])
AM_INIT_AUTOMAKE([foreign no-dependencies])
AC_PROG_CC
AC_PROG_CXX
AC_PROG_FC
LT_INIT([disable-static])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
""",
    "Makefile.am": """
lib_LTLIBRARIES = libkernels.la libthird.la
libkernels_la_SOURCES = first.c second.cpp
libthird_la_SOURCES = state.f90
libthird_la_LIBADD = libinner.la
noinst_LTLIBRARIES = libinner.la
libinner_la_SOURCES = third.f90
bin_PROGRAMS = program
program_SOURCES = main.c
program_LDADD = libkernels.la libthird.la
""",
}
LOADER = """
#include <dlfcn.h>
double a[4096];
int main(int count, char** words) {
  for (int round = 0; round < 3; ++round) {
    void* library = dlopen(words[1], RTLD_NOW);
    ((void (*)(double*, int))dlsym(library, "first"))(a, 4096);
    dlclose(library);
  }
  return a[0] != 3;
}
"""
KERNELS = ("first.c", "second.cpp", "third.f90")


@pytest.fixture(autouse=True)
def _in_project(tmp_path, monkeypatch):
    write(tmp_path, SOURCES)
    monkeypatch.chdir(tmp_path)


def assert_each_kernel_is_traced_once(folder, program):
    blocks = traced_blocks(folder, program)
    assert [total(blocks, "flops", file) for file in KERNELS] == [ELEMENTS] * 3
    return blocks


def test_make_with_several_jobs(llvm, tmp_path):
    write(tmp_path, {"Makefile": MAKEFILE})
    done = shell.run("make", "-j4", env=COMPILERS)
    assert "warning" not in done.stderr
    assert_each_kernel_is_traced_once(tmp_path, "./program")


@pytest.mark.slow
@pytest.mark.parametrize(("third", "ipo"), [("STATIC", "OFF"), ("SHARED", "ON")])
def test_cmake(llvm, third, ipo, tmp_path):
    write(tmp_path, {"CMakeLists.txt": CMAKE})
    options = [f"-DTHIRD={third}", f"-DIPO={ipo}", "-DCMAKE_BUILD_TYPE=Release"]
    shell.run("cmake", "-B", "build", *options, env=COMPILERS)
    said = shell.run("cmake", "--build", "build", "--parallel", 2, "--verbose").stdout
    assert ("-flto" in said) == (ipo == "ON")
    assert_each_kernel_is_traced_once(tmp_path, "build/program")


@pytest.mark.slow
def test_autotools_with_libtool(tmp_path):
    write(tmp_path, AUTOTOOLS)
    shell.run("autoreconf", "--install")
    shell.run("./configure", f"--prefix={tmp_path}/installed", env=COMPILERS)
    shell.run("make", "-j2", "install")
    assert (tmp_path / "installed/lib/libthird.so").exists()
    assert_each_kernel_is_traced_once(tmp_path, "installed/bin/program")


def test_a_library_that_is_loaded_and_unloaded(tmp_path):
    shell.foretrace("cc", "-O2", "-shared", "-fPIC", "first.c", "-o", "first.so")
    program = shell.compile_text(tmp_path, LOADER, "-O2")
    blocks = traced_blocks(tmp_path, program, tmp_path / "first.so")
    assert total(blocks, "flops", "first.c") == 3 * ELEMENTS


def _archive(*flags):
    for driver, source in zip(("cc", "c++", "fc"), KERNELS, strict=True):
        shell.foretrace(driver, "-c", source, *flags)
    shell.run("ar", "rcs", "libkernels.a", "first.o", "second.o", "third.o")


@pytest.mark.parametrize("kind", ["full", "thin"])
@pytest.mark.parametrize("driver", ["c++", "fc"])
def test_lto_is_traced_after_vectorisation(llvm, kind, driver, tmp_path):
    flags = ["-O2", f"-flto={kind}"]
    _archive(*flags)
    assert (tmp_path / "third.o").read_bytes().startswith(b"BC")
    shell.foretrace("cc", "-c", "main.c", *flags)
    shell.foretrace(driver, "main.o", "-L.", "-lkernels", "-lstdc++", "-o", "program", *flags)
    blocks = assert_each_kernel_is_traced_once(tmp_path, "./program")
    for file in KERNELS:
        # A load and a store for each vector of two, and a few references around the loop.
        assert ELEMENTS <= total(blocks, "references", file) < ELEMENTS + 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiling", "linking"),
    [
        ("-O0 -flto=thin", "-O0 -flto=thin"),
        ("-O0 -flto", "-O0 -flto"),
        ("-O2 -flto=4 -ffat-lto-objects", "-flto=4 -fuse-ld=bfd"),
        ("-O2 -flto=thin", "-fuse-ld=lld"),
        ("-O2 -flto -fno-lto", "-flto"),
        ("-O2 -flto", "@flags"),
    ],
)
def test_no_mix_of_lto_flags_leaves_code_untraced(llvm, compiling, linking, tmp_path):
    write(tmp_path, {"flags": "-flto"})
    _archive(*compiling.split())
    shell.foretrace("cc", "main.c", "libkernels.a", "-lstdc++", "-o", "program", *linking.split())
    assert_each_kernel_is_traced_once(tmp_path, "./program")


def test_bitcode_does_not_link_without_the_pass():
    _archive("-O2", "-flto", "-ffat-lto-objects")
    done = shell.foretrace("cc", "main.c", "first.o", "second.o", "third.o", "-lstdc++", status=1)
    assert "first.o" in done.stderr


@pytest.fixture
def only_clang(tmp_path, monkeypatch):
    """An LLVM without lld and flang, whose clang prints its filters and arguments."""
    scripts = {
        "llvm-config": f"printf '19.1.0\\n{tmp_path}\\n\\n'",
        "clang": 'echo "$FORETRACE_INCLUDE|$FORETRACE_EXCLUDE|$*"',
    }
    for name, text in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("FORETRACE_LLVM_CONFIG", str(tmp_path / "llvm-config"))


@pytest.mark.usefixtures("only_clang")
def test_a_missing_tool_is_named_with_its_package():
    assert "lld-19" in shell.refusal("cc", "-flto", "main.c")
    assert "flang-19" in shell.refusal("fc", "third.f90")


@pytest.mark.usefixtures("only_clang")
@pytest.mark.parametrize("version", ["16.0.6", "40.1.0"])
def test_an_unknown_llvm_is_attempted_and_its_failure_explained(tmp_path, version):
    config = tmp_path / "llvm-config"
    config.write_text(config.read_text().replace("19.1.0", version))
    write(tmp_path, {"clang++": "#!/bin/sh\necho 'no member named x' >&2; exit 1\n"})
    (tmp_path / "clang++").chmod(0o755)
    said = shell.refusal("cc", "main.c")
    assert f"cannot build the pass for LLVM {version}" in said
    assert "known to build with LLVM 18 to 22" in said
    assert "no member named x" in said


@pytest.mark.usefixtures("only_clang")
def test_filters_are_appended_to_the_environment():
    options = ["--foretrace-include=a*", "--foretrace-exclude=n::b", "--foretrace-include=c"]
    done = shell.foretrace("cc", "-flto", "-c", *options, "main.c", env={"FORETRACE_INCLUDE": "z"})
    include, exclude, arguments = done.stdout.split("|")
    assert (include, exclude) == ("z;a*;c", "n::b")
    assert arguments.endswith("-flto -c main.c\n")


@pytest.mark.parametrize(
    "option", ["--foretrace-include", "--foretrace-exclude=", "--foretrace-x=y"]
)
def test_a_wrong_filter_is_refused(option):
    assert "--foretrace-include=GLOB" in shell.refusal("cc", option, "main.c")
