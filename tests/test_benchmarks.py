"""The comparison with SimGrid, which `make test-full` adds."""

import json

import pytest

from benchmarks.peer_machines import Shape
from benchmarks.replay_peers import Case, beside_simgrid
from benchmarks.turns import scratch_folder

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("workload", "topology"), [("halo", "torus"), ("halo", "fat tree"), ("wavefront", "torus")]
)
def test_the_benchmark_predicts_what_simgrid_does(workload, topology):
    with scratch_folder():
        runs, theirs = beside_simgrid(Case(workload, Shape(topology, (4, 4, 4)), 5), rounds=1)
    # On the tree, each chooses its uplinks by its own rule.
    tolerance = 1e-3 if topology == "torus" else 1e-2
    assert json.loads(runs["ours"].output)["predicted_s"] == pytest.approx(theirs, rel=tolerance)
