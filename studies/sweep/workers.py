"""Runs points in local processes or on a Dask cluster, and yields each as it ends."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool

from foretrace.base.errors import ForetraceError
from foretrace.studies.executor import forks, usual_workers
from foretrace.studies.sweep.point import Answer, Point, answer

Answers = Generator[tuple[str, Answer], None, None]
_KILLED = "its worker was killed, perhaps for want of memory"
_CONNECTING_S = 10


def _in_pool(
    points: dict[str, Point], waiting: deque[str], lost: list[str], workers: int
) -> Answers:
    """Ends when a worker is killed. The keys that were under way are then in `lost`."""
    running: dict[Future[Answer], str] = {}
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


def locally(points: dict[str, Point]) -> Answers:
    """A point whose worker is killed runs again, alone."""
    waiting = deque(points)
    while waiting:
        suspects: list[str] = []
        yield from _in_pool(points, waiting, suspects, min(usual_workers(), len(waiting)))
        for suspect in suspects:
            guilty: list[str] = []
            yield from _in_pool(points, deque([suspect]), guilty, 1)
            yield from ((key, {"error": _KILLED}) for key in guilty)


def on_cluster(points: dict[str, Point], address: str) -> Answers:
    try:
        import distributed
    except ImportError:
        raise ForetraceError("--scheduler needs Dask: pip install 'foretrace[cluster]'") from None
    try:
        client = distributed.Client(address, timeout=_CONNECTING_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ForetraceError(f"{address}: no Dask scheduler answers ({error})") from error
    with client:
        futures = client.map(answer, [*points.values()], pure=False)
        keys = dict(zip(futures, points, strict=True))
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                found = future.result()
            except distributed.KilledWorker:
                found = {"error": _KILLED}
            except Exception as error:
                raise ForetraceError(
                    f"{address}: {type(error).__name__}: {error}. The scheduler and its workers "
                    "must stay up, and have this Foretrace. Finished points are kept."
                ) from error
            yield keys[future], found
