"""Runs independent replays side by side, one process for each core."""

import ctypes
import multiprocessing
import os
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from foretrace.base.errors import ForetraceError

Answer = TypeVar("Answer")
Progress = Callable[[str, int, int], None]
"""Takes what is being done, how many of its tasks are done, and how many there are."""

_MOST_WORKERS = 16
_PR_SET_PDEATHSIG = 1
# Workers are forks, so they find the tasks here, with the traces that those have mapped.
_inherited: Sequence[Callable[[], Any]] = ()


def _begin(tasks: Sequence[Callable[[], Any]], parent: int) -> None:
    global _inherited
    _inherited = tasks
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A worker whose parent was killed would wait for ever, and hold its output and locks open.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)


def _run(nth: int) -> Any:
    return _inherited[nth]()


def usual_workers() -> int:
    given = os.environ.get("FORETRACE_WORKERS", "")
    if given and not (given.isascii() and given.isdigit() and int(given[:9]) > 0):
        raise ForetraceError(f"FORETRACE_WORKERS must be a whole number from 1, not {given!r}")
    return int(given[:9]) if given else min(len(os.sched_getaffinity(0)), _MOST_WORKERS)


@contextmanager
def forks(
    workers: int, inherited: Sequence[Callable[[], Any]] = ()
) -> Iterator[Callable[..., Future[Any]]]:
    """Yields the `submit` of a pool, whose workers are killed if the block ends early."""
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, _begin, (inherited, os.getpid()))

    def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with warnings.catch_warnings():
            # The other threads are the idle ones of NumPy and Arrow, which no task uses.
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
            return pool.submit(function, *arguments)

    try:
        yield submit
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown()


@dataclass(frozen=True)
class Executor:
    progress: Progress = lambda _what, _done, _count: None

    def run(self, what: str, tasks: Sequence[Callable[[], Answer]]) -> list[Answer]:
        """The answers are in the order of the tasks, and must be fit to pickle."""
        workers = min(usual_workers(), len(tasks))
        self.progress(what, 0, len(tasks))
        if workers > 1 and not multiprocessing.current_process().daemon:
            return self._in_forks(what, tasks, workers)
        answers = []
        for task in tasks:
            answers.append(task())
            self.progress(what, len(answers), len(tasks))
        return answers

    def _in_forks(
        self, what: str, tasks: Sequence[Callable[[], Answer]], workers: int
    ) -> list[Answer]:
        try:
            with forks(workers, tasks) as submit:
                futures = [submit(_run, nth) for nth in range(len(tasks))]
                for done, future in enumerate(as_completed(futures), 1):
                    future.result()
                    self.progress(what, done, len(tasks))
        except BrokenProcessPool as error:
            raise ForetraceError(
                f"{what}: a replay was killed, perhaps for want of memory; FORETRACE_WORKERS=1 "
                "runs one at a time"
            ) from error
        return [future.result() for future in futures]
