"""Sorts the tables of benchmark logs by what they measure, and where their ranks ran."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.studies.calibration.log_files import read_tables
from foretrace.studies.calibration.logs import COLLECTIVES, ROOTED, Layout, Log, Table
from foretrace.studies.calibration.timings import Series

_MOST_SIZES = 256
# The fastest networks take about 1 µs between two MPI ranks.
_FASTEST_NETWORK_S = 0.7e-6
# No network is both this quick and this wide.
_QUICK_S, _WIDE_RATE = 1e-6, 30e9
# A change of algorithm makes a size up to three times as slow as both its neighbours.
_SPIKE = 5
Repeats = dict[int, list[float]]
"""The seconds of each run of a benchmark, keyed by the size in bytes."""


def medians(repeats: Repeats) -> Series:
    return {size: statistics.median(each) for size, each in sorted(repeats.items())}


def _repeats() -> Repeats:
    return defaultdict(list)


@dataclass
class Path:
    """The benchmarks between two ranks, either inside a node or between two nodes."""

    files: list[str] = field(default_factory=list)
    series: dict[str, Repeats] = field(default_factory=lambda: defaultdict(_repeats))


@dataclass
class Measurements:
    """Everything that a set of logs measured."""

    paths: dict[str, Path] = field(default_factory=lambda: defaultdict(Path))
    """Keyed by "inside" or "between"."""
    pairs: Repeats = field(default_factory=_repeats)
    """The time per message of a node whose ranks all send to another node."""
    pair_count: int | None = None
    collectives: dict[tuple[str, Layout], Repeats] = field(default_factory=dict)
    of_means: set[tuple[str, Layout]] = field(default_factory=set)
    """The rooted collectives whose times are means over the ranks, most of which leave early."""
    ranks_per_node: int | None = None
    ignored: list[str] = field(default_factory=list)
    spikes: list[str] = field(default_factory=list)
    """The rows that were left out, because something must have disturbed them."""

    def _repeats_for(self, table: Table, log: Log) -> Repeats | None:
        name, layout = table.series, log.layout
        if name in COLLECTIVES:
            layout = _layout_of_collective(table, log)
            if table.processes not in {None, layout.ranks} or table.nodes not in {
                None,
                layout.nodes,
            }:
                return None
            self.ranks_per_node = max(self.ranks_per_node or 1, layout.ranks_per_node)
            if name in ROOTED and not table.has_slowest:
                self.of_means.add((name, layout))
            return self.collectives.setdefault((str(name), layout), _repeats())
        if name == "pairs":
            spans_two = layout is None or (
                layout.nodes == 2 and table.processes in {None, layout.ranks}
            )
            if not spans_two or table.idle:
                return None
            return self._pairs_for((table.processes or (layout.ranks if layout else 0)) // 2)
        if name is None:
            return None
        path = self.paths[_way(table, log)]
        if layout and table.idle and layout.ranks_per_node > 1:
            self.ranks_per_node = max(self.ranks_per_node or 1, layout.ranks_per_node)
        path.files += [str(log.path)] * (str(log.path) not in path.files)
        return path.series[name]

    def _pairs_for(self, count: int) -> Repeats | None:
        """Only the logs with the most pairs count, because they come closest to a full node."""
        if count < (self.pair_count or 0):
            return None
        if count > (self.pair_count or 0):
            self.pair_count, self.pairs = count, _repeats()
        return self.pairs

    def add(self, log: Log) -> None:
        tables = read_tables(log.path)
        if all(table.obstacle for table in tables):
            raise ForetraceError(
                f"{tables[0].place}: measures {tables[0].obstacle}. A calibration needs two-sided "
                "messages in host memory, such as those of osu_latency without a device option."
            )
        _check_nodes(tables, log)
        for table in tables:
            if (repeats := self._repeats_for(table, log)) is None:
                self.ignored.append(
                    f"{table.title} ({table.obstacle})" if table.obstacle else table.title
                )
                continue
            rows = [*table.values()]
            spikes = set() if table.is_csv and len(dict(rows)) < len(rows) else _spikes(rows)
            self.spikes += (f"{readable.size(size)} in {table.place}" for size in sorted(spikes))
            for size, seconds in rows:
                if size not in spikes:
                    repeats[size].append(seconds)
            if len(repeats) > _MOST_SIZES:
                raise ForetraceError(
                    f"{log.path}: a benchmark has more sizes than the limit of {_MOST_SIZES}"
                )


def _spikes(rows: list[tuple[int, float]]) -> set[int]:
    """Returns the sizes that took far longer than the next smaller and the next larger size."""
    rows = sorted(rows)
    triples = zip(rows, rows[1:], rows[2:], strict=False)
    return {size for (_, a), (size, own), (_, b) in triples if own > _SPIKE * max(a, b)}


def _check_nodes(tables: list[Table], log: Log) -> None:
    stated = {table.nodes for table in tables if table.series in COLLECTIVES}
    if log.layout and stated and not stated & {None, log.layout.nodes}:
        counts = " and ".join(map(str, sorted(filter(None, stated))))
        raise ForetraceError(
            f"{log.path}: says that it ran on {counts} nodes, but the layout {log.layout} has "
            f"{log.layout.nodes}"
        )


def _check_ranks(table: Table, log: Log) -> None:
    ranks = (table.processes or 0) + table.idle
    if log.layout and ranks not in {0, log.layout.ranks}:
        raise ForetraceError(
            f"{table.place}: the benchmark ran with {ranks:,} processes, but the layout "
            f"{log.layout} has {log.layout.ranks:,}"
        )


def _layout_of_collective(table: Table, log: Log) -> Layout:
    if log.layout is None:
        raise ForetraceError(
            f"{table.place}: a collective's log does not say how its ranks were placed; give "
            f"--benchmark NODESxRANKS={log.path}, such as 2x32 for 32 ranks on each of 2 nodes"
        )
    _check_ranks(table, log)
    return log.layout


def _way(table: Table, log: Log) -> str:
    """Returns where the two ranks of a point-to-point benchmark ran. IMB takes ranks 0 and 1 of a
    larger job, and OSU runs only with two ranks."""
    layout = log.layout
    if layout and layout.nodes == 1:
        return "inside"
    if not table.idle:
        rows = [*table.values()]
        fastest = min((seconds for _, seconds in rows), default=math.inf)
        is_wide = any(size > _WIDE_RATE * seconds for size, seconds in rows)
        least_s = _QUICK_S if is_wide else _FASTEST_NETWORK_S
        if layout is None and table.series == "one_way" and fastest < least_s:
            raise ForetraceError(
                f"{table.place}: a message takes {readable.duration(fastest)}, which is too fast "
                f"for a network{' of this bandwidth' * is_wide}. If both ranks were on one node, "
                f"give --benchmark 1x2={log.path}, and otherwise 2x1=."
            )
        return "between"
    if layout is None or layout == (2, 1):
        raise ForetraceError(
            f"{table.place}: {table.idle:,} additional processes waited, so this benchmark ran on "
            "ranks 0 and 1 of a larger job. Those usually share a node, and then measure no "
            f"network. Give the job's layout as --benchmark NODESxRANKS={log.path}, or run the "
            "benchmark with one rank on each of two nodes."
        )
    _check_ranks(table, log)
    return "inside" if layout.ranks_per_node > 1 else "between"


def read_measurements(logs: Iterable[Log]) -> Measurements:
    """Reads the logs. Raises an error if one is damaged, or does not say enough to be used."""
    found = Measurements()
    for log in logs:
        found.add(log)
    return found
