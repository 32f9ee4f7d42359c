"""Loads a machine from a preset or a file."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from foretrace.base import readable
from foretrace.base.deferred import nx
from foretrace.base.errors import ForetraceError, located
from foretrace.base.input_files import inside_folder, read_text
from foretrace.base.shown import Overview, Shown
from foretrace.base.versioned import check_version
from foretrace.replay.machine import document as documents, graphs
from foretrace.replay.machine.bases import (
    add_typical,
    drop_stale_corrections,
    joined,
    library_in,
    preset_names,
    preset_text,
    with_bases,
)
from foretrace.replay.machine.faults import Key, KeyFaultError, dotted, explain
from foretrace.replay.machine.impaired_links import failed_links
from foretrace.replay.machine.local import host_machine_text
from foretrace.replay.machine.network import class_names
from foretrace.replay.machine.schema import VERSION, MachineFile
from foretrace.tracer.format.host import Host

_FAULTS_SHOWN = 5

HOST_ORIGIN = "the recording's host"


@dataclass(frozen=True, repr=False)
class Machine(Shown):
    """A loaded and checked machine: its text, its settings and its parsed keys (`spec`)."""

    name: str
    origin: str
    """The file's path or the preset's name, for messages."""
    settings: tuple[str, ...]
    text: str
    """The text of the machine file, without the settings applied."""
    document: documents.Document
    spec: MachineFile
    set_keys: tuple[Key, ...] = ()
    is_joined: bool = False
    """Whether the machine starts from two presets."""

    def places_for(self, threads: int) -> int:
        """Returns the ranks of a node if each thread gets a core, unless --set gives the ranks.

        A calibration has the ranks of its benchmarks, which had one thread each.
        """
        node = self.spec.node
        if threads == 1 or not node.cores or ("node", "ranks") in self.set_keys:
            return node.places
        return min(node.places, max(node.cores // threads, 1))

    def info(self) -> dict[str, Any]:
        """Returns the summary that `foretrace machine --json` prints."""
        node, network = self.spec.node, self.spec.network
        topology = network.build()
        minimal, valiant = topology.most_routes() if topology.groups else (None, None)
        return {
            "name": self.name,
            "description": self.spec.description,
            "topology": network.topology,
            "shape": network.shape,
            "nodes": topology.nodes,
            "switches": topology.switches,
            "links": topology.cables,
            "diameter": topology.diameter,
            "routing": network.routing_on(topology),
            "protocol": network.protocol,
            "link_classes": class_names(topology),
            "failed_links": len({*failed_links(network, topology)}) // 2,
            "minimal_paths": minimal,
            "valiant_paths": valiant,
            "ranks_per_node": node.places,
            "caches": [
                {"name": node.cache_name(level), **vars(each.geometry), "shared_by": each.shared_by}
                for level, each in enumerate(node.caches)
            ],
            "assumed": self.spec.assumed,
        }

    def _overview(self) -> Overview:
        info, node, host = self.info(), self.spec.node, self.spec.network.host
        size = (
            f"{readable.counted(info['nodes'], 'node')} of {readable.counted(node.places, 'rank')}"
        )
        caches = (f"{each['name']} {readable.size(each['size'])}" for each in info["caches"])
        rows = {
            "description": info["description"],
            "settings": ", ".join(self.settings),
            "size": size,
            "cores a node": f"{node.cores:,}" if node.cores else None,
            "clock": f"{node.clock / 1e9:g} GHz" if node.clock else None,
            "caches": ", ".join(caches),
            "topology": f"{info['topology']} {info['shape'] or ''}".rstrip(),
            "host links": f"{readable.duration(host.latency)}, {readable.rate(host.bandwidth)}",
            "MPI library": self.spec.mpi.library,
        }
        return Overview(self.name, ", ".join([size, *self.settings]), rows)


def _place(origin: str, text: str, overridden: dict[Key, str], key: Key) -> str:
    for changed, setting in reversed(overridden.items()):
        if all(ours == theirs for ours, theirs in zip(key, changed, strict=False)):
            return f"{origin} with --set {setting}"
    line = documents.line_of(text, key)
    return f"{origin}:{line}" if line else origin


def _graph_named(document: documents.Document, file: Path | None, place: str) -> Path | None:
    """Removes network.graph from `document`, and returns the path that it names, if any.

    A machine `file` may only name a graph in its own folder. For --set, `file` is None and any path
    is allowed.
    """
    network = document.get("network")
    if not isinstance(network, dict) or "graph" not in network:
        return None
    if not isinstance(name := network.pop("graph"), str) or "\0" in name:
        raise ForetraceError(f"{place}: network.graph: should be a GraphML file's name in quotes")
    with located(f"{place}: network.graph", ValueError):
        return inside_folder(file, name) if file else Path(name)


def machine_from_text(
    text: str, origin: str, settings: Sequence[str] = (), graph: "nx.Graph[Any] | None" = None
) -> Machine:
    """Parses a machine file's text and applies `settings`. Error messages name `origin`."""
    with located(f"{origin}: not a valid machine file", ValueError):
        document = documents.parse_toml(text)
    check_version(origin, "machine file", document.get("version", VERSION), VERSION)
    is_joined = "+" in str(document.get("base"))
    try:
        document = with_bases(document)
    except KeyFaultError as error:
        place = _place(origin, text, {}, error.key)
        raise ForetraceError(f"{place}: {dotted(error.key)}: {error}") from error
    if not document.keys() & {"node", "network"}:
        raise ForetraceError(f"{origin}: not a machine file: it has no [node] and no [network]")
    overridden: dict[Key, str] = {}
    place = _place(origin, text, overridden, ("network", "graph"))
    own_file = _graph_named(document, Path(origin), place)
    if graph is not None:
        graphs.put_into(document, graph, "the graph")
    elif own_file:
        graphs.put_into(document, graphs.read_graphml(own_file), str(own_file))
    library = library_in(document)
    for setting in settings:
        with located(f"--set {setting}", ValueError):
            overridden[documents.override(document, setting)] = setting
        if file := _graph_named(document, None, f"--set {setting}"):
            graphs.put_into(document, graphs.read_graphml(file), str(file))
    drop_stale_corrections(document, overridden, library)
    add_typical(document, overridden)
    try:
        spec = MachineFile.model_validate(document)
    except ValidationError as error:
        faults = [explain(MachineFile, each) for each in error.errors()[:_FAULTS_SHOWN]]
        lines = [f"{_place(origin, text, overridden, k)}: {dotted(k)}: {why}" for k, why in faults]
        raise ForetraceError("\n".join(lines)) from error
    name = spec.name or Path(origin).stem
    return Machine(
        name, origin, tuple(settings), text, document, spec, tuple(overridden), is_joined
    )


