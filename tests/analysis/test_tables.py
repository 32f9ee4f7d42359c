import math

import pandas as pd

from foretrace.analysis import communication, reuse, slowdown
from tests.synthetic import predict

TRAFFIC = pd.DataFrame(
    [(0, 1, 16, 2, 20), (0, 1, 1024, 1, 600), (299, 4, 16, 5, 40)],
    columns=["sender", "receiver", "size_below", "messages", "bytes"],
)
REUSE = pd.DataFrame(
    [(0, 0, 0, 60), (0, 5, 5, 20), (1, 6, 6, 10), (1, math.inf, math.inf, 10)],
    columns=["block", "distance_from", "distance_to", "references"],
)


def test_a_large_matrix_sums_groups_of_ranks():
    cells = communication.matrix(TRAFFIC, 300, "bytes")
    assert cells.shape == (100, 100)
    assert cells.stack().dropna().to_dict() == {(0, 0): 620, (297, 3): 40}


def test_message_sizes():
    table = communication.message_sizes(TRAFFIC)
    assert table.to_numpy().tolist() == [[8, 16, 7, 60], [512, 1024, 1, 600]]


def test_the_profile_groups_distances_by_doublings():
    rows = reuse.profile(REUSE, 64).to_numpy().tolist()
    assert rows == [["0", 60], ["< 128 B", 0], ["< 256 B", 0], ["< 512 B", 30], ["first touch", 10]]


def test_a_cache_of_n_lines_holds_distances_below_n():
    curve = reuse.miss_curve(REUSE, 64).round(9)
    assert curve.to_numpy().tolist() == [[64, 0.4], [6 * 64, 0.2], [7 * 64, 0.1]]


def test_source_lines_have_their_own_percentiles():
    blocks = pd.DataFrame({"block": [0, 1], "function": "f", "file": "a.c", "line": [3, 9]})
    table = reuse.busiest_lines(blocks, REUSE, 64)
    rows = table[["line", "share", "median_bytes", "ninetieth_bytes"]].to_numpy().tolist()
    assert rows == [[3, 0.8, 64, 6 * 64], [9, 0.2, 7 * 64, math.inf]]


def test_results_of_one_machine_are_told_apart(stencil_recording):
    results = [
        predict(stencil_recording, "tinis"),
        predict(stencil_recording, "hopper"),
        predict(stencil_recording, "hopper", "node.ranks=1"),
        predict(stencil_recording, "tinis"),
    ]
    assert slowdown.labels(results) == ["tinis", "hopper", "hopper, node.ranks=1", "tinis #2"]
