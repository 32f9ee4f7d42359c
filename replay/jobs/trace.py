"""An opened trace."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from foretrace.base.deferred import pd
from foretrace.base.errors import ForetraceError, located
from foretrace.base.notices import Notice, warning_fields
from foretrace.replay import _native
from foretrace.replay.jobs.code_tables import CODE_TABLES
from foretrace.replay.jobs.given_paths import remember
from foretrace.replay.jobs.job import Job, Tables, TracedRanks
from foretrace.replay.memory.traces import DEFAULT_LINE, TABLES as MEMORY_TABLES, MemoryTraces
from foretrace.replay.ops.calls import call_totals, traffic_table
from foretrace.replay.readers.locate import Located, locate
from foretrace.replay.readers.selection import Selection, Window
from foretrace.replay.support.import_cache import cached, content_key

if TYPE_CHECKING:
    from foretrace.replay.machine.load import Machine
    from foretrace.tracer.format.code_profile import CodeProfile

_UNTIMED = Notice(
    "no-timing-run",
    "The recording has no timing run (--once), so its times include the memory tracing.",
)
_MAY_SPIN = Notice(
    "spinning-on-window",
    "The ranks share a window and lacked cores while recording. If a rank spins on a flag in that "
    "window until another gets a core, that counts as compute, and predictions are too long. "
    "Record such a program with a core for each rank.",
)
_UNFINISHED = Notice(
    "unfinished-memory-run",
    "The memory run did not finish, so there is no memory trace. `record --pair` adds one.",
)
_NO_MANIFEST = Notice(
    "no-manifest",
    "This archive is from a recording whose recording.json is missing, so its memory trace is not "
    "used, and it is not known whether the run was complete and timed without memory tracing.",
)

_OF_TIMES = ("crowded-cores", "crowded-threads", "tracer-flushes")


class Trace(Job):
    """A recording, or another tool's trace. `info`, `table`, `table_names` and `accesses` are
    public."""

    path: Path
    ops: _native.OpFile
    compute_origin = "measured"

    def __init__(self, path: Path, selection: Selection) -> None:
        found = locate(path)
        self.path = path
        self.selection = selection
        self.recording = found.recording
        self.manifest = self.recording.manifest if self.recording else None
        self.key, self._first_file = content_key(found.files), found.files[0]
        self._location, self._written_s = path.absolute(), os.stat(found.files[0]).st_mtime
        self.ops = self._imported(found, _native.Selection(None, None, ""))
        self.ranks = self.ops.summary()["ranks"]
        if self.manifest and self.manifest.ranks != self.ranks:
            raise ForetraceError(f"{path}: the manifest and the OTF2 archive are not of one run")
        if selection:
            self._select(found)
        self.warnings = self._warnings()

    def _select(self, found: Located) -> None:
        selection = self.selection
        with located(self.path):
            if not self.is_timed:
                raise ForetraceError(
                    "was recorded with --once, so --window and --region have no times to go by. "
                    "Select a part by calling MPI_Pcontrol"
                )
            part = selection.within(self.ops)
        self.key += "-" + hashlib.sha256(ascii(selection).encode()).hexdigest()[:16]
        self.ops = self._imported(found, part)

    def _imported(self, found: Located, part: _native.Selection) -> _native.OpFile:
        write = partial(_native.import_trace, found.format, found.files, part)
        return cached(f"{self.key}.ops", write, _native.OpFile)

    def without_noise(self, retiming: _native.Retiming | None) -> _native.Retiming:
        """Returns these compute intervals, or the measured ones, without the host's noise."""
        if retiming:
            return _native.without_noise(self.ops, retiming)

        def write(path: str) -> None:
            _native.write_intervals(_native.without_noise(self.ops, None), path)

        return cached(f"{self.key}.quiet", write, _native.read_intervals)

    def on(self, machine: "Machine | None", seed: int) -> Self:
        self.require_replayable()
        return self

    @property
    def traces(self) -> list[TracedRanks]:
        return [TracedRanks(self, slice(0, self.ranks))]

    def compute_assumption(self, machine: "Machine") -> str:
        said = f"Compute intervals are as measured: {machine.name}'s own processor is not modelled."
        unknown = " The trace does not say what it ran on, so only the network was changed."
        return said if self.manifest and self.manifest.host else said + unknown

    def require_replayable(self) -> None:
        obstacles = self.ops.obstacles
        if self.manifest and not self.manifest.complete:
            reach = self.ops.recorded_by_all_s
            stop = self.selection.window[1] if self.selection.window else None
            if stop is None or stop > reach:
                obstacles += self.manifest.warnings[-1:]
                if microseconds := math.floor(reach * 1e6):
                    obstacles.append(f"--window :{microseconds}us takes what all ranks recorded.")
                else:
                    obstacles.append(
                        "Some rank saved nothing after MPI_Init, so no part of the run can be "
                        "replayed."
                    )
        if not self.ops.summary()["duration_s"] and (self.selection or self.ops.is_switched):
            obstacles.append("The selected part of the run is empty.")
        if obstacles:
            raise ForetraceError(f"{self.path}: cannot be replayed. {' '.join(obstacles)}")

    def require_timed(self) -> None:
        if not self.is_timed:
            raise ForetraceError(
                f"{self.path}: was recorded with --once, so it has no measured times"
            )

    def origin(self) -> dict[str, Any]:
        """Returns what is needed to open the same trace again, and when it was written."""
        return {
            "path": str(self.path),
            "key": self.key,
            "location": str(self._location),
            "window": list(self.selection.window or []) or None,
            "region": self.selection.region,
            "written_s": self._written_s,
        }

    @property
    def table_names(self) -> list[str]:
        return ["traffic", "regions", *CODE_TABLES, *(MEMORY_TABLES if self.has_memory else [])]

    @cached_property
    def code(self) -> "CodeProfile":
        """The call paths and the samples, which only `foretrace record` stores."""
        from foretrace.tracer.format.code_profile import CodeProfile

        return (
            CodeProfile.read(self.recording.folder) if self.recording else CodeProfile([], [], [])
        )

    @property
    def has_memory(self) -> bool:
        return bool(self.manifest and self.manifest.memory_threads)

    @property
    def is_timed(self) -> bool:
        return self.manifest is None or self.manifest.timed

    @cached_property
    def most_threads(self) -> list[float]:
        """The most threads that ran at once in each rank. Other tools' traces show only the threads
        that call MPI."""
        return _native.most_threads(self.ops, None, has_loads=self.manifest is not None)

    @property
    def threads_in_a_rank(self) -> int:
        """The most threads that ran at once in any rank, as a whole number."""
        return max(round(max(self.most_threads or [1])), 1)

    @property
    def is_crowded(self) -> bool:
        """Whether its ranks or threads lacked cores while they were recorded."""
        notices = self.manifest.notices if self.manifest else []
        return any(each.code.startswith("crowded") for each in notices)

    @property
    def shares_memory(self) -> bool:
        return any(len(ranks) > 1 for ranks in self.ops.shared_windows)

    def _warnings(self) -> list[Notice]:
        own = [Notice(*each) for each in self.ops.warnings]
        if not (manifest := self.manifest):
            return [_NO_MANIFEST] * self.ops.summary()["creator"].startswith("Foretrace") + own
        spins = self.shares_memory and self.is_crowded
        if self.recording and self.recording.memory_parts.exists() and not self.has_memory:
            own.append(_UNFINISHED)
        every = manifest.all_warnings() + [_UNTIMED] * (not manifest.timed) + own
        every = [each for each in every if manifest.timed or each.code not in _OF_TIMES]
        return every + [_MAY_SPIN] * spins

    def info(self) -> dict[str, Any]:
        """Returns what `foretrace info --json` prints."""
        manifest = self.manifest
        return (
            self.ops.summary()
            | warning_fields(self.warnings)
            | {
                "command": manifest.command if manifest else None,
                "processor": manifest.host.processor if manifest and manifest.host else None,
                "selection": self.selection.describe(switched=self.ops.is_switched),
                "clock": manifest.clock if manifest else "wall",
                "timed": self.is_timed,
                "memory": self.memory.mode if self.has_memory else None,
                "footprint_bytes": max(manifest.rank_peak_bytes, default=None)
                if manifest
                else None,
            }
        )

    @cached_property
    def memory(self) -> MemoryTraces:
        if not (self.recording and self.has_memory):
            raise ForetraceError(
                f"{self.path}: has no memory trace. Record the program with --memory sampled."
            )
        return MemoryTraces(self.recording)

    def accesses(self, rank: int = 0, thread: int = 0) -> Iterator[dict[str, Any]]:
        """Yields a thread's memory accesses in order, as one dict of NumPy arrays per excerpt."""
        return self.memory.accesses(rank, thread)

    def nodes_as_told(self) -> Sequence[Hashable]:
        """Returns each rank's node as MPI reported it to the program, or [] if that is unknown."""
        if not self.manifest:
            from foretrace.tracer.format._native import hosts_of_ranks

            return hosts_of_ranks(self._first_file) if self._first_file.endswith(".otf2") else []
        if each := self.manifest.ranks_per_node:
            return [rank // each for rank in range(self.manifest.ranks)]
        return self.manifest.rank_nodes

    def node_footprint(self, node_of_rank: list[int]) -> int | None:
        """Returns the summed peak memory of the fullest node's ranks, if that was recorded."""
        if not (self.manifest and self.manifest.rank_peak_bytes):
            return None
        nodes: Counter[int] = Counter()
        for node, peak in zip(node_of_rank, self.manifest.rank_peak_bytes, strict=True):
            nodes[node] += peak
        return max(nodes.values())

    def result_tables(self, outcome: _native.Outcome) -> Tables:
        names = ["traffic", "regions", *(["blocks", "loops", "reuse"] if self.has_memory else [])]
        tables: Tables = {name: partial(self.table, name) for name in names}
        return tables | {"calls": partial(self._calls, outcome)}

    def _calls(self, outcome: _native.Outcome) -> "pd.DataFrame":

        table, seconds = call_totals(self.ops).drop(columns="bytes"), outcome.call_seconds()
        table["predicted_s"] = pd.Series(seconds).reindex(table.index, fill_value=0.0)
        return table[table["measured_s"] + table["predicted_s"] > 0].reset_index(drop=True)

    def table(self, name: str, *, line: int = DEFAULT_LINE) -> "pd.DataFrame":
        """Returns one of the tables in docs/python.md. `line` is the cache line size in bytes."""

        if name == "traffic":
            return traffic_table(self.ops)
        if name == "regions":
            types = {"region": "str", "visits": "int64", "exclusive_s": "float", "mpi_s": "float"}
            table = pd.DataFrame(self.ops.regions(), columns=list(types)).astype(types)
            return table.sort_values("exclusive_s", ascending=False, ignore_index=True)
        if name in CODE_TABLES:
            return CODE_TABLES[name](self.code)
        if name not in MEMORY_TABLES:
            names = ", ".join(["traffic", "regions", *CODE_TABLES, *MEMORY_TABLES])
            raise ForetraceError(f"no table {name!r}; a trace has {names}")
        return self.memory.table(name, line)


def open_trace(
    path: str | os.PathLike[str], *, window: Window | None = None, region: str | None = None
) -> Trace:
    """Opens a recording, or an OTF2 or DUMPI trace.

    `window` selects a time range (from, to) in seconds of the recorded run, where None means its
    end. `region` selects the time inside a named region.
    """
    trace = Trace(Path(path), Selection(window, region))
    remember(trace.path)
    return trace
