"""Checks whether a machine file's [node] is still as `calibrate` measured it on a given host."""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace

from foretrace.base.errors import ForetraceError
from foretrace.replay.machine.document import Document
from foretrace.replay.machine.load import Machine, machine_from_text
from foretrace.tracer.format.host import Host

_NOT_THE_PROCESSORS = {
    *("ranks", "compute_scale", "gpu_scale", "power"),
    *("shared_memory", "memory_traffic", "socket_link", "nics", "io_bandwidth"),
}


def _spelt_alike(value: object) -> object:
    """Normalizes strings for hashing: names become lower case, and quantities lose their spaces but
    keep their case, because units are case-sensitive."""
    if isinstance(value, dict):
        return {key: _spelt_alike(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_spelt_alike, value)]
    if isinstance(value, str):
        return value.lower() if value[:1].isalpha() else "".join(value.split())
    return value


def fingerprint(document: Document, host: Host) -> str:
    """Returns a hash of the host's processor and caches, and of the file's processor keys.

    Machine files store this hash, so its definition must not change. It leaves out what differs
    between identical nodes or between runs: the host's name, its clock, and the memory size.
    """
    caches = [(each.level, each.size, each.ways, each.line) for each in host.caches]
    node = {k: v for k, v in document.get("node", {}).items() if k not in _NOT_THE_PROCESSORS}
    if memory := node.get("memory"):
        node["memory"] = {key: value for key, value in memory.items() if key != "size"}
    text = json.dumps([host.processor, caches, _spelt_alike(node)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def without_settings(machine: Machine) -> Machine | None:
    """Returns None for a file that is valid only together with its settings."""
    with suppress(ForetraceError):
        return machine_from_text(machine.text, machine.origin) if machine.settings else machine
    return None


def as_calibrated_on(host: Host, machine: Machine) -> Machine | None:
    """Returns `machine` without its --set settings if it was calibrated on `host`, or else None.

    The result is also None if [node] was edited after calibration. An edited file must not serve as
    its own source machine, because scaling compute times from it to itself would hide the edit.
    """
    if not (machine.spec.fingerprint and (plain := without_settings(machine))):
        return None
    # A calibration that could not identify the processor matches on the caches alone.
    fitting = {fingerprint(plain.document, h) for h in (host, replace(host, processor=""))}
    return plain if machine.spec.fingerprint.lower() in fitting else None
