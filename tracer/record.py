"""Records a command: a timing run, a memory run, or both."""

import secrets
import shutil
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.base.output import check_replaceable, staged
from foretrace.base.readable import counted
from foretrace.tracer.emulation import Emulation, Tracer
from foretrace.tracer.format import MANIFEST
from foretrace.tracer.format.recording import (
    CONTENTS,
    Manifest,
    Memory,
    Recording,
    check_nothing_added,
)
from foretrace.tracer.runs import KeptError, RecordingError, Runs, as_text, say
from foretrace.tracer.toolchain.mpi import mpi_of
from foretrace.tracer.toolchain.runtime import runtime_library


def _require_program(command: Sequence[str]) -> None:
    if shutil.which(command[0]) is None:
        raise ForetraceError(f"cannot run {command[0]}: not found, or not executable")


def _conclude(recording: Recording, folder: Path) -> None:
    manifest = recording.manifest
    for warning in manifest.all_warnings():
        say(f"warning: {warning.text}")
    ranks = counted(manifest.ranks, "rank")
    say(f"recorded {ranks}{' with memory traces' if manifest.memory_threads else ''} in {folder}")


def check_recording_folder(folder: Path, *, force: bool = False) -> None:
    """Raises an error unless a new recording may be written to `folder`."""
    if (folder / MANIFEST).exists() and not force:
        raise ForetraceError(f"{folder}: holds a recording; use another folder or record --force")
    check_replaceable(folder, "recording", MANIFEST, CONTENTS)
    check_nothing_added(folder)


def record(
    command: Sequence[str],
    folder: Path,
    *,
    force: bool = False,
    memory: Memory | None = None,
    once: bool = False,
    mpi: str | None = None,
    cpu_clock: bool = False,
    with_score_p: bool = False,
    ranks_per_node: int = 0,
    tracer: Tracer | None = None,
) -> int:
    """Records `command` into `folder`, and returns the program's exit status."""
    check_recording_folder(folder, force=force)
    replacing = (folder / MANIFEST).exists()
    _require_program(command)
    library = None if with_score_p and not memory else runtime_library(mpi_of(command, mpi))
    emulation = Emulation.of(command, tracer if memory else "pass")

    # An earlier recording is replaced only once the new recording is complete.
    place = folder.resolve()
    work = place.with_name(f"{place.name}.new-{secrets.token_hex(3)}") if replacing else place
    existed = work.exists()
    manifest = Manifest(
        as_text(command),
        f"Foretrace {metadata.version('foretrace')}",
        timed=not once,
        memory_mode=memory or "exact",
        clock="cpu" if cpu_clock else "wall",
        recorder="scorep" if with_score_p else "foretrace",
        ranks_per_node=ranks_per_node,
    )
    recording = Recording(work, manifest)
    recording.save()
    try:
        with recording.locked():
            runs = Runs(recording, command, library, emulation)
            status = runs.twice() if memory and not once else runs.events()
    except KeptError:
        raise
    except RecordingError:
        if not manifest.ranks or (once and not manifest.memory_threads):
            shutil.rmtree(work)
            if existed:
                work.mkdir()
        raise
    finally:
        if replacing and manifest.complete and work.exists():
            with staged(folder) as draft:
                work.rename(draft)
    _conclude(recording, work if replacing and work.exists() else folder)
    if replacing and work.exists():
        say(f"warning: {folder} still holds the earlier recording; the new one is incomplete")
    return status


def pair(
    command: Sequence[str],
    folder: Path,
    memory: Memory,
    *,
    force: bool = False,
    mpi: str | None = None,
    tracer: Tracer | None = None,
) -> int:
    """Adds a memory run of `command` to the recording in `folder`, and returns its exit status."""
    if not (folder / MANIFEST).is_file():
        raise ForetraceError(f"{folder}: not a recording (it has no {MANIFEST})")
    recording = Recording.open(folder)
    if recording.manifest.memory_threads and not force:
        raise ForetraceError(f"{folder}: already has a memory run; --force replaces it")
    _require_program(command)
    library = runtime_library(mpi_of(command, mpi))
    runs = Runs(recording, command, library, Emulation.of(command, tracer))
    with recording.locked():
        status = runs.add_memory(memory)
    _conclude(recording, folder)
    return status
