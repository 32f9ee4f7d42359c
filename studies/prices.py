"""The user's prices of a node-hour, and what follows from them for a run."""

from collections.abc import Mapping, Sequence

from foretrace.base.errors import ForetraceError

Prices = Mapping[str, float]
"""The price of a node-hour by machine. The key "" stands for all others."""
SECONDS_IN_AN_HOUR = 3600


def check_priced(prices: Prices, machines: Sequence[str]) -> None:
    """Raises an error if a price is for none of these machines."""
    if unknown := next(iter(prices.keys() - {"", *machines}), None):
        raise ForetraceError(f"--price {unknown}=…: the machines are {', '.join(machines)}")


def price_on(machine: str, prices: Prices) -> float | None:
    return prices.get(machine, prices.get(""))
