import math

import pandas as pd
import pytest

from foretrace.analysis import communication, ranking, reuse, slowdown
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


def test_a_loop_stops_missing_where_95_percent_of_its_misses_fit():
    blocks = pd.DataFrame({"block": [0, 1, 2, 3], "loop": [7, 7, 8, 9]})
    # With 4 lines of cache, loop 7 misses 100 times besides its first touches.
    seven = [(0, 3, 9000), (0, 9, 90), (1, 99, 6), (1, 999, 4), (1, math.inf, 500)]
    distances = pd.DataFrame(
        [*seven, (2, 3, 50), (2, math.inf, 1), (3, 4, 1)],
        columns=["block", "distance_to", "references"],
    )
    table = reuse.fitting_sizes(blocks, distances, 64, 4 * 64).fillna(0)
    assert table.reset_index().to_numpy().tolist() == [
        [7, 500, 100 * 64],
        [8, 1, 0],
        [9, 0, 5 * 64],
    ]


@pytest.mark.parametrize(
    ("times", "headline", "words"),
    [
        ([(1, 0.9, 1.1), (2, 1.2, 3)], "a is fastest", ["2.00× as fast as b (2 s)", "no doubt"]),
        ([(9, 8, 11), (10, 9, 12)], "a is fastest", ["10.0 % less than b", "b could be faster"]),
        ([(1, 1, 2), (3, 2.5, 4), (4, 1.5, 9)], "a is fastest", ["as b", "so c could be faster"]),
        ([(1, None, None), (2, 1.5, 3)], "a is fastest", ["not known how certain"]),
        ([(1, 1, 2), (1, 1, 2), (4, 3, 5)], "a and b are fastest", ["4.00× as fast as c"]),
        ([(0, 0, 0)] * 5, "a, b and 3 others are equally fast", ["Each takes 0 ns"]),
    ],
)
def test_the_verdict_names_the_fastest_its_lead_and_its_rivals(times, headline, words):
    keys = ("label", "predicted_s", "low_s", "high_s")
    rows = [dict(zip(keys, ("abcde"[n], *own), strict=True)) for n, own in enumerate(times)]
    found, sentences = ranking.verdict(rows)
    assert found == headline
    assert [each for each in words if each not in sentences] == []


def test_results_of_one_machine_are_told_apart(stencil_recording):
    results = [
        predict(stencil_recording, "tinis"),
        predict(stencil_recording, "hopper"),
        predict(stencil_recording, "hopper", "node.ranks=1"),
        predict(stencil_recording, "tinis"),
    ]
    assert slowdown.labels(results) == ["tinis", "hopper", "hopper, node.ranks=1", "tinis #2"]
