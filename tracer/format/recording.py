"""A recording's folder and its manifest. docs/formats.md describes both."""

import fcntl
import os
import re
import shlex
import shutil
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, Self

from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice, warning_fields
from foretrace.base.output import staged
from foretrace.base.readable import counted
from foretrace.base.versioned import read_versioned, validated, write_versioned
from foretrace.tracer.format import MANIFEST, _native
from foretrace.tracer.format.code_profile import PROFILE_FILE
from foretrace.tracer.format.cores import CODE_FILE, CORES_FILE
from foretrace.tracer.format.distortions import distortions, untraced_warning
from foretrace.tracer.format.host import Host, this_host
from foretrace.tracer.format.naming import FindPlaces, Naming
from foretrace.tracer.format.parts import (
    Part,
    UninstrumentedError,
    read_ranks,
    refuse_links,
)
from foretrace.tracer.format.unify import ANCHOR, ARCHIVE_FILES, link_or_copy, write_archive

VERSION = 1
_MEMORY, _EVENT_PARTS, _MEMORY_PARTS, _LOCK = "memory", "parts", "memory-parts", "lock"
CONTENTS = (*ARCHIVE_FILES, PROFILE_FILE, _MEMORY, _EVENT_PARTS, _MEMORY_PARTS, _LOCK)
_MOST_THREADS = 2**20
_FORKED = Notice(
    "left-out-processes",
    "A process that the program forked ran traced code, which the memory trace leaves out.",
)
# The exceptions that merging raises if a field in a process's log is missing or invalid.
_DAMAGE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct.error)
Memory = Literal["exact", "sampled"]
DescribeCode = Callable[[list[Part], Path], None]
"""Writes the files that describe the machine code of emulated ranks into a folder."""


def _cannot_describe(_ranks: list[Part], _folder: Path) -> None:
    raise ForetraceError("`record` ended before it had decoded the machine code; record again")


class UnmergedError(ForetraceError):
    """The OTF2 archive could not be written, although the processes' parts are intact."""


@dataclass
class Manifest:
    """The contents of recording.json, which describes how and where a run was recorded."""

    command: list[str]
    creator: str
    timed: bool = True
    """False if the events come from a memory run, whose tracing distorts all timestamps."""
    clock: Literal["wall", "cpu"] = "wall"
    recorder: Literal["foretrace", "scorep"] = "foretrace"
    """The tool that recorded the timing run."""
    ranks: int = 0
    """The number of ranks, or 0 until the processes' parts have been merged."""
    complete: bool = False
    host: Host | None = None
    """The host that rank 0 ran on."""
    rank_nodes: list[int] = field(default_factory=list)
    ranks_per_node: int = 0
    """The ranks per node that the program was shown, or 0 if it saw its real nodes."""
    rank_peak_bytes: list[int] = field(default_factory=list)
    """The peak resident memory of each rank. The list is empty if that was not measured."""
    counts_faults: bool = False
    """Whether the events have each compute interval's page faults and system time."""
    memory_mode: Memory = "exact"
    memory_command: list[str] | None = None
    """The command of the memory run, if that was a separate run."""
    memory_threads: list[int] = field(default_factory=list)
    """For each rank, the number of threads that have a memory trace."""
    untraced_ranks: list[int] = field(default_factory=list)
    """The ranks whose memory traces are empty, because they ran no instrumented code."""
    has_machine_code: bool = False
    """Whether any rank was traced as a binary, under Valgrind."""
    memory_callees: dict[str, str] = field(default_factory=dict)
    """The MPI function at each call site, for pairing with a timing run that lacks call sites."""
    warnings: list[str] = field(default_factory=list)
    warning_codes: list[str] = field(default_factory=list)

    @property
    def notices(self) -> list[Notice]:
        """The stored warnings, with their codes.

        Foretrace 0.1 stored no codes. Only "crowded-cores" affects later steps, so only that code
        is recovered from the text.
        """
        codes = self.warning_codes or [
            "crowded-cores" if " while recording" in text else "uncoded" for text in self.warnings
        ]
        return [*map(Notice, codes, self.warnings)]

    @notices.setter
    def notices(self, notices: list[Notice]) -> None:
        self.warnings, self.warning_codes = warning_fields(notices).values()

    def all_warnings(self) -> list[Notice]:
        """Return the stored warnings, preceded by any warnings about the memory run."""
        untraced = [untraced_warning(self.untraced_ranks)] if self.untraced_ranks else []
        if not self.memory_command or self.memory_command == self.command:
            return [*untraced, *self.notices]
        return [
            Notice(
                "other-memory-command",
                f"The memory run's command ({shlex.join(self.memory_command)}) is not the timing "
                "run's. Unless both runs did the same work, the modelled compute times are wrong.",
            ),
            *untraced,
            *self.notices,
        ]

    def __post_init__(self) -> None:
        if len(self.rank_nodes) != self.ranks or len(self.memory_threads) not in {0, self.ranks}:
            raise ValueError("rank_nodes and memory_threads need an entry for each rank")
        if not 0 <= self.ranks_per_node < 2**31:
            raise ValueError("ranks_per_node must be from 0 to 2^31 - 1")
        if len(self.rank_peak_bytes) not in {0, self.ranks}:
            raise ValueError("rank_peak_bytes needs an entry for each rank, or none")
        if not all(0 < threads <= _MOST_THREADS for threads in self.memory_threads):
            raise ValueError(f"memory_threads must be from 1 to {_MOST_THREADS}")


