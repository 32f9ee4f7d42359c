"""Fits the MPI model's parameters to measured times, by solving its equations at each size.

With latency L, transmission time w, send and receive overheads s and r, and departure delay d:

    one way  = h + d + L + w + r
    exchange = h + max(s, d + L + w') + r

The handshake time h is 0 for an eager message, and the RTS overhead plus 2 L for a rendezvous.
w' is the transmission time when two messages travel at once.
"""

import math
from dataclasses import dataclass, field

from foretrace.studies.calibration.nics import count_nics
from foretrace.studies.calibration.timings import Series, Timings, at

# A curve's point is dropped if interpolation matches it to within this share of the message's time.
_TOLERANCE = 0.03
# The latency is at least this share of an empty message's time. When a send overlaps its receive,
# the measurements show no latency, but control messages still need one.
_LEAST_LATENCY = 0.1


@dataclass(frozen=True)
class Wire:
    """The bandwidths between two ranks, in bytes per second: for one message, and for all together.

    `burst` bytes may pass without counting against the shared bandwidth.
    """

    bandwidth: float
    shared_bandwidth: float = math.inf
    burst: int = 0
    nics: int = 1
    """How many such wires a node has, as far as its ranks have shown."""

    def is_limited(self, size: int, messages: int) -> bool:
        """Returns whether the shared bandwidth slows down this many simultaneous messages."""
        return self.seconds(size, messages) > size / self.bandwidth

    def seconds(self, size: int, messages: int = 1) -> float:
        """Returns the transmission time of a message while `messages` of them travel at once."""
        return max(size / self.bandwidth, (messages * size - self.burst) / self.shared_bandwidth)


@dataclass
class Fit:
    """The fitted MPI parameters for one path: inside a node, or between nodes.

    Times are in seconds.
    """

    timings: Timings
    wire: Wire
    latency: float = 0.0
    request: float = 0.0
    send: Series = field(default_factory=dict)
    receive: Series = field(default_factory=dict)
    departure: Series = field(default_factory=dict)
    streaming: Series = field(default_factory=dict)


def _sustained(timings: Timings) -> float:
    series = timings.stream or timings.one_way
    return max(series) / series[max(series)]


def burst_of(timings: Timings) -> int:
    """Returns the burst size of a rate-limited link in bytes, or 0 if there is no sign of one.

    A burst allowance makes single messages far faster than back-to-back messages.
    """
    rate, lone, stream = _sustained(timings), timings.one_way, timings.stream
    held = [size for size in stream if size in lone and stream[size] < 1.5 * size / rate]
    if not any(lone[size] < stream[size] / 2 for size in held):
        return 0
    # Copying time hides a part of the burst, so each message size gives only a lower bound.
    return max(0, *(round(size - (lone[size] - at(lone, 0)) * rate) for size in held))


def _is_half_duplex(timings: Timings) -> bool:
    """Returns whether an exchange takes about twice as long as one message, with the CPUs not the
    bottleneck."""
    if not (timings.in_send and timings.exchange):
        return False
    largest = max(timings.exchange)
    eager = timings.eager_limit or largest
    busy = at(timings.in_send, eager) + at(timings.in_receive, eager)
    both_ways = 2 * largest / timings.exchange[largest]
    return both_ways < 1.2 * _sustained(timings) and 1.5 * both_ways < 2 * eager / busy


def _wire_inside_node(timings: Timings) -> Wire:
    """Returns the shared-memory bandwidths.

    If the cores copy the data, the copying time counts as MPI overhead, and the bandwidth of one
    message is unlimited.
    """
    own = timings.peak_rate if timings.progress == "async" else math.inf
    if (burst := burst_of(timings)) or _is_half_duplex(timings):
        return Wire(own, _sustained(timings), burst)
    if not timings.exchange or timings.progress == "async":
        return Wire(own)
    largest = max(timings.exchange)
    pairs, all_rate = timings.all_pairs or (1, 0.0)
    is_saturated = pairs > 1 and all_rate < 0.8 * pairs * 2 * largest / timings.exchange[largest]
    return Wire(own, all_rate if is_saturated else math.inf)


