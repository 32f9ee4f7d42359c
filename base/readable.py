"""Formats numbers and names for people, in the terminal and in the report alike."""

import math
import re
from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foretrace.base.call_site import CallSite

_LONGEST_NAME = 60
_TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_SIZE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
_PREFIXES = ("p", "n", "µ", "m", "", "k", "M", "G", "T")
ABSENT = "n/a"


def time_unit(seconds: float) -> tuple[float, str]:
    """Returns the unit that suits a time: its length in seconds, and its symbol."""
    return next((unit for unit in _TIME_UNITS if seconds >= unit[0]), _TIME_UNITS[-1])


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    length, unit = time_unit(seconds)
    value = seconds / length
    return f"{value:,.0f} {unit}" if value >= 1000 else f"{value:.4g} {unit}"


def added_time(seconds: float) -> str:
    return f"{'−' if seconds < 0 else '+'}{duration(abs(seconds))}" if seconds else "0"


def span(low: float | None, high: float | None) -> str:
    if low is None or high is None or low == high:
        return ABSENT
    length, unit = time_unit(high)
    for digits in (3, 4, 5):
        ends = [
            f"{x:,.0f}" if x >= 1000 else f"{x:.{digits}g}" for x in (low / length, high / length)
        ]
        if ends[0] != ends[1]:
            break
    return f"{' to '.join(ends)} {unit}"


def size(count: float) -> str:
    power = min(max(int(count).bit_length() - 1, 0) // 10, len(_SIZE_UNITS) - 1)
    return f"{count / 1024**power:.4g} {_SIZE_UNITS[power]}"


def _with_prefix(value: float, unit: str) -> str:
    nth = min(max(math.floor(math.log10(value) / 3), -4), 4) if value > 0 else 0
    return f"{value / 1000**nth:.4g} {_PREFIXES[nth + 4]}{unit}"


def rate(bytes_per_second: float) -> str:
    return "unlimited" if bytes_per_second == math.inf else _with_prefix(bytes_per_second, "B/s")


def energy(joules: float | None) -> str:
    return ABSENT if joules is None else _with_prefix(joules, "J")


def power(joules: float, seconds: float) -> str:
    return _with_prefix(joules / seconds, "W") if seconds else ABSENT


def amount(value: float) -> str:
    """Formats a number without a unit, such as a price."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def factor(ratio: float | None) -> str:
    return ABSENT if ratio is None else f"{ratio:,.2f}×"


def percent(part: float, whole: float = 1.0) -> str:
    return f"{100 * part / whole:.1f} %" if whole else ABSENT


def change(part: float, whole: float = 1.0) -> str:
    return f"{100 * part / whole:+.1f} %"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def function_name(symbol: str, file: str = "") -> str:
    """Returns a function's name as its source has it, without types or the compiler's additions."""
    if re.search(r"\+0x|\.so\b", symbol):
        return symbol
    name = re.sub(r"( [(\[](clone )?|(?<=\w))\.[a-z_].*", "", symbol)
    if module := re.fullmatch(r"__\w+?_MOD_(\w+)|_Q(?:[MF][a-z_\d]*)*P([a-z_\d]+)", name):
        return module[1] or module[2]
    if name in {"MAIN__", "_QQmain"}:
        return "the main program"
    if re.search(r"(?i)\.f\d*$", file):
        return name.removesuffix("_")
    bare, *rest = re.split(r"\boperator\b", name.replace("(anonymous namespace)::", ""), maxsplit=1)
    count = 1
    while count:
        bare, count = re.subn(r"<[^<>]*>", "", bare)
    if "(" in bare or not rest:
        bare = re.sub(r"(?<=[\w\]])\(.*", "", bare)
        return bare.rpartition(" ")[2] if bare != name else name
    return bare.rpartition(" ")[2] + "operator" + re.sub(r"(?<=.)\(.*", "", rest[0])


def place(function: str, file: str | None, line: int | None) -> str:
    name = function if len(function) <= _LONGEST_NAME else f"{function[: _LONGEST_NAME - 1]}…"
    return f"{PurePath(file).name}{f':{line}' if line else ''} in {name}" if file else name


def function_at(function: str, file: str, line: int) -> str:
    name = place(function, None, None)
    return f"{name} ({PurePath(file).name}:{line})" if file else name


def subject(function: str, site: "CallSite", work: str = "") -> str:
    """Names what a finding is about: the function with the work, and the MPI call after it."""
    if work and work == function:
        return function_at(work, site.file, site.line)
    return (
        f"{place(work, None, None)} before {call(function, site)}" if work else call(function, site)
    )


def call(function: str, site: "CallSite") -> str:
    caller = site.short.partition(" [")[0]
    if not site.file and caller != site.short and "+0x" not in caller:
        return f"{function} in {place(caller, None, None)}"
    return f"{function} at {caller}" if site.label else function


def plain(text: object) -> str:
    """Replaces control characters, so that names from a trace cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", str(text))


def excerpt(lines: list[str], each_end: int = 8) -> str:
    """Shortens a failed program's output to its first and last lines. A launcher prints the cause
    of a failure first, and most programs print it last."""
    if len(lines) > 2 * each_end:
        lines = [*lines[:each_end], "…", *lines[-each_end:]]
    return "\n".join(line.rstrip()[:300] for line in lines)
