"""Runs the points of a sweep or a curve in local processes or on Dask, and yields their answers."""

import logging
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

from foretrace.base.cores import usual_workers
from foretrace.base.errors import ForetraceError
from foretrace.studies.executor import forks

if TYPE_CHECKING:
    from distributed import Client

Say = Callable[[str], None]
Key = TypeVar("Key")
Answer = dict[str, Any]
Solve = Callable[[Any], Answer]
"""Runs a point. It is a function of a module, so that other hosts can import it."""
Answers = Generator[tuple[Key, Answer], None, None]
_KILLED = "the point's worker was killed, perhaps because it ran out of memory"
_CONNECTING_S, _PATIENCE_S = 10, 2
_ENCRYPTED = {"tls", "wss"}


def _or_error(answer: Solve, point: Any) -> Answer:
    """Returns the point's answer, or only an `error` if it fails."""
    try:
        return answer(point)
    except ForetraceError as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": "out of memory"}


def _in_pool(
    points: dict[Key, Any], answer: Solve, waiting: deque[Key], lost: list[Key], workers: int
) -> Answers[Key]:
    """Runs the waiting points in a process pool, and yields their answers.

    If a worker is killed, the function adds the keys of the running points to `lost`, and returns.
    """
    running: dict[Future[Answer], Key] = {}
    try:
        with forks(workers) as submit:
            while waiting or running:
                while waiting and len(running) < workers:
                    running[submit(answer, points[waiting[0]])] = waiting[0]
                    waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running[future], future.result()
                    del running[future]
    except BrokenProcessPool:
        lost += running.values()


def _locally(points: dict[Key, Any], answer: Solve) -> Answers[Key]:
    """Runs the points in local processes, and yields each key with its answer.

    When a worker is killed, each interrupted point is run again alone, to find the one that fails.
    """
    waiting = deque(points)
    while waiting:
        interrupted: list[Key] = []
        yield from _in_pool(
            points, answer, waiting, interrupted, min(usual_workers(), len(waiting))
        )
        for retried in interrupted:
            killed: list[Key] = []
            yield from _in_pool(points, answer, deque([retried]), killed, 1)
            yield from ((key, {"error": _KILLED}) for key in killed)


def _connect(address: str, say: Say) -> "Client":
    """Connects to a Dask scheduler, with TLS unless the address names another protocol."""
    import distributed

    protocol, _, place = address.rpartition("://")
    protocol = protocol or "tls"
    if protocol not in _ENCRYPTED:
        say(
            f"warning: {address} is neither authenticated nor encrypted, so whoever reaches it can "
            "run code as you. docs/sweeps.md shows how to use tls://."
        )
    elif not distributed.Security().get_connection_args("client")["ssl_context"]:
        raise ForetraceError(
            f"{address}: TLS needs the cluster's certificates. Set "
            "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, __CLIENT__CERT and __CLIENT__KEY as in "
            f"docs/sweeps.md, or give tcp://{place} for a cluster without TLS."
        )
    return distributed.Client(f"{protocol}://{place}", timeout=_CONNECTING_S, set_as_default=False)


def _next_done(done: "SimpleQueue[Any]", client: "Client", address: str, say: Say) -> Any:
    """Returns the next finished future, and tells the user if the cluster has no workers.

    That is not an error, because a batch system may take hours to start the workers.
    """
    has_said = False
    while True:
        with suppress(Empty):
            return done.get(timeout=_PATIENCE_S)
        has_workers = bool(client.nthreads())
        if not (has_workers or has_said):
            say(
                f"{address} has no workers. Foretrace waits until some start. Ctrl-C stops it, "
                "and a sweep keeps its finished points."
            )
        has_said = not has_workers


def _on_cluster(points: dict[Key, Any], answer: Solve, address: str, say: Say) -> Answers[Key]:
    """Runs the points on the Dask cluster at `address`, and yields each key with its answer."""
    try:
        import distributed
    except ImportError:
        raise ForetraceError("--scheduler needs Dask: pip install 'foretrace[cluster]'") from None
    # Dask would log a traceback for a lost connection, which the error below already reports.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = _connect(address, say)
    except (OSError, ValueError, RuntimeError) as error:
        raise ForetraceError(f"{address}: no Dask scheduler answers ({error})") from error
    with client:
        keys = dict(zip(client.map(answer, [*points.values()], pure=False), points, strict=True))
        done: SimpleQueue[Any] = SimpleQueue()
        for future in keys:
            future.add_done_callback(done.put)
        for _ in points:
            try:
                future = _next_done(done, client, address, say)
                found = future.result()
            except distributed.KilledWorker:
                found = {"error": _KILLED}
            except Exception as error:
                raise ForetraceError(
                    f"{address}: {type(error).__name__}: {error}. The scheduler and its workers "
                    "must stay up, and have this version of Foretrace. A sweep keeps its finished "
                    "points."
                ) from error
            yield keys[future], found


def answers(points: dict[Key, Any], answer: Solve, scheduler: str | None, say: Say) -> Answers[Key]:
    """Yields each point's key and answer as it finishes. Closing this stops the workers."""
    answer = partial(_or_error, answer)
    if scheduler and points:
        return _on_cluster(points, answer, scheduler, say)
    return _locally(points, answer)
