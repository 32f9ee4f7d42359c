"""The compute of a series' recordings, by interval and by loop nest.

With memory traces, work is a count of µops, which no noise of the host can change. Code outside
loops counts by function. Without them, work is measured time, and the code before each MPI call
takes the place of a nest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.replay import _native
from foretrace.replay.extrapolation.recorded import Recorded
from foretrace.replay.extrapolation.terms import Numbers
from foretrace.replay.ops.calls import Call

_PLACE = ["function", "file", "line"]
# Nests with less of every recording's work than this are fitted together.
_LEAST_SHARE, _MOST_NESTS = 1e-4, 250
_CHANGING_SHARE = 0.2
OTHER = "(other code)"
BARRIERS, FAULTS = "(barriers of threads)", "(page faults)"
"""These are the last two nests. Their work is a count of events."""


@dataclass(frozen=True)
class Work:
    """One recording's work. Like intervals share a row of the matrices, whose columns are nests."""

    slowest: csr_array
    """The work of the thread that has most of it."""
    all: csr_array
    rows: Numbers
    """The row of each interval of `Recorded.intervals`."""
    threads: Numbers

    def uses(self, weights: Numbers | None = None) -> csr_array:
        """Returns how often each thread has each row, if each interval counts `weights` times."""
        counts = np.ones(len(self.rows)) if weights is None else weights
        shape = self.threads[-1] + 1, self.all.shape[0]
        return csr_array((counts, (self.threads, self.rows)), shape)

    def total_uses(self, weights: Numbers | None = None) -> Numbers:
        """Returns `uses`, summed over the threads."""
        return np.asarray(self.uses(weights).sum(axis=0))

    @cached_property
    def by_thread(self) -> Numbers:
        return np.asarray((self.uses() @ self.all).toarray())

    @property
    def per_rank(self) -> Numbers:
        """Each nest's mean work on the ranks that have a real part in it."""
        takes_part = self.by_thread > self.by_thread.max(axis=0) / 100
        return np.asarray(self.by_thread.sum(axis=0) / np.maximum(takes_part.sum(axis=0), 1))

    @property
    def per_visit(self) -> Numbers:
        """Each nest's mean work in the intervals in which it runs."""
        visits = self.total_uses() @ (self.all > 0)
        return np.asarray(self.by_thread.sum(axis=0) / np.maximum(visits, 1))


def _blocks(run: Recorded) -> pd.DataFrame:
    """Returns the blocks that ran, with the `key` of their nest or function, and their
    `library`."""
    table = pd.DataFrame(_native.nest_table(run.trace.memory.profile(shares=True)))
    keys = table["nest"].astype(str).where(table["nest"] != 0, table["function"])
    library = table["function"].str.extract(r"^(lib[^.]*)\.so", expand=False).fillna("")
    return table.assign(key=keys, library=library, work=table["executions"] * table["weight"])


def _in_nests_of(model: pd.DataFrame, table: pd.DataFrame) -> "pd.Series[str]":
    """Returns the key that each block has in `model`. A block that only ran here, such as a loop's
    remainder, joins the other blocks of its nest."""
    same = table["block"].map(model.set_index("block")["key"])
    heaviest = same.loc[table["work"].sort_values(ascending=False).index]
    return same.fillna(heaviest.groupby(table["key"]).transform("first")).fillna(table["key"])


class Nests:
    """The nests that the runs have in common, and the nest of each block that any of them ran.

    A library such as FFTW runs other code for each size. Its code then counts as one nest.
    """

    def __init__(self, runs: Sequence[Recorded]) -> None:
        tables = [_blocks(run) for run in runs]
        for run, table in zip(runs, tables, strict=True):
            own = table[table["library"] == ""]
            same = own.merge(tables[-1][["block", "function"]])
            if same["work"].sum() < own["work"].sum() / 2 or table.empty:
                raise ForetraceError(
                    f"{run.trace.path}: mostly ran different code from {runs[-1].trace.path}; "
                    "record the same build of the program each time"
                )
            table["key"] = _in_nests_of(tables[-1], table)
        shares = pd.concat(
            [t.groupby("key")["work"].sum() / t["work"].sum() for t in tables], axis=1
        )
        places = (
            pd.concat(tables)
            .sort_values("work")
            .drop_duplicates("key", keep="last")
            .set_index("key")
        )
        # One rank alone sends no messages, and so runs no code for them.
        is_common = (
            shares.loc[:, [run.ranks > 1 or runs[-1].ranks == 1 for run in runs]]
            .notna()
            .all(axis=1)
        )
        most, library = shares.max(axis=1), places["library"][shares.index]
        changing = most.where(~is_common, 0).groupby(library).sum() / most.groupby(library).sum()
        pooled = changing.index[(changing > _CHANGING_SHARE) & (changing.index != "")]
        largest = most[is_common & ~library.isin(pooled)].nlargest(_MOST_NESTS)
        keys = largest.index[largest >= _LEAST_SHARE]
        rest = pd.DataFrame({"function": [*pooled, OTHER, BARRIERS, FAULTS], "file": "", "line": 0})
        self.places = pd.concat([places.loc[keys, _PLACE], rest], ignore_index=True)
        self.blocks = {}
        for run, table in zip(runs, tables, strict=True):
            own = keys.get_indexer(table["key"])
            others = len(keys) + pooled.get_indexer(table["library"]) % (len(pooled) + 1)
            self.blocks[run] = table.assign(column=np.where(own < 0, others, own)).set_index(
                "block"
            )

    def work(self, run: Recorded) -> Work:
        trace, blocks, nests = run.trace, self.blocks[run], len(self.places)
        assert trace.manifest
        slowest, every, *sparse, rows = _native.nest_work(
            trace.ops,
            trace.memory.profile(shares=True),
            trace.manifest.memory_callees,
            blocks.index.to_numpy("int64", copy=True),
            blocks["column"].to_numpy("int64", copy=True),
            nests - 2,
        )
        most, together = (
            csr_array((each, *sparse), (len(sparse[1]) - 1, nests)) for each in (slowest, every)
        )
        return Work(most, together, np.concatenate(rows), run.intervals["thread"].to_numpy())


def phase_places(calls: Sequence[Call]) -> pd.DataFrame:
    rows = [(f"before {readable.call(name, site)}", "", 0) for name, site, _ in calls]
    return pd.DataFrame(rows, columns=_PLACE)


def measured_work(run: Recorded, calls: int) -> Work:
    """Returns the measured seconds.

    Copies of a rank's noise would be taken for the program's imbalance. So if the ranks lacked
    cores, each visit of a call gets its median time over the ranks, times the median of how the
    rank's times compare with those.
    """
    table = run.intervals
    seconds = table["compute"] / 1e12
    if run.trace.is_crowded:
        own = [table["thread"], table["call"]]
        visits = seconds.groupby(own).transform("size")
        step = [table["call"], visits, seconds.groupby(own).cumcount()]
        usual = seconds.groupby(step).transform("median")
        seconds = usual * (seconds / usual).groupby(own).transform("median").where(
            visits > 2
        ).fillna(1)
    rows = np.arange(len(table))
    matrix = csr_array((seconds.to_numpy(), (rows, table["call"].to_numpy())), (len(rows), calls))
    return Work(matrix, matrix, rows, table["thread"].to_numpy())
