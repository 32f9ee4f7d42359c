"""Chooses how a trace's compute intervals are timed on a machine, and says what that assumes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from foretrace.base.errors import ForetraceError
from foretrace.replay import _native
from foretrace.replay.machine import native
from foretrace.replay.machine.load import Machine, machine_of_host
from foretrace.replay.sources.trace import Trace

# Below this, scaling rests more on code that was not traced than on code that was.
_LEAST_EXPLAINED = 0.5


@dataclass(frozen=True)
class Compute:
    model: str
    assumption: str
    retiming: _native.Retiming | None = None
    warnings: list[str] = field(default_factory=list)
    unmatched_share: float | None = None


def ranks_on_node(node_of_rank: list[int]) -> list[int]:
    ranks = Counter(node_of_rank)
    return [ranks[node] for node in node_of_rank]


def _missing_for_amm(machine: Machine) -> str | None:
    node = machine.spec.node
    if not node.caches:
        return "node.caches"
    # Without it a miss would be free, and a smaller cache faster.
    return None if node.memory.latency.amount or node.memory.bandwidth.amount else "node.memory"


def _machine_warnings(
    target: Machine, source: Machine | None, retiming: _native.Retiming, ranks: int
) -> Iterator[str]:
    for machine in filter(None, (target, source)):
        node = machine.spec.node
        levels = [level for level, cache in enumerate(node.caches) if not cache.latency.amount]
        free = [f"node.caches.{node.cache_name(level)}" for level in levels]
        free += [] if node.cpu.operation.model_fields_set else ["node.cpu"]
        if free:
            yield f"{machine.name} gives no latency for {', '.join(free)}, which amm takes as free."
    threads, cores = retiming.most_threads_on_node, target.spec.node.cores
    if cores and threads > max(cores, ranks):
        yield f"{threads} threads share a node of {cores} cores, but each is given a whole core."


def _pairing_warnings(
    retiming: _native.Retiming, unmatched: float, *, timed: bool
) -> Iterator[str]:
    explained = retiming.explained_s / retiming.measured_s if retiming.measured_s else 1
    if unmatched > 0:
        yield (
            f"{100 * unmatched:.3g} % of the compute time has no counterpart in the memory run, "
            "and stays as measured."
        )
    if not timed:
        yield "Time in libraries, system calls and all code that was not traced counts as nothing."
    elif explained < _LEAST_EXPLAINED:
        yield (
            f"The traced code explains only {100 * explained:.0f} % of the measured compute time. "
            "The rest went to libraries, system calls or waiting for a busy CPU; up to ten times "
            "the explained time is scaled with it, and any more stays as measured."
        )


def _host(trace: Trace, machine: Machine, node_of_rank: list[int]) -> _native.ComputeHost:
    if missing := _missing_for_amm(machine):
        otherwise = "; --compute measured does without" if trace.is_timed else ""
        raise ForetraceError(
            f"{machine.origin}: the amm model needs {missing}. `foretrace machine hopper --toml` "
            f"shows an example{otherwise}."
        )
    profile = trace.profile(machine.spec.node.caches[0].line)
    return native.compute_host(machine, profile, ranks_on_node(node_of_rank))


def _amm(trace: Trace, target: Machine, node_of_rank: list[int], source: Machine | None) -> Compute:
    trace.memory_traces()
    on_target = _host(trace, target, node_of_rank)
    manifest = trace.manifest
    on_source = None
    assumption = "Compute time comes from the amm model alone, which is too slow on traced code."
    if manifest and manifest.host and manifest.timed:
        name = source.name if source else "the recording's host (with assumed latencies)"
        on_source = _host(trace, source or machine_of_host(manifest.host), manifest.rank_nodes)
        assumption = (
            f"Measured compute is scaled by the amm model, from {name} to {target.name}. The model "
            "sees caches and clocks, but not prefetching or out-of-order execution."
        )
    retiming = _native.retime(
        trace.ops, on_target, on_source, manifest.memory_callees if manifest else {}
    )

    unmatched = retiming.unmatched_s / (retiming.measured_s or 1)
    warnings = [
        *trace.memory_warnings(target.spec.node.caches[0].line),
        *_machine_warnings(target, source, retiming, max(ranks_on_node(node_of_rank))),
        *_pairing_warnings(retiming, unmatched, timed=on_source is not None),
    ]
    if source and not on_source:
        warnings.append("--source has no effect without a timing run.")
    return Compute("amm", assumption, retiming, warnings, unmatched)


def time_compute(
    trace: Trace,
    target: Machine,
    node_of_rank: list[int],
    model: str | None,
    source: Machine | None,
) -> Compute:
    """Without a `model`, amm wherever the trace and the machine allow it."""
    if model not in {None, "measured", "amm"}:
        raise ForetraceError(f"unknown compute model {model!r}; choose measured or amm")
    wants_amm = trace.has_memory and (bool(target.spec.node.caches) or not trace.is_timed)
    if model == "amm" or (model is None and wants_amm):
        return _amm(trace, target, node_of_rank, source)
    if not trace.is_timed:
        raise ForetraceError(f"{trace.path}: was recorded with --once, so it has no measured times")
    unused = ["--source has no effect on measured compute intervals."] if source else []
    assumption = (
        f"Compute intervals are as measured: {target.name}'s own processor is not modelled."
    )
    return Compute("measured", assumption, warnings=unused)
