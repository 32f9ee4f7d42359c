"""The terms of scaling laws: products of powers and logarithms of the size n and the ranks p."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

Numbers = np.ndarray[Any, Any]

_FACTOR = re.compile(
    r"\s*(?P<sign>[*/]?)\s*(?:1(?![\d.])|log\s*\(?\s*(?P<log>[np])\s*\)?|(?P<base>[np])"
    r"(?:\^(?P<power>-?\d(?:\.\d{1,4})?|\(-?\d/[1-9]\)))?)\s*"
)
_MOST_POWER, _MOST_LOGS = 6, 2


class Point(NamedTuple):
    """A run's input size and number of ranks."""

    size: float
    ranks: int


def _power(base: str, power: Fraction) -> str:
    return base if power == 1 else f"{base}^{power if power.denominator == 1 else f'({power})'}"


@dataclass(frozen=True, order=True)
class Term:
    size: Fraction = Fraction(0)
    ranks: Fraction = Fraction(0)
    size_logs: int = 0
    rank_logs: int = 0

    def at(self, point: Point) -> float:
        logs = np.log2(np.maximum(point, 2)) ** (self.size_logs, self.rank_logs)
        return float(
            point.size ** float(self.size) * point.ranks ** float(self.ranks) * logs.prod()
        )

    def __str__(self) -> str:
        powers = {"n": self.size, "p": self.ranks}
        above = [_power(base, power) for base, power in powers.items() if power > 0]
        above += ["log n"] * self.size_logs + ["log p"] * self.rank_logs
        below = [f" / {_power(base, -power)}" for base, power in powers.items() if power < 0]
        return (" ".join(above) or "1") + "".join(below)

    @staticmethod
    def parse(text: str) -> "Term":
        """Reads a term as `__str__` writes it."""
        powers, logs = dict.fromkeys("np", Fraction(0)), dict.fromkeys("np", 0)
        rest = text.lower().replace("**", "^")
        while (found := _FACTOR.match(rest)) and not (found["log"] and found["sign"] == "/"):
            if found["base"]:
                power = Fraction((found["power"] or "1").strip("()")).limit_denominator(12)
                powers[found["base"]] += -power if found["sign"] == "/" else power
            elif found["log"]:
                logs[found["log"]] += 1
            rest = rest[found.end() :]
        if rest or not text.strip():
            raise ValueError(
                f"{text!r} is not a law of the size n and the ranks p, such as 'n^3/p', "
                "'n^(3/2)' or 'n log n'"
            )
        if max(map(abs, powers.values())) > _MOST_POWER or max(logs.values()) > _MOST_LOGS:
            raise ValueError(
                f"{text!r}: a law has powers up to 6, and up to two logarithms of each"
            )
        return Term(*powers.values(), *logs.values())  # type: ignore[arg-type]


ONE = Term()
