"""Runs the replays of an explanation or a report on a Dask cluster.

Their tasks hold native objects, which cannot be sent. So each worker runs the same study as the
client, once, and is given the answers to every list of tasks but the last. It then has that list
too, and runs the tasks that it is asked for.
"""

import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Any

from foretrace.base.errors import ForetraceError
from foretrace.studies.executor import Answer, Executor, Progress
from foretrace.studies.workers import Say, answers

Study = Callable[[Executor], object]
"""Can be pickled, and hands the same lists of tasks to its executor wherever it runs."""
_Stage = list[Any] | ForetraceError
"""How one list of tasks ended."""


class _Superseded(BaseException):
    pass


@dataclass(frozen=True)
class _Pausing(Executor):
    """Hands each list of tasks to another thread, and waits for its answers."""

    asked: SimpleQueue[Any] = field(default_factory=SimpleQueue)
    told: SimpleQueue[Any] = field(default_factory=SimpleQueue)
    forks_here = False

    def run(self, what: str, tasks: Sequence[Callable[[], Answer]]) -> list[Answer]:
        self.asked.put((what, tasks))
        if isinstance(stage := self.told.get(), BaseException):
            raise stage
        return list(stage)


class _Copy:
    """A worker's run of one study."""

    def __init__(self, name: str, study: Study) -> None:
        self.name, self.executor, self.stages = name, _Pausing(), 0
        threading.Thread(target=self._run, args=[study], daemon=True).start()
        self.what, self.tasks = self.executor.asked.get()

    def _run(self, study: Study) -> None:
        try:
            study(self.executor)
            ending = "it needs fewer replays"
        except _Superseded:
            return
        except Exception as error:
            ending = str(error)
        self.executor.asked.put((ending, None))

    def catch_up(self, earlier: list[_Stage]) -> None:
        while self.stages < len(earlier) and self.tasks is not None:
            self.executor.told.put(earlier[self.stages])
            self.stages += 1
            self.what, self.tasks = self.executor.asked.get()


_copies: list[_Copy] = []
_one_at_a_time = threading.Lock()


def _answer(
    name: str, study: Study, earlier: list[_Stage], what: str, count: int, nth: int
) -> dict[str, Any]:
    with _one_at_a_time:
        if _copies and (_copies[0].name != name or _copies[0].stages > len(earlier)):
            _copies.pop().executor.told.put(_Superseded())
        if not _copies:
            _copies.append(_Copy(name, study))
        copy = _copies[0]
        copy.catch_up(earlier)
        if copy.tasks is None or (copy.what, len(copy.tasks)) != (what, count):
            return {"differs": copy.what if copy.tasks is None else "it needs other replays"}
        return {"answer": copy.tasks[nth]()}


class ClusterError(OSError):
    """The cluster failed, and not the study, so no part of the study is to take it for its own."""


@dataclass(frozen=True, kw_only=True)
class _OnCluster(Executor):
    study: Study
    address: str
    say: Say
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    earlier: list[_Stage] = field(default_factory=list)
    forks_here = False

    def run(self, what: str, tasks: Sequence[Callable[[], Answer]]) -> list[Answer]:
        solve = partial(_answer, self.name, self.study, [*self.earlier], what, len(tasks))
        points, found = {nth: nth for nth in range(len(tasks))}, {}
        self.progress(what, 0, len(tasks))
        try:
            with closing(answers(points, solve, self.address, self.say)) as coming:
                for nth, answer in coming:
                    found[nth] = answer
                    self.progress(what, len(found), len(tasks))
        except ForetraceError as error:
            raise ClusterError(error) from error
        for _, answer in sorted(found.items()):
            if "differs" in answer:
                raise ClusterError(
                    f"{self.address}: a worker cannot repeat the study: {answer['differs']}. "
                    "Workers need this version of Foretrace, and the same files at the same paths."
                )
            if "error" in answer:
                self.earlier.append(failure := ForetraceError(answer["error"]))
                raise failure
        self.earlier.append(stage := [found[nth]["answer"] for nth in points])
        return [*stage]


def executor_for(study: Study, scheduler: str | None, progress: Progress, say: Say) -> Executor:
    """Returns the executor with which to run the study: on the scheduler if there is one."""
    if not scheduler:
        return Executor(progress)
    said: set[str] = set()

    def say_once(text: str) -> None:
        if text not in said:
            said.add(text)
            say(text)

    return _OnCluster(progress, study=study, address=scheduler, say=say_once)
