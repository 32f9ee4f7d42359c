"""Warns of what a compute model lacks for a given program on a given machine."""

from collections.abc import Iterator
from typing import Any

from foretrace.base.notices import Notice
from foretrace.replay.machine.load import Machine
from foretrace.replay.machine.node import Node
from foretrace.replay.machine.operations import function_of, operation_of

# Maps a kind of operation to its key under node.cpu, where the two names differ.
_KEYS = {"load": "load_interval", "call": "call_interval"}
_UNPRICED = {"jump", "switch", "math", "float_load"}
# The vector width is not checked if vector operations are at most this share of all operations.
_FEW_VECTORS = 0.05


def _free_for_overlap(node: Node, mix: dict[str, Any]) -> Iterator[str]:
    """Yields the machine keys that the `overlap` model needs for this program and finds unset."""
    cpu = node.cpu
    yield from (f"node.cpu.{key}" for key in ("width", "window") if not getattr(cpu, key))
    for kind in sorted(mix["kinds"].keys() - _UNPRICED):
        cost = operation_of(cpu, kind)
        if not (cost.latency.amount or cost.interval.amount):
            yield f"node.cpu.{_KEYS.get(kind, kind)}"
    for name in sorted(mix["functions"]):
        if not function_of(cpu, name).model_fields_set:
            yield f"node.cpu.functions.{name}"
    if not node.pages.fault.amount:
        yield "node.pages.fault"


def free_costs(machine: Machine, model: str, mix: dict[str, Any]) -> Iterator[Notice]:
    """Yields a warning that lists the costs which the model needs and the machine omits."""
    node = machine.spec.node
    levels = [level for level, cache in enumerate(node.caches) if not cache.latency.amount]
    free = [f"node.caches.{node.cache_name(level)}.latency" for level in levels]
    memories = {"memory": node.memory, "hbm": node.hbm}
    for key in ("latency", "bandwidth"):
        free += [
            f"node.{name}.{key}"
            for name, level in memories.items()
            if level and not getattr(level, key).amount
        ]
    if model == "amm":
        free += [] if node.cpu.operation.model_fields_set else ["node.cpu.operation"]
    else:
        free += _free_for_overlap(node, mix)
    if free:
        yield Notice(
            "missing-costs",
            f"{machine.name} has no cost for {', '.join(free)}, which {model} treats as free.",
        )


def vector_widths(machine: Machine, mix: dict[str, Any]) -> Iterator[Notice]:
    """Yields a warning if a binary's usual vector width differs from the machine's."""
    counts: dict[int, int] = mix["widths"]
    vectors = {width: count for width, count in counts.items() if width}
    target = machine.spec.node.cpu.vector_size
    if not target or sum(vectors.values()) <= _FEW_VECTORS * sum(counts.values()):
        return
    usual = max(vectors, key=vectors.__getitem__)
    if usual != target:
        effect = (
            "Each vector operation counts as several."
            if usual > target
            else "A build for that machine may be faster."
        )
        yield Notice(
            "vector-width",
            f"The program uses {usual} B vectors, but {machine.name} has {target} B vectors. "
            + effect,
        )
