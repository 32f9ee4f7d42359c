"""A cache of bounded size for files derived from traces, keyed by each trace's content."""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from foretrace.base.cache_folder import cache_folder
from foretrace.base.errors import ForetraceError
from foretrace.base.output import staged
from foretrace.replay import _native

LIMIT_BYTES = 4 * 2**30
# A file changed this recently could change again without its timestamps showing it.
_SETTLED_NS = 2 * 10**9
_BLOCK_BYTES = 2**20

Opened = TypeVar("Opened")


def _blocks(path: str) -> Iterator[bytes]:
    try:
        if not stat.S_ISREG((status := os.stat(path)).st_mode):
            raise ForetraceError(f"{path}: not a regular file")
        with open(path, "rb", buffering=0) as file:
            yield os.fsencode(f"{os.path.basename(path)}\0{status.st_size}\0")
            while block := file.read(min(status.st_size + 1, _BLOCK_BYTES)):
                yield block
    except OSError as error:
        raise ForetraceError(f"{path}: cannot read ({error.strerror})") from error


def _hash_contents(files: Sequence[str]) -> str:
    """A second thread hashes one batch of blocks while this one reads the next."""
    digest, batch = hashlib.sha256(), bytearray()
    with ThreadPoolExecutor(1) as pool:
        hashing = pool.submit(digest.update, b"")
        for path in files:
            for block in _blocks(path):
                batch += block
                if len(batch) >= 2 * _BLOCK_BYTES:
                    hashing.result()
                    hashing, batch = pool.submit(digest.update, batch), bytearray()
    digest.update(batch)
    return digest.hexdigest()[:32]


def content_key(files: Sequence[str]) -> str:
    """Return a hash of the files' contents, cached until the file system shows a change."""
    paths = os.fsencode("\0".join([*files, ""]))
    marks, changed_ns = _native.stamp_files(paths)
    name = hashlib.sha256(paths + marks).hexdigest()[:32]
    note = cache_folder("traces") / f"{name}.key"
    with suppress(OSError, ValueError):
        if len(key := note.read_text()) == 32 and key.isalnum():
            return key
    settled = time.time_ns() - changed_ns > _SETTLED_NS
    key = _hash_contents(files)
    if settled:
        with staged(note) as draft:
            draft.write_text(key)
    return key


def _evict(newest: Path) -> None:
    """Delete the least recently used entries beyond LIMIT_BYTES, tolerating concurrent runs."""
    entries = []
    for path in newest.parent.iterdir():
        with suppress(OSError):
            entries.append((path.stat(), path))
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += status.st_size
        if total > LIMIT_BYTES and path != newest:
            path.unlink(missing_ok=True)


def cached(name: str, build: Callable[[str], None], open_entry: Callable[[str], Opened]) -> Opened:
    """Open the cache entry `name`, building it first if it is absent or damaged."""
    # An entry needs no format version, because its name identifies the native module's build.
    core = os.stat(_native.__file__)
    path = cache_folder("traces") / f"{core.st_size:x}{core.st_mtime_ns:x}-{name}"
    with suppress(OSError, ForetraceError):
        os.utime(path)
        return open_entry(str(path))
    with staged(path) as draft:
        build(str(draft))
        entry = open_entry(str(draft))
    _evict(path)
    return entry
