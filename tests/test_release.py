"""What `make test-full` adds."""

import json
import os
import shutil
import sys

import pytest

from tests import shell

pytestmark = pytest.mark.slow


def test_a_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    source, environment, work = (tmp_path / name for name in ("source", "an environment", "work"))
    shutil.copytree(
        shell.ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.so", "*.egg-info")
    )
    # This builds the source package first, and the wheel from that.
    shell.run(sys.executable, "-m", "build", "--outdir", tmp_path, source)
    shutil.rmtree(source)
    shell.run(sys.executable, "-m", "venv", environment)
    shell.run(environment / "bin/pip", "install", *tmp_path.glob("*.whl"))
    work.mkdir()
    outside = {"FORETRACE_CACHE": str(tmp_path / "cache"), "PATH": os.defpath}
    assert (
        "hopper" in shell.run(environment / "bin/foretrace", "demo", cwd=work, env=outside).stdout
    )
    assert (work / "foretrace-demo/report.html").stat().st_size > 10**6


def test_the_benchmark_predicts_what_simgrid_does():
    options = ["--side", 4, "--steps", 5, "--json"]
    rows = json.loads(shell.run(sys.executable, shell.ROOT / "benchmarks/halo.py", *options).stdout)
    assert rows["flow"]["predicted_ms"] == pytest.approx(rows["SimGrid"]["predicted_ms"], rel=1e-3)
