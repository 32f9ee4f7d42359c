"""Merges the parts of a timing run into one OTF2 archive.

Event files stay as the ranks wrote them. Each gets mapping tables from its process's own ids.
"""

import os
import shutil
import struct
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foretrace.tracer.format import _native
from foretrace.tracer.format.parts import Part

ANCHOR = "traces.otf2"
ARCHIVE_FILES = ("traces", "traces.def", ANCHOR)

_Members = tuple[range, ...]
_CHUNK_HEADER = struct.Struct("<2sQQ")
_CHUNK_START, _FILE_END = b"\x03\x42", b"\x02\x01"


def _members(runs: list[list[int]]) -> _Members:
    # Only processes outside MPI_COMM_WORLD repeat, and so have a step of 0.
    return tuple(
        range(first, first + count * step, step) if step else range(-count, 0)
        for first, count, step in runs
    )


@dataclass
class _Communicators:
    """Communicators by identity: parent, members, and how many such the process made before.

    Making one is collective, so all of its members arrive at the same identity.
    """

    writer: _native.DefinitionsWriter
    groups: dict[_Members, int] = field(default_factory=dict)
    ids: dict[tuple[Any, ...], int] = field(default_factory=dict)

    def _group(self, members: _Members) -> int:
        if members not in self.groups:
            ranks = [rank for run in members for rank in run]
            self.groups[members] = self.writer.group([rank for rank in ranks if rank >= 0])
        return self.groups[members]

    def of(self, part: Part) -> list[int]:
        mapped: list[int] = []
        made: Counter[tuple[Any, ...]] = Counter()
        for entry in part.communicators:
            name = entry["communicator"]
            sides = [_members(entry[side]) for side in ("members", "remote") if side in entry]
            groups = sorted(map(self._group, [()] if name == "MPI_COMM_SELF" else sides))
            parent = mapped[entry["parent"]] if "parent" in entry else None
            kind = (name, parent, *groups)
            made[kind] += 1
            identity = (*kind, made[kind])
            if identity not in self.ids:
                remote = groups[1] if len(groups) > 1 else None
                self.ids[identity] = self.writer.communicator(name, groups[0], remote, parent)
            mapped.append(self.ids[identity])
        return mapped


def _salvage(source: Path, target: Path) -> int:
    """Copy the whole chunks that a dead process had flushed, and end the file properly."""
    chunk = _native.EVENT_CHUNK_BYTES
    kept = source.stat().st_size // chunk * chunk if source.exists() else 0
    events = 0
    if kept:
        shutil.copyfile(source, target)
    with target.open("r+b" if kept else "wb") as file:
        if kept:
            file.seek(kept - chunk)
            events = _CHUNK_HEADER.unpack(file.read(_CHUNK_HEADER.size))[2]
        file.truncate(kept)
        file.seek(kept)
        file.write(_CHUNK_HEADER.pack(_CHUNK_START, events + 1, events) + _FILE_END)
    return events


def link_or_copy(source: Path, target: Path) -> None:
    """The source stays, so that an interrupted merge can be done again."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def _clock_offsets(ranks: list[Part]) -> dict[str, int]:
    """What puts each host's monotonic clock on rank 0's, going by their calendar clocks."""
    calendar = {part.host: part.facts["calendar_offset_ns"] for part in reversed(ranks)}
    return {host: offset - calendar[ranks[0].host] for host, offset in calendar.items()}


def write_archive(ranks: list[Part], folder: Path, creator: str, ended_ns: int) -> None:
    """Write the archive into `folder`. `ended_ns` is the calendar time by which all had ended."""
    largest = max(len(ranks), *(len(p.strings) + len(p.communicators) for p in ranks))
    writer = _native.DefinitionsWriter(str(folder), creator, largest)
    offsets = _clock_offsets(ranks)
    latest = ended_ns - ranks[0].facts["calendar_offset_ns"]
    first = min(part.facts["start_ns"] + offsets[part.host] for part in ranks)
    last = max(
        part.facts["end_ns"] + offsets[part.host] if part.is_complete else latest for part in ranks
    )
    writer.clock(first, max(last - first, 0))

    nodes = {host: writer.node(host) for host in dict.fromkeys(part.host for part in ranks)}
    uses_mpi = "rank" in ranks[0].facts
    for rank, part in enumerate(ranks):
        process = writer.process(f"MPI Rank {rank}" if uses_mpi else "Process", nodes[part.host])
        for stream, events in sorted(({0: None} | part.events).items()):
            source = part.folder / f"stream-{stream}" / "traces" / "0.evt"
            target = folder / "traces" / f"{stream << 32 | rank}.evt"
            if events is not None:
                link_or_copy(source, target)
            count = _salvage(source, target) if events is None else events
            name = f"Thread {stream}" if stream else "Master thread"
            writer.location(stream << 32 | rank, name, count, process)
    if uses_mpi:
        writer.world(list(range(len(ranks))))

    distinct = dict.fromkeys(region for part in ranks for region in part.regions)
    regions = {region: writer.region(*region) for region in distinct}
    communicators = _Communicators(writer)
    for rank, part in enumerate(ranks):
        strings = [writer.string(text) for text in part.strings]
        tables = (strings, [regions[region] for region in part.regions], communicators.of(part))
        for stream in {0, *part.events}:
            writer.mappings(stream << 32 | rank, *tables, offsets[part.host])
    writer.close()
