"""Finds the range in which a real run's time lies nine times in ten.

Three uncertainties are taken to be independent, so the squares of their logarithms add up: the
error of the communication models and of the compute times, each for its share of the run, and the
machine's uncertain figures. Where a calibration had to guess, as the topology, the range also
reaches the time with the other guess.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from foretrace.base.cores import usual_workers
from foretrace.replay import _native
from foretrace.replay.machine.changed import ideal, with_keys, with_keys_of
from foretrace.replay.machine.faults import Key
from foretrace.replay.machine.load import Machine
from foretrace.replay.machine.varied import vary
from foretrace.replay.prediction.beside import Seconds, Start
from foretrace.replay.prediction.guesses import alternatives
from foretrace.replay.prediction.model_errors import (
    Doubt,
    Part,
    communication_errors,
    compute_errors,
    traffic_errors,
)
from foretrace.replay.prediction.scenario import FreeTime, Scenario

# The range reaches this factor beyond the time on another machine that fits the measurements.
_MARGIN = 1.05
_FOR_MESSAGES = {"shared_memory", "socket_link", "io_bandwidth"}

_NOISE = (
    "differences between the ranks that were taken for noise; record with --memory sampled, or on "
    "idle cores"
)


@dataclass(frozen=True)
class Range:
    """Holds the low and high end of a prediction, and a sentence on what widens it most."""

    low_s: float | None = None
    high_s: float | None = None
    assumptions: list[str] = field(default_factory=list)


def _prices_compute(key: Key) -> bool:
    return key[0] == "node" and key[1] not in {*_FOR_MESSAGES, "compute_scale", "gpu_scale"}


def _uncertain(scenario: Scenario) -> Machine:
    """Returns the machine with the entries of `assumed` that the range must vary.

    The MPI model's error was measured on machines with typical values, so it includes theirs.
    """
    machine = scenario.machine
    if not machine.spec.mpi.typical:
        return machine
    keys = {entry: (*entry.lower().split("."), "") for entry in machine.spec.assumed}
    kept = [
        entry for entry, key in keys.items() if scenario.uses_memory_trace and _prices_compute(key)
    ]
    return with_keys(machine, {"assumed": kept})


def range_scenarios(scenario: Scenario) -> Iterator[Scenario]:
    """Yields the scenario with all uncertain machine values at their fast end, then their slow end.

    Yields nothing if no uncertain value affects this run.
    """
    machine = _uncertain(scenario)
    nodes = len(set(scenario.node_of_rank)) + len(machine.spec.storage.nodes)

    def matters(key: Key) -> bool:
        if _prices_compute(key):
            return machine.spec.node.memory_traffic
        return key[0] != "network" or nodes > 1

    for slower in (False, True):
        target = vary(machine, slower=slower)
        # Measured compute is scaled by target time over source-machine time, so the two machines
        # are varied in opposite directions. If both come from one file, their errors cancel, so
        # they are varied in the same direction.
        origins = [
            vary(host, slower=slower == (host.text == machine.text)) if host else None
            for host in (scenario.sources if scenario.uses_memory_trace else ())
        ]
        source_moves = any(_prices_compute(key) for each in origins if each for key in each.changed)
        sources = tuple(each.machine if each else None for each in origins) or scenario.sources
        varied = replace(scenario, machine=target.machine, sources=sources)
        if scenario.uses_memory_trace and (
            source_moves or any(map(_prices_compute, target.changed))
        ):
            varied = varied.retimed(same_source=not source_moves, is_rough=True)
        elif not any(map(matters, target.changed)):
            return
        yield varied


def with_free_messages(scenario: Scenario) -> Scenario:
    free = ideal(scenario.machine, max(scenario.node_of_rank) + 1)
    free = with_keys_of(free, scenario.machine, ["node.cores", "mpi.network_coding", "mpi.poll"])
    return replace(scenario, machine=with_keys(free, {"mpi.collectives": {}}), network="analytic")


def _waits_alike(scenario: Scenario, free: Scenario) -> bool:
    """Returns whether the ranks depend on each other in the same way in both scenarios."""
    return (
        scenario.network in ("analytic", "flow")
        and not scenario.processes
        and scenario.machine.spec.mpi.collectives.keys() <= set(_native.HOLDING_COLLECTIVES)
        and not free.crowding
    )


def _communication_share(totals: dict[str, Any], free: Seconds) -> float:
    """Returns the share of the run that would go if messages took no time. It is at least the share
    of a rank's busy time, because overlapped messages may come to show when they are slower."""
    transfer_s, compute_s = totals["transfer_s"], totals["compute_s"]
    if not (transfer_s and compute_s) or totals["file_bytes"]:
        return float(transfer_s / ((transfer_s + compute_s) or 1))
    return float(max(1 - free() / totals["predicted_s"], transfer_s / (transfer_s + compute_s)))


