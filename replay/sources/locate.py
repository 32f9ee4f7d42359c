"""Finds the files that a TRACE argument stands for."""

import os
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.tracer.format.recording import MANIFEST, Recording

_WHAT_IS_A_TRACE = "give a recording's folder, an OTF2 anchor file (.otf2) or its folder"


def locate(path: Path) -> tuple[Path, Recording | None]:
    """The OTF2 anchor file, and the recording that it belongs to, if any."""
    try:
        os.fspath(path).encode()
    except UnicodeEncodeError:
        raise ForetraceError(f"{path!a}: a trace's path must be valid UTF-8") from None
    if not path.exists():
        raise ForetraceError(f"{path}: no such file or folder")
    folder = path if path.is_dir() else path.parent
    if (folder / MANIFEST).exists() and (path == folder or path.name in {MANIFEST, "traces.otf2"}):
        recording = Recording.open(folder)
        return recording.anchor, recording
    if path != folder:
        if path.suffix != ".otf2":
            raise ForetraceError(f"{path}: not a trace; {_WHAT_IS_A_TRACE}")
        return path, None
    anchors = sorted(folder.glob("*.otf2"))
    if len(anchors) > 1:
        names = ", ".join(anchor.name for anchor in anchors)
        raise ForetraceError(f"{path}: holds several OTF2 archives ({names}); name one")
    if not anchors:
        raise ForetraceError(f"{path}: holds no trace; {_WHAT_IS_A_TRACE}")
    return anchors[0], None


def archive_files(anchor: Path) -> list[str]:
    locations = anchor.with_suffix("")
    try:
        names = sorted(name for name in os.listdir(locations) if name.endswith((".evt", ".def")))
    except OSError as error:
        raise ForetraceError(
            f"{locations}: cannot read the events of {anchor.name} ({error.strerror})"
        ) from error
    prefix = f"{locations}{os.sep}"
    return [str(anchor), str(anchor.with_suffix(".def")), *(prefix + name for name in names)]
