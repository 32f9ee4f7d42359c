"""Describes the run that an extrapolation predicts."""

import math
from dataclasses import dataclass

from foretrace.base.errors import ForetraceError
from foretrace.replay.jobs.job import check_ranks

MOST_RANKS, _MOST_STEPS, _MOST_THREADS = 2**20, 10**9, 4096


@dataclass(frozen=True)
class Target:
    """Whatever is None stays as in the largest recording."""

    size: float | None = None
    ranks: int | None = None
    steps: tuple[int, int] | None = None
    """The steps of each recording, and those of the run."""
    threads: int | None = None
    grid: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        if self.size is not None and not 0 < self.size <= 1e18:
            raise ForetraceError(f"a size is above 0 and up to 1e18, not {self.size!r}")
        if self.ranks is not None:
            check_ranks(self.ranks)
            if self.ranks > MOST_RANKS:
                raise ForetraceError(f"an extrapolation has up to {MOST_RANKS:,} ranks")
        if self.steps and not (
            len(self.steps) == 2 and all(1 <= n <= _MOST_STEPS for n in self.steps)
        ):
            raise ForetraceError(
                "the steps are those recorded and those wanted, each from 1 to 10^9"
            )
        if self.threads is not None and not 1 <= self.threads <= _MOST_THREADS:
            raise ForetraceError(f"a rank has 1 to {_MOST_THREADS:,} threads, not {self.threads!r}")
        if self.grid and not (min(self.grid) > 0 and math.prod(self.grid) == self.ranks):
            raise ForetraceError("the grid's axes must multiply to the number of ranks")
