"""Room on the disk that a recording is written to."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_RESERVED_BYTES = 2 * 2**20
_PROBE_BYTES = 2**16


@dataclass
class Disk:
    full: str | None = None
    """Says so, if it was full when the run ended."""


def _fill(path: Path, size: int) -> OSError | None:
    """With bytes that a file system cannot compress. Only writing shows what a quota leaves."""
    try:
        path.write_bytes(secrets.token_bytes(size))
    except OSError as error:
        return error
    return None


@contextmanager
def room_to_merge(folder: Path) -> Iterator[Disk]:
    """Make the folder of a run, and hold some room back, so that a run that fills it is kept."""
    reserve, probe, disk = folder / "reserve", folder / "probe", Disk()
    folder.mkdir()
    # The run gets at least half of what there is.
    _fill(reserve, 2 * _RESERVED_BYTES)
    with suppress(OSError):
        os.truncate(reserve, reserve.stat().st_size // 2)
    try:
        yield disk
        error = _fill(probe, _PROBE_BYTES)
        if error and error.errno in {errno.ENOSPC, errno.EDQUOT}:
            disk.full = f"the disk that holds {folder.parent} is full ({error.strerror})"
    finally:
        reserve.unlink(missing_ok=True)
        probe.unlink(missing_ok=True)
