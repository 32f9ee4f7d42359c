"""A calibration from benchmark logs, and its keys in a machine file."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from foretrace.replay import Document, typical_keys
from foretrace.studies.calibration import mpi_keys
from foretrace.studies.calibration.collective_fit import Choices
from foretrace.studies.calibration.entries import Entry, inline, nested, noted, table
from foretrace.studies.calibration.mpi import MpiCalibration

_TYPICAL_CHANNEL = {"latency": "200 ns", "bandwidth": "20 GB/s"}
_TYPICAL_LINK = {"latency": "600 ns", "bandwidth": "100 Gb/s"}
TYPICAL_OVERHEAD_S = 200e-9


@dataclass
class LogCalibration(MpiCalibration):
    """A calibration from logs, on a given or a typical node."""

    node: Document = field(default_factory=dict)
    network: Document = field(default_factory=dict)
    """The network of the given machine, if no log has measured one."""
    choices: Choices = field(default_factory=dict)
    """The values that the logs of pairs and of collectives can settle."""

    def _typical(self) -> dict[str, Any]:
        keys = {key[4:]: value for key, value in self.choices.items() if key.startswith("mpi.")}
        return typical_keys(keys["library"]) | {
            key: float(f"{value:.3g}") if isinstance(value, float) else value
            for key, value in keys.items()
        }

    @property
    def full_node(self) -> int | None:
        """The number of ranks that fill a node, if it is known."""
        ranks = self.ranks_per_node or self.node.get("ranks") or self.node.get("cores") or 1
        return ranks if ranks > 1 else None

    def with_choices(self, choices: Choices) -> "LogCalibration":
        other = copy(self)
        other.choices = choices
        return other

    def node_keys(self) -> Iterator[Entry]:
        keys: dict[str, Any] = dict(self.node)
        keys |= {"nics": self.choices["node.nics"], "memory_traffic": True}
        keys |= {"ranks": self.ranks_per_node} if self.ranks_per_node else {}
        channel = keys.pop("shared_memory", _TYPICAL_CHANNEL)
        if inside := self.ways.get("inside"):
            yield from mpi_keys.shared_memory(inside)
        else:
            latency = mpi_keys.time_text(self.choices["node.shared_memory.latency"])
            yield "shared_memory", inline(channel | {"latency": latency})
        yield from nested(keys)

    def _network(self) -> Iterator[Entry]:
        if between := self.ways.get("between"):
            yield from mpi_keys.network(between, is_measured=True)
        elif self.network:
            yield "No log measured the network, so it is that of the given machine."
            yield from nested({k: own for k, own in self.network.items() if k != "message_gap"})
        else:
            yield "No log measured the network, so all nodes are on one switch of a typical one."
            yield from {"topology": "fattree", "shape": "65536"}.items()
            yield "host_link", inline(_TYPICAL_LINK)
        yield "message_gap", mpi_keys.time_text(self.choices["network.message_gap"])

    def _mpi(self) -> Iterator[Entry]:
        between, inside, keys = self.ways.get("between"), self.ways.get("inside"), self._typical()
        usual_inside = keys.pop("inside_node")
        if between:
            yield from mpi_keys.transport(between, keys.pop("progress"))
            del keys["eager_limit"]
            keys["staging"] = noted("0 ns", "`departure` includes it")
        else:
            yield "overhead", mpi_keys.time_text(TYPICAL_OVERHEAD_S)
        yield from nested(keys)
        yield from {"typical": True, "checked_ranks": 2}.items()
        own = (
            mpi_keys.transport(inside, usual_inside["progress"]) if inside else nested(usual_inside)
        )
        yield "inside_node", table(own)
        yield from mpi_keys.corrections(self.corrections)

    def tables(self, **algorithms: str) -> Iterator[Entry]:
        yield "network", table(self._network())
        yield "mpi", table(self._mpi())

    def table(self, way: str) -> str:
        return "mpi.inside_node" if way == "inside" else "mpi"
