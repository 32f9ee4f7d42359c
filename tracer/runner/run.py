"""Writes the runner's file of operations, runs it, and reads what it prints."""

import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from foretrace.base.errors import ForetraceError
from foretrace.base.readable import excerpt
from foretrace.tracer.toolchain.own_programs import built_for

_MARK = "foretrace-runner "
_ENTRY_WORDS = 5

# As in plan.h.
Action = IntEnum(
    "Action",
    "COMPUTE SEND RECEIVE START_SEND START_RECEIVE AWAIT WAIT_ALL BARRIER BCAST ALLREDUCE "
    "ALLGATHER ALLTOALL USE_FILE",
    start=0,
)


@dataclass(frozen=True)
class Part:
    """What one rank of the launcher does."""

    job: int
    position: int
    largest_access: int
    steps: "np.ndarray[Any, Any]"
    """A row for each Step of plan.h."""


@dataclass(frozen=True)
class Runner:
    command: list[str]
    ranks: int
    launcher: str

    def with_rounds(self, rounds: int, *, alone: bool) -> list[str]:
        return [*self.command, str(rounds), str(int(alone))]

    def run(self, rounds: int, *, alone: bool) -> dict[tuple[str, int], list[float]]:
        """By phase and job, the seconds of each round; and under ("crowded", 0), the largest share
        of its time that a rank waited for a CPU."""
        try:
            done = subprocess.run(
                self.with_rounds(rounds, alone=alone),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                check=False,
            )
        except OSError as error:
            raise ForetraceError(f"cannot run {self.command[0]}: {error.strerror}") from error
        seconds: dict[tuple[str, int], list[float]] = {}
        # A launcher may put the rank in front of each line.
        for words in (line.partition(_MARK)[2].split() for line in done.stdout.splitlines()):
            if words[:1] == ["ranks"]:
                raise ForetraceError(
                    f"{self.launcher} started {words[1]} ranks, but the workload's nodes need "
                    f"{self.ranks}; see --ranks-per-node. If the launcher is another MPI's, name "
                    "that with --mpi."
                )
            if words:
                seconds.setdefault((words[0], int(words[1])), []).append(int(words[2]) / 1e9)
        if done.returncode != 0 or not seconds:
            ending = f"ended with status {done.returncode}" if done.returncode else "ran nothing"
            said = [line for line in done.stdout.splitlines() if _MARK not in line]
            raise ForetraceError(f"{self.launcher} {ending}\n{excerpt(said)}".rstrip())
        return seconds


def prepare(
    launcher: Sequence[str], mpi: str | None, parts: dict[int, Part], jobs: int, scratch: Path
) -> Runner:
    """`parts` are by the launcher's ranks."""
    _, program = built_for(launcher, mpi, "runner", "runner", "running a workload")
    ranks = max(parts) + 1
    entries = np.zeros((ranks, _ENTRY_WORDS), dtype="int64")
    entries[:, 0] = -1
    head = np.array([jobs, ranks], dtype="int64")
    offset = head.nbytes + entries.nbytes
    for rank, part in parts.items():
        entries[rank] = part.job, part.position, part.largest_access, offset, len(part.steps)
        offset += part.steps.nbytes
    with (path := scratch / "operations").open("wb") as file:
        for numbers in (head, entries, *(part.steps for part in parts.values())):
            file.write(numbers.tobytes())
    return Runner([*launcher, str(program), str(path), str(scratch)], ranks, shlex.join(launcher))
