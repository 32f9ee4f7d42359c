"""Figures of the node that follow from several probes."""

import pytest

from foretrace.studies.calibration.node import prefetched_lines, prefetched_streams, retained_share

# A round of the probe moves 2 lines in 4 ns and 4 lines in 2 ns, and dispatches 129 µops.
FIGURES = {
    "memory.latency": 120e-9,
    "memory.bandwidth": 32e9,
    "caches.1.bandwidth": 128e9,
    "window": 2 * 129,
    "dispatch_interval": 0.05e-9,
}


def test_the_prefetcher_covers_the_latency_that_the_reorder_buffer_does_not():
    # One latency is 12 rounds. The reorder buffer holds 2, and each of the others counts 8 lines.
    assert prefetched_lines(10e-9, FIGURES) == pytest.approx(10 * 8)


@pytest.mark.parametrize(("round_s", "dispatch_s"), [(6.5e-9, 0.01e-9), (10e-9, 10e-9 / 129)])
def test_a_round_that_bandwidth_or_dispatch_explains_shows_no_limit(round_s, dispatch_s):
    assert prefetched_lines(round_s, FIGURES | {"dispatch_interval": dispatch_s}) == 0


@pytest.mark.parametrize(("twice_s", "share"), [(4, 0.7), (5.8, 0), (1, 1)])
def test_a_cache_retains_what_its_hits_at_twice_its_size_imply(twice_s, share):
    # At 4 s, two fifths of the lines hit, which is 4/7 of 0.7.
    assert retained_share(1, twice_s, 6) == pytest.approx(share)


@pytest.mark.parametrize(
    ("line_s", "streams"),
    [((2, 3, 3, 6, 8, 7), 20), ((2, 5, 6, 6, 6, 6), 8), ((2, 2, 3, 3, 3, 3), 0)],
)
def test_the_prefetcher_follows_streams_until_a_line_takes_twice_as_long(line_s, streams):
    assert prefetched_streams(line_s) == streams
