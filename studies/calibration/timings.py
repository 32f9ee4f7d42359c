"""The measured message times of one path: inside a node, or between two nodes."""

import itertools
import statistics
from dataclasses import dataclass, field

import numpy as np

from foretrace.tracer.mpi_probe.run import Figures
from foretrace.tracer.probes.library import typical

Series = dict[int, float]
"""Times in seconds, keyed by message size in bytes."""


def at(series: Series, size: float) -> float:
    """Returns the series' value at `size`, by linear interpolation."""
    sizes = sorted(series)
    return float(np.interp(size, sizes, [series[each] for each in sizes]))


def typical_series(figures: Figures, name: str) -> Series:
    """Returns the interquartile mean of the measurement `name` at each size."""
    return {size: typical(values) for size, values in sorted(figures.get(name, {}).items())}


def spread_of(figures: Figures, *names: str) -> float:
    """Returns the relative spread of the named measurements between rounds.

    At each size, the spread is the 90th percentile of the rounds' distance from their typical
    value. The result is the median over the sizes.
    """
    repeated = [each for name in names for each in figures[name].values() if min(each) > 0]
    distances = [np.quantile(np.abs(np.log(np.divide(x, typical(x)))), 0.9) for x in repeated]
    return float(np.expm1(statistics.median(distances))) if distances else 0.0


@dataclass
class Timings:
    """The measured times of one path, without the extra cost of a call after long compute.

    Only `one_way` is always known.
    """

    one_way: Series
    eager_limit: int | None = None
    """The largest eager message, or None if no measured size waited for its receive."""
    stream: Series = field(default_factory=dict)
    """The time per message when many messages are sent back to back."""
    exchange: Series = field(default_factory=dict)
    in_send: Series = field(default_factory=dict)
    in_receive: Series = field(default_factory=dict)
    acknowledged_above: int | None = None
    send_buffer: int = 0
    connection: float = 0.0
    progress: str = "async"
    cold: dict[int, float] = field(default_factory=dict)
    """The extra seconds of a send or a receive, keyed by the microseconds of compute before it."""
    all_pairs: tuple[int, float] | None = None
    """The number of pairs that exchanged messages at once, and their total bytes per second."""
    all_pairs_stream: float = 0.0
    """Each pair's seconds per small message, while all pairs send back to back."""
    spread: float = 0.0

    @property
    def stream_rate(self) -> float:
        return max((size / time for size, time in self.stream.items()), default=0.0)

    @property
    def peak_rate(self) -> float:
        return max(self.stream_rate, *(size / time for size, time in self.one_way.items()))


def _cold(figures: Figures) -> dict[int, float]:
    exchanges = typical_series(figures, "exchange_after_us")
    added = ((seconds - exchanges[0]) / 2 for seconds in exchanges.values())
    return dict(zip(exchanges, itertools.accumulate(added, max), strict=True))


def probed_timings(figures: Figures, connection: float) -> Timings:
    """Returns one path's timings from the MPI probe.

    `connection` is the time to set up a connection.
    """

    def fact(name: str) -> int:
        return round(statistics.median_low(figures[name][0]))

    cold, rests = _cold(figures), typical_series(figures, "rest")

    def warm(name: str, cold_calls: int) -> Series:
        return {
            size: max(seconds - cold_calls * at(cold, 1e6 * rests[size]), seconds / 2)
            for size, seconds in typical_series(figures, name).items()
        }

    there_and_back = warm("there_and_back", 2)
    # The three smallest sizes cost about the same, so their median is a steadier time for the empty
    # reply.
    answer = statistics.median([*there_and_back.values()][:3]) / 2
    eager_limit = fact("eager_limit") if fact("eager_limit") < max(rests) else None
    progress = "async"
    if fact("needs_receiver"):
        progress = "both-in-call" if fact("needs_sender") else "in-call"
    # A receiver that fetches the data by itself must acknowledge it to the sender.
    is_acknowledged = fact("unacknowledged") < fact("eager_limit") or progress == "in-call"
    # If a send returns long before its data can have arrived, the data was buffered.
    sending = typical_series(figures, "in_blocking_send")
    buffered = [size for size, time in sending.items() if 0 < time < there_and_back[size] / 4]
    return Timings(
        one_way={size: max(time - answer, answer / 2) for size, time in there_and_back.items()},
        eager_limit=eager_limit,
        stream=typical_series(figures, "stream"),
        exchange=warm("exchange", 2),
        in_send=warm("in_send", 1),
        in_receive=warm("in_receive", 1),
        acknowledged_above=fact("unacknowledged") if is_acknowledged else None,
        send_buffer=max(buffered, default=0),
        connection=connection,
        progress=progress,
        cold=cold,
        all_pairs=next(iter(typical_series(figures, "all_pairs_bytes_per_s").items())),
        all_pairs_stream=at(typical_series(figures, "all_pairs_stream"), 0),
        spread=spread_of(figures, "there_and_back", "exchange"),
    )
