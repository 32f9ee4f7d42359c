"""Damaged traces give a result or an error, never a crash or a hang. See tests/mutation.py."""

import os
import shutil
import subprocess
import sys

import pytest

from foretrace.replay import _native
from tests import shell
from tests.replay.conftest import SHARED, needs_shared
from tests.tracer.conftest import PROGRAMS

ROUNDS = 1000 if "FORETRACE_TEST_SANITIZED" in os.environ else 150


def _survives(folder):
    done = subprocess.run(
        [sys.executable, shell.ROOT / "tests/mutation.py", folder, str(ROUNDS), "1"],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert done.returncode == 0, done.stdout[-100:] + done.stderr[-4000:]
    # Under `make sanitize`, the build with the checks.
    assert done.stdout.splitlines()[0] == _native.__file__
    assert 0 < int(done.stdout.split()[-1]) < ROUNDS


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
