"""What `make test-full` adds."""

import json
import os
import shutil
import sys

import pytest

from benchmarks.peer_machines import Shape
from benchmarks.replay_peers import Case, beside_simgrid
from benchmarks.turns import scratch_folder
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


@pytest.mark.parametrize(
    ("workload", "topology"), [("halo", "torus"), ("halo", "fat tree"), ("wavefront", "torus")]
)
def test_the_benchmark_predicts_what_simgrid_does(workload, topology):
    with scratch_folder():
        ours, _, theirs = beside_simgrid(Case(workload, Shape(topology, (4, 4, 4)), 5), rounds=1)
    # On the tree, each chooses its uplinks by its own rule.
    tolerance = 1e-3 if topology == "torus" else 1e-2
    assert json.loads(ours.output)["predicted_s"] == pytest.approx(theirs, rel=tolerance)
