"""Lets a caller follow how far the replays on its thread are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watch = Callable[[float], None]
"""Is called with the share of a replay that is done: 0 at its start, 1 at its end, and some
hundred times a second in between. An exception stops the replay."""

_watch = ContextVar[Watch | None]("watch", default=None)
current_watch = _watch.get


@contextmanager
def watched_by(watch: Watch | None) -> Iterator[None]:
    token = _watch.set(watch)
    try:
        yield
    finally:
        _watch.reset(token)