def machine_from_document(document: object, name: str) -> Machine:
    """Returns the machine for a machine document that was stored in a result."""
    origin = f"the result's machine {name}"
    try:
        spec = MachineFile.model_validate(document)
    except ValidationError as error:
        key, cause = explain(MachineFile, error.errors()[0])
        raise ForetraceError(f"{origin}: damaged: {dotted(key)}: {cause}") from error
    return Machine(name, origin, (), "", {}, spec)


def machine_of_host(host: Host) -> Machine:
    """Returns a machine with the host's cores, clock and caches, and with assumed costs."""
    return machine_from_text(host_machine_text(host), HOST_ORIGIN)


def _joined_text(name: str) -> str:
    """Returns a machine file with the node of one machine and the network and MPI of another."""
    import tomlkit

    parts = name.split("+")
    if len(parts) != 2 or not all(parts):
        raise ForetraceError(f"{name}: no such file; to join two machines, write NODE+NETWORK")
    if all(part.lower() in preset_names() for part in parts):
        return tomlkit.dumps({"version": VERSION, "name": name.lower(), "base": name.lower()})
    node, network = map(load_machine, parts)
    written = [with_bases(documents.parse_toml(each.text)) for each in (node, network)]
    if "network" in network.document:
        written[1]["network"] = network.document["network"]
    return tomlkit.dumps({"name": f"{node.name}+{network.name}"} | joined(*written))


def load_machine(
    machine: str | os.PathLike[str],
    settings: Iterable[str] = (),
    *,
    graph: "nx.Graph[Any] | None" = None,
) -> Machine:
    """Loads a preset by name, a machine file, or NODE+NETWORK. Each setting is KEY=VALUE, as for
    --set.

    A networkx `graph` replaces the machine's topology.
    """
    path = Path(machine)
    settings = [settings] if isinstance(settings, str) else list(settings)
    preset = machine.lower() if isinstance(machine, str) else ""
    if preset in preset_names():
        return machine_from_text(preset_text(preset), preset, settings, graph)
    if "+" in preset and not path.exists():
        return machine_from_text(_joined_text(str(machine)), str(machine), settings, graph)
    if not path.exists():
        raise ForetraceError(
            f"{path}: no such file, and no such preset ({', '.join(preset_names())})"
        )
    if path.suffix.lower() == ".graphml":
        raise ForetraceError(
            f"{path}: is a graph; name it in a machine file, or with --set network.graph={path}"
        )
    return machine_from_text(read_text(path, "machine file"), str(path), settings, graph)
