"""Machines that differ from another in one respect. They have no file of their own."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from foretrace.replay.machine.load import Machine, machine_from_text
from foretrace.replay.machine.network import Network
from foretrace.replay.machine.tables import FREE_LINK, Link, Table
from foretrace.replay.machine.varied import scale

_LINKS = ("link", "host_link", "links.*", "cables.*", "slowed_links.*")
_WIRING = ("topology", "shape", "nodes_per_switch", "parallel_links", "switches")
_MOST = 2**24


def _with(table: Any, keys: dict[str, Any]) -> Any:
    for key, value in keys.items():
        first, _, rest = key.partition(".")
        own = _with(getattr(table, first), {rest: value}) if rest else value
        table = table.model_copy(update={first: own})
    return table


def with_keys(machine: Machine, keys: dict[str, Any]) -> Machine:
    """The keys are dotted, and the values as the schema holds them. They are not checked."""
    return replace(machine, spec=_with(machine.spec, keys))


def with_keys_of(machine: Machine, other: Machine, keys: Iterable[str]) -> Machine:
    def value(table: Table, key: str) -> Any:
        first, _, rest = key.partition(".")
        return value(getattr(table, first), rest) if rest else getattr(table, first)

    return with_keys(machine, {key: value(other.spec, key) for key in keys})


def ideal(machine: Machine | None, nodes: int) -> Machine:
    """Messages take no time, but one above the eager limit still waits for its receiver."""
    text = f'[node]\nranks = {_MOST}\n[network]\ntopology = "mesh"\nshape = [1]\n'
    free = machine_from_text(f"{text}nodes_per_switch = {nodes}", "an ideal network")
    if not machine:
        return free
    mpi = machine.spec.mpi
    free = with_keys(
        free, {"mpi.eager_limit": max(mpi.eager_limit, (mpi.inside_node or mpi).eager_limit)}
    )
    kept = ("node.compute_scale", "node.gpu_scale", "mpi.library", "mpi.collectives")
    return with_keys_of(free, machine, kept)


def with_slower_links(machine: Machine, figure: str, factor: float, *, in_node: bool) -> Machine:
    """`figure` is the latency or the bandwidth, of the network or of shared memory."""
    tables = ["node.shared_memory"] if in_node else [f"network.{each}" for each in _LINKS]
    return scale(machine, [f"{table}.{figure}" for table in tables], factor)


def with_added_latency(machine: Machine, seconds: float, *, in_node: bool) -> Machine:
    """For every message between nodes, or inside them."""
    if in_node:
        latency = machine.spec.node.shared_memory.latency
        return with_keys(machine, {"node.shared_memory.latency": latency + seconds})
    latency = machine.spec.network.host.latency
    return with_keys(machine, {"network.host_link.latency": latency + seconds / 2})


def with_larger_caches(machine: Machine, factor: float) -> Machine:
    caches = []
    for cache in machine.spec.node.caches:
        one_set = (cache.ways or 1) * cache.line
        size = max(round(cache.size * factor / one_set), 1) * one_set
        caches.append(cache.model_copy(update={"size": size}))
    return with_keys(machine, {"node.caches": caches})


def _taking(link: Link, other: Link, figure: str) -> Link:
    """Where the other leaves the figure to a default, so does this."""
    own = {key: getattr(link, key) for key in link.model_fields_set - {figure}}
    own |= {figure: other.given[figure]} if figure in other.given else {}
    return type(link).model_construct(**own)


def _is_wired_alike(one: Network, other: Network) -> bool:
    def wiring(network: Network) -> list[Any]:
        ends = [each.between for each in network.cables]
        slowed = [(each.between, each.node) for each in network.slowed_links]
        return [*(getattr(network, key) for key in _WIRING), ends, slowed]

    return wiring(one) == wiring(other)


def _commonest_link(network: Network) -> Link:
    topology = network.build()
    rows = zip(
        topology.links_by_class(), network.class_links(topology), topology.link_classes, strict=True
    )
    _, link, (_, cables) = max(rows, key=lambda row: row[0], default=(0, network.link, ("", 1)))
    figures: dict[str, Any] = {key: getattr(link, key) for key in Link.model_fields}
    figures["bandwidth"] /= cables
    return Link.model_construct(**figures)


def with_figure_of(network: Network, other: Network, figure: str) -> Network:
    """The other's figure, such as the latency: link by link if the two are wired alike, and
    otherwise that of its host links and of its commonest class."""
    keys: dict[str, Any] = {}
    if alike := _is_wired_alike(network, other):
        link, host = other.link, other.host_link
    else:
        link = _commonest_link(other)
        host = Link.model_construct(**{figure: getattr(other.host, figure)})
    for key in ("links", "cables", "slowed_links"):
        ours, theirs = getattr(network, key), getattr(other, key) if alike else []
        count = max(len(ours), len(theirs))
        pairs = zip(ours or [FREE_LINK] * count, theirs or [FREE_LINK] * count, strict=True)
        keys[key] = [_taking(own, given, figure) for own, given in pairs]
    keys["link"] = _taking(network.link, link, figure)
    keys["host_link"] = _taking(network.host_link, host, figure)
    return network.model_copy(update=keys)
