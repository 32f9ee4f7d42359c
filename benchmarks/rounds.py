"""One round of the accuracy benchmark, and what is made of many."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from foretrace import open_trace, predict
from foretrace.replay import Machine
from foretrace.studies.calibration.machine_file import Calibration
from foretrace.studies.calibration.mpi import MpiCalibration, fit_probe
from foretrace.studies.calibration.timings import Timings
from foretrace.studies.validation import quartile_spread, quietly
from foretrace.tracer.mpi_probe.run import ProbeRun, run_probe
from foretrace.tracer.record import record
from foretrace.tracer.stopwatch.run import time_run


def probe(launcher: Sequence[str]) -> ProbeRun:
    """Short, so that the run that follows meets the same spell of the host."""
    return run_probe(launcher, rounds=2, most_seconds=0.3)


def recorded(command: Sequence[str], folder: Path, *, cpu_clock: bool = False) -> Path:
    with quietly():
        if status := record(command, folder, force=True, cpu_clock=cpu_clock):
            raise RuntimeError(f"{' '.join(command)} ended with status {status}")
    return folder


def timed(command: Sequence[str]) -> float:
    with quietly():
        return time_run(command, Path()).seconds


def seconds_on(recording: Path, machine: Machine, network: str = "flow") -> float:
    result = predict(open_trace(recording), machine, network=network, with_range=False)
    return float(result.summary["predicted_s"])


@dataclass(frozen=True)
class Observed:
    """A transport's calibration, and a program over it: on its own, and recorded."""

    probed: ProbeRun
    seconds: float
    recording: Path

    @cached_property
    def fit(self) -> MpiCalibration:
        return fit_probe(self.probed)

    @cached_property
    def machine(self) -> Machine:
        return Calibration(mpi=self.fit).machine(["node.ranks=4"])

    @property
    def timings(self) -> Timings:
        return self.fit.ways["inside"].timings

    def mpi_share(self) -> float:
        info = open_trace(self.recording).info()
        return float(1 - info["compute_s"] / info["duration_s"])


def observe(launcher: list[str], program: list[str], folder: Path) -> Observed:
    return Observed(
        probe(launcher), timed(launcher + program), recorded(launcher + program, folder)
    )


class Ratios:
    """Prints as the median's error in %, with that median's own standard error."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = list(values)
        self.median = statistics.median(self.values)
        self.spread = quartile_spread(self.values)
        self.error = self.median - 1

    def __str__(self) -> str:
        # For a normal distribution: 1.253 sigma over the root, and quartiles at 0.674 sigma.
        chance = 1.86 * self.spread * self.median / len(self.values) ** 0.5
        return f"{100 * self.error:+.1f} ± {100 * chance:.0f}"
