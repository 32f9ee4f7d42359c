"""Reads a table of real runs, as a spreadsheet saves it or as someone types it."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foretrace.base.errors import ForetraceError, located
from foretrace.base.input_files import read_text

_MOST_RUNS = 1000
_COUNTS, _NUMBERS = ("nodes", "ranks"), ("seconds", "size")
_WHOLE = (*_COUNTS, "threads", "steps")
_SEPARATORS = "\t;,| "
# Either a thousands separator or a decimal comma.
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")

# As Slurm's sacct prints it.
_ELAPSED = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")


def _cells(line: str, separator: str) -> list[str]:
    found = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in found]


def _value(column: str, text: str) -> float:
    if column == "seconds" and (elapsed := _ELAPSED.fullmatch(text)):
        days, hours, minutes, seconds = map(float, elapsed.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    if re.fullmatch(r"\d{1,3}(,\d{3})+(\.\d+)?", text):
        return float(text.replace(",", ""))
    is_grouped = re.fullmatch(r"\d{1,3}(\.\d{3})+,\d+", text)
    return float((text.replace(".", "") if is_grouped else text).replace(",", "."))


def _number(column: str, text: str) -> float:
    if column in _NUMBERS and _AMBIGUOUS.fullmatch(text):
        plain = text.replace(",", ""), text.replace(",", ".")
        raise ValueError(f"{column}: {text} may mean {plain[0]} or {plain[1]}; write one of those")
    try:
        value = _value(column, text)
    except ValueError:
        value = math.nan
    if not 0 < value < 1e18 or (column in _WHOLE and value % 1):
        raise ValueError(
            f"{column}: {text!r:.40} is not a {'whole ' * (column in _WHOLE)}number above 0"
        )
    return int(value) if column in _WHOLE else value


@dataclass(frozen=True)
class MeasuredRuns:
    """Each run maps the lower-case names of the columns to its values, and `line` to its line."""

    path: Path
    runs: list[dict[str, Any]]

    def on(self, machine: str, machines: Sequence[str]) -> Iterator[dict[str, Any]]:
        """Yields the runs on one of the `machines`."""
        known = {name.lower(): name for name in machines}
        for run in self.runs:
            name = run.get("machine", "").removesuffix(".toml")
            place = f"{self.path}:{run['line']}"
            if not any(key in run for key in _COUNTS):
                raise ForetraceError(f"{place}: the run has neither nodes nor ranks")
            if name.lower() not in known and (name or len(machines) > 1):
                fault = f"no machine is named {name!r:.40}" if name else "the run needs a `machine`"
                raise ForetraceError(f"{place}: {fault}; there are {', '.join(machines)}")
            if known.get(name.lower(), machine) == machine:
                yield run


def _header(path: Path, lines: list[str], known: set[str]) -> tuple[int, str, list[str]]:
    """Returns the number of the line that names the columns, its separator, and the names."""
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            with located(f"{path}:{number}", csv.Error):
                names = [cell.lower() for cell in _cells(line, separator)]
            if "seconds" in names and any(each in known for each in names if each != "seconds"):
                return number, separator, names
    raise ForetraceError(
        f"{path}: no line names the columns `seconds` and `nodes` or `ranks`, as in nodes,seconds"
    )


def read_measured(path: Path, others: Collection[str] = ()) -> MeasuredRuns:
    """Reads the columns seconds, nodes, ranks, size and machine, and the `others` as text."""
    lines = read_text(path, "table of runs").split("\n")
    wanted = {*_COUNTS, *_NUMBERS, "machine", *map(str.lower, others)}
    first, separator, names = _header(path, lines, wanted)
    if twice := next((name for name in wanted if names.count(name) > 1), None):
        raise ForetraceError(f"{path}:{first}: two columns are named {twice}")
    runs = []
    for number, line in enumerate(lines[first:], first + 1):
        with located(f"{path}:{number}", ValueError), located(f"{path}:{number}", csv.Error):
            cells = _cells(line, separator)
            if line.lstrip().startswith("#") or not "".join(cells).strip("-: "):
                continue
            if any(cells[len(names) :]):
                raise ValueError(
                    f"has {len(cells)} values for {len(names)} columns; is there a comma in a "
                    "number?"
                )
            given = {"seconds": ""} | {
                name: cell
                for name, cell in zip(names, cells, strict=False)
                if name in wanted and cell
            }
            numbers = {
                key: _number(key, given[key]) for key in (*_WHOLE, *_NUMBERS) if key in given
            }
            runs.append(given | numbers | {"line": number})
        if len(runs) > _MOST_RUNS:
            raise ForetraceError(f"{path}: has more than the limit of {_MOST_RUNS:,} runs")
    if not runs:
        raise ForetraceError(f"{path}: has no runs below the names of its columns")
    return MeasuredRuns(path, runs)
