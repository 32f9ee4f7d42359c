"""The recorder and the memory runtime, built with ThreadSanitizer, in programs with threads."""

import os
from pathlib import Path

import pytest

from foretrace import open_trace
from tests import shell
from tests.tracer.conftest import PROGRAMS

pytestmark = pytest.mark.slow
THREADS, ROUNDS, LOADS = 4, 200, 2000


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    """The variables for `record`, and the program."""
    folder = tmp_path_factory.mktemp("sanitized")
    (compiler := folder / "c++").write_text('#!/bin/sh\nexec c++ "$@" -fsanitize=thread -g -O1\n')
    compiler.chmod(0o755)
    options = ["-O1", "-g", "--foretrace-include=sum", "-c", PROGRAMS / "racing.c"]
    shell.run("mpicc.mpich", *options, cwd=folder, env={"MPICH_CC": "foretrace-cc"})
    shell.run("mpicc.mpich", "-fsanitize=thread", "racing.o", "-o", "racing", cwd=folder)
    # MPI is not built with the sanitizer, which so cannot see how it orders its own accesses.
    settings = "ignore_noninstrumented_modules=1 detect_deadlocks=0"
    # UCX's hooks on memory calls crash the sanitizer, also where nothing is recorded.
    variables = {"FORETRACE_CXX": str(compiler), "TSAN_OPTIONS": settings, "UCX_MEM_EVENTS": "no"}
    return variables, folder / "racing"


@pytest.mark.parametrize("mode", ["exact", "sampled"])
def test_threads_record_without_a_race(sanitized, tmp_path, mode):
    variables, program = sanitized
    command = ["--memory", mode, "--", *shell.mpirun(2, "mpich"), program]
    done = shell.foretrace("record", "-o", tmp_path, *command, env=variables)
    assert "ThreadSanitizer" not in done.stderr, done.stderr
    trace = open_trace(tmp_path)
    assert trace.info()["messages"] == 2 * THREADS * ROUNDS
    assert trace.table("reuse")["references"].sum() == 2 * THREADS * ROUNDS * LOADS
    built = Path(os.environ["FORETRACE_CACHE"]).glob("builds/runtime-*.so")
    assert any(b"__tsan_write8" in library.read_bytes() for library in built)
