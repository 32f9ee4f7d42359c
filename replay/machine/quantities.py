"""Quantities with units, such as "1.5 us", "64 KiB" and "100 Gb/s". Units are case-sensitive."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*(.*)", re.DOTALL)
_LONGEST = 60

_DECIMAL = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12, "P": 10**15}
_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50}
_PREFIXES = _DECIMAL | _BINARY
_SUBMULTIPLES = {"": 0, "m": 3, "u": 6, "µ": 6, "μ": 6, "n": 9, "p": 12}
_DATA = {"B": Fraction(1), "b": Fraction(1, 8), "bit": Fraction(1, 8)}


@dataclass(frozen=True)
class _Kind:
    noun: str
    example: str
    units: Mapping[str, Fraction | int]
    limits: tuple[str, str]

    def _split(self, given: object) -> tuple[Fraction, str]:
        like = f'write {self.noun} such as "{self.example}"'
        if isinstance(given, int | float) and not isinstance(given, bool):
            raise ValueError(f"{given} needs a unit; {like}")
        text = given.strip() if isinstance(given, str) else ""
        if len(text) > _LONGEST or not (found := _QUANTITY.fullmatch(text)):
            raise ValueError(f"{str(given)[:_LONGEST]!r} is not {self.noun}; {like}")
        number, unit = found[1], re.sub(r"\s*/\s*", "/", found[2])
        if re.match(r",\d", unit):
            raise ValueError(f"{text!r} has a comma; use a decimal point and no separators")
        if not unit:
            raise ValueError(f"{text!r} needs a unit; {like}")
        if unit not in self.units:
            alike = [known for known in self.units if known.lower() == unit.lower()]
            hint = f"units are case-sensitive: {' or '.join(alike)}?" if alike else like
            raise ValueError(f"{text!r} has the unknown unit {unit!r}; {hint}")
        return Fraction(number) * self.units[unit], unit

    def parse(self, given: object) -> tuple[Fraction, str]:
        value, unit = self._split(given)
        least, most = self.limits
        if not self._split(least)[0] <= value <= self._split(most)[0]:
            raise ValueError(f"{given!r} is outside the limits, {least} to {most}")
        return value, unit


_TIME_UNITS = {f"{prefix}s": Fraction(1, 10**power) for prefix, power in _SUBMULTIPLES.items()}
_TIME = _Kind("a time", "1.5 us", _TIME_UNITS, ("0 s", "10000 s"))
_CYCLES = _Kind(_TIME.noun, "4 cycles", _TIME_UNITS | {"cycle": 1, "cycles": 1}, _TIME.limits)
_SIZE_UNITS = {f"{prefix}B": factor for prefix, factor in _PREFIXES.items()}
_SIZE_UNITS |= {prefix[0]: factor for prefix, factor in _BINARY.items()} | {"k": 2**10}
_SIZE = _Kind("a size", "64 KiB", _SIZE_UNITS, ("0 B", "1 PiB"))
_RATE_UNITS = {
    f"{prefix}{data}{per}": factor * size
    for prefix, factor in _PREFIXES.items()
    for data, size in _DATA.items()
    for per in ("/s", "ps")
}
_RATE = _Kind("a bandwidth", "12.5 GB/s", _RATE_UNITS, ("1 B/s", "1000000 PB/s"))
_CORE_RATE = _Kind(
    _RATE.noun, "32 B/cycle", _RATE_UNITS | {"B/cycle": 1}, ("0.001 B/cycle", _RATE.limits[1])
)
_HERTZ = {f"{prefix}Hz": factor for prefix, factor in _DECIMAL.items()}
_FREQUENCY = _Kind("a frequency", "2.4 GHz", _HERTZ, ("1 kHz", "1 PHz"))
_FRACTIONS = {
    prefix: Fraction(1, 10**power) for prefix, power in (_SUBMULTIPLES | {"f": 15}).items()
}
_WATTS = {
    f"{prefix}W": factor for prefix, factor in (_FRACTIONS | {"k": 10**3, "M": 10**6}).items()
}
_POWER = _Kind("a power", "250 W", _WATTS, ("0 W", "100 MW"))
_JOULES = {
    f"{prefix}J{per}": factor for prefix, factor in _FRACTIONS.items() for per in ("", "/bit", "/b")
}
_BIT_ENERGY = _Kind("an energy", "5 pJ", _JOULES, ("0 J", "1 J"))


@dataclass(frozen=True)
class CoreTime:
    """A time in seconds, or in cycles of the node's clock if `in_cycles` is set."""

    amount: float = 0.0
    in_cycles: bool = False

    def seconds(self, clock_hz: float) -> float:
        return self.amount / clock_hz if self.in_cycles else self.amount


def seconds(given: object) -> float:
    """Parses a time such as "1.5 us" into seconds."""
    return float(_TIME.parse(given)[0])


def size_bytes(given: object) -> int:
    """Parses a size such as "64 KiB" into bytes."""
    return int(_SIZE.parse(given)[0])


def bytes_per_second(given: object) -> float:
    """Parses a bandwidth such as "100 Gb/s" into bytes per second; "unlimited" is infinity."""
    if isinstance(given, str) and given.strip().lower() == "unlimited":
        return math.inf
    return float(_RATE.parse(given)[0])


def watts(given: object) -> float:
    return float(_POWER.parse(given)[0])


def joules_per_bit(given: object) -> float:
    return float(_BIT_ENERGY.parse(given)[0])


def probability(given: object) -> float:
    """Parses a probability below 1, given as a number or as text such as "1 %"."""
    found = _QUANTITY.fullmatch(given.strip()[:_LONGEST]) if isinstance(given, str) else None
    if found and found[2] in {"", "%"}:
        given = float(found[1]) / (100 if found[2] else 1)
    if isinstance(given, bool) or not isinstance(given, int | float) or not 0 <= given < 1:
        raise ValueError(
            f'{str(given)[:_LONGEST]} is not a probability below 1, such as 1e-8, 0.01 or "1 %"'
        )
    return float(given)


def hertz(given: object) -> float:
    return float(_FREQUENCY.parse(given)[0])


def core_time(given: object) -> CoreTime:
    """Parses a time that may be in cycles, such as "4 cycles" or "90 ns"."""
    amount, unit = _CYCLES.parse(given)
    return CoreTime(float(amount), "cycle" in unit)


def core_time_per_byte(given: object) -> CoreTime:
    """Parses a bandwidth such as "32 B/cycle", and returns its reciprocal: the time per byte."""
    amount, unit = _CORE_RATE.parse(given)
    return CoreTime(float(1 / amount), "cycle" in unit)
