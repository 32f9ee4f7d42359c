"""Finds a node's number of NICs, and their rate of messages, from many pairs of ranks that send
between two nodes at once."""

from typing import NamedTuple

MOST_NICS = 16
# Where no measurement shows more, a NIC is taken to keep up with this many cores' small messages.
_CORES_A_NIC = 8
# Pairs that are slowed by this factor have met a limit that they share.
_SATURATED = 1.25


class Gap(NamedTuple):
    """The seconds between two messages of a NIC, and whether a measurement has shown them."""

    seconds: float
    is_measured: bool


def count_nics(all_rate: float, pair_rate: float) -> int:
    """Returns the NICs for a node's bandwidth in one direction. A pair of ranks uses one NIC."""
    return min(max(round(all_rate / pair_rate), 1), MOST_NICS)


def typical_gap(pair_s: float) -> float:
    """Returns the gap for a NIC, given the seconds per small message of one pair."""
    return pair_s / _CORES_A_NIC


def find_gap(pair_s: float, node_s: float, pairs: int | None, nics: int) -> Gap:
    """Returns the gap, from the seconds per small message of one pair and of a node's `pairs`.
    Pairs that do not slow each other only show that the NIC is at least that fast."""
    if pairs is None or (pairs > 1 and pairs * node_s > _SATURATED * pair_s):
        return Gap(nics * node_s, is_measured=True)
    return Gap(min(nics * node_s, typical_gap(pair_s)), is_measured=False)
