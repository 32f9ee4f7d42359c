"""Outputs that appear whole or not at all."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from foretrace.base.errors import ForetraceError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a free path beside `target`; what is made there replaces `target` on success."""
    place = target.resolve()
    draft = place.with_name(f".{place.name[:100]}.{os.urandom(4).hex()}.partial")
    retired = draft.with_suffix(".old")
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if draft.is_dir() and place.is_dir():
            place.rename(retired)
        draft.replace(place)
    except OSError as error:
        raise ForetraceError(f"{target}: cannot write ({error.strerror or error})") from error
    finally:
        if retired.exists() and not place.exists():
            retired.rename(place)
        for leftover in (draft, retired):
            if leftover.is_dir():
                shutil.rmtree(leftover, ignore_errors=True)
            elif leftover.exists():
                leftover.unlink()


def check_replaceable(
    folder: Path, kind: str, marker: str, ours: Collection[str] | None = None
) -> None:
    """Refuse an output folder unless it is empty, or `marker` shows an earlier output in it.

    Where the folder will be replaced whole, `ours` names all else that it may hold.
    """
    if not folder.exists():
        return
    names = {path.name for path in folder.iterdir()} if folder.is_dir() else {folder.name}
    if names and not (folder / marker).is_file():
        raise ForetraceError(f"{folder}: exists and is not a {kind}; move it, or write elsewhere")
    if ours is not None and (others := sorted(names - {marker, *ours})):
        raise ForetraceError(
            f"{folder}: also holds {others[0]}, which replacing the {kind} would delete; move it, "
            "or write elsewhere"
        )
