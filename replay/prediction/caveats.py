"""Lists a prediction's assumptions and warnings."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from foretrace.base.notices import Notice
from foretrace.base.readable import counted, size
from foretrace.replay.machine.coding import coding_assumptions
from foretrace.replay.machine.faults import dotted
from foretrace.replay.machine.idle_settings import idle_settings
from foretrace.replay.network.assumptions import network_assumptions, network_warnings
from foretrace.replay.prediction.result.choices import choice_assumptions
from foretrace.replay.prediction.scenario import Scenario
from foretrace.replay.prediction.self_timed import SelfTimed

# The keys that --compute scaled uses.
_SCALES = r"node\.(clock|turbo|hbm|cpu\.width|pages\.(fault|size)|memory\.(\w*bandwidth|domains))"
_PROCESSOR = r"node\.(clock|turbo|caches|hbm|pages|cpu|memory\.(?!size))"
_AMM = r"node\.cpu\.(mode|model|threads|operation|division)\b"
_FOR_BINARIES = r"node\.cpu\.(entry_size|fetched_lines|masked_store_interval)"


def run_assumptions(scenario: Scenario, totals: dict[str, Any]) -> Iterator[str]:
    """Yields the assumptions of a replay, as sentences. `totals` are the replay's totals."""
    machine, info, nodes = scenario.machine, scenario.job.info(), len(set(scenario.node_of_rank))
    node, transfers = machine.spec.node, totals["transfers"]
    yield from _sharing(scenario)
    if info["selection"]:
        yield f"Only a part of the run is replayed: {info['selection']}."
    if info["clock"] == "cpu":
        yield "Compute was measured as the CPU time of each thread that calls MPI."
    if node.gpu_scale != 1 and info["gpu_s"]:
        yield f"Time with a busy GPU is multiplied by node.gpu_scale, {node.gpu_scale:g}."
    if node.compute_scale != 1:
        yield f"Compute intervals are multiplied by node.compute_scale, {node.compute_scale:g}."
    if transfers and nodes == 1 and not (totals["file_bytes"] and machine.spec.storage.nodes):
        yield "All ranks fit on one node, so no message uses the network (see node.ranks)."
    elif transfers and not totals["hops"]:
        yield "No message goes from one switch to another, so only the host links matter."
    if totals["file_bytes"] and machine.spec.storage.nodes:
        yield (
            f"Blocking reads and writes move {size(totals['file_bytes'])} to or from the storage "
            "nodes, bypassing all caches. Other file calls keep their measured time."
        )
    yield from choice_assumptions(totals["choices"])
    if transfers:
        yield from network_assumptions(machine, scenario.network)
    yield from coding_assumptions(machine.spec, scenario.job.ranks, info["collectives"])


def _sharing(scenario: Scenario) -> Iterator[str]:
    cores = scenario.machine.spec.node.cores
    if not (cores and (threads := scenario.crowding)):
        return
    spinning = (
        " A thread that was spinning when recorded counts as working. To exclude spinning, "
        "record a memory run, or set OMP_WAIT_POLICY=passive while recording."
        if threads > max(Counter(scenario.node_of_rank).values()) and not scenario.uses_memory_trace
        else ""
    )
    yield (
        f"Up to {math.ceil(threads):,} threads or ranks share a node of {counted(cores, 'core')} "
        f"equally. A thread that waits in MPI gives up its core.{spinning}"
    )


def _why_idle(scenario: Scenario, key: str, has_traffic: bool) -> str | None:
    """Returns the rest of a sentence if the compute model does not use this key of the node."""
    if isinstance(scenario.job, SelfTimed):
        scenario = scenario.job.anchor
    if not scenario.uses_memory_trace:
        is_scaled = scenario.modelled and re.match(_SCALES, key)
        if is_scaled or not re.match(_PROCESSOR, key):
            return None
        return (
            f"{' on compute' * has_traffic}, without a compute model of the caches and the core. "
            "Replay a memory trace with --compute overlap, or scale compute times with "
            "node.compute_scale"
        )
    if scenario.model == "amm":
        is_idle = key.startswith("node.cpu.") and not re.match(_AMM, key)
        return " in the amm compute model" if is_idle else None
    if re.match(r"node\.caches\.0\.\w*bandwidth", key):
        return " on the time: node.cpu.load_interval and node.cpu.store bound the first cache"
    if re.match(_FOR_BINARIES, key) and not any(
        each.trace.memory.cores for each in scenario.modelled
    ):
        return " on instrumented code, only on a binary"
    return None


def machine_warnings(scenario: Scenario, totals: dict[str, Any]) -> Iterator[Notice]:
    """Yields the warnings about the machine for a replay. `totals` are the replay's totals."""
    machine, info = scenario.machine, scenario.job.info()
    ranks_on_node = Counter(scenario.node_of_rank)
    footprint = scenario.job.node_footprint(scenario.node_of_rank)
    yield from (Notice("machine-file", f"{machine.name}: {text}") for text in machine.spec.warnings)
    yield from idle_settings(machine, info["collectives"])
    node, transfers, sharing = machine.spec.node, totals["transfers"], max(ranks_on_node.values())
    if transfers and len(ranks_on_node) > 1:
        yield from network_warnings(machine.spec.network, leaves_a_switch=bool(totals["hops"]))
    if footprint and 0 < node.capacity < footprint:
        yield Notice(
            "exceeds-memory",
            f"The ranks of one node hold up to {size(footprint)}, but the node has "
            f"{size(node.capacity)} of memory. The program would not fit; see node.ranks.",
        )
    for key in map(dotted, machine.set_keys):
        if why := _why_idle(scenario, key, has_traffic=bool(transfers and node.memory_traffic)):
            named = re.sub(r"(?<=caches\.)\d+", lambda nth: node.cache_name(int(nth[0])), key)
            yield Notice("unused-setting", f"--set {named} has no effect{why}.")
    if node.gpu_scale != 1 and not info["gpu_s"]:
        yield Notice(
            "unused-setting",
            "node.gpu_scale has no effect: the trace shows no GPU work outside MPI calls.",
        )
    if transfers and sharing > 1 and not node.shared_memory.model_fields_set:
        yield Notice(
            "missing-costs",
            "The machine has no node.shared_memory, so messages inside a node take no time.",
        )