@dataclass
class Recording:
    """A folder that `foretrace record` wrote, with its manifest."""

    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open a recording, and first merge its parts if `record` was killed before it could."""
        path = folder / MANIFEST
        fields = read_versioned(path, "recording", VERSION)
        recording = cls(folder, validated(path, Manifest, fields))
        if not recording.manifest.ranks:
            with recording.locked():
                try:
                    if recording.manifest.recorder == "scorep":
                        recording.adopt_score_p_trace()
                    else:
                        recording.merge_events()
                except (ForetraceError, OSError) as error:
                    raise ForetraceError(f"{folder}: unfinished recording: {error}") from error
                except _DAMAGE as error:
                    raise ForetraceError(
                        f"{recording.event_parts}: damaged ({error!r:.200})"
                    ) from error
        return recording

    @property
    def anchor(self) -> Path:
        return self.folder / ANCHOR

    @property
    def event_parts(self) -> Path:
        return self.folder / _EVENT_PARTS

    @property
    def score_p_experiment(self) -> Path:
        return self.event_parts / "scorep"

    @property
    def memory_parts(self) -> Path:
        return self.folder / _MEMORY_PARTS

    def memory_traces(self) -> list[list[Path]]:
        """Return the memory trace files by rank and thread, or [] without a memory run."""
        return [
            [self.folder / _MEMORY / f"{rank}.{thread}.ftm" for thread in range(threads)]
            for rank, threads in enumerate(self.manifest.memory_threads)
        ]

    @property
    def code_files(self) -> list[Path]:
        """The module of the machine code, and the cores' tables. Both are absent without any."""
        names = (CODE_FILE, CORES_FILE) if self.manifest.has_machine_code else ()
        return [self.folder / _MEMORY / name for name in names]

    def save(self) -> None:
        """Write the manifest."""
        write_versioned(self.folder / MANIFEST, "recording", VERSION, asdict(self.manifest))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the recording, so that no other process merges parts that are being written."""
        refuse_links(*(self.folder / name for name in (MANIFEST, *CONTENTS)))
        path = self.folder / _LOCK
        with path.open("a") as lock:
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

    def merge_events(
        self,
        find_places: FindPlaces = lambda _: {},
        describe_code: DescribeCode = _cannot_describe,
    ) -> list[Part]:
        """Merge the processes' event files into the OTF2 archive, and return the ranks' parts.

        `find_places` returns the functions and the source lines of addresses.
        """
        ranks, warnings = read_ranks(self.event_parts)
        draft = self.event_parts / "archive"
        refuse_links(draft)
        if draft.exists():
            shutil.rmtree(draft)
        ended_ns, naming = time.time_ns(), Naming(ranks, find_places)
        try:
            write_archive(ranks, draft, self.manifest.creator, ended_ns, naming.label)
            naming.profile().write(self.folder)
        except ForetraceError as error:
            raise UnmergedError(error) from error
        self._take_archive(draft)

        nodes = {host: node for node, host in enumerate(dict.fromkeys(p.host for p in ranks))}
        manifest = self.manifest
        manifest.ranks = len(ranks)
        manifest.complete = all(part.is_complete for part in ranks)
        manifest.counts_faults = "counts_faults" in ranks[0].facts
        manifest.host = Host.from_json(ranks[0].facts["host"])
        manifest.rank_nodes = [nodes[part.host] for part in ranks]
        peaks = [part.facts.get("peak_bytes", 0) for part in ranks]
        manifest.rank_peak_bytes = peaks if all(peaks) else []
        manifest.notices = [*warnings, *distortions(ranks, manifest.clock)]
        if not manifest.timed and manifest.complete:
            self._keep_memory(ranks, describe_code)
        self.save()
        shutil.rmtree(self.event_parts)
        return ranks

    def adopt_score_p_trace(self) -> None:
        """Move the trace that Score-P wrote into the recording, and complete the manifest."""
        experiment = self.score_p_experiment
        refuse_links(experiment, *(experiment / name for name in ARCHIVE_FILES))
        if not (experiment / ANCHOR).is_file() and not self.anchor.is_file():
            raise ForetraceError(
                "Score-P wrote no trace. The program must be built with Score-P or be named in the "
                "command. It must use Score-P's MPI library and a language binding that Score-P "
                "supports, and must exit normally."
            )
        self._take_archive(experiment)
        hosts = _native.hosts_of_ranks(str(self.anchor))
        nodes = {host: node for node, host in enumerate(dict.fromkeys(hosts))}
        manifest = self.manifest
        manifest.ranks, manifest.complete, manifest.host = len(hosts), True, this_host()
        manifest.rank_nodes = [nodes[host] for host in hosts]
        if len(nodes) > 1:
            text = "The recording describes the launcher's host, not the hosts of the ranks."
            manifest.notices = [Notice("launchers-host", text)]
        elif len(hosts) > (cpus := len(os.sched_getaffinity(0))):
            manifest.notices = [
                Notice(
                    "crowded-cores",
                    f"{len(hosts)} ranks shared {counted(cpus, 'CPU')} while recording, so "
                    "predicted times are too long.",
                )
            ]
        self.save()
        shutil.rmtree(self.event_parts)

    def _take_archive(self, folder: Path) -> None:
        """Move the archive from `folder` into the recording, with the anchor file last.

        Files that an interrupted attempt has already moved are skipped.
        """
        if (folder / ARCHIVE_FILES[0]).exists():
            shutil.rmtree(self.folder / ARCHIVE_FILES[0], ignore_errors=True)
        for name in ARCHIVE_FILES:
            if (folder / name).exists():
                (folder / name).replace(self.folder / name)

    def merge_memory(self, command: list[str], mode: Memory, describe_code: DescribeCode) -> None:
        """Add the memory traces of a separate memory run to the recording."""
        ranks, _ = read_ranks(self.memory_parts)
        if len(ranks) != self.manifest.ranks:
            raise ForetraceError(
                f"the memory run had {counted(len(ranks), 'rank')} and the timing run "
                f"{self.manifest.ranks}"
            )
        self._keep_memory(ranks, describe_code)
        self.manifest.memory_command, self.manifest.memory_mode = command, mode
        self.save()

    def _keep_memory(self, ranks: list[Part], describe_code: DescribeCode) -> None:
        require_instrumented(ranks)
        emulated = [part for part in ranks if "emulated" in part.facts]
        for rank, part in enumerate(ranks):
            is_collected = "emulated" not in part.facts or (part.folder / "blocks").exists()
            if "exited" not in part.facts or not is_collected:
                cause = part.facts.get("failure", "it did not exit normally")
                raise ForetraceError(f"the memory trace of rank {rank} is incomplete: {cause}")
        threads = [len(list(part.folder.glob("*.ftm"))) for part in ranks]
        with staged(self.folder / _MEMORY) as draft:
            draft.mkdir()
            for rank, part in enumerate(ranks):
                for thread in range(threads[rank]):
                    link_or_copy(part.folder / f"{thread}.ftm", draft / f"{rank}.{thread}.ftm")
            if emulated:
                describe_code(emulated, draft)
            if self.manifest.memory_threads:
                # If this process is killed, the old run's manifest must not describe the new files.
                self.manifest.memory_threads, self.manifest.memory_command = [], None
                self.save()
        self.manifest.memory_threads, self.manifest.has_machine_code = threads, bool(emulated)
        self.manifest.untraced_ranks = [
            rank for rank, part in enumerate(ranks) if not part.is_traced
        ]
        if any((part.folder / "forked").exists() for part in ranks):
            self.manifest.notices = [*dict.fromkeys([_FORKED, *self.manifest.notices])]
        if self.manifest.recorder == "scorep":
            self.manifest.memory_callees = {
                name: site["callee"] for part in ranks for name, site in part.sites.items()
            }


def check_nothing_added(folder: Path) -> None:
    """Raise an error if replacing a recording would delete files that were added to it."""
    for path in (*folder.glob(f"{ARCHIVE_FILES[0]}/*"), *folder.glob(f"{_MEMORY}/*")):
        if not (
            re.fullmatch(r"[\d.]+\.(evt|def|ftm)", path.name)
            or path.name in {CODE_FILE, CORES_FILE}
        ):
            raise ForetraceError(f"{path}: replacing the recording would delete this; move it")


def require_instrumented(ranks: list[Part]) -> None:
    """Raise an error unless at least one rank ran instrumented code."""
    if not any(part.is_traced for part in ranks):
        raise UninstrumentedError(
            f"no memory trace: {ranks[0].facts['program']} holds no code built with "
            "`foretrace cc`, `c++` or `fc`"
        )
