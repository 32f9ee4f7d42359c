"""Fits a machine to the logs of collectives, in two steps.

First, the figures that no other log showed move to explain the measured times, each only as far as
its uncertainty allows. They describe the node and the MPI library, so they carry over to all other
traffic. Then the difference that remains at each size becomes a correction of that one collective.
"""

import math
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foretrace.replay import Machine, open_motifs, predict
from foretrace.studies.calibration.logs import Layout
from foretrace.studies.calibration.timings import Series
from foretrace.studies.executor import Executor

Choices = dict[str, Any]
"""Values for some keys of the machine file, by the key's dotted name."""

# How far the logarithm of a measured time is expected to lie from a model with the right figures.
_SCATTER = 0.4
# The first step uses this many sizes of each log. Neighbouring sizes mostly repeat each other.
_SIZES = 7
# The first step leaves out sizes with more messages, because it replays each size many times.
_MOST_MESSAGES = 400_000
_LARGEST_SIZE = 2**22
# A different library version, binding or number of NICs must lower the misfit by this much.
_EVIDENCE = 2.0


@dataclass(frozen=True)
class Point:
    """One measured time of a collective."""

    collective: str
    layout: Layout
    size: int
    seconds: float
    is_mean: bool = False
    """Whether the time is the mean over the ranks, and not that of the slowest."""

    def replayed(self, machine: Machine) -> tuple[float, int]:
        """Returns the logarithm of the measured over the predicted time, and the messages sent."""
        line = self.collective.capitalize() + f" bytes={self.size}" * (self.collective != "barrier")
        nodes = [rank // self.layout.ranks_per_node for rank in range(self.layout.ranks)]
        job = open_motifs(line, self.layout.ranks)
        result = predict(job, machine, placement=nodes, with_range=False)
        summary = result.summary
        seconds = result.table("ranks")["end_s"].mean() if self.is_mean else summary["predicted_s"]
        return math.log(self.seconds / seconds), summary["transfers"]


def points_of(
    logs: Mapping[tuple[str, Layout], Series], of_means: Container[tuple[str, Layout]]
) -> list[Point]:
    """Returns the points to fit. Libraries skip a call without data, so size 0 is left out."""
    return [
        Point(name, layout, size, seconds, (name, layout) in of_means)
        for (name, layout), series in logs.items()
        for size, seconds in series.items()
        if 0 < size <= _LARGEST_SIZE or name == "barrier"
    ]


@dataclass(frozen=True)
class CollectiveFit:
    """Fits the machines that `build` makes from a set of choices."""

    build: Callable[[Choices], Machine]
    executor: Executor

    def replays(self, step: str, points: list[Point], *choices: Choices) -> NDArray[np.float64]:
        """Returns Point.replayed for each set of choices and each point."""
        machines = map(self.build, choices)
        tasks = [partial(point.replayed, machine) for machine in machines for point in points]
        found = self.executor.run(f"fitting the collectives, {step}", tasks)
        return np.reshape(found, (len(choices), len(points), 2)).astype(float)

    def cheap_sample(self, points: list[Point], choices: Choices) -> list[Point]:
        """Returns evenly spaced sizes of each log, as far as they are quick to replay."""
        sample = []
        for key in dict.fromkeys((point.collective, point.layout) for point in points):
            own = [point for point in points if (point.collective, point.layout) == key]
            sample += [
                own[nth]
                for nth in np.unique(np.linspace(0, len(own) - 1, _SIZES).round().astype(int))
            ]
        messages = self.replays("first replays", sample, choices)[0, :, 1]
        return [
            point for point, count in zip(sample, messages, strict=True) if count <= _MOST_MESSAGES
        ]

    def chosen(
        self, points: list[Point], choices: Choices, options: Mapping[str, list[Any]]
    ) -> Choices:
        """Returns `choices`, with each key of `options` changed if the points clearly prefer it."""
        for key, values in options.items():
            tried = [choices, *(choices | {key: each} for each in values if each != choices[key])]
            misfits = _misfit(self.replays(key, points, *tried)[:, :, 0])
            misfits[1:] += _EVIDENCE
            choices = tried[int(np.argmin(misfits))]
        return choices

    def moved(self, points: list[Point], choices: Choices, doubts: Mapping[str, float]) -> Choices:
        """Returns `choices` with the figures in `doubts` fitted, by two Gauss-Newton steps.

        `doubts` has the standard deviation of each figure's logarithm.
        """
        keys, deviations = [*doubts], np.array([*doubts.values()])

        def at(shifts: NDArray[np.float64]) -> Choices:
            factors = np.exp(shifts * deviations)
            return choices | {
                key: float(choices[key] * by) for key, by in zip(keys, factors, strict=True)
            }

        shifts, steps = np.zeros(len(keys)), np.eye(len(keys))
        for nth in (1, 2):
            tried = [at(shifts), *(at(shifts + step) for step in steps)]
            errors = self.replays(f"pass {nth} over the figures", points, *tried)[:, :, 0]
            slopes = (errors[0] - errors[1:]).T
            # Large errors get less weight, because they stand for what the model lacks.
            weights = 1 / (_SCATTER**2 + errors[0] ** 2 / 2)
            curvature = slopes.T @ (weights[:, None] * slopes) + steps
            shifts = shifts + np.linalg.solve(curvature, slopes.T @ (weights * errors[0]) - shifts)
        return at(np.clip(shifts, -3, 3))

    def factors(self, points: list[Point], choices: Choices) -> dict[tuple[str, Layout], Series]:
        """Returns the measured over the modelled time of each log, by size."""
        found: dict[tuple[str, Layout], Series] = {}
        for point, (error, _) in zip(
            points, self.replays("corrections", points, choices)[0], strict=True
        ):
            found.setdefault((point.collective, point.layout), {})[point.size] = math.exp(error)
        return found


def _misfit(errors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns the negative log-likelihood of each row of errors, under the weights of `moved`."""
    misfits: NDArray[np.float64] = np.log1p((errors / _SCATTER) ** 2 / 2).sum(axis=1)
    return misfits
