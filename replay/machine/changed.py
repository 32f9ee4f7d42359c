"""Derives machines that differ from a given machine in one respect. A derived machine exists only
in memory, and has no machine file."""

from collections.abc import Iterable
from dataclasses import replace
from operator import attrgetter
from typing import Any

from foretrace.replay.machine.load import Machine, machine_from_text
from foretrace.replay.machine.network import Network
from foretrace.replay.machine.tables import FREE_LINK, Link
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
    """Returns a copy of `machine` in which the given dotted keys have new values.

    The values must be in the schema's parsed form, such as float seconds, and are not checked.
    """
    return replace(machine, spec=_with(machine.spec, keys))


def with_keys_of(machine: Machine, other: Machine, keys: Iterable[str]) -> Machine:
    """Returns a copy of `machine` that takes the values of the dotted `keys` from `other`."""
    return with_keys(machine, {key: attrgetter(key)(other.spec) for key in keys})


def ideal(machine: Machine | None, nodes: int) -> Machine:
    """Returns a machine with `nodes` nodes on which messages take no time.

    A message above the eager limit of `machine` still waits for its receiver.
    """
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
    """Returns a copy of `machine` whose links are `factor` times as slow in one parameter.

    `figure` is "latency" or "bandwidth". `in_node` selects shared memory instead of the network.
    """
    tables = ["node.shared_memory"] if in_node else [f"network.{each}" for each in _LINKS]
    return scale(machine, [f"{table}.{figure}" for table in tables], factor)


def with_added_latency(machine: Machine, seconds: float, *, in_node: bool) -> Machine:
    """Returns a copy of `machine` that adds `seconds` to the latency of every message between nodes
    or, if `in_node` is set, of every message within a node."""
    if in_node:
        latency = machine.spec.node.shared_memory.latency
        return with_keys(machine, {"node.shared_memory.latency": latency + seconds})
    latency = machine.spec.network.host.latency
    return with_keys(machine, {"network.host_link.latency": latency + seconds / 2})


def tapered(machine: Machine, nodes: int, leaf_nodes: int, uplinks: int) -> Machine:
    """Returns a copy of `machine`, whose network is one switch, with `nodes` nodes on a fat tree of
    two levels. An uplink carries as much as a node's NICs, and adds no latency."""
    host = machine.spec.network.host
    uplink = Link.model_construct(latency=0.0, bandwidth=host.bandwidth * machine.spec.node.nics)
    shape = f"{leaf_nodes},{uplinks}:{-(-nodes // leaf_nodes)}"
    return with_keys(machine, {"network.shape": shape, "network.links": [uplink]})


def with_larger_caches(machine: Machine, factor: float) -> Machine:
    """Returns a copy of `machine` with each cache's size times `factor`, rounded to whole sets."""
    caches = []
    for cache in machine.spec.node.caches:
        one_set = (cache.ways or 1) * cache.line
        size = max(round(cache.size * factor / one_set), 1) * one_set
        caches.append(cache.model_copy(update={"size": size}))
    return with_keys(machine, {"node.caches": caches})


def _taking(link: Link, other: Link, figure: str) -> Link:
    """Returns `link` with the parameter `figure` taken from `other`. If `other` leaves the
    parameter unset, the result does too."""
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
    """Returns `network` with one link parameter, such as the latency, taken from `other`.

    If the two networks are wired alike, each link takes the value of its counterpart. Otherwise the
    values come from the host links and from the most common link class of `other`.
    """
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
