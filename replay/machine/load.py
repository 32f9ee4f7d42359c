"""Loads a machine from a preset or a file."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from foretrace.base.errors import ForetraceError
from foretrace.replay.machine import document as documents
from foretrace.replay.machine.faults import Key, dotted, explain
from foretrace.replay.machine.local import host_machine_text
from foretrace.replay.machine.schema import VERSION, MachineFile
from foretrace.tracer.format.host import Host, this_host

_PRESETS = Path(__file__).parent / "presets"
_FAULTS_SHOWN = 5


@dataclass(frozen=True)
class Machine:
    name: str
    origin: str
    """The file or the preset, for messages."""
    settings: tuple[str, ...]
    text: str = field(repr=False)
    """The file's own, without the settings."""
    document: documents.Document = field(repr=False)
    spec: MachineFile = field(repr=False)

    def info(self) -> dict[str, Any]:
        """What `foretrace machine --json` prints."""
        node, topology = self.spec.node, self.spec.network.build()
        return {
            "name": self.name,
            "description": self.spec.description,
            "topology": self.spec.network.topology,
            "shape": self.spec.network.shape,
            "nodes": topology.nodes,
            "switches": topology.switches,
            "links": topology.cables,
            "diameter": topology.diameter,
            "ranks_per_node": node.places,
            "caches": [
                {"name": node.cache_name(level), **vars(each.geometry), "shared_by": each.shared_by}
                for level, each in enumerate(node.caches)
            ],
            "assumed": self.spec.assumed,
        }


def preset_names() -> list[str]:
    return sorted(path.stem for path in _PRESETS.iterdir())


def _place(origin: str, text: str, overridden: dict[Key, str], key: Key) -> str:
    for changed, setting in reversed(overridden.items()):
        if all(ours == theirs for ours, theirs in zip(key, changed, strict=False)):
            return f"{origin} with --set {setting}"
    line = documents.line_of(text, key)
    return f"{origin}:{line}" if line else origin


def _from_text(text: str, origin: str, settings: Sequence[str]) -> Machine:
    try:
        document = documents.parse(text)
    except ValueError as error:
        raise ForetraceError(f"{origin}: not a valid machine file: {error}") from error
    if not document.keys() & {"node", "network"}:
        raise ForetraceError(f"{origin}: not a machine file: it has no [node] and no [network]")
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise ForetraceError(
            f"{origin}: machine file format {version} is not known to this Foretrace, which reads "
            f"up to format {VERSION}. Upgrade Foretrace."
        )
    overridden = {}
    for setting in settings:
        try:
            overridden[documents.override(document, setting)] = setting
        except ValueError as error:
            raise ForetraceError(f"--set {setting}: {error}") from error
    try:
        spec = MachineFile.model_validate(document)
    except ValidationError as error:
        faults = [explain(MachineFile, each) for each in error.errors()[:_FAULTS_SHOWN]]
        raise ForetraceError(
            "\n".join(
                f"{_place(origin, text, overridden, key)}: {dotted(key)}: {cause}"
                for key, cause in faults
            )
        ) from error
    return Machine(spec.name or Path(origin).stem, origin, tuple(settings), text, document, spec)


def machine_of_host(host: Host) -> Machine:
    return _from_text(host_machine_text(host), "the recording's host", ())


def load_machine(machine: str | os.PathLike[str], settings: Iterable[str] = ()) -> Machine:
    """Load a preset by name, or a machine file. Each setting is KEY=VALUE, as for --set."""
    path = Path(machine)
    settings = [settings] if isinstance(settings, str) else list(settings)
    preset = machine.lower() if isinstance(machine, str) else ""
    if preset == "local":
        return _from_text(host_machine_text(this_host()), preset, settings)
    if preset in preset_names():
        return _from_text(documents.read_text(_PRESETS / f"{preset}.toml"), preset, settings)
    if not path.exists():
        raise ForetraceError(
            f"{path}: no such file, and no such preset ({', '.join(preset_names())})"
        )
    return _from_text(documents.read_text(path), str(path), settings)
