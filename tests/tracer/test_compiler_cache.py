"""ccache never serves an object that another compiler, pass or filter made."""

import os
import shutil
from pathlib import Path

import pytest

from foretrace import open_trace
from foretrace.tracer.toolchain import compiler_cache
from foretrace.tracer.toolchain.llvm import Llvm, find_llvm
from tests import shell
from tests.tracer.builds import write

SOURCE = """
volatile char cells[700];
__attribute__((noinline)) void fill(void) { for (int i = 0; i < 200; ++i) cells[i] = 1; }
__attribute__((noinline)) void solve(void) { for (int i = 0; i < 700; ++i) cells[i] = 2; }
int main(void) { fill(), solve(); }
"""
CMAKE = """
cmake_minimum_required(VERSION 3.22)
project(cached C)
add_executable(program program.c)
"""
COMPILE = ("-O1", "-c", "program.c", "-o", "program.o")
EXCLUDED = {"FORETRACE_EXCLUDE": "solve"}


@pytest.fixture(autouse=True)
def _with_empty_cache(tmp_path, monkeypatch):
    write(tmp_path, {"program.c": SOURCE})
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("CCACHE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    # Or it would not trust a source that has only just been written.
    monkeypatch.setenv("CCACHE_SLOPPINESS", "include_file_mtime,include_file_ctime,time_macros")


def traced_functions(file="program.o"):
    symbols = shell.run("nm", file).stdout.split()
    return {name.removesuffix(".traced") for name in symbols if name.endswith(".traced")}


def hits():
    counters = dict(map(str.split, shell.run("ccache", "--print-stats").stdout.splitlines()))
    return int(counters["direct_cache_hit"]) + int(counters["preprocessed_cache_hit"])


def test_a_filter_makes_a_new_object_and_the_cache_still_serves(tmp_path):
    shell.run("ccache", "foretrace-cc", *COMPILE)
    shell.run("ccache", "foretrace-cc", *COMPILE, env=EXCLUDED)
    shell.run("cc", "program.o", "-o", "program")
    recording = shell.record(tmp_path / "run", ["./program"], "--memory", "exact", "--once")
    assert (open_trace(recording).table("reuse")["references"].sum(), hits()) == (200, 0)
    shell.run("ccache", "foretrace-cc", *COMPILE)
    assert (traced_functions(), hits()) == ({"fill", "solve", "main"}, 1)


def test_depend_mode():
    for variables in ({}, EXCLUDED):
        shell.run("ccache", "foretrace-cc", "-MD", *COMPILE, env={"CCACHE_DEPEND": "1"} | variables)
    assert traced_functions() == {"fill", "main"}


@pytest.mark.parametrize(
    ("wrapper", "variable"),
    [
        ("mpicc.openmpi", "OMPI_CC"),
        pytest.param("mpicc.mpich", "MPICH_CC", marks=pytest.mark.slow),
    ],
)
def test_a_change_of_mpis_compiler(wrapper, variable):
    ours = {variable: "foretrace-cc"}
    link = ("ccache", wrapper, "program.o", "-o", "program")
    shell.run("ccache", wrapper, *COMPILE, env=ours)
    shell.run("ccache", wrapper, *COMPILE)
    assert traced_functions() == set()

    # Now ccache answers by itself.
    shell.run("ccache", wrapper, *COMPILE, env=ours)
    shell.run("ar", "rc", "libprogram.a", "program.o")
    said = shell.run(*link, "libprogram.a", env=ours, status=1).stderr
    assert "program.o, libprogram.a[program.o]: not compiled by Foretrace" in said
    assert "CCACHE_NODIRECT=1" in said

    shell.run("ccache", wrapper, *COMPILE, env=ours | {"CCACHE_NODIRECT": "1"})
    shell.run(*link, env=ours)
    assert "solve" in traced_functions("program")


def test_another_pass_or_folder_has_another_stamp(monkeypatch, tmp_path):
    def stamp():
        return tuple(compiler_cache.cache_flags(find_llvm(), ["-E"], {}))

    stamps = [stamp(), stamp()]
    monkeypatch.setattr(Llvm, "plugin", lambda _: Path("pass-of-other-sources.so"))
    stamps.append(stamp())
    monkeypatch.chdir(tmp_path.parent)
    assert len({*stamps, stamp()}) == 3


@pytest.mark.slow
def test_another_llvm():
    for major in (19, 22):
        variables = {"FORETRACE_LLVM_CONFIG": f"llvm-config-{major}"}
        shell.run("ccache", "foretrace-cc", *COMPILE, env=variables)
        assert f"clang version {major}.".encode() in Path("program.o").read_bytes()


@pytest.mark.slow
def test_a_link_in_the_compilers_name(tmp_path):
    (tmp_path / "links").mkdir()
    (link := tmp_path / "links/foretrace-cc").symlink_to(shutil.which("ccache"))
    for variables in ({}, {}, EXCLUDED):
        shell.run(link, *COMPILE, env=variables)
    assert (traced_functions(), hits()) == ({"fill", "main"}, 1)


@pytest.mark.slow
def test_cmakes_launcher(tmp_path):
    write(tmp_path, {"CMakeLists.txt": CMAKE})
    options = ["-DCMAKE_C_COMPILER=mpicc.openmpi", "-DCMAKE_C_COMPILER_LAUNCHER=ccache"]
    shell.run("cmake", "-B", "build", *options)
    build, ours = ("cmake", "--build", "build", "--clean-first"), {"OMPI_CC": "foretrace-cc"}
    shell.run(*build, env=ours)
    shell.run(*build, env=ours | EXCLUDED)
    assert traced_functions("build/program") == {"fill", "main"}
    shell.run(*build)
    assert "not compiled by Foretrace" in shell.run(*build, env=ours, status=2).stderr
