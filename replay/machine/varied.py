"""Scales a machine's times and rates: either chosen keys by a given factor, or all uncertain keys
to the slow or the fast end of a prediction's range."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from foretrace.replay.machine.curves import Curve
from foretrace.replay.machine.faults import Key
from foretrace.replay.machine.load import Machine
from foretrace.replay.machine.network import Network
from foretrace.replay.machine.quantities import CoreTime
from foretrace.replay.machine.tables import Table

_ASSUMED_FACTOR = 2.0
_RATES = {"bandwidth", "shared_bandwidth", "clock"}
_NEITHER = {
    *("width", "parallel_misses", "write_allocate", "retained", "factor", "loss", "bit_error_rate"),
    *("energy_per_bit", "idle", "active", "in_mpi"),
}


@dataclass
class Varied:
    """A machine with its uncertain times and rates scaled, and the keys that changed."""

    machine: Machine
    changed: list[Key] = field(default_factory=list)


def _scaled(name: str | int, value: object, factor: float) -> Any:
    """Returns `value` made `factor` times as slow, or None if it is neither a time nor a rate."""
    if isinstance(value, Curve):
        return value.times(factor)
    if isinstance(value, CoreTime):
        return replace(value, amount=value.amount * factor)
    if isinstance(value, float) and name not in _NEITHER:
        return value / factor if name in _RATES else value * factor
    return None


class _Variation:
    def __init__(self, machine: Machine, factors: dict[str, float]) -> None:
        self.machine, self.factors = machine, factors
        self.found = Varied(machine)

    def _covers(self, entry: str, key: Key) -> bool:
        words = entry.lower().split(".")
        names = [{"*", str(part)} for part in key]
        if key[:2] == ("node", "caches") and isinstance(key[2], int):
            names[2].add(self.machine.spec.node.cache_name(key[2]).lower())
        return len(words) <= len(key) and all(map(set.__contains__, names, words))

    def _is_set(self, key: Key) -> bool:
        """Returns whether --set gave this key. The user chose such a value, so it is not varied."""
        return any(key[: len(own)] == own for own in self.machine.set_keys)

    def _figure(self, key: Key, value: object) -> Any:
        entries = [entry for entry in self.factors if self._covers(entry, key)]
        factor = self.factors[max(entries, key=lambda each: each.count("."))] if entries else 1.0
        scaled = _scaled(key[-1], value, factor)
        if scaled is None or scaled == value or self._is_set(key):
            return value
        self.found.changed.append(key)
        return scaled

    def _with_own_host_link(self, network: Network) -> Network:
        """Copies the values that the host links inherit from network.link into network.host_link,
        so that an entry for network.host_link scales them too."""
        entries = [each for each in self.factors if each.lower().startswith("network.host_link")]
        own = {
            name: figure
            for name, figure in network.host.given.items()
            if any(self._covers(entry, ("network", "host_link", name)) for entry in entries)
            and not self._is_set(("network", "link", name))
        }
        return network.model_copy(update={"host_link": network.host_link.model_copy(update=own)})

    def of(self, key: Key, value: Any) -> Any:
        if isinstance(value, Network):
            value = self._with_own_host_link(value)
        if isinstance(value, Table):
            given = sorted(value.model_fields_set - {"spread", "switches"})
            return value.model_copy(
                update={name: self.of((*key, name), getattr(value, name)) for name in given}
            )
        if isinstance(value, list):
            return [self.of((*key, nth), item) for nth, item in enumerate(value)]
        if isinstance(value, dict):
            return {name: self.of((*key, name), item) for name, item in value.items()}
        return self._figure(key, value)


def vary(machine: Machine, *, slower: bool) -> Varied:
    """Returns the machine with its `assumed` and `spread` values at their slow or fast end."""
    factors = {key: 1 + share for key, share in machine.spec.spread.items()}
    factors |= dict.fromkeys(machine.spec.assumed, _ASSUMED_FACTOR)
    power = 1 if slower else -1
    variation = _Variation(machine, {key: factor**power for key, factor in factors.items()})
    if factors:
        variation.found.machine = replace(machine, spec=variation.of((), machine.spec))
    return variation.found


def scale(machine: Machine, keys: Iterable[str], factor: float) -> Machine:
    """Returns a copy of `machine` in which the times and rates under `keys` are `factor` times as
    slow, including values from --set."""
    variation = _Variation(replace(machine, set_keys=()), dict.fromkeys(keys, factor))
    return replace(machine, spec=variation.of((), machine.spec))