def _together(parts: list[Part]) -> Doubt:
    """Returns the doubt about the whole of the communication. One model errs in all its parts, so
    their errors add up. The cause is that of the largest."""
    largest = max(parts, key=lambda part: part.share * (part.doubt.high - part.doubt.low))
    low = sum(part.share * part.doubt.low for part in parts)
    return Doubt(largest.doubt.cause, low, sum(part.share * part.doubt.high for part in parts))


def _figures_doubt(scenario: Scenario, predicted_s: float, varied: list[Seconds]) -> Doubt:
    ratios = [1, *(seconds() / predicted_s for seconds in varied)]
    cause = (
        f"the assumed and the varying figures of {scenario.machine.name}, which `foretrace "
        "machine` lists"
    )
    if scenario.uses_memory_trace and any(
        each and "node.cpu" in each.spec.assumed and each.text != scenario.machine.text
        for each in scenario.sources
    ):
        cause = (
            "the assumed figures of the host that made the recording; run `foretrace calibrate` "
            "there, and give its file as --source"
        )
    return Doubt(cause, min(ratios), max(ratios))


def _promise(scenario: Scenario, totals: dict[str, Any]) -> str:
    if scenario.machine.spec.warnings:
        return "The range does not cover what the machine's warnings say."
    if scenario.network == "analytic" and totals["transfers"]:
        return "The range leaves out contention, so real runs may well be slower."
    return "The range is set to hold nine of ten real runs."


class RangeFinder:
    """Finds the range of a prediction. Its replays start before the scenario's own has ended."""

    def __init__(self, scenario: Scenario, start: Start) -> None:
        self.scenario, self.start = scenario, start
        free = with_free_messages(scenario)
        self.free = cache(lambda: start(free))
        self.free_time: FreeTime | None = None
        # Second clocks slow the main replay a little, so a core that is idle does better.
        if usual_workers() <= 1 + bool(scenario.noisy) and _waits_alike(scenario, free):
            self.free_time = FreeTime(min(free.machine.spec.mpi.eager_limit, 2**63), self.free)
        else:
            self.free()
        self.noisy: Seconds | None = None
        if scenario.noisy:
            self.noisy = start(scenario.with_retimings(scenario.retimings, keeps_noise=True))
        self.varied = cache(lambda: [start(each) for each in range_scenarios(scenario)])
        # With corrections, the measured collectives may leave the figures no share of the run.
        if not scenario.machine.spec.mpi.corrections:
            self.varied()

    def find(self, outcome: _native.Outcome) -> Range:
        """Returns the range. `outcome` is the replay of the scenario."""
        scenario = self.scenario
        totals = outcome.totals()
        if not (predicted := totals["predicted_s"]):
            return Range(predicted, predicted)
        free_s = outcome.free_s
        share = _communication_share(totals, self.free() if free_s is None else lambda: free_s)
        parts = communication_errors(
            scenario, outcome, max(Counter(scenario.node_of_rank).values())
        )
        doubts = [each.on_share(share) for each in (_together(parts), *traffic_errors(scenario))]
        doubts += (
            each.doubt.on_share(each.share * (1 - share)) for each in compute_errors(scenario)
        )
        if self.noisy:
            doubts.append(Doubt(_NOISE, 1, max(self.noisy() / predicted, 1)))
        open_share = 1 - share * sum(part.share for part in parts if part.is_measured)
        if open_share > 0.01:
            doubts.append(_figures_doubt(scenario, predicted, self.varied()).on_share(open_share))
        low = math.exp(-math.hypot(*(math.log(each.low) for each in doubts)))
        high = math.exp(math.hypot(*(math.log(each.high) for each in doubts)))
        if low == high:
            return Range(predicted, predicted)
        cause = max(doubts, key=lambda each: each.high / each.low).cause
        others = [
            (other.cause, weight, self.start(replace(scenario, machine=other.machine)))
            for other in (alternatives(scenario) if share > 0.01 else ())
            if (weight := open_share if other.is_logged else 1) > 0.01
        ]
        for guess, weight, seconds in others:
            ratio = 1 + weight * (seconds() / predicted - 1)
            if not low <= ratio <= high:
                low, high, cause = min(low, ratio / _MARGIN), max(high, ratio * _MARGIN), guess
        sentence = f"{_promise(scenario, totals)} It comes mostly from {cause}."
        return Range(predicted * low, predicted * high, [sentence])
