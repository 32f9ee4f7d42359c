"""The tables of the OSU Micro-Benchmarks and the Intel MPI Benchmarks (IMB), and how they ran."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from foretrace.base.errors import ForetraceError

_LARGEST_SIZE = 2**40
_MOST_RANKS = 2**20
ROOTED = ("bcast", "reduce", "gather", "scatter")
COLLECTIVES = (*ROOTED, "barrier", "allreduce", "allgatherv", "allgather", "alltoallv", "alltoall")
# For each benchmark's title or program name: the series that it measures.
SERIES = {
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
    nodes: int | None = None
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
        name = None if self.obstacle else SERIES.get(self.title)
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
                    f"{place}: cannot read {' '.join(words[self.is_csv :])[:60]!r} as a size and a "
                    f"value in {unit}; both must be plain numbers, such as 1024 and 2.50"
                    + ", or else the log is cut off"
                    * (place == self.rows[-1][0])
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
