"""Splits a replay into shards, which threads or MPI processes run in step."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from foretrace.base.errors import ForetraceError
from foretrace.replay import _native


class RunShard(Protocol):
    """Runs one shard of a replay, or without a post the whole replay."""

    def __call__(
        self, fabric: _native.Fabric, post: _native.Post | None = None
    ) -> _native.Outcome: ...


class Processes(Protocol):
    """The part of an mpi4py communicator that a replay uses."""

    @property
    def rank(self) -> int: ...
    @property
    def size(self) -> int: ...
    def alltoall(self, sendobj: Any, /) -> list[Any]: ...


class _ElsewhereError(Exception):
    """The text of an error came in place of a process's mail."""


class _CommonError(ForetraceError):
    """All processes raise this one."""


def _on_threads(run: RunShard, fabrics: list[_native.Fabric]) -> _native.Outcome | None:
    """Runs a shard on each fabric. Returns None if the replay has to run as a whole."""
    room = _native.MailRoom(len(fabrics))
    own, others = room.post(0), []
    with ThreadPoolExecutor(len(fabrics) - 1) as pool:
        try:
            others = [pool.submit(run, fabrics[n], room.post(n)) for n in range(1, len(fabrics))]
            with suppress(ForetraceError):
                return run(fabrics[0], own)
        finally:
            own.abandon()
    for other in others:
        with suppress(ForetraceError):
            other.result()
    return None


def in_fastest_way(
    run: RunShard,
    options: _native.ReplayOptions,
    fabric: _native.Fabric,
    others: Iterable[_native.Fabric],
    if_not_express: Callable[[], object] | None,
    *,
    has_shards: bool,
) -> _native.Outcome:
    """Runs a replay that may be split over threads, each of which needs a fabric of its own.

    Express with fixed times is faster on one thread than shards are on two, so it comes first.
    For a network model without shards, any express replay comes first.
    """
    use = _native.ExpressUse
    options.express, later = (
        (use.ONLY_FIXED, use.NOT_FIXED) if has_shards else (use.ONLY, use.NEVER)
    )
    with suppress(ForetraceError):
        return run(fabric)
    if if_not_express:
        if_not_express()
    options.express, options.may_give_up = later, True
    fabrics = [fabric, *others]
    return (len(fabrics) > 1 and _on_threads(run, fabrics)) or run(fabric)


def _carry(processes: Processes, mail: list[bytes] | list[str]) -> list[bytes]:
    received = processes.alltoall(mail)
    for each in received:
        if isinstance(each, str):
            raise _ElsewhereError(each)
    return received


@contextmanager
def failing_together(processes: Processes) -> Iterator[None]:
    """Raises an error of one process in all of them, which would otherwise wait for its mail."""
    try:
        try:
            yield
        except (_ElsewhereError, _CommonError):
            raise
        except Exception as error:
            is_plain = isinstance(error, ForetraceError | OSError)
            text = str(error) if is_plain else f"process {processes.rank}: {error!r}"
            _carry(processes, [text] * processes.size)
        _carry(processes, [b""] * processes.size)
    except _ElsewhereError as failure:
        raise _CommonError(str(failure)) from None


def unsplit(cause: str, way_out: str = "") -> ForetraceError:
    """Returns the error for a replay that processes cannot share."""
    advice = f"{way_out}, or run it in one" if way_out else "run it in one"
    return ForetraceError(f"the replay cannot be split over processes, because {cause}; {advice}")


def on_processes(run: RunShard, fabric: _native.Fabric, processes: Processes) -> _native.Outcome:
    """Runs this process's shard. Every process gets the whole outcome."""
    post = _native.CarriedPost(processes.rank, processes.size, lambda mail: _carry(processes, mail))
    try:
        return run(fabric, post)
    except ForetraceError as error:
        raise unsplit(str(error)) from None
