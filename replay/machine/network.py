"""The keys of a machine file's [network] table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from foretrace.base.deferred import nx
from foretrace.base.errors import ForetraceError
from foretrace.replay import _native
from foretrace.replay.machine.faults import KeyFaultError
from foretrace.replay.machine.impaired_links import failed_links, slowed_links
from foretrace.replay.machine.shapes import GRIDS, sizes_of
from foretrace.replay.machine.tables import (
    FREE_LINK,
    Count,
    Link,
    Named,
    OneWord,
    Power,
    Seconds,
    Size,
    Table,
    Text,
)

_LARGEST_PACKET = 2**30
_OTHER_NAMES = {
    "dimension-order": "deterministic",
    "d-mod-k": "destination-mod-k",
    "dmodk": "destination-mod-k",
}
_SPELLINGS = {"dragonflyplus": "dragonfly+", "haecbox": "haec-box"}

if TYPE_CHECKING:
    TopologyName = str
else:
    TopologyName = Literal[*_native.TOPOLOGIES, "graph"]

# Two switches and, optionally, the index of one of the parallel links between them.
Between = Annotated[list[Any], Field(min_length=2, max_length=3)]
Number = Annotated[int, Field(ge=0, le=2**24)]


class Packet(Table):
    """The [network.packet] table: packet sizes, switch buffers and link-protocol costs."""

    payload: Size = 4096
    header: Size = 0
    acknowledgement: Size = 0
    host_headers: bool = True
    switching: Annotated[Literal["cut-through", "store-and-forward"], Named] = "cut-through"
    queueing: Annotated[Literal["virtual-output", "fifo"], Named] = "virtual-output"
    buffer: Size = 0
    virtual_channels: Annotated[int, Field(ge=1, le=64)] = 1
    window: Annotated[int, Field(ge=1, le=1024)] = 16
    generation: Annotated[int, Field(ge=1, le=128)] = 16
    signing: Seconds = 0.0
    coding: Seconds = 0.0

    @model_validator(mode="after")
    def _fits(self) -> Self:
        largest = max(self.payload + self.header, self.acknowledgement)
        if not self.payload or largest > _LARGEST_PACKET:
            raise KeyFaultError("payload", "must be at least 1 B, and a packet at most 1 GiB")
        if "buffer" in self.model_fields_set and self.buffer < largest:
            raise KeyFaultError("buffer", f"must hold a whole packet, which is {largest} B")
        return self


class SlowedLink(Link):
    """An entry of network.slowed_links: new parameters for the links `between` two switches, or for
    the host link of a `node`."""

    between: Between | None = None
    node: Number | None = None


class Switch(Table):
    """A switch of a graph topology, with the number of nodes attached to it."""

    name: Text
    nodes: Number


class Cable(Link):
    """A cable of a graph topology, `between` two switches given by their indices."""

    between: Annotated[list[Number], Field(min_length=2, max_length=2)]
    kind: Text = "link"

    @property
    def link_class(self) -> tuple[str, tuple[tuple[str, float], ...]]:
        """The cable's kind and parameters. Cables that agree in both form one link class."""
        return self.kind, tuple(self.given.items())


def class_names(topology: _native.Topology) -> list[str]:
    """Returns the names of the link classes, without repeats. A graph's edges of one kind count as
    one class here, even if their parameters differ."""
    return [*dict.fromkeys(name for name, _ in topology.link_classes)]


def _between(given: Any) -> Any:
    if isinstance(given, dict) and [*given] != ["between"]:
        raise ValueError("should be two switches, such as [0, 1]; a host link cannot fail")
    return given["between"] if isinstance(given, dict) else given


def _spelt_out(given: Any) -> Any:
    return _SPELLINGS.get(given, given) if isinstance(given, str) else given


