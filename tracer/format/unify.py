"""Merges the files that the processes of a timing run wrote into one OTF2 archive.

The event files are not rewritten. Each gets OTF2 mapping tables, which translate its process's
local ids into the archive's global ids.
"""

import os
import shutil
import struct
from collections.abc import Callable
from pathlib import Path

from foretrace.tracer.format import _native
from foretrace.tracer.format.handles import Handles
from foretrace.tracer.format.parts import Part

ANCHOR = "traces.otf2"
ARCHIVE_FILES = ("traces", "traces.def", ANCHOR)

_CHUNK_HEADER = struct.Struct("<2sQQ")
_CHUNK_START, _FILE_END = b"\x03\x42", b"\x02\x01"

_Offsets = list[tuple[int, int]]


def _salvage(path: Path) -> int:
    """Repair the end of a killed process's event file, and return its number of events.

    The file is repaired in place, because the disk may be full.
    """
    chunk = _native.EVENT_CHUNK_BYTES
    with path.open("r+b" if path.exists() else "w+b") as file:
        start = max(file.seek(0, os.SEEK_END) - 1, 0) // chunk * chunk
        before = 0
        if start:
            file.seek(start - chunk)
            before = _CHUNK_HEADER.unpack(file.read(_CHUNK_HEADER.size))[2]
        file.seek(start + _CHUNK_HEADER.size)
        length, events = _native.whole_events(file.read())
        file.seek(start)
        file.write(_CHUNK_HEADER.pack(_CHUNK_START, before + 1, before + events))
        file.seek(length, os.SEEK_CUR)
        file.write(_FILE_END)
        file.truncate()
    return int(before + events)


def link_or_copy(original: Path, target: Path) -> None:
    """Hard-link or copy a file. The original stays, so that an interrupted merge can be rerun."""
    try:
        os.link(original, target)
    except OSError:
        shutil.copyfile(original, target)


def unaligned_hosts(ranks: list[Part]) -> set[str]:
    """Return the hosts whose clock offset from rank 0's host was not measured."""
    measured = {part.host for part in ranks if part.clock_offsets}
    return {part.host for part in ranks} - measured - {ranks[0].host}


def _clock_offsets(ranks: list[Part]) -> dict[str, _Offsets]:
    """Return the (time, offset) points that convert each host's timestamps to rank 0's clock.

    A host without measured offsets is aligned by its system clock (CLOCK_REALTIME).
    """
    calendar = ranks[0].facts["calendar_offset_ns"]
    found = {part.host: [(0, part.facts["calendar_offset_ns"] - calendar)] for part in ranks}
    found |= {part.host: part.clock_offsets for part in ranks if part.clock_offsets}
    # libotf2 interpolates between the points, so a constant offset needs two points.
    lines = {
        host: points if len(points) > 1 else [points[0], (points[0][0] + 1, points[0][1])]
        for host, points in found.items()
    }
    return lines | {ranks[0].host: []}


def _aligned(time: int, offsets: _Offsets) -> int:
    if not offsets:
        return time
    (start, first), (end, last) = offsets[0], offsets[-1]
    return time + first + (last - first) * (time - start) // (end - start)


def _write_locations(writer: _native.DefinitionsWriter, ranks: list[Part], folder: Path) -> None:
    nodes = {host: writer.node(host) for host in dict.fromkeys(part.host for part in ranks)}
    uses_mpi = "rank" in ranks[0].facts
    for rank, part in enumerate(ranks):
        process = writer.process(f"MPI Rank {rank}" if uses_mpi else "Process", nodes[part.host])
        for thread, events in sorted(({0: None} | part.events).items()):
            original = part.folder / f"{thread}.evt"
            count = _salvage(original) if events is None else events
            link_or_copy(original, folder / "traces" / f"{thread << 32 | rank}.evt")
            name = f"Thread {thread}" if thread else "Master thread"
            writer.location(thread << 32 | rank, name, count, process)
    if uses_mpi:
        writer.world(list(range(len(ranks))))


def write_archive(
    ranks: list[Part], folder: Path, creator: str, ended_ns: int, label: Callable[[Part, str], str]
) -> None:
    """Write the ranks' OTF2 archive into `folder`.

    `ended_ns` is a time since the Unix epoch by which all ranks had ended. `label` gives the
    archive's string for a process's string, which may be a call path.
    """
    tables = (len(p.strings) + len(p.communicators) + len(p.windows) + len(p.files) for p in ranks)
    writer = _native.DefinitionsWriter(str(folder), creator, max(len(ranks), *tables))
    offsets = _clock_offsets(ranks)
    latest = ended_ns - ranks[0].facts["calendar_offset_ns"]
    first = min(_aligned(part.facts["start_ns"], offsets[part.host]) for part in ranks)
    last = max(
        _aligned(part.facts["end_ns"], offsets[part.host]) if part.is_complete else latest
        for part in ranks
    )
    writer.clock(10**9, first, max(last - first, 0))
    _write_locations(writer, ranks, folder)

    distinct = dict.fromkeys(region for part in ranks for region in part.regions)
    regions = {region: writer.region(*region) for region in distinct}
    handles = Handles(writer, len(ranks))
    for rank, part in enumerate(ranks):
        texts = (label(part, text) for text in part.strings)
        ids = [list(map(writer.string, texts)), [regions[region] for region in part.regions]]
        ids += handles.of(part)
        for thread in {0, *part.events}:
            writer.mappings(thread << 32 | rank, ids, offsets[part.host])
    writer.close()
