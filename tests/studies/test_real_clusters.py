"""Predictions of collectives beside a few published measurements of each cluster.

docs/accuracy.md credits the measurements. `benchmarks.clusters` compares all of them.
"""

import statistics

import pytest

from foretrace import load_machine, open_motifs, predict
from tests import shell

# By machine: the collective, nodes, ranks per node, bytes and measured microseconds.
MEASURED = {
    "archer2": [
        ("Allgather", 2, 128, 8, 29.02),
        ("Allgather", 2, 128, 64, 153),
        ("Allgather", 2, 128, 262144, 187726),
        ("Allreduce", 2, 128, 8, 9.43),
        ("Allreduce", 2, 128, 262144, 1775.6),
        ("Alltoall", 2, 128, 8, 73.71),
        ("Alltoall", 2, 128, 4096, 3862.1),
    ],
    "isambard": [
        ("Allgather", 2, 64, 8, 17.57),
        ("Allgather", 2, 64, 262144, 26410),
        ("Alltoall", 2, 64, 8, 65.9),
        ("Alltoall", 2, 64, 262144, 216354),
        ("Alltoall", 2, 16, 4096, 216.43),
    ],
    "lumi": [
        ("Allreduce", 16, 1, 32, 13.16),
        ("Allreduce", 16, 1, 8192, 38.84),
        ("Allreduce", 16, 1, 524288, 356.56),
    ],
    "csd3-ib": [
        ("Allgather", 2, 32, 262144, 24689),
        ("Allreduce", 2, 32, 8, 5.17),
        ("Allreduce", 2, 32, 262144, 407.12),
        ("Alltoall", 2, 32, 4096, 434.83),
    ],
    "csd3-roce": [
        ("Allgather", 2, 32, 262144, 24856),
        ("Allreduce", 2, 32, 8, 9.04),
        ("Allreduce", 2, 32, 262144, 411.63),
        ("Alltoall", 2, 32, 4096, 894.86),
    ],
    "aws-hpc6a": [
        ("Allreduce", 32, 96, 8, 178.15),
        ("Allreduce", 32, 96, 4096, 384.84),
        ("Allreduce", 32, 96, 262144, 2246.3),
    ],
    "dane": [("Allreduce", 64, 112, 8, 24.23), ("Allreduce", 64, 112, 4096, 52.57)],
}
SIZES = (1, 16, 256, 4096, 65536, 1048576)
# By machine: its node, its library, osu_latency's microseconds and osu_bw's MB/s.
PAIRS = {
    "csd3-ib": (
        "cascadelake-2s",
        "openmpi3",
        (0.98, 0.97, 1.35, 3.03, 11.29, 91.71),
        (6.52, 105.6, 1417, 8932, 12060, 12320),
    ),
    "csd3-roce": (
        "cascadelake-2s",
        "openmpi3",
        (1.45, 1.44, 1.82, 3.45, 14.83, 187),
        (6.16, 98.87, 1357, 5095, 5720, 5782),
    ),
    "aws-hpc6a": (
        "milan-2s",
        "openmpi",
        (15.72, 16.23, 16.41, 17.97, 25.69, 259.3),
        (14.09, 224.7, 3262, 10800, 11770, 12050),
    ),
    "dane": (
        "sapphire-rapids-2s",
        "mvapich",
        (1.85, 2.17, 2.26, 3.15, 18.27, 96.62),
        (3.15, 43.75, 663.4, 6571, 7760, 17060),
    ),
}


def _table(title, heading, figures):
    rows = "".join(f"{size} {figure:.2f}\n" for size, figure in zip(SIZES, figures, strict=True))
    return f"# OSU MPI {title} Test v7.3\n# Size {heading}\n{rows}"


def _machine(name, folder):
    if name not in PAIRS:
        return load_machine(name)
    node, library, latency, bandwidth = PAIRS[name]
    log, fitted = folder / f"{name}.txt", folder / f"{name}.toml"
    log.write_text(
        _table("Latency", "Latency (us)", latency)
        + _table("Bandwidth", "Bandwidth (MB/s)", bandwidth)
    )
    shell.foretrace(
        "calibrate", "--benchmark", log, "--node", node, "--library", library, "-o", fitted
    )
    return load_machine(fitted, [f"node.ranks={MEASURED[name][0][2]}"])


@pytest.fixture(scope="module")
def points(tmp_path_factory):
    """By machine, the factor that each point is off by, and whether the range holds it."""
    found = {name: [] for name in MEASURED}
    for name, own in found.items():
        machine = _machine(name, tmp_path_factory.mktemp(name))
        for collective, nodes, each, size, microseconds in MEASURED[name]:
            job = open_motifs(f"{collective} bytes={size}", nodes * each)
            placement = [rank // each for rank in range(nodes * each)]
            summary = predict(job, machine, placement=placement).summary
            ratio = microseconds / 1e6 / summary["predicted_s"]
            holds = summary["low_s"] <= microseconds / 1e6 <= summary["high_s"]
            own.append((max(ratio, 1 / ratio), holds))
    return found


@pytest.mark.parametrize("name", MEASURED)
def test_a_cluster_is_within_a_factor_of_two_in_the_median_and_three_at_worst(points, name):
    factors = [off for off, _ in points[name]]
    assert statistics.median(factors) < 2
    assert max(factors) < 3


def test_all_clusters_are_within_half_in_the_median_and_the_range_holds_most(points):
    factors, holds = zip(*(point for own in points.values() for point in own), strict=True)
    assert statistics.median(factors) < 1.5
    assert statistics.mean(holds) >= 0.85
