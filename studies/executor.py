"""Runs independent replays in parallel, with one process per core."""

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
from functools import partial
from typing import Any, TypeVar

from foretrace.base.cores import WORKERS, usual_workers
from foretrace.base.errors import ForetraceError

Answer = TypeVar("Answer")
Progress = Callable[[str, int, int], None]
"""A progress callback. It takes the activity's name, the tasks finished, and the total of tasks."""

_PR_SET_PDEATHSIG = 1
# Forked workers inherit the tasks here, along with the traces that the tasks have mapped.
_inherited: Sequence[Callable[[], Any]] = ()


def _begin(tasks: Sequence[Callable[[], Any]], parent: int) -> None:
    global _inherited
    _inherited = tasks
    os.environ[WORKERS] = "1"  # the other cores have workers of their own
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Exit with the parent. An orphaned worker would wait forever, and keep its output and locks
    # open.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)


def _run(nth: int) -> Any:
    return _inherited[nth]()


@contextmanager
def forks(
    workers: int, inherited: Sequence[Callable[[], Any]] = ()
) -> Iterator[Callable[..., Future[Any]]]:
    """Yields the `submit` function of a pool of forked workers.

    If the `with` block raises an exception, the workers are killed.
    """
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, _begin, (inherited, os.getpid()))

    def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with warnings.catch_warnings():
            # Forking is safe: the only other threads are NumPy's and Arrow's, and no task uses
            # them.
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


@contextmanager
def _watching_for_kills(what: str) -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool as error:
        raise ForetraceError(
            f"{what}: a replay was killed, perhaps because it ran out of memory; set "
            "FORETRACE_WORKERS=1 to run one replay at a time"
        ) from error


@dataclass(frozen=True)
class Executor:
    """Runs lists of tasks in forked processes, and reports their progress."""

    progress: Progress = lambda _what, _done, _count: None

    def run(self, what: str, tasks: Sequence[Callable[[], Answer]]) -> list[Answer]:
        """Runs the tasks, and returns their results in order. The results must be picklable."""
        workers = min(usual_workers(), len(tasks))
        self.progress(what, 0, len(tasks))
        if workers > 1 and self.forks_here:
            return self._in_forks(what, tasks, workers)
        answers = []
        for task in tasks:
            answers.append(task())
            self.progress(what, len(answers), len(tasks))
        return answers

    @contextmanager
    def aside(
        self, what: str, task: Callable[["Executor"], Answer]
    ) -> Iterator[Callable[[], Answer]]:
        """Runs a task beside the `with` block, and yields a function to call once for its
        result, which must be picklable."""
        if (workers := usual_workers()) == 1 or not self.forks_here:
            yield partial(task, self)
            return

        def on_half_the_cores() -> Answer:
            os.environ[WORKERS] = str(workers // 2)
            return task(Executor())

        with _watching_for_kills(what), forks(1, [on_half_the_cores]) as submit:
            yield submit(_run, 0).result

    @property
    def forks_here(self) -> bool:
        return not multiprocessing.current_process().daemon

    def _in_forks(
        self, what: str, tasks: Sequence[Callable[[], Answer]], workers: int
    ) -> list[Answer]:
        with _watching_for_kills(what), forks(workers, tasks) as submit:
            futures = [submit(_run, nth) for nth in range(len(tasks))]
            for done, future in enumerate(as_completed(futures), 1):
                future.result()
                self.progress(what, done, len(tasks))
        return [future.result() for future in futures]
