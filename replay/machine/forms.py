"""Joins LLVM's tables of instruction forms with a machine's own figures.

LLVM says how the instructions of one kind differ from each other, and which ports they share. Where
the machine has a key for the kind, all its forms are moved so that the kind's reference instruction
takes exactly the machine's time. So a calibration or a --set corrects LLVM.
"""

from collections.abc import Container
from statistics import fmean
from typing import Any

from foretrace.replay.machine.node import Cpu, Operation
from foretrace.replay.machine.operations import fallback_of, operation_of
from foretrace.tracer.format.cores import Core, Cores, Form

_BY_KIND: dict[str, Any] = {"slots": 0.0, "latency_s": 0.0, "uses": [], "has_divider": False}


def _interval(core: Core, form: Form) -> float:
    return max((cycles / core.ports[group] for group, cycles in form[2]), default=0)


def _own_figures(cpu: Cpu, kind: str, set_keys: Container[str]) -> Operation:
    """LLVM knows a kind better than the key that it falls back to, unless --set gave that key."""
    if kind == "store":  # Only masked stores have forms.
        given = {"interval": cpu.masked_store_interval} if cpu.masked_store_interval else {}
        return Operation.model_construct(None, **given)
    return operation_of(cpu, kind) if fallback_of(kind) in set_keys else getattr(cpu, kind)


def form_costs(
    cpu: Cpu, clock: float, cores: Cores, set_keys: Container[str]
) -> list[dict[str, Any]]:
    """Returns the costs of each form in seconds, from form 0, or none if LLVM lacks the core.

    `set_keys` are the keys of node.cpu that --set gave.
    """
    if not (clock and (core := cores.cores.get(cpu.model or ""))):
        return []
    # For each kind: LLVM's and the machine's latency of the reference, and the factor on intervals.
    moves: dict[str, tuple[float, float, float]] = {}
    # Some of LLVM's models lack the divider, and start a division in every cycle.
    unpipelined = set()
    for kind, numbers in cores.references.items():
        references = [form for number in numbers if (form := core.forms[number - 1])]
        if not references or not isinstance(getattr(cpu, kind, None), Operation):
            continue
        latency = fmean(form[1] for form in references)
        interval = fmean(_interval(core, form) for form in references)
        own = _own_figures(cpu, kind, set_keys)
        given = {key: getattr(own, key).seconds(clock) * clock for key in own.model_fields_set}
        factor = given.get("interval", interval) / interval if interval else 1
        if interval > 1 and "divider_size" not in set_keys:
            unpipelined.add(kind)
        moves[kind] = latency, given.get("latency", latency), factor

    def costs(kind: str, form: Form | None) -> dict[str, Any]:
        if not form or kind not in moves:
            return _BY_KIND
        (slots, cycles, uses), (reference, own, factor) = form, moves[kind]
        # A slower core adds stages to every form. A faster one cannot shorten all alike, and
        # leaves a form that was already as fast as it is.
        faster = max(cycles * own / reference, min(cycles, own)) if reference else 0
        cycles_here = cycles + own - reference if own >= reference else faster
        return {
            "slots": max(slots * min(factor, 1) if kind == "store" else slots, 1.0),
            "latency_s": cycles_here / clock,
            "has_divider": kind in unpipelined,
            "uses": [
                {"ports": group, "interval_s": factor * busy / core.ports[group] / clock}
                for group, busy in uses
            ],
        }

    return [_BY_KIND, *map(costs, cores.kinds, core.forms)]
