"""A job that is described and not recorded. It takes a trace's place in a replay."""

import hashlib
from collections import Counter
from typing import Any, Self

from foretrace.base.errors import ForetraceError
from foretrace.replay import _native
from foretrace.replay.machine.load import Machine

MOST_RANKS = 2**24


def check_ranks(ranks: int) -> None:
    if type(ranks) is not int or not 1 <= ranks <= MOST_RANKS:
        raise ForetraceError(f"a job has 1 to {MOST_RANKS:,} ranks, not {ranks!r}")


class Described:
    """It has no public parts; `predict` takes it."""

    ops: _native.Ops

    def __init__(self, path: str, ranks: int, content: object, assumption: str) -> None:
        """`assumption` says where its compute times come from."""
        self.path, self.ranks, self.assumption = path, ranks, assumption
        self.key = hashlib.sha256(ascii((content, ranks)).encode()).hexdigest()
        self.collectives: Counter[str] = Counter()
        self.warnings: list[str] = []

    def on(self, machine: Machine, seed: int) -> Self:
        """As it runs on this machine, with the random choices of this seed."""
        return self

    def origin(self) -> dict[str, Any]:
        return {"path": self.path, "key": self.key, "described": True}

    def info(self) -> dict[str, Any]:
        """As a trace's, without the counts of messages, which only a replay finds."""
        return {
            **dict.fromkeys(["command", "processor", "selection", "clock", "memory"]),
            **dict.fromkeys(["duration_s", "compute_s", "gpu_s"], 0.0),
            "creator": "",
            "ranks": self.ranks,
            "collectives": dict(self.collectives),
            "timed": False,
            "warnings": self.warnings,
        }
