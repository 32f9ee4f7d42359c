"""Writes outputs so that they appear complete or not at all."""

import os
import re
import shutil
import signal
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from foretrace.base.errors import ForetraceError

# The name of an unfinished output, which a process that is killed by SIGKILL leaves behind.
_DRAFT = re.compile(r"\..+\.[0-9a-f]{8}\.partial")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


def _exchange(one: Path, other: Path) -> None:
    """Swaps two folders. That is atomic, except on file systems such as NFS."""
    import ctypes

    at_working_folder, exchange = -100, 2
    arguments = (at_working_folder, bytes(one), at_working_folder, bytes(other), exchange)
    if (renameat2 := getattr(ctypes.CDLL(None), "renameat2", None)) and not renameat2(*arguments):
        return
    aside = other.rename(one.with_suffix(".old"))
    try:
        one.rename(other)
    finally:
        aside.rename(one if other.exists() else other)


@contextmanager
def _removed_afterwards(draft: Path) -> Iterator[None]:
    """Removes the draft at the end, and also on SIGTERM, with which batch systems end a job."""
    owner = os.getpid()

    def end(number: int, _frame: object) -> None:
        if os.getpid() == owner:
            _remove(draft)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_main = threading.current_thread() is threading.main_thread()
    if handles := is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, end)
    try:
        yield
    finally:
        _remove(draft)
        if handles:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields an unused path beside `target`. What is written there replaces `target` on success."""
    place = Path(os.path.realpath(target))
    draft = place.with_name(f".{place.name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        if os.path.lexists(place) and not (place.is_file() or place.is_dir()):
            raise ForetraceError(f"{target}: cannot write (it is neither a file nor a folder)")
        place.parent.mkdir(parents=True, exist_ok=True)
        with _removed_afterwards(draft):
            yield draft
            if draft.is_dir() and place.is_dir():
                _exchange(draft, place)
            else:
                draft.replace(place)
    except OSError as error:
        raise ForetraceError(f"{target}: cannot write ({error.strerror or error})") from error
    except ForetraceError as error:
        error.args = (str(error).replace(str(draft), str(target)),)
        raise


def check_writable(target: Path) -> None:
    """Refuses an output in a place that cannot hold it, before the work that would make it."""
    place = Path(os.path.realpath(target))
    above = next(filter(os.path.exists, place.parents), place)
    if not above.is_dir():
        raise ForetraceError(f"{target}: cannot write ({above} is not a folder)")
    if not os.access(above, os.W_OK):
        raise ForetraceError(f"{target}: cannot write (no permission for {above})")


def check_replaceable(
    folder: Path, kind: str, marker: str, ours: Collection[str] | None = None
) -> None:
    """Refuses an output folder unless it is empty, or has the file `marker` of an earlier output.

    If the whole folder will be replaced, `ours` lists the other files that it may hold.
    """
    if not folder.exists():
        return
    names = {path.name for path in folder.iterdir()} if folder.is_dir() else {folder.name}
    names = {name for name in names if not _DRAFT.fullmatch(name)}
    if names and not (folder / marker).is_file():
        raise ForetraceError(f"{folder}: exists and is not a {kind}; move it, or write elsewhere")
    if ours is not None and (others := sorted(names - {marker, *ours})):
        raise ForetraceError(
            f"{folder}: also holds {others[0]}, which replacing the {kind} would delete; move it, "
            "or write elsewhere"
        )
