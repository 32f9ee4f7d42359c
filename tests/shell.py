"""Runs Foretrace and the real tools as a user would. A missing tool fails the test."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
BIN = Path(sys.executable).parent
# Like the real one, it passes on nothing of the environment.
SSH = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
node=$1; shift
mkdir -p "$0.$node"
exec env -i PATH="$PATH" HOME="$HOME" NODE="$node" TMPDIR="$0.$node" sh -c "$*"
"""


def run(*command, status=0, env=None, timeout=900, **options):
    environment = os.environ | (env or {})
    # The sanitizer's runtime belongs in Foretrace's Python, not in compilers and MPI programs.
    if "FORETRACE_TEST_SANITIZED" in environment and (
        command[0] != "foretrace" or command[1] in {"cc", "c++", "record"}
    ):
        for name in ("LD_PRELOAD", "PYTHONPATH"):
            environment.pop(name)
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        env=environment,
        timeout=timeout,
        check=False,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def foretrace(*arguments, **options):
    return run("foretrace", *arguments, **options)


def foretrace_json(*arguments):
    return json.loads(foretrace(*arguments, "--json").stdout)


def refusal(*arguments, status=1, **options):
    """What a failing command says."""
    done = foretrace(*arguments, status=status, **options)
    assert done.stdout == ""
    return done.stderr


def mpirun(ranks, mpi="openmpi"):
    return [f"mpirun.{mpi}", "-n", ranks, *(["--oversubscribe"] if mpi == "openmpi" else [])]


def on_two_nodes(ranks, mpi, folder):
    """Both are this host, reached through a stand-in for ssh."""
    ssh = folder / "ssh"
    ssh.write_text(SSH)
    ssh.chmod(0o755)
    options = {
        "openmpi": f"--host near,far --mca plm_rsh_agent {ssh} --mca plm_rsh_no_tree_spawn 1 "
        "--mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo "
        "--mca rtc ^hwloc --bind-to none -x OWN=1",
        "mpich": f"-hosts near,far -launcher ssh -launcher-exec {ssh} -localhost 127.0.0.1",
    }
    return [*mpirun(ranks, mpi), *options[mpi].split()]


def compile_mpi(source, folder, mpi="openmpi", instrumented=False):
    program = folder / source.stem
    compiler = {"OMPI_CC": "foretrace-cc", "MPICH_CC": "foretrace-cc"} if instrumented else {}
    run(f"mpicc.{mpi}", "-O2", "-pthread", source, "-o", program, "-lm", env=compiler)
    return program


def compile_text(folder, text, *flags, driver="cc"):
    source = folder / ("program.c" if driver == "cc" else "program.cpp")
    source.write_text(text)
    foretrace(driver, source, "-o", folder / "program", *flags)
    return folder / "program"


def record(folder, command, *options):
    foretrace("record", "-o", folder, *options, "--", *command)
    return folder
