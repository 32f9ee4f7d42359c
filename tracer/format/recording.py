"""A recording's folder and its manifest. docs/formats.md describes both."""

import fcntl
import shlex
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from foretrace.base.errors import ForetraceError
from foretrace.base.output import staged
from foretrace.base.versioned import read_versioned, validated, write_versioned
from foretrace.tracer.format.host import Host
from foretrace.tracer.format.parts import Part, read_ranks
from foretrace.tracer.format.unify import ANCHOR, ARCHIVE_FILES, link_or_copy, write_archive

MANIFEST = "recording.json"
VERSION = 1
_MEMORY, _EVENT_PARTS, _MEMORY_PARTS, _LOCK = "memory", "parts", "memory-parts", "lock"
CONTENTS = (*ARCHIVE_FILES, _MEMORY, _EVENT_PARTS, _MEMORY_PARTS, _LOCK)
_MOST_THREADS = 2**20


@dataclass
class Manifest:
    command: list[str]
    creator: str
    timed: bool = True
    """False if the events come from a memory run, whose hooks distort every time."""
    ranks: int = 0
    """0 until the parts have been merged."""
    complete: bool = False
    host: Host | None = None
    """Rank 0's."""
    rank_nodes: list[int] = field(default_factory=list)
    memory_command: list[str] | None = None
    """Of a second run."""
    memory_threads: list[int] = field(default_factory=list)
    """For each rank, the number of memory traces."""
    warnings: list[str] = field(default_factory=list)

    def all_warnings(self) -> list[str]:
        if not self.memory_command or self.memory_command == self.command:
            return list(self.warnings)
        return [
            f"The memory run's command ({shlex.join(self.memory_command)}) is not the timing "
            "run's. Unless both did the same work, re-timed compute is wrong.",
            *self.warnings,
        ]

    def __post_init__(self) -> None:
        if len(self.rank_nodes) != self.ranks or len(self.memory_threads) not in {0, self.ranks}:
            raise ValueError("rank_nodes and memory_threads need an entry for each rank")
        if not all(0 < threads <= _MOST_THREADS for threads in self.memory_threads):
            raise ValueError(f"memory_threads must be from 1 to {_MOST_THREADS}")


def _distortions(ranks: list[Part]) -> Iterator[str]:
    per_host = Counter(part.host for part in ranks)
    cpus: dict[str, set[int]] = {host: set() for host in per_host}
    for part in ranks:
        cpus[part.host].update(part.facts["cpus"])
    if crowded := [host for host, count in per_host.items() if count > len(cpus[host]) > 0]:
        yield (
            f"{per_host[crowded[0]]} ranks shared {len(cpus[crowded[0]])} CPUs while recording, so "
            "the compute intervals include time spent waiting for a CPU, and predictions from "
            "them are too slow."
        )
    if len(per_host) > 1:
        yield "The nodes' clocks were aligned only as well as their calendar clocks agree."
    if len({part.facts["host"]["processor"] for part in ranks}) > 1:
        yield "The ranks ran on different processors; the recording describes rank 0's."
    if broken := [rank for rank, part in enumerate(ranks) if not part.is_complete]:
        cause = ranks[broken[0]].facts.get("failure", "it crashed, was killed or left early")
        yield (
            f"The recording is incomplete: {len(broken)} of {len(ranks)} ranks were not recorded "
            f"to the end (rank {broken[0]}: {cause})."
        )


@dataclass
class Recording:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open a recording, first merging its parts if `record` did not live to do so."""
        path = folder / MANIFEST
        fields = read_versioned(path, "recording", VERSION)
        recording = cls(folder, validated(path, Manifest, fields))
        if not recording.manifest.ranks:
            with recording.locked():
                try:
                    recording.merge_events()
                except (ForetraceError, OSError) as error:
                    raise ForetraceError(f"{folder}: unfinished recording: {error}") from error
        return recording

    @property
    def anchor(self) -> Path:
        return self.folder / ANCHOR

    @property
    def event_parts(self) -> Path:
        return self.folder / _EVENT_PARTS

    @property
    def memory_parts(self) -> Path:
        return self.folder / _MEMORY_PARTS

    def memory_traces(self) -> list[list[Path]]:
        """For each rank, one file for each thread. Empty without a memory run."""
        return [
            [self.folder / _MEMORY / f"{rank}.{thread}.ftm" for thread in range(threads)]
            for rank, threads in enumerate(self.manifest.memory_threads)
        ]

    def save(self) -> None:
        write_versioned(self.folder / MANIFEST, "recording", VERSION, asdict(self.manifest))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep others from merging parts that are still being written."""
        path = self.folder / _LOCK
        with path.open("w") as lock:
            # Some parallel file systems have no locks; recording must still work there.
            with suppress(OSError):
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise ForetraceError(f"{self.folder}: is still being recorded") from None
            try:
                yield
            finally:
                path.unlink(missing_ok=True)

    def merge_events(self) -> list[Part]:
        """Turn the parts of the run that owns the events into the archive."""
        ranks, warnings = read_ranks(self.event_parts)
        draft = self.event_parts / "archive"
        shutil.rmtree(draft, ignore_errors=True)
        write_archive(ranks, draft, self.manifest.creator, time.time_ns())
        shutil.rmtree(self.folder / ARCHIVE_FILES[0], ignore_errors=True)
        for name in ARCHIVE_FILES:
            (draft / name).replace(self.folder / name)

        nodes = {host: node for node, host in enumerate(dict.fromkeys(p.host for p in ranks))}
        manifest = self.manifest
        manifest.ranks = len(ranks)
        manifest.complete = all(part.is_complete for part in ranks)
        manifest.host = Host.from_json(ranks[0].facts["host"])
        manifest.rank_nodes = [nodes[part.host] for part in ranks]
        manifest.warnings = [*warnings, *_distortions(ranks)]
        if not manifest.timed and manifest.complete:
            self._keep_memory(ranks)
        self.save()
        shutil.rmtree(self.event_parts)
        return ranks

    def merge_memory(self, command: list[str]) -> None:
        """Take the memory traces from the parts of a second run."""
        ranks, _ = read_ranks(self.memory_parts)
        if len(ranks) != self.manifest.ranks:
            raise ForetraceError(
                f"the memory run had {len(ranks)} ranks and the timing run {self.manifest.ranks}"
            )
        self._keep_memory(ranks)
        self.manifest.memory_command = command
        self.save()

    def _keep_memory(self, ranks: list[Part]) -> None:
        require_instrumented(ranks)
        for rank, part in enumerate(ranks):
            if "exited" not in part.facts:
                cause = part.facts.get("failure", "it did not exit normally")
                raise ForetraceError(f"the memory trace of rank {rank} is incomplete: {cause}")
        threads = [len(list(part.folder.glob("*.ftm"))) for part in ranks]
        with staged(self.folder / _MEMORY) as draft:
            draft.mkdir()
            for rank, part in enumerate(ranks):
                for thread in range(threads[rank]):
                    link_or_copy(part.folder / f"{thread}.ftm", draft / f"{rank}.{thread}.ftm")
        self.manifest.memory_threads = threads


def require_instrumented(ranks: list[Part]) -> None:
    if not any("instrumented" in part.facts for part in ranks):
        raise ForetraceError(
            f"no memory trace: {ranks[0].facts['program']} holds no code built with "
            "`foretrace cc` or `foretrace c++`"
        )
