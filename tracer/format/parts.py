"""Reads the parts of a recording: each recorded process's folder and log of definitions."""

import json
import stat
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice

Address = tuple[str, int]
"""A code address: the path of a program or library, and an address within that file."""


class Code(NamedTuple):
    """An `Address`, and where its function starts. That is 0 if it is unknown."""

    object: str
    address: int
    function: int


class UninstrumentedError(ForetraceError):
    """Nothing was traced, and tracing the program as a binary may be the remedy."""


@dataclass
class Part:
    """What one recorded process wrote: its folder, and the contents of its log."""

    folder: Path
    facts: dict[str, Any] = field(default_factory=dict)
    """The values that a process logs once, such as its host, its rank and how it ended."""
    strings: list[str] = field(default_factory=list)
    regions: list[tuple[str, int]] = field(default_factory=list)
    communicators: list[dict[str, Any]] = field(default_factory=list)
    groups: list[list[list[int]]] = field(default_factory=list)
    windows: list[int] = field(default_factory=list)
    """The communicator of each RMA window."""
    files: list[tuple[str, int]] = field(default_factory=list)
    """The name and the communicator of each MPI-IO file."""
    sites: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The log entry of each call site, by the site's name."""
    paths: dict[str, tuple[str, tuple[Code, ...]]] = field(default_factory=dict)
    """The call site and the return addresses of each call path, by the path's string."""
    samples: list[tuple[int, Code, int]] = field(default_factory=list)
    """The number of a call path's string, a place in the work before it, and a count."""
    clock_offsets: list[tuple[int, int]] = field(default_factory=list)
    events: dict[int, int | None] = field(default_factory=dict)
    """Each thread's number of events, or None if its event file was never closed."""

    @property
    def host(self) -> str:
        return str(self.facts["host"]["name"])

    @property
    def is_complete(self) -> bool:
        """Whether the process was recorded to its end, including MPI_Finalize if it used MPI."""
        reached_end = self.facts.get("finalized", "rank" not in self.facts)
        return bool(reached_end) and "end_ns" in self.facts and None not in self.events.values()

    @property
    def is_traced(self) -> bool:
        """Whether the process ran code that a memory run traces."""
        return "instrumented" in self.facts or "emulated" in self.facts

    def address_of(self, text: str) -> Address | None:
        """Return the code address of the call site named `text`, or None if it has none.

        Only unlabelled sites have one. On another rank, the same name may refer to another file.
        """
        site = self.sites.get(text, {})
        return (site["object"], site["address"]) if "object" in site else None

    def take(self, entry: dict[str, Any]) -> None:
        """Add one entry of the process's log to this part."""
        match entry:
            case {"samples": rows}:
                self.samples += [(path, Code(*code), ticks) for path, code, ticks in rows]
            case {"string": text}:
                self.strings.append(text)
                self.sites |= {text: entry} if "callee" in entry else {}
                codes = tuple(Code(*frame) for frame in entry.get("frames", ()))
                self.paths |= {text: (entry["site"], codes)} if codes else {}
            case {"region": name, "role": role}:
                self.regions.append((name, role))
            case {"communicator": _}:
                self.communicators.append(entry)
            case {"group": members}:
                self.groups.append(members)
            case {"window": communicator}:
                self.windows.append(communicator)
            case {"file": name, "on": communicator}:
                self.files.append((name, communicator))
            case {"clock": [time, offset]}:
                self.clock_offsets.append((time, offset))
            case {"stream": thread} | {"closed": thread}:
                self.events[thread] = entry.get("events")
            case _:
                self.facts |= entry


def refuse_links(*paths: Path) -> None:
    """Raise an error if a path is a symbolic link or a special file.

    A recording may come from anyone, and a link in it could make merging read or write any file.
    """
    for path in paths:
        try:
            mode = path.lstat().st_mode
        except FileNotFoundError:
            continue
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            raise ForetraceError(
                f"{path}: is a link or a special file, so the recording was not merged or changed"
            )


def _read_part(log: Path) -> Part:
    refuse_links(log.parent, *log.parent.iterdir())
    part = Part(log.parent)
    if log.with_name("crashed").exists():
        part.facts["failure"] = "it crashed"
    if (failure := log.with_name("failure")).exists():
        part.facts["failure"] = failure.read_text(encoding="utf-8", errors="replace")
    # The last line may be incomplete if the process was killed.
    lines = log.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]
    for number, line in enumerate(lines, 1):
        try:
            part.take(json.loads(line))
        except (ValueError, TypeError, RecursionError) as error:
            raise ForetraceError(f"{log}:{number}: damaged ({error})") from error
    # A thread's number becomes part of a file name, so it must be an integer.
    if not all(isinstance(thread, int) for thread in part.events):
        raise ForetraceError(f"{log}: damaged (a thread's number is not an integer)")
    return part


def read_ranks(folder: Path) -> tuple[list[Part], list[Notice]]:
    """Return the parts of one run in rank order, and warnings about processes left out."""
    parts = [_read_part(log) for log in sorted(folder.glob("*/definitions.jsonl"))]
    parts = [part for part in parts if "host" in part.facts]
    # A wrapper that was emulated, and then replaced itself with the program, has left a part too.
    parts = [
        p for p in parts if "emulated" not in p.facts or p.facts.keys() & {"rank", "exited"}
    ] or parts
    spawned = sum("spawned" in part.facts for part in parts)
    parts = [part for part in parts if "spawned" not in part.facts]
    ranks = sorted((part for part in parts if "rank" in part.facts), key=lambda p: p.facts["rank"])
    others = Counter(part.facts["program"] for part in parts if "rank" not in part.facts)
    programs = ", ".join(f"{count} of {name}" for name, count in others.items())
    if not parts:
        raise UninstrumentedError(
            "nothing was recorded: no process called MPI_Init through the recorder or held code "
            "built with `foretrace cc`. Usually the program is statically linked, failed to start, "
            "was built without MPI, or uses another MPI library than the recorder (choose that "
            "with --mpi); or a script clears LD_PRELOAD."
        )
    if any(part.regions for part in parts) and not ranks:
        raise ForetraceError("nothing was recorded: no process completed MPI_Init")
    if not ranks:
        if len(parts) > 1:
            raise ForetraceError(
                f"the command ran {len(parts)} traced processes without MPI ({programs}); "
                "a recording holds one MPI job or one process"
            )
        return parts, []

    numbers = [part.facts["rank"] for part in ranks]
    if len(set(numbers)) < len(numbers):
        raise ForetraceError(
            f"the command ran {numbers.count(numbers[0])} MPI jobs, but a recording holds one. "
            "A launcher of another MPI library can cause this by starting each rank as a job."
        )
    expected = ranks[0].facts["ranks"]
    if len(ranks) != expected:
        missing = min(set(range(len(ranks) + 1)) - set(numbers))
        raise ForetraceError(
            f"only {len(ranks)} of {expected} ranks were recorded (rank {missing} was not). Have "
            "the launcher pass LD_PRELOAD and the FORETRACE_ variables on to every node."
        )
    left_out = [f"Processes without MPI were left out: {programs}."] if others else []
    if spawned:
        subject = "process was" if spawned == 1 else "processes were"
        left_out.append(f"{spawned} spawned {subject} left out.")
    return ranks, [Notice("left-out-processes", text) for text in left_out]
