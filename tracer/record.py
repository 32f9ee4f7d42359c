"""Records a command: a timing run, a memory run, or both."""

import secrets
import shutil
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.base.output import check_replaceable, staged
from foretrace.base.readable import counted
from foretrace.tracer.format.recording import (
    CONTENTS,
    MANIFEST,
    Manifest,
    Recording,
    require_instrumented,
)
from foretrace.tracer.launch import launch
from foretrace.tracer.toolchain.mpi import infer_mpi, named_mpi
from foretrace.tracer.toolchain.runtime import runtime_library


class RecordingError(ForetraceError):
    """The program ran, but the recording is not what was asked for."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status or 1


def _say(text: str) -> None:
    print(f"foretrace: {text}", file=sys.stderr, flush=True)


def _as_text(command: Sequence[str]) -> list[str]:
    return [word.encode(errors="replace").decode() for word in command]


def _library(command: Sequence[str], mpi: str | None) -> Path:
    if shutil.which(command[0]) is None:
        raise ForetraceError(f"cannot run {command[0]}: not found, or not executable")
    return runtime_library(named_mpi(mpi) if mpi else infer_mpi(command))


def _memory_run(recording: Recording, command: Sequence[str], library: Path) -> int:
    shutil.rmtree(recording.memory_parts, ignore_errors=True)
    status = launch(command, library, recording.memory_parts, events=False, memory=True)
    try:
        if status != 0:
            raise ForetraceError(f"the memory run ended with status {status}")
        recording.merge_memory(_as_text(command))
    except ForetraceError as error:
        raise RecordingError(f"{error}. The timing run is kept.", status) from error
    finally:
        shutil.rmtree(recording.memory_parts, ignore_errors=True)
    return status


def _first_run(recording: Recording, library: Path, *, memory_follows: bool) -> int:
    manifest = recording.manifest
    status = launch(
        manifest.command, library, recording.event_parts, events=True, memory=not manifest.timed
    )
    try:
        ranks = recording.merge_events()
    except ForetraceError as error:
        raise RecordingError(str(error), status) from error
    if not memory_follows:
        return status
    try:
        if status != 0:
            raise ForetraceError(f"no memory run, because the program ended with status {status}")
        require_instrumented(ranks)
    except ForetraceError as error:
        raise RecordingError(f"{error}. The timing run is kept.", status) from error
    return status


def _conclude(recording: Recording, folder: Path) -> None:
    manifest = recording.manifest
    for warning in manifest.all_warnings():
        _say(f"warning: {warning}")
    ranks = counted(manifest.ranks, "rank")
    _say(f"recorded {ranks}{' with memory traces' if manifest.memory_threads else ''} in {folder}")


def record(
    command: Sequence[str],
    folder: Path,
    *,
    force: bool = False,
    memory: bool = False,
    once: bool = False,
    mpi: str | None = None,
) -> int:
    """Record `command` into `folder`, and return the program's exit status."""
    replacing = (folder / MANIFEST).exists()
    if replacing and not force:
        raise ForetraceError(f"{folder}: holds a recording; --force replaces it, -o names another")
    check_replaceable(folder, "recording", MANIFEST, CONTENTS)
    library = _library(command, mpi)

    # An earlier recording stays until there is a whole new one to take its place.
    place = folder.resolve()
    work = place.with_name(f"{place.name}.new-{secrets.token_hex(3)}") if replacing else place
    existed = work.exists()
    creator = f"Foretrace {metadata.version('foretrace')}"
    recording = Recording(work, Manifest(_as_text(command), creator, timed=not once))
    recording.save()
    twice = memory and not once
    try:
        with recording.locked():
            if twice:
                _say("the program runs twice: once for timing, then slower for its memory trace")
            status = _first_run(recording, library, memory_follows=twice)
            if twice:
                _say("starting the memory run")
                status = _memory_run(recording, command, library)
    except RecordingError:
        if not recording.manifest.complete or (once and not recording.manifest.memory_threads):
            shutil.rmtree(work)
            if existed:
                work.mkdir()
        raise
    finally:
        if replacing and recording.manifest.complete and work.exists():
            with staged(folder) as draft:
                work.rename(draft)
    _conclude(recording, work if replacing and work.exists() else folder)
    return status


def pair(
    command: Sequence[str], folder: Path, *, force: bool = False, mpi: str | None = None
) -> int:
    """Add a memory run of `command` to the recording in `folder`."""
    if not (folder / MANIFEST).is_file():
        raise ForetraceError(f"{folder}: not a recording (it has no {MANIFEST})")
    recording = Recording.open(folder)
    if recording.manifest.memory_threads and not force:
        raise ForetraceError(f"{folder}: already has a memory run; --force replaces it")
    library = _library(command, mpi)
    with recording.locked():
        status = _memory_run(recording, command, library)
    _conclude(recording, folder)
    return status
