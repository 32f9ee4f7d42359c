"""Reads the files that users write, and checks the paths that such files name."""

import itertools
import os
import re
from functools import partial
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from foretrace.base.errors import ForetraceError

# The first encoding in which the bytes are valid is taken, however unlikely the text looks in it.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def read_bytes(path: Path, kind: str, most_mib: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"".join(itertools.islice(iter(partial(file.read, 2**20), b""), most_mib + 1))
    except OSError as error:
        raise ForetraceError(f"{path}: cannot read ({error.strerror})") from error
    if len(data) > most_mib << 20:
        raise ForetraceError(f"{path}: larger than the limit of {most_mib} MiB for a {kind}")
    return data


def read_text(path: Path, kind: str, most_mib: int = 1) -> str:
    """Returns the text of a file in UTF-8, UTF-16 or Windows' code page, with Unix line endings."""
    data = read_bytes(path, kind, most_mib)
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    text = str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)))
    return re.sub(r"\r\n?", "\n", text)


def is_inside(path: Path, folder: Path) -> bool:
    """Returns whether the path is in the folder, after following all symbolic links."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def inside_folder(file: Path, name: str) -> Path:
    """Resolves a path that `file` names. Raises ValueError if it is outside the file's folder."""
    if "\0" in name or not is_inside(file.parent / name, file.parent):
        raise ValueError(f"{name[:200]!r} must be in this file's folder")
    return file.parent / name


def checked_names(folder: Path, root: Path) -> list[str]:
    """Lists a folder, and refuses a link in it that leads out of `root`."""
    entries = list(os.scandir(folder))
    for link in filter(os.DirEntry.is_symlink, entries):
        check_inside(Path(link), root)
    return [entry.name for entry in entries]


def check_inside(path: Path, root: Path) -> None:
    if not is_inside(path, root):
        raise ForetraceError(
            f"{path}: is a link that leads out of {root}, which is not followed; `cp -rL` makes "
            "a copy without links"
        )
