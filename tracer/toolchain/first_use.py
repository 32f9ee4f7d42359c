"""Builds something on first use, and keeps it in the cache folder."""

import fcntl
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from foretrace.base.cache_folder import cache_folder
from foretrace.base.output import staged


def built_once(name: str, recipe: object, title: str, build: Callable[[Path], None]) -> Path:
    """The file or folder that `build` makes. Concurrent callers wait for one build.

    `recipe` holds all that the result depends on, and its hash becomes part of the name.
    """
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:20]
    made = cache_folder("builds") / Path(name).with_stem(f"{Path(name).stem}-{key}")
    if not made.exists():
        with made.with_suffix(".lock").open("w") as lock:
            # Some parallel file systems have no locks. Each caller then builds its own draft.
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not made.exists():
                print(f"foretrace: building {title} (first use only)", file=sys.stderr)
                with staged(made) as draft:
                    build(draft)
    return made