def _wire_between_nodes(timings: Timings) -> Wire:
    if burst_of(timings):
        return Wire(_sustained(timings))
    pairs, all_rate = timings.all_pairs or (1, 0.0)
    one_way = all_rate / 2 * (pairs > 1)
    nics = count_nics(one_way, timings.peak_rate)
    return Wire(max(timings.peak_rate, one_way / nics), nics=nics)


def _overheads(timings: Timings, wire: Wire, size: int) -> tuple[float, float]:
    """Returns the send and the receive overhead of an eager message.

    If the calls were not timed, both are estimated from the interval between back-to-back messages.
    """
    if timings.in_send:
        return timings.in_send[size], timings.in_receive[size]
    if not timings.stream:
        return (at(timings.one_way, 0) / 4,) * 2
    pace = at(timings.stream, size)
    pace = pace if pace > 1.25 * wire.seconds(size) else at(timings.stream, 0)
    return (min(pace, 0.45 * max(timings.one_way[size] - wire.seconds(size), 0)),) * 2


def _fit_eager(fit: Fit, size: int) -> None:
    timings, wire = fit.timings, fit.wire
    left = max(timings.one_way[size] - fit.latency - wire.seconds(size), 0)
    send, receive = _overheads(timings, wire, size)
    receive = min(receive, left)
    if timings.exchange and timings.stream and not wire.is_limited(size, 2):
        # A send is slower while the other rank is sending too, but no slower than a back-to-back
        # send.
        slower = min(at(timings.exchange, size) - receive, at(timings.stream, size))
        send = max(send, slower) if slower > left - receive + wire.seconds(size) else send
    fit.send[size], fit.receive[size], fit.departure[size] = send, receive, left - receive


def _fit_rendezvous(fit: Fit, size: int) -> None:
    timings, wire = fit.timings, fit.wire
    handshake = fit.request + 2 * fit.latency
    left = max(timings.one_way[size] - handshake - fit.latency - wire.seconds(size), 0)
    if timings.progress == "async":
        receive = min(left, at(fit.receive, 0))
    else:
        # Handling the RTS and the CTS takes as long as two empty messages.
        receive = left - min(left, max(2 * at(timings.one_way, 0) - handshake, 0))
    send = min(fit.request, left)
    if timings.progress != "async" and not wire.is_limited(size, 2):
        both = at(timings.exchange, size) - handshake - receive
        send = both if both > left - receive + fit.latency + wire.seconds(size) else send
    fit.send[size], fit.receive[size], fit.departure[size] = send, receive, left - receive


def simplified(curve: Series, whole: Series) -> Series:
    """Returns `curve` without the points that interpolation reproduces (Douglas-Peucker).

    The error at a size is measured as a share of `whole` at that size.
    """

    def kept(sizes: list[int]) -> list[int]:
        line = {size: curve[size] for size in (sizes[0], sizes[-1])}
        misses = [abs(at(line, size) - curve[size]) / whole[size] for size in sizes]
        worst = misses.index(max(misses))
        if misses[worst] <= _TOLERANCE:
            return [*line]
        return kept(sizes[: worst + 1]) + kept(sizes[worst:])

    return {size: curve[size] for size in kept(sorted(curve))}


def fit_way(timings: Timings, *, inside_node: bool) -> Fit:
    """Fits the MPI parameters of one path, inside a node or between nodes, to its timings."""
    wire = _wire_inside_node(timings) if inside_node else _wire_between_nodes(timings)
    fit = Fit(timings, wire)
    sizes = sorted(timings.one_way)
    empty = timings.one_way[sizes[0]] - wire.seconds(sizes[0])
    fit.request, receive = _overheads(timings, wire, sizes[0])
    fit.latency = max(empty - fit.request - receive, _LEAST_LATENCY * empty, 0)
    for size in sizes:
        is_eager = timings.eager_limit is None or size <= timings.eager_limit
        _fit_eager(fit, size) if is_eager else _fit_rendezvous(fit, size)
        if is_eager and timings.in_send and size in timings.stream:
            fit.streaming[size] = timings.stream[size]
    fit.send, fit.receive, fit.departure, fit.streaming = (
        curve and simplified(curve, timings.one_way)
        for curve in (fit.send, fit.receive, fit.departure, fit.streaming)
    )
    return fit
