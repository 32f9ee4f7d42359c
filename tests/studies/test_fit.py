"""The fit, on timings that follow by hand from known figures."""

import pytest

from foretrace.studies.calibration.fit import fit_way, simplified
from foretrace.studies.calibration.timings import Timings, at

SIZES = [0, 8, 32, *(2**power for power in range(7, 23))]
LATENCY, SEND, RECEIVE, RATE = 2e-6, 3e-7, 5e-7, 1e9


def _timings(one_way, stream):
    return Timings(
        one_way={size: one_way(size) for size in SIZES},
        stream={size: max(stream(size), RECEIVE) for size in SIZES},
        in_send=dict.fromkeys(SIZES, SEND),
        in_receive=dict.fromkeys(SIZES, RECEIVE),
    )


def test_latency_overheads_and_bandwidth_are_told_apart():
    timings = _timings(lambda size: SEND + LATENCY + size / RATE + RECEIVE, lambda n: n / RATE)
    fit = fit_way(timings, inside_node=False)
    assert (fit.latency, fit.wire.bandwidth) == pytest.approx((LATENCY, RATE))
    for curve, time in ((fit.send, SEND), (fit.departure, SEND), (fit.receive, RECEIVE)):
        assert list(curve.values()) == pytest.approx([time, time])


def test_a_rate_limit_and_its_burst_are_found():
    def one_way(size):
        return SEND + LATENCY + RECEIVE + max(size / (20 * RATE), (size - 100_000) / RATE)

    wire = fit_way(_timings(one_way, lambda size: size / RATE), inside_node=True).wire
    assert (wire.shared_bandwidth, wire.burst) == pytest.approx((RATE, 100_000), rel=1e-3)


def test_a_curve_keeps_its_steps_and_loses_the_points_on_its_lines():
    curve = {size: 1000 + size + 5000 * (size > 4096) for size in [*SIZES, 4097]}
    kept = simplified(curve, curve)
    assert list(kept) == [0, 4096, 4097, 2**22]
    assert [at(kept, size) for size in curve] == pytest.approx(list(curve.values()))
