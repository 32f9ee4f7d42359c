"""Runs the further replays of a prediction on threads, beside its main replay."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache

from foretrace.base.cores import usual_workers
from foretrace.base.progress import current_watch, watched_by
from foretrace.replay.prediction.scenario import Scenario

Seconds = Callable[[], float]
"""Returns a replay's predicted time, and waits for it if need be."""
Start = Callable[[Scenario], Seconds]

# Each replay needs memory of its own, which is several hundred MB for this many ranks.
_MOST_RANKS_AT_ONCE = 2**19


def in_turn(scenario: Scenario) -> Seconds:
    """Replays the scenario once its time is asked for."""
    return cache(scenario.seconds)


class _Replay:
    def __init__(self, scenario: Scenario, pool: ThreadPoolExecutor, over: threading.Event) -> None:
        self.share, self.over = 0.0, over
        self.future: Future[float] = pool.submit(self._run, scenario)

    def _note(self, share: float) -> None:
        if self.over.is_set():
            raise CancelledError
        self.share = share

    def _run(self, scenario: Scenario) -> float:
        with watched_by(self._note):
            return scenario.seconds()

    def seconds(self) -> float:
        if watch := current_watch():
            watch(0)
            while wait([self.future], timeout=0.1).not_done:
                watch(self.share % 1)
            watch(1)
        return self.future.result()


def _give_way() -> None:
    """Leaves the main replay, which is often the longest, a core of its own. On Linux, this call
    affects only its thread."""
    os.nice(4)


@contextmanager
def replays_beside(main: Scenario) -> Iterator[Start]:
    """Yields a function that starts a replay. Those still running at the end are stopped."""
    threads = min(usual_workers(), _MOST_RANKS_AT_ONCE // max(main.job.ranks, 1))
    if threads < 2 or main.threads > 1 or main.processes:
        yield in_turn
        return
    pool, over = ThreadPoolExecutor(threads, initializer=_give_way), threading.Event()
    try:
        yield lambda scenario: _Replay(scenario, pool, over).seconds
    finally:
        over.set()
        pool.shutdown(cancel_futures=True)
