"""Estimates how measured compute changes on another processor, where no memory trace explains it.

Such work is bound by the core, by the memory, or by something between. So its time changes by the
ratio of the cores' speeds, or by that of each rank's memory bandwidth. The estimate is their
geometric mean. A core's speed is its clock times the square root of its width, since the
instructions that programs run in a cycle grow about so (Michaud, Seznec and Jourdan, 2001).
"""

import math
from typing import NamedTuple

from foretrace.replay import _native
from foretrace.replay.jobs.trace import Trace
from foretrace.replay.machine.load import Machine
from foretrace.replay.machine.native import ranks_on_node
from foretrace.replay.machine.node import Node
from foretrace.replay.machine.processor import fault_seconds, levels
from foretrace.replay.memory.traces import PAGE
from foretrace.replay.prediction.source_machine import is_copy_of, is_the_host

# A model's error on the host comes from the program, and from that host and its noise. Only the
# first part recurs on another processor. It is larger for the pass, which does not see libraries.
_SHARED_ERROR_OF_BINARIES, _SHARED_ERROR_OF_THE_PASS = 0.25, 0.5


class Ratios(NamedTuple):
    """The time on the target over the time on the host, for work that one resource bounds."""

    core: float
    memory: float

    @property
    def estimate(self) -> float:
        return math.sqrt(self.core * self.memory)


def describes_processor(machine: Machine) -> bool:
    node = machine.spec.node
    return bool(node.caches and node.clock and node.memory.bandwidth.amount)


def _ratios(host: Node, host_busy: int, target: Node, busy: int, footprint: int) -> Ratios:
    host, target = host.with_busy_cores(host_busy), target.with_busy_cores(busy)
    core = host.clock / target.clock if host.clock and target.clock else 1
    if host.cpu.width and target.cpu.width:
        core *= math.sqrt(host.cpu.width / target.cpu.width)
    before = levels(host, footprint)[-1].s_per_byte(min(host_busy, host.cores or host_busy))
    after = levels(target, footprint)[-1].s_per_byte(min(busy, target.cores or busy))
    return Ratios(core, after / before if before and after else core)


def work_ratios(
    trace: Trace, source: Machine, target: Machine, busy: int, footprint: int
) -> Ratios:
    """Returns the ratios from the recording's fullest node to a node that runs `busy` threads."""
    assert trace.manifest
    before = max(ranks_on_node(trace.manifest.rank_nodes)) * trace.threads_in_a_rank
    return _ratios(source.spec.node, before, target.spec.node, busy, footprint)


def rank_ratios(
    trace: Trace, source: Machine, target: Machine, node_of_rank: list[int]
) -> list[Ratios]:
    """Returns the ratios of each rank, which depend on how full its nodes are."""
    assert trace.manifest
    threads = trace.threads_in_a_rank
    sharing = [
        *zip(ranks_on_node(trace.manifest.rank_nodes), ranks_on_node(node_of_rank), strict=True)
    ]
    footprint = trace.node_footprint(node_of_rank) or 0
    known = {
        (before, after): _ratios(
            source.spec.node, before * threads, target.spec.node, after * threads, footprint
        )
        for before, after in set(sharing)
    }
    return [known[each] for each in sharing]


def _is_other_processor(trace: Trace, source: Machine, target: Machine) -> bool:
    """Returns whether the target is a real processor, and no variant of the recording's host."""
    is_variant = is_copy_of(source, target) or is_the_host(trace, target)
    return bool(target.spec.node.cpu.model) and not is_variant


def carrying(
    trace: Trace, source: Machine | None, target: Machine, node_of_rank: list[int], model: str
) -> dict[str, object]:
    """Returns the fields of `_native.Carrying`. Without a source machine, nothing is carried."""
    ratios = (
        rank_ratios(trace, source, target, node_of_rank)
        if source
        else [Ratios(1, 1)] * len(node_of_rank)
    )
    host, node = (source or target).spec.node, target.spec.node
    is_assumed = source and "node.pages" in source.spec.assumed
    is_other = bool(source and _is_other_processor(trace, source, target))
    is_binary = bool(trace.manifest and trace.manifest.has_machine_code)
    shared_error = _SHARED_ERROR_OF_BINARIES if is_binary else _SHARED_ERROR_OF_THE_PASS
    return {
        "work_factors": [each.estimate for each in ratios],
        "system_factor": max(each.core for each in ratios),
        "host_fault_s": fault_seconds(host),
        # The host's faults are taken to be those of 4 KiB pages, unless its machine says otherwise.
        "target_fault_s": fault_seconds(node) * max(host.pages.size, PAGE) / node.pages.size,
        "knows_host": (not is_assumed or target.origin == "local") and not is_other,
        # The formula of amm is far too slow on every processor, so its whole error carries over.
        "shared_error": shared_error if is_other and model != "amm" else 1.0,
        "is_crowded": trace.is_crowded,
        "is_quiet": False,
    }


def scaled_intervals(
    trace: Trace, source: Machine | None, target: Machine, node_of_rank: list[int]
) -> _native.Retiming:
    fields = carrying(trace, source, target, node_of_rank, "scaled")
    return _native.carry(trace.ops, _native.Carrying(fields))
