"""Latency under an offered load, as network research measures it.

Every node sends packets of one byte at random times, on links that carry a byte a nanosecond. So a
load is a share of a node's bandwidth.
"""

from collections.abc import Callable

from foretrace import open_motifs, predict
from foretrace.replay import Machine

_IDLE_LOAD = 0.01


def latency(machine: Machine, traffic: str, nanoseconds: int, load: float) -> float:
    """The mean nanoseconds of a packet, between the run's warming up and its draining."""
    count = round(load * nanoseconds)
    line = f"{traffic} bytes=1 interval={1 / load:.4f}ns iterations={count} window={count}"
    motif = open_motifs(line, machine.info()["nodes"])
    table = predict(motif, machine, network="packet", keep_transfers=True).table("transfers")
    steady = table[table["posted_s"].between(0.25e-9 * nanoseconds, 0.9e-9 * nanoseconds)]
    return 1e9 * float((steady["arrived_s"] - steady["posted_s"]).mean())


def saturation(latency_at: Callable[[float], float]) -> float:
    """The load at which latency is three times that of an idle network."""
    limit, low, high = 3 * latency_at(_IDLE_LOAD), 0.0, 1.0
    for _ in range(9):
        middle = (low + high) / 2
        low, high = (middle, high) if latency_at(middle) < limit else (low, middle)
    return low
