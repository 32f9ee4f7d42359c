"""Turns the logs of benchmarks between two ranks into the timings of their path."""

from collections.abc import Iterator

import numpy as np

from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.replay import size_bytes
from foretrace.studies.calibration.measurements import Path, medians
from foretrace.studies.calibration.timings import Series, Timings, at, spread_of

# The switch to rendezvous shows as a jump in the one-way time. It is searched for from the lowest
# limit up to eight times the library's usual one, but at least up to that of TCP and of Omni-Path.
# A jump at a larger size has another cause, such as buffers that leave the cache.
_LOWEST_LIMIT, _HIGH_LIMIT = 1024, 2**16


def _eager_limit(one_way: Series, usual: int) -> int | None:
    """Returns the size after which the one-way time jumps most, beyond what the added bytes
    explain. Returns None unless that jump exceeds half of an empty message's time."""
    sizes, empty = sorted(one_way), at(one_way, 0)

    def slope(nth: int) -> float:
        return (one_way[sizes[nth + 1]] - one_way[sizes[nth]]) / (sizes[nth + 1] - sizes[nth])

    jumps = {
        sizes[nth]: (slope(nth) - max(slope(nth - 1), slope(nth + 1), 0))
        * (sizes[nth + 1] - sizes[nth])
        for nth in range(1, len(sizes) - 2)
        if _LOWEST_LIMIT <= sizes[nth] <= max(8 * usual, _HIGH_LIMIT)
    }
    limit = max(jumps, key=lambda size: jumps[size] / one_way[size], default=None)
    return limit if limit and jumps[limit] > empty / 2 else None


def _with_step(one_way: Series, limit: int) -> Series:
    """Returns `one_way` with a point for the smallest rendezvous message.

    The point's time is extrapolated from the next two sizes.
    """
    near, far = [size for size in sorted(one_way) if size > limit][:2]
    slope = (one_way[far] - one_way[near]) / (far - near)
    smallest = one_way[near] - max(slope, 0) * (near - limit - 1)
    return one_way | {limit + 1: max(smallest, one_way[limit])}


def _hidden_limit(one_way: Series, usual: int) -> int | None:
    """Returns the eager limit of a library that switches protocols without a jump, as UCX does.

    It is the first size from the usual limit on whose time leaves room for a handshake.
    """
    rate = max(size / seconds for size, seconds in one_way.items())
    sizes = [size for size in sorted(one_way)[:-2] if size >= usual]
    return next((n for n in sizes if one_way[n] - n / rate > 2.5 * at(one_way, 0)), None)


def path_timings(path: Path, usual_limit: str) -> tuple[Timings, list[str]]:
    """Returns a path's timings, and warnings about them. `usual_limit` is the MPI library's usual
    eager limit. If a size was measured several times, the median is used."""
    names = ", ".join(path.files)
    series = {name: medians(repeats) for name, repeats in path.series.items()}
    one_way = series.get("one_way", {})
    if min(one_way, default=np.inf) > 64 or max(one_way) < 2**16:
        raise ForetraceError(
            f"{names}: a fit needs the output of osu_latency or of IMB's PingPong, from 64 B or "
            "less to 64 KiB or more"
        )
    # Among many pairs of nodes, a few may be far slower than the rest.
    for kind, size, apart in (("small", min(one_way), 3), ("large", max(one_way), 2)):
        repeats = sorted(path.series["one_way"][size])
        low, high = repeats[len(repeats) // 10], repeats[-1 - len(repeats) // 10]
        if high > apart * low and (kind == "small" or len(repeats) <= len(path.files)):
            raise ForetraceError(
                f"{names}: a {kind} message takes from {readable.span(low, high)}, so these are "
                "not repeats of one measurement. A log from inside a node needs 1x2= before it."
            )
    usual = size_bytes(usual_limit)
    limit = _eager_limit(one_way, usual)
    timings = Timings(
        one_way=_with_step(one_way, limit) if limit else one_way,
        eager_limit=limit,
        stream=series.get("stream", {}),
        exchange=series.get("exchange", {}),
        spread=spread_of(path.series, "one_way"),
    )
    if not limit and (limit := _hidden_limit(one_way, usual)):
        timings.eager_limit = limit
        timings.one_way = one_way | {limit + 1: one_way[limit]}
    return timings, list(_warnings(series))


def _warnings(series: dict[str, Series]) -> Iterator[str]:
    if series.get("stream") and (both := series.get("both_streams")):
        largest = min(max(both), max(series["stream"]))
        if (gain := at(series["stream"], largest) / at(both, largest)) < 1.7:
            yield (
                f"both directions together carry only {gain:.2f} times the bandwidth of one. The "
                "model's links are full duplex, so exchanges of large messages are predicted too "
                "fast."
            )
