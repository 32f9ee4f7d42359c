"""Finds the files that a TRACE argument stands for."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from foretrace.base.errors import ForetraceError
from foretrace.base.input_files import check_inside, check_links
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
    files: list[str]
    """An OTF2 archive's start with its anchor; a DUMPI trace has one for each rank."""
    recording: "Recording | None" = None

    def write_ops(self, selection: _native.Selection, target: str) -> None:
        first = self.files[0]
        if first.endswith(".otf2"):
            _native.import_otf2(first, selection, target)
        else:
            _native.import_dumpi(self.files, dumpi_files.is_text(first), selection, target)


def _archive_files(anchor: Path) -> list[str]:
    locations, root = anchor.with_suffix(""), anchor.resolve().parent
    try:
        check_inside(anchor.with_suffix(".def"), root)
        check_inside(in_place := anchor.with_suffix(".in_place"), root)
        check_inside(locations, root)
        check_links(locations, root)
        names = sorted(name for name in os.listdir(locations) if name.endswith((".evt", ".def")))
    except OSError as error:
        raise ForetraceError(
            f"{locations}: cannot read the events of {anchor.name} ({error.strerror})"
        ) from error
    prefix = f"{locations}{os.sep}"
    beside = [anchor.with_suffix(".def"), *filter(os.path.lexists, [in_place])]
    return [str(anchor), *map(str, beside), *(prefix + name for name in names)]


def _dumpi(files: list[str], root: Path) -> Located:
    for link in filter(os.path.islink, files):
        check_inside(Path(link), root)
    return Located(files)


def _entry_file(folder: Path) -> Path | None:
    for suffix, kind in ((".otf2", "OTF2 archives"), (".meta", "DUMPI traces")):
        found = sorted(folder.glob(f"*{suffix}"))
        if len(found) > 1:
            names = ", ".join(path.name for path in found)
            raise ForetraceError(f"{folder}: holds several {kind} ({names}); name one")
        if found:
            return found[0]
    return None


def may_be_trace(path: Path) -> bool:
    """Whether the path is anything but a file with an ending that no trace has."""
    return not path.is_file() or path.suffix.lower() in {".otf2", ".meta", ".json", ".bin"}


def locate(path: Path) -> Located:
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
        return Located(_archive_files(recording.anchor), recording)
    entry = _entry_file(folder) if path == folder else path
    if entry is None:
        if files := dumpi_files.in_folder(folder):
            return _dumpi(files, folder)
        raise ForetraceError(f"{path}: holds no trace; {_WHAT_IS_A_TRACE}")
    if entry.suffix == ".otf2":
        return Located(_archive_files(entry))
    if entry.suffix.lower() == ".meta":
        return _dumpi(dumpi_files.of_meta(entry), entry.resolve().parent)
    raise ForetraceError(f"{path}: not a trace; {_WHAT_IS_A_TRACE}")
