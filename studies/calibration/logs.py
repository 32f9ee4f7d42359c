"""Reads the output of the OSU Micro-Benchmarks and the Intel MPI Benchmarks (IMB), as they print it
or as a CSV table."""

import csv
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from foretrace.base.errors import ForetraceError, located
from foretrace.base.input_files import read_text

_LARGEST_FILE_MIB = 16
_LARGEST_SIZE = 2**40
_MOST_RANKS = 2**20
ROOTED = ("bcast", "reduce", "gather", "scatter")
COLLECTIVES = (*ROOTED, "barrier", "allreduce", "allgatherv", "allgather", "alltoallv", "alltoall")
# For each benchmark's title or program name: the series that it measures.
_SERIES = {
    **dict.fromkeys(["latency", "pingpong"], "one_way"),
    **dict.fromkeys(["bandwidth", "bw", "uniband"], "stream"),
    **dict.fromkeys(["bi-directional bandwidth", "bibw", "biband"], "both_streams"),
    **dict.fromkeys(["pingping", "sendrecv"], "exchange"),
    **dict.fromkeys(["multiple bandwidth / message rate", "mbw_mr"], "pairs"),
    **{title: name for name in COLLECTIVES for title in (name, f"{name} latency")},
    "broadcast latency": "bcast",
    "all-to-all personalized exchange latency": "alltoall",
    "all-to-allv personalized exchange latency": "alltoallv",
}
_RATES = {"stream", "both_streams", "pairs"}
_TITLE = re.compile(r"#\s*(?:osu\s+(?:mpi(\S*)\s+)?(.+?)\s+test\b|benchmarking\s+(\S+))")
_PROGRAM = re.compile(
    rf"(?<![a-z])({'|'.join(name for name in _SERIES if ' ' not in name)})(?![a-z])"
)
_COUNTS = re.compile(r"#processes\s*=\s*(\d{1,9})|(\d{1,9}) additional process|pairs:\s*(\d{1,9})")
# Matches the rank labels and timestamps that launchers and logs put before each line.
_PREFIX = re.compile(r"^\s*(\[[\d,]+\](<stdout>:)?|\d+:\s|\d\d:\d\d:\d\d\s)")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mk]")
# The names of the columns to use, best first. A collective ends when its slowest rank does.
_SLOWEST = ("t_max[usec]", "max-latency(us)")
_COLUMNS = {
    "us": ("t[usec]", "t_avg[usec]", "latency(us)"),
    "collective": (*_SLOWEST, "t_avg[usec]", "latency(us)"),
    "MB/s": ("mbytes/sec", "bandwidth(mb/s)", "bi-bandwidth(mb/s)", "mb/s"),
}


class Layout(NamedTuple):
    """How a benchmark ran: on this many nodes, with this many ranks on each."""

    nodes: int
    ranks_per_node: int

    @property
    def ranks(self) -> int:
        return self.nodes * self.ranks_per_node

    def __str__(self) -> str:
        return f"{self.nodes}x{self.ranks_per_node}"


class Log(NamedTuple):
    """A file of benchmark output, and its layout if the user gave one."""

    path: Path
    layout: Layout | None = None

    @staticmethod
    def named(argument: str) -> "Log":
        """Parses [NODESxRANKS=]FILE."""
        given = re.fullmatch(r"(\d{1,9})\s*[xX×]\s*(\d{1,9})=(.+)", argument, re.DOTALL)
        if not (given or Path(argument).exists()) and re.match(r"[\dxX× ]+[=:]", argument):
            raise ForetraceError(
                f"{argument}: no such file; a layout is written as in 2x32=FILE, for 32 ranks on "
                "each of 2 nodes"
            )
        if not given or Path(argument).exists():
            return Log(Path(argument))
        layout = Layout(int(given[1]), int(given[2]))
        if not 2 <= layout.ranks <= _MOST_RANKS:
            raise ForetraceError(f"{argument}: a benchmark runs on 2 to {_MOST_RANKS:,} ranks")
        # A shell does not expand a ~ after such a prefix.
        return Log(Path(os.path.expanduser(given[3])), layout)


@dataclass
class Table:
    """One run of one benchmark, or all runs of it in a CSV file."""

    title: str
    place: str
    processes: int | None = None
    idle: int = 0
    """The number of further ranks that waited while the benchmark ran."""
    obstacle: str = ""
    """What the benchmark measures, if that is not two-sided messages in host memory."""
    is_csv: bool = False
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[str, list[str]]] = field(default_factory=list)

    @property
    def series(self) -> str | None:
        """The name of what the table measures, or None if a calibration has no use for it."""
        name = None if self.obstacle else _SERIES.get(self.title)
        if name in COLLECTIVES or name == "pairs" or self.processes in {None, 2}:
            return name
        return "pairs" if name == "stream" else None

    @property
    def has_slowest(self) -> bool:
        """Whether the table gives the slowest rank's time, and not only the mean."""
        return any(name in self.columns for name in _SLOWEST)

    def values(self) -> Iterator[tuple[int, float]]:
        """Yields each row as a size in bytes and the seconds of one call or message."""
        unit = "MB/s" if self.series in _RATES else "us"
        names = _COLUMNS["collective" if self.series in COLLECTIVES else unit]
        column = next((self.columns.index(name) for name in names if name in self.columns), None)
        if column is None:
            raise ForetraceError(f"{self.place}: the table has no heading with a column in {unit}")
        last = -1
        for place, words in self.rows:
            if re.search("time-out|out-of-mem|int-overflow", " ".join(words[:2])):
                continue
            size, value = self._row(words, column)
            is_time = unit == "us"
            if not (0 <= value < 1e12 and 0 <= size <= _LARGEST_SIZE) or (
                is_time and value < 1e-6 and (size or self.series not in COLLECTIVES)
            ):
                raise ForetraceError(
                    f"{place}: cannot read {' '.join(words)[:60]!r} as a size and a value in {unit}"
                )
            if size <= last and not self.is_csv:
                raise ForetraceError(f"{place}: the sizes start again, without a benchmark's title")
            last = size
            if is_time:
                yield size, value / 1e6
            elif size and value >= 1:
                # Rates below 1 MB/s are skipped, because they are printed with too few digits.
                yield size, size / value / 1e6

    def _row(self, words: list[str], column: int) -> tuple[int, float]:
        try:
            size = 0 if self.series == "barrier" else int(words[0].removesuffix(".0"))
            # Both benchmarks print decimals, so a number without a point was truncated.
            return size, float(words[column] if "." in words[column] or self.is_csv else "nan")
        except (ValueError, IndexError):
            return 0, math.nan


