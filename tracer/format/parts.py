"""Reads what each recorded process left: its folder and its log of definitions."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foretrace.base.errors import ForetraceError


@dataclass
class Part:
    folder: Path
    facts: dict[str, Any] = field(default_factory=dict)
    """What a process states once, such as its host, its rank and how it ended."""
    strings: list[str] = field(default_factory=list)
    regions: list[tuple[str, int]] = field(default_factory=list)
    communicators: list[dict[str, Any]] = field(default_factory=list)
    events: dict[int, int | None] = field(default_factory=dict)
    """The number of events of each stream; None if it was never closed."""

    @property
    def host(self) -> str:
        return str(self.facts["host"]["name"])

    @property
    def is_complete(self) -> bool:
        reached_end = "finalized" in self.facts or "rank" not in self.facts
        return reached_end and "end_ns" in self.facts and None not in self.events.values()


def _read_part(log: Path) -> Part:
    part = Part(log.parent)
    # A kill can cut the last line short.
    lines = log.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]
    for number, line in enumerate(lines, 1):
        try:
            entry = json.loads(line)
        except ValueError as error:
            raise ForetraceError(f"{log}:{number}: damaged ({error})") from error
        if "string" in entry:
            part.strings.append(entry["string"])
        elif "region" in entry:
            part.regions.append((entry["region"], entry["role"]))
        elif "communicator" in entry:
            part.communicators.append(entry)
        elif "stream" in entry:
            part.events[entry["stream"]] = None
        elif "closed" in entry:
            part.events[entry["closed"]] = entry["events"]
        else:
            part.facts |= entry
    return part


def read_ranks(folder: Path) -> tuple[list[Part], list[str]]:
    """The parts of one run in rank order, and warnings about processes that were left out."""
    parts = [_read_part(log) for log in sorted(folder.glob("*/definitions.jsonl"))]
    parts = [part for part in parts if "host" in part.facts]
    ranks = sorted((part for part in parts if "rank" in part.facts), key=lambda p: p.facts["rank"])
    others = Counter(part.facts["program"] for part in parts if "rank" not in part.facts)
    programs = ", ".join(f"{count} of {name}" for name, count in others.items())
    if not parts:
        raise ForetraceError(
            "nothing was recorded: no process called MPI_Init through the recorder or held code "
            "built with `foretrace cc`. The usual causes are a statically linked program, a script "
            "that clears LD_PRELOAD, Fortran MPI calls, and a program that failed to start."
        )
    if any(part.regions for part in parts) and not ranks:
        raise ForetraceError("nothing was recorded: no process got through MPI_Init")
    if not ranks:
        if len(parts) > 1:
            raise ForetraceError(
                f"the command ran {len(parts)} instrumented processes without MPI ({programs}); "
                "a recording holds one MPI job or one process"
            )
        return parts, []

    numbers = [part.facts["rank"] for part in ranks]
    if len(set(numbers)) < len(numbers):
        raise ForetraceError(
            f"the command ran {numbers.count(numbers[0])} MPI jobs, or a launcher of another MPI "
            "started its ranks as jobs of their own; a recording holds one job"
        )
    expected = ranks[0].facts["ranks"]
    if len(ranks) != expected:
        missing = min(set(range(len(ranks) + 1)) - set(numbers))
        raise ForetraceError(
            f"only {len(ranks)} of {expected} ranks were recorded (rank {missing} was not). Have "
            "the launcher pass LD_PRELOAD and the FORETRACE_ variables on to every node."
        )
    return ranks, [f"Processes without MPI were left out: {programs}."] if others else []