class Network(Table):
    """The [network] table: the topology, its routing, and the parameters of its links."""

    topology: Annotated[TopologyName, BeforeValidator(_spelt_out), OneWord]
    shape: Any = None
    nodes_per_switch: Count = 1
    parallel_links: list[Annotated[int, Field(ge=1, le=64)]] = []
    routing: Annotated[Text, Named] = ""
    protocol: Annotated[Text, Named] = "none"
    switch_power: Power | None = None
    link: Link = FREE_LINK
    links: list[Link] = []
    host_link: Link = FREE_LINK
    message_gap: Seconds = 0.0
    packet: Packet = Packet.model_construct()
    failed_links: list[Annotated[Between, BeforeValidator(_between)]] = []
    slowed_links: list[SlowedLink] = []
    # Loading a machine replaces `graph` with the `switches` and `cables` of its GraphML file.
    graph: None = None
    switches: list[Switch] = []
    cables: list[Cable] = []

    @property
    def host(self) -> Link:
        """The host links' parameters: network.host_link, with defaults from network.link."""
        return self.host_link.over(self.link)

    @property
    def is_one_switch(self) -> bool:
        return self.topology == "fattree" and len(sizes_of(self.topology, self.shape)) == 1

    def described_links(self) -> list[Link]:
        """Returns every table of link parameters in [network]."""
        return [self.link, *self.links, self.host_link, *self.slowed_links, *self.cables]

    def build(self) -> _native.Topology:
        """Returns the native topology that this table describes."""
        if self.topology != "graph":
            sizes = sizes_of(self.topology, self.shape)
            return _native.make_topology(
                self.topology, sizes, self.nodes_per_switch, self.parallel_links
            )
        classes = self._graph_classes()
        numbers = {each.link_class: nth for nth, each in enumerate(classes)}
        return _native.make_graph(
            [switch.nodes for switch in self.switches],
            [(each.between[0], each.between[1], numbers[each.link_class]) for each in self.cables],
            [each.kind for each in classes],
        )

    def _graph_classes(self) -> list[Cable]:
        return [*{cable.link_class: cable for cable in self.cables}.values()]

    def routing_on(self, topology: _native.Topology) -> str:
        """Returns the name of the chosen routing scheme, or of the topology's default."""
        return _OTHER_NAMES.get(self.routing, self.routing) or topology.routings[0]

    def switch_name(self, number: int) -> str:
        return self.switches[number].name if self.switches else f"switch {number}"

    def class_links(self, topology: _native.Topology) -> list[Link]:
        """Returns the parameters of each link class. If several cables act as one link, their
        bandwidths add up."""
        given = dict(zip(class_names(topology), self.links, strict=False))
        own: Sequence[Link] = self._graph_classes() or [FREE_LINK] * len(topology.link_classes)
        found = []
        for edge, (name, cables) in zip(own, topology.link_classes, strict=True):
            link = given.get(name, FREE_LINK).over(edge.over(self.link))
            found.append(link.model_copy(update={"bandwidth": link.bandwidth * cables}))
        return found

    def _check_keys_suit(self) -> None:
        is_grid = self.topology in GRIDS
        if (self.topology == "graph") != bool(self.switches) or (self.cables and not self.switches):
            raise KeyFaultError("graph", 'names a GraphML file, and goes with topology = "graph"')
        if self.topology != "graph" and self.shape is None:
            raise KeyFaultError("shape", "is missing")
        if not is_grid and self.nodes_per_switch != 1:
            raise KeyFaultError(
                "nodes_per_switch", f"is part of a {self.topology}'s shape; omit it or set it to 1"
            )
        dimensions = len(self.shape) if is_grid and isinstance(self.shape, list) else 0
        if len(self.parallel_links) not in {0, dimensions}:
            raise KeyFaultError(
                "parallel_links", "needs one number for each dimension of a torus, mesh or HyperX"
            )

    def _check_protocol(self, topology: _native.Topology) -> None:
        known = ", ".join(_native.LINK_PROTOCOLS)
        if self.protocol not in {"none", *_native.LINK_PROTOCOLS}:
            raise KeyFaultError("protocol", f"{self.protocol!r} is not one of {known}, none")
        links = [*self.class_links(topology), self.host, *slowed_links(self, topology).values()]
        if self.protocol == "none" and any(link.loss or link.bit_error_rate for link in links):
            raise KeyFaultError(
                "protocol", f"links have a loss or a bit_error_rate, so it must be one of {known}"
            )

    def _check_graph(self) -> None:

        graph: nx.Graph[int] = nx.Graph([(c.between[0], c.between[1]) for c in self.cables])
        graph.add_nodes_from(range(len(self.switches)))
        if len(graph) > len(self.switches) or nx.number_of_selfloops(graph):
            raise KeyFaultError("cables", "each cable must join two different, existing switches")
        if apart := set(graph) - nx.node_connected_component(graph, 0):
            names = " to ".join(map(self.switch_name, (0, min(apart))))
            raise KeyFaultError("graph", f"is not connected: no path leads from {names}")
        if not any(switch.nodes for switch in self.switches):
            raise KeyFaultError("graph", "needs at least one node")

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        self._check_keys_suit()
        if self.switches:
            self._check_graph()
        try:
            topology = self.build()
        except (ValueError, ForetraceError) as error:
            raise KeyFaultError("shape", str(error)) from error
        classes = class_names(topology)
        if self.links and len(self.links) != len(classes):
            here = f"{len(classes)} here ({', '.join(classes)}), or none"
            raise KeyFaultError("links", f"needs one entry for each class of links, so {here}")
        if self.routing_on(topology) not in topology.routings:
            choices = f"a {self.topology}'s routings: {', '.join(topology.routings)}"
            raise KeyFaultError("routing", f"{self.routing!r} is not one of {choices}")
        failed_links(self, topology)
        self._check_protocol(topology)
        return self
