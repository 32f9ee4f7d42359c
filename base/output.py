"""Outputs that appear whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foretrace.base.errors import ForetraceError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a free path beside `target`; what is made there replaces `target` on success."""
    place = target.resolve()
    draft = place.with_name(f".{place.name[:100]}.{secrets.token_hex(4)}.partial")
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


def check_replaceable(folder: Path, marker: str, kind: str) -> None:
    """Refuse an output folder that holds anything but an earlier output of the same kind."""
    if not folder.exists() or (folder / marker).is_file():
        return
    if not folder.is_dir() or any(folder.iterdir()):
        raise ForetraceError(f"{folder}: exists and is not a {kind}; choose another path with -o")