def _obstacle(variant: str) -> str:
    if variant.startswith("_"):
        return "one-sided communication"
    return "messages in GPU memory" if variant.startswith("-") else ""


def _printed_tables(path: Path, lines: list[str]) -> Iterator[Table]:
    table = None
    for number, whole in enumerate(lines, 1):
        line, place = _PREFIX.sub("", _COLOUR.sub("", whole[:400])).strip(), f"{path}:{number}"
        if title := _TITLE.match(line):
            yield (table := Table(title[2] or title[3], place, obstacle=_obstacle(title[1] or "")))
        elif table is None:
            continue
        elif line.startswith("#") and (count := _COUNTS.search(line)):
            table.processes = int(count[1] or 2 * int(count[3] or 0)) or table.processes
            table.idle = int(count[2] or table.idle)
        elif re.match(r"#\s*send buffer on host.*receive buffer on host", line):
            table.obstacle = ""
        elif re.match(r"#\s*(size|bytes|repetitions|avg)\b", line) and not table.rows:
            line = re.sub(r"\b(min|max)\s+", r"\1-", re.sub(r"\bavg\s+|#", "", line))
            table.columns = re.sub(r"\s+\(", "(", line).split()
        elif re.match(r"\d+(\.\d+)?(\s|$)", line) and table.columns:
            table.rows.append((place, line.split()))


def _csv_column(heading: str) -> str:
    """Returns the name that OSU prints for the column of a CSV file with this heading."""
    words = set(re.findall(r"[^\W\d_]+", heading))
    if words & {"us", "µs", "μs", "usec", "microseconds"} and "min" not in words:
        return "max-latency(us)" if "max" in words else "latency(us)"
    if words & {"mb", "mbytes"} and words & {"s", "sec"}:
        return "mb/s"
    return "size" if words & {"size", "bytes"} else heading


def _csv_heading(line: str) -> tuple[str, list[str]]:
    """Returns the delimiter and the columns of a line that may be a CSV file's heading."""
    delimiter = max(",;\t", key=line.count)
    cells = next(csv.reader([line], delimiter=delimiter), [])
    return delimiter, [*map(_csv_column, cells)] if len(cells) > 1 else []


def _csv_table(path: Path, lines: list[str]) -> Table | None:
    """Reads a table with a column of sizes. Its benchmark is named above it, or by the file."""
    headings = ((nth, *_csv_heading(line)) for nth, line in enumerate(lines[:50]))
    if not (heading := next((each for each in headings if "size" in each[2]), None)):
        return None
    first, delimiter, columns = heading
    context = " ".join([path.stem.lower(), *lines[:first]])
    names = _PROGRAM.findall(context)
    # "osu_allreduce latency" is a collective, and "osu_bibw bandwidth" goes both ways.
    names = [name for name in names if name not in {"latency", "bandwidth"}] or names
    if len({_SERIES[name] for name in names}) != 1:
        raise ForetraceError(
            f"{path}: does not say which one benchmark it holds; put the benchmark's name, such as "
            "osu_allreduce, into the file's name or a line above the table"
        )
    obstacle = _obstacle("_") if re.search(r"(?<![a-z])(put|get|acc)(?![a-z])", context) else ""
    table = Table(names[0], f"{path}:{first + 1}", obstacle=obstacle, is_csv=True)
    size = columns.index("size")
    table.columns = ["size", *columns]
    for number, cells in enumerate(csv.reader(lines[first + 1 :], delimiter=delimiter), first + 2):
        cells = [cell.strip().replace(",", "." if delimiter == ";" else ",") for cell in cells]
        if any(cells):
            table.rows.append((f"{path}:{number}", [*cells[size : size + 1], *cells]))
    return table


def read_tables(path: Path) -> list[Table]:
    """Returns the benchmarks' tables in a file."""
    lines = read_text(path, "benchmark's output", _LARGEST_FILE_MIB).lower().split("\n")
    if tables := [*_printed_tables(path, lines)]:
        return tables
    with located(str(path), csv.Error):
        if table := _csv_table(path, lines):
            return [table]
    raise ForetraceError(
        f"{path}: contains no title line of an OSU or IMB benchmark, and no CSV heading with a "
        "column of sizes"
    )
