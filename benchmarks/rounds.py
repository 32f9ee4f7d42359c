"""One round of the accuracy benchmark, and what is made of many."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from foretrace import open_trace, predict
from foretrace.replay import Machine
from foretrace.studies.calibration.machine_file import Calibration
from foretrace.studies.calibration.mpi import MpiCalibration, fit_probe
from foretrace.studies.calibration.timings import Timings
from foretrace.studies.prediction_error import quartile_spread
from foretrace.studies.repeats import quietly
from foretrace.tracer.mpi_probe.run import Figures, ProbeRun, run_probe
from foretrace.tracer.record import record
from foretrace.tracer.stopwatch.run import time_run


class Calibrated:
    """A transport, from probes that took turns with the runs that it is to predict."""

    def __init__(self, launcher: Sequence[str]) -> None:
        self.launcher = launcher
        self.probes: list[ProbeRun] = []

    def take_turn(self) -> None:
        self.probes.append(run_probe(self.launcher, rounds=1, most_seconds=1))

    @cached_property
    def fit(self) -> MpiCalibration:
        teams: dict[str, Figures] = {}
        for run in self.probes:
            for team, figures in run.teams.items():
                for name, sizes in figures.items():
                    for size, values in sizes.items():
                        kept = teams.setdefault(team, {}).setdefault(name, {})
                        kept.setdefault(size, []).extend(values)
        return fit_probe(replace(self.probes[0], teams=teams))

    @cached_property
    def machine(self) -> Machine:
        return Calibration(mpi=self.fit).machine(["node.ranks=4"])

    @property
    def timings(self) -> Timings:
        return self.fit.ways["inside"].timings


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
    """A program on its own, and recorded."""

    seconds: float
    recording: Path

    def mpi_share(self) -> float:
        info = open_trace(self.recording).info()
        return float(1 - info["compute_s"] / info["duration_s"])


def observe(
    nth: int, plain: list[str], to_record: list[str], name: str, *, cpu_clock: bool = False
) -> Observed:
    """Each of the two runs comes first in every other round."""
    seconds = timed(plain) if nth % 2 else None
    recording = recorded(to_record, Path(f"{name}-{nth}"), cpu_clock=cpu_clock)
    return Observed(seconds or timed(plain), recording)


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
