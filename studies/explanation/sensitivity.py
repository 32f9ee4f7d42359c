"""Finds how the runtime depends on each machine parameter, and how much latency a run tolerates."""

import math
from collections.abc import Callable
from functools import cache, partial

import pandas as pd
from scipy.optimize import brentq

from foretrace.replay import (
    Machine,
    Scenario,
    scale,
    with_added_latency,
    with_keys,
    with_larger_caches,
    with_slower_links,
)
from foretrace.studies.executor import Executor

_FACTORS = (0.25, 0.5, 2.0, 4.0)
_SLOWDOWNS = (0.01, 0.02, 0.05)
_PICOSECOND = 1e-12


def _in_node(scenario: Scenario) -> bool:
    return len(set(scenario.node_of_rank)) == 1


def _parameters(scenario: Scenario, *, has_messages: bool) -> dict[str, Callable[[float], Machine]]:
    """Returns, for each parameter, a function that multiplies it by a factor in the machine."""
    machine, node = scenario.machine, scenario.machine.spec.node
    links = partial(with_slower_links, machine, in_node=_in_node(scenario))
    found: dict[str, Callable[[float], Machine]] = {}
    if has_messages:
        found["latency"] = partial(links, "latency")
        found["bandwidth"] = lambda factor: links("bandwidth", 1 / factor)
        found["MPI overhead"] = partial(scale, machine, ["mpi"])
    if scenario.uses_memory_trace:
        found["cache size"] = partial(with_larger_caches, machine)
    if scenario.uses_memory_trace and node.clock:
        found["CPU speed"] = lambda factor: scale(machine, ["node.clock"], 1 / factor)
    else:
        found["CPU speed"] = lambda factor: with_keys(
            machine, {"node.compute_scale": node.compute_scale / factor}
        )
    return found


def _tolerated(scenario: Scenario, seconds: float, slowdown: float, steps: int) -> float:
    """Returns the added latency per message that slows the run by the share `slowdown`.

    `steps` estimates the number of latencies on the critical path, and sets the search's first
    guess.
    """

    @cache
    def beyond(added_s: float) -> float:
        slower = with_added_latency(scenario.machine, added_s, in_node=_in_node(scenario))
        return (scenario.on(slower).seconds() if added_s else seconds) / seconds - 1 - slowdown

    low, high = 0.0, max(slowdown * seconds / steps, 2 * _PICOSECOND)
    while beyond(high) < 0:
        # If any rank waited for a message, this much latency would already have slowed the run.
        if high > 2 * seconds:
            return math.inf
        low, high = high, 4 * high
    return float(brentq(beyond, low, high, xtol=_PICOSECOND, rtol=1e-3))


def sensitivity(
    scenario: Scenario, seconds: float, steps: int | None, executor: Executor
) -> dict[str, pd.DataFrame]:
    """Returns the `sensitivity` table and, for a run with messages, the `tolerance` table.

    `steps` is the number of transfers on the critical path, or None if the run has no transfers.
    """
    parameters = _parameters(scenario, has_messages=steps is not None)
    points = [(name, factor) for name in parameters for factor in _FACTORS]
    slowdowns = _SLOWDOWNS if steps is not None else ()

    def at(name: str, factor: float) -> float:
        return scenario.on(parameters[name](factor)).seconds()

    tasks = [partial(_tolerated, scenario, seconds, each, steps or 1) for each in slowdowns]
    answers = executor.run("sensitivity", tasks + [partial(at, *point) for point in points])
    times = dict(zip(points, answers[len(slowdowns) :], strict=True))
    rows = [
        (name, factor, times.get((name, factor), seconds))
        for name in parameters
        for factor in sorted([1.0, *_FACTORS])
    ]
    tables = {"sensitivity": pd.DataFrame(rows, columns=["parameter", "factor", "predicted_s"])}
    if slowdowns:
        tolerated = {"slowdown": slowdowns, "added_latency_s": answers[: len(slowdowns)]}
        tables["tolerance"] = pd.DataFrame(tolerated)
    return tables
