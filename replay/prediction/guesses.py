"""Machines that differ from a calibration in one of its guesses that no factor can vary: the
topology, the number of NICs, and the binding of an unknown library."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from foretrace.replay.machine.changed import tapered, with_keys
from foretrace.replay.machine.load import Machine
from foretrace.replay.prediction.scenario import Scenario

# A network that is guessed to be one switch may have leaves with this many nodes and uplinks.
_LEAF_NODES, _LEAF_UPLINKS = 8, 2


class Alternative(NamedTuple):
    cause: str
    machine: Machine
    is_logged: bool = True
    """Whether a collective's log has the true effect on that collective."""


def alternatives(scenario: Scenario) -> Iterator[Alternative]:
    """Yields the other machines that fit the measurements as well, and may differ for this run."""
    machine, nodes = scenario.machine, max(scenario.node_of_rank) + 1
    spec, ranks_per_node = machine.spec, max(Counter(scenario.node_of_rank).values())
    guessed = {*spec.assumed} - {".".join(map(str, key)) for key in machine.set_keys}
    is_spread = any(each.nodes > _LEAF_NODES for each in spec.mpi.corrections)
    is_open = spec.network.is_one_switch and not (is_spread or spec.storage.nodes)
    if "network.topology" in guessed and is_open and nodes > _LEAF_NODES:
        yield Alternative(
            "the network's topology, which no log shows; put it into the machine's [network]",
            tapered(machine, nodes, _LEAF_NODES, _LEAF_UPLINKS),
            is_logged=False,
        )
    if "node.nics" in guessed and nodes > 1 and ranks_per_node > spec.node.nics == 1:
        yield Alternative(
            "the number of NICs, which one pair of ranks cannot show; set node.nics",
            with_keys(machine, {"node.nics": 2}),
        )
    if {"mpi.library", "mpi.binding"} <= guessed and spec.node.sockets > 1 and ranks_per_node > 2:
        other = "cyclic" if spec.mpi.binding == "compact" else "compact"
        yield Alternative(
            "the unknown MPI library and its binding of ranks; give `calibrate --library`",
            with_keys(machine, {"mpi.binding": other}),
        )
