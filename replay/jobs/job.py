"""The interface of everything that can be replayed."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from foretrace.base import readable
from foretrace.base.deferred import pd
from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice
from foretrace.base.shown import Overview, Shown, warning_rows
from foretrace.replay import _native
from foretrace.replay.ops.calls import traffic_table

if TYPE_CHECKING:
    from foretrace.replay.jobs.trace import Trace
    from foretrace.replay.machine.load import Machine

MOST_RANKS = 2**24
Tables = dict[str, Callable[[], "pd.DataFrame"]]


def check_ranks(ranks: int) -> None:
    if type(ranks) is not int or not 1 <= ranks <= MOST_RANKS:
        raise ForetraceError(f"a job has 1 to {MOST_RANKS:,} ranks, not {ranks!r}")


@dataclass(frozen=True)
class TracedRanks:
    """The ranks of a job that replay one trace."""

    trace: "Trace"
    ranks: slice
    label: str = ""
    """A prefix for messages about the trace. It is empty if the trace is the whole job."""


class Job(Shown, ABC):
    """A trace, motifs, a skeleton, a workload or an extrapolation."""

    path: Path | str
    """Names the job in messages."""
    key: str
    """A hash of the job's content."""
    ranks: int
    ops: _native.Ops
    warnings: list[Notice]
    usual_placement = "linear"
    compute_origin = "given"
    """The value of a result's `compute` key when no compute model is used."""
    repeats = 1.0
    """How many times as long the run is as `ops`, which may be a sample of its steps."""

    @abstractmethod
    def info(self) -> dict[str, Any]:
        """Returns what is known of the job without reading its operations."""

    @abstractmethod
    def origin(self) -> dict[str, Any]:
        """Returns what a stored result needs to open the job again."""

    @abstractmethod
    def compute_assumption(self, machine: "Machine") -> str:
        """Returns a sentence on where compute times come from when no compute model is used."""

    def describe(self, machine: "Machine | None") -> dict[str, Any]:
        """Returns what `foretrace info --json` prints."""
        return self.info()

    def _overview(self) -> Overview:
        info = self.info()
        # A workload's ranks depend on the machine, so they may not be known yet.
        gist = [readable.counted(self.ranks, "rank")] if self.ranks else []
        gist += [readable.counted(len(self.members), "job")] if self.members else []
        gist += [readable.duration(info["duration_s"])] if info["timed"] else []
        sent = f"{info['messages']:,} ({readable.size(info['bytes'])})" if "bytes" in info else None
        rows = {
            "command": shlex.join(info["command"] or []),
            "processor": info["processor"],
            "ranks": f"{self.ranks:,}" if self.ranks else None,
            "jobs": ", ".join(self.members),
            "selection": info["selection"],
            "duration": readable.duration(info["duration_s"]) if info["timed"] else None,
            "messages": sent,
            "collectives": ", ".join(f"{n:,} {name}" for name, n in info["collectives"].items()),
            "memory trace": info["memory"],
            "tables": ", ".join(getattr(self, "table_names", [])),
        }
        return Overview(str(self.path), ", ".join(gist), rows | warning_rows(info["warnings"]))

    def on(self, machine: "Machine | None", seed: int) -> Self:
        """Returns the job as it runs on this machine, with the random choices of this seed.
        Raises an error if it cannot be replayed."""
        return self

    def filling(self, machine: "Machine") -> "Machine":
        """Returns the machine with as many ranks on a node as the job asks for."""
        return machine

    def whole(self) -> Self:
        """Returns the job with all the operations of its run, so that `repeats` is 1."""
        return self

    def own_nodes(self, placement: object, seed: int) -> list[int] | None:
        """Returns each rank's node if the job lists its own nodes, as a workload does."""
        return None

    @property
    def members(self) -> dict[str, range]:
        """The name and the ranks of each job in a workload. Empty for other kinds of job."""
        return {}

    def alone(self, member: str) -> _native.Ops:
        """Returns a workload's operations with all of its jobs idle, except `member`."""
        return self.ops

    @property
    def traces(self) -> list[TracedRanks]:
        return []

    @property
    def recordings(self) -> list["Trace"]:
        """The traces that the job replays, or that it is fitted to."""
        return [each.trace for each in self.traces]

    def joined(self, retimings: dict[int, _native.Retiming]) -> _native.Retiming | None:
        """Combines the retimings of the job's traces, which are keyed by their first rank."""
        return retimings.get(0)

    @property
    def most_threads(self) -> list[float] | None:
        """The most threads that run at once in each rank. None if every rank has one."""
        return None

    def node_footprint(self, node_of_rank: list[int]) -> int | None:
        """Returns the bytes of memory that the fullest node needs, or None if that is unknown."""
        return None

    @property
    def has_memory(self) -> bool:
        """Whether one memory trace covers the whole job."""
        return False

    def result_tables(self, outcome: _native.Outcome) -> Tables:
        """Returns the job's own tables, which a result stores to be usable without the job."""
        return {"traffic": partial(traffic_table, self.ops, self.repeats)}
