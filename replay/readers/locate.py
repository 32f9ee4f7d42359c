"""Finds the files that a TRACE argument stands for."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from foretrace.base.errors import ForetraceError
from foretrace.base.input_files import check_inside, checked_names
from foretrace.replay import _native
from foretrace.replay.readers import dumpi_files
from foretrace.tracer.format import MANIFEST

if TYPE_CHECKING:
    from foretrace.tracer.format.recording import Recording

_WHAT_IS_A_TRACE = (
    "give a recording's folder, an OTF2 anchor file (.otf2), a DUMPI .meta file, or the folder of "
    "an OTF2 or DUMPI trace"
)


@dataclass(frozen=True)
class Located:
    """The format and the files of a trace, and its recording if Foretrace made it."""

    format: str
    files: list[str]
    """For OTF2, the anchor file comes first. For DUMPI, there is one file for each rank."""
    recording: "Recording | None" = None


def _archive_files(anchor: Path) -> list[str]:
    locations, root = anchor.with_suffix(""), anchor.resolve().parent
    try:
        check_inside(anchor.with_suffix(".def"), root)
        check_inside(in_place := anchor.with_suffix(".in_place"), root)
        check_inside(locations, root)
        found = checked_names(locations, root)
        names = sorted(name for name in found if name.endswith((".evt", ".def")))
    except OSError as error:
        raise ForetraceError(
            f"{locations}: cannot read the events of {anchor.name} ({error.strerror})"
        ) from error
    prefix = f"{locations}{os.sep}"
    beside = [anchor.with_suffix(".def"), *filter(os.path.lexists, [in_place])]
    return [str(anchor), *map(str, beside), *(prefix + name for name in names)]


def _checked(files: list[str], root: Path) -> list[str]:
    for link in filter(os.path.islink, files):
        check_inside(Path(link), root)
    return files


# For formats with several files: lists all of a trace's files, given the file that the user names.
_ALL_FILES: dict[str, Callable[[Path], list[str]]] = {
    "OTF2": _archive_files,
    "DUMPI": lambda meta: _checked(dumpi_files.of_meta(meta), meta.resolve().parent),
}


def _entry_file(folder: Path) -> Path | None:
    for suffix, name in sorted(_native.TRACE_FORMATS.items(), key=lambda each: each[1] != "OTF2"):
        found = sorted(folder.glob(f"*{suffix}"))
        if len(found) > 1:
            names = ", ".join(path.name for path in found)
            raise ForetraceError(f"{folder}: holds several {name} traces ({names}); name one")
        if found:
            return found[0]
    return None


def may_be_trace(path: Path) -> bool:
    """Return False only for an existing file whose suffix belongs to no trace format."""
    return not path.is_file() or path.suffix.lower() in {*_native.TRACE_FORMATS, ".json", ".bin"}


def locate(path: Path) -> Located:
    """Return the format and the files of the trace at `path`, which is a file or a folder."""
    try:
        os.fspath(path).encode()
    except UnicodeEncodeError:
        raise ForetraceError(f"{path!a}: a trace's path must be valid UTF-8") from None
    if not path.exists():
        raise ForetraceError(f"{path}: no such file or folder")
    folder = path if path.is_dir() else path.parent
    if (folder / MANIFEST).exists() and (path == folder or path.name in {MANIFEST, "traces.otf2"}):
        from foretrace.tracer.format.recording import Recording

        recording = Recording.open(folder)
        return Located("OTF2", _archive_files(recording.anchor), recording)
    entry = _entry_file(folder) if path == folder else path
    if entry is None:
        if files := dumpi_files.in_folder(folder):
            return Located("DUMPI", _checked(files, folder))
        raise ForetraceError(f"{path}: holds no trace; {_WHAT_IS_A_TRACE}")
    # libotf2 accepts the suffix .otf2 only in lower case.
    if (name := _native.TRACE_FORMATS.get(entry.suffix.lower())) and (
        name != "OTF2" or entry.suffix.islower()
    ):
        return Located(name, _ALL_FILES[name](entry) if name in _ALL_FILES else [str(entry)])
    raise ForetraceError(f"{path}: not a trace; {_WHAT_IS_A_TRACE}")
