"""Damaged inputs give a result or an error, never a crash or a hang. See tests/mutation.py."""

import os
import shutil
import subprocess
import sys

import pytest

from foretrace.replay import _native
from tests import shell
from tests.replay.conftest import SHARED, needs_shared
from tests.replay.programs import record_text
from tests.tracer.conftest import PROGRAMS

# It has copies of a size that is not fixed, a call of libm, and more than one window.
PROGRAM = """
#include <math.h>
#include <stdlib.h>
#include <string.h>
double a[1 << 15], b[1 << 15];
int main(int count, char** words) {
  for (int pass = 0; pass < atoi(words[1]); ++pass) {
    memcpy(b, a, 800 * count);
    for (int i = 0; i < 1 << 15; ++i) if (i % 3) a[i] += b[i] / count;
  }
  return exp(a[1]) > 5;
}
"""
WORKLOAD = """[VERSION] 1
[JOB_NAME] grids
[NID_LIST] 0-3, 9
[RANKS] 8
[MOTIF] Halo3D iterations=2 bytes=4KiB pex=2 pey=2 pez=2 compute=1us noise=10ns
[MOTIF] Halo2D -x 40 -y 40 periodic=1
[MOTIF] Sweep3D nx=4 ny=4 nz=8 kba=2 angleblocks=1 cellbytes=8 pex=2
[MOTIF] SWFFT nx=8 ny=8 nz=8
[MOTIF] TeaLeaf nx=40 ny=40
[JOB_ID] 2
[NID_LIST] 20 21 - 22
[MOTIF] PingPong peer=3 bytes=10
[MOTIF] Allgatherv sources=2 bytes=100
[MOTIF] Adversarial shift=2 window=4 interval=1us iterations=3
[MOTIF] MPIIO -s 1MiB -m 2 -n MPI_File_write_all
"""
ROUNDS = 1000 if "FORETRACE_TEST_SANITIZED" in os.environ else 40


def _survives(folder, kind="trace"):
    # The checkout comes last, because it has a `foretrace` without the sanitizers.
    start = "import runpy, sys; sys.path.append(sys.argv.pop(1)); "
    start += "runpy.run_module('tests.mutation', run_name='__main__')"
    done = subprocess.run(
        [sys.executable, "-Pc", start, shell.ROOT, kind, folder, str(ROUNDS), "1"],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert done.returncode == 0, done.stdout[-100:] + done.stderr[-4000:]
    # Under `make sanitize`, the build with the checks.
    assert done.stdout.splitlines()[0] == _native.__file__
    assert 0 < int(done.stdout.split()[-1]) < ROUNDS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "ranks"),
    [("messages", 2), ("collectives", 3), ("communicators", 4), ("windows", 2), ("files", 2)],
)
def test_our_own_recordings(tmp_path, program, ranks):
    command = [*shell.mpirun(ranks), shell.compile_mpi(PROGRAMS / f"{program}.c", tmp_path)]
    shell.foretrace("record", "-o", "run", "--", *command, cwd=tmp_path)
    _survives(tmp_path / "run")


@needs_shared
@pytest.mark.parametrize(
    "name", ["ember-bcast", "pipit-pingpong-papi", "dumpi-sstmacro-bgp", "dumpi-sstmacro-bgp/text"]
)
def test_other_tools_traces(tmp_path, name):
    ignored = shutil.ignore_patterns("text", "UPSTREAM*")
    folder = tmp_path / "copy"
    shutil.copytree(SHARED / "traces" / name, folder, ignore=ignored, copy_function=shutil.copyfile)
    _survives(folder)


@pytest.mark.parametrize(("mode", "passes"), [("exact", 3), ("sampled", 3)])
def test_memory_traces(tmp_path, mode, passes):
    _survives(record_text(tmp_path, PROGRAM, "-O2", arguments=[passes], mode=mode), "memory")


def test_memory_traces_of_machine_code(tmp_path):
    (tmp_path / "program.c").write_text(PROGRAM)
    shell.run("gcc", "-w", "-O2", tmp_path / "program.c", "-o", tmp_path / "program", "-lm")
    command = [tmp_path / "program", 3]
    _survives(shell.record(tmp_path / "run", command, "--memory", "sampled", "--once"), "memory")


def test_workloads(tmp_path):
    (tmp_path / "workload.txt").write_text(WORKLOAD)
    _survives(tmp_path, "workload")
