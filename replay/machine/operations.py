"""Finds the costs of each kind of µop among the keys of node.cpu."""

from foretrace.replay.machine.node import Cpu, Operation


def merged(*tables: Operation) -> Operation:
    """Merges operation tables, taking each value from the first table that sets it."""
    figures = {key: getattr(each, key) for each in tables[::-1] for key in each.model_fields_set}
    return Operation.model_construct(**figures)


def fallback_of(kind: str) -> str:
    """Returns the key that gives what the key of an arithmetic kind leaves out."""
    return "division" if kind in {"division", "sqrt", "integer_division"} else "operation"


def operation_of(cpu: Cpu, kind: str) -> Operation:
    """Returns the costs of a kind of µop, with unset values taken from its fallback key."""
    if kind == "float_load":
        return Operation.model_construct(
            latency=cpu.float_load_delay, interval=cpu.float_load_interval
        )
    if kind in {"load", "call"}:
        return Operation.model_construct(interval=getattr(cpu, f"{kind}_interval"))
    if kind in {"store", "branch", "math", "move", "jump", "switch"}:
        return getattr(cpu, kind, Operation.model_construct())
    return merged(getattr(cpu, kind), getattr(cpu, fallback_of(kind)))


def function_of(cpu: Cpu, name: str) -> Operation:
    """Returns the costs of a libm function. One such as sinf falls back to sin."""
    own = (cpu.functions[each] for each in (name, name.removesuffix("f")) if each in cpu.functions)
    return merged(*own, cpu.math)
