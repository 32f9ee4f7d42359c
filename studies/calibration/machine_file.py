"""Writes a calibration as a machine file."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from tomlkit.items import Table

from foretrace.base.errors import ForetraceError
from foretrace.base.output import staged
from foretrace.replay import Machine, fingerprint, machine_from_text
from foretrace.studies.calibration import mpi_keys, node_keys
from foretrace.studies.calibration.entries import Entry, fill, inline, lines, table
from foretrace.studies.calibration.mpi import MpiCalibration, assumed_keys
from foretrace.studies.calibration.node import NodeCalibration

_LONGEST_DESCRIPTION = 300


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in text)


@dataclass(frozen=True)
class Calibration:
    """The result of a calibration: a measured node, a fitted MPI library, or both."""

    node: NodeCalibration | None = None
    mpi: MpiCalibration | None = None
    cores: int | None = None

    def _noise(self) -> list[str]:
        return node_keys.noise_warnings(self.node) if self.node else []

    def _head(self, node_table: Table) -> Iterator[Entry]:
        node, mpi = self.node, self.mpi
        yield "Written by foretrace calibrate. docs/machines.md explains the keys."
        if mpi:
            yield from mpi_keys.errors(mpi.checks)
        yield from map(_printable, self._noise() + (mpi.notes if mpi else []))
        parts = [f"Copies of a measured host ({node.host.processor})"] if node else []
        description = ". ".join(parts + ([mpi.origin] if mpi else []))[:_LONGEST_DESCRIPTION]
        yield "version", 1
        yield "description", _printable(description)
        if node:
            yield (
                "The fingerprint identifies the measured host. It stops matching if you edit "
                "[node]."
            )
            yield "fingerprint", fingerprint({"node": node_table.unwrap()}, node.host)
        if mpi and mpi.warnings:
            yield "Every prediction for this machine repeats these warnings."
            yield "warnings", lines(map(_printable, mpi.warnings))
        assumed = mpi.assumed if mpi else ["node.shared_memory", "network", "mpi"]
        if node and not node.fills_domains:
            yield "Only some cores of a NUMA domain could be used, and they may not saturate it."
            assumed = [*assumed, "node.memory.shared_bandwidth"]
        if node and node.sockets > 1:
            assumed = [*assumed, "node.socket_link"]
        yield "assumed", lines(assumed, 3)
        spread = dict(mpi.spread) if mpi else {}
        if node and node.spreads:
            spread["node"] = statistics.median(node.spreads)
        if shares := [(key, round(min(share, 100), 3)) for key, share in spread.items() if share]:
            meaning = (
                "How much the measurements varied between rounds, as a share of each parameter."
            )
            yield "spread", table([meaning, *shares])

    def _node(self) -> Iterator[Entry]:
        channel = inline(assumed_keys()["node"]["shared_memory"])
        unmeasured: list[Entry] = [("memory_traffic", True), ("shared_memory", channel)]
        for_mpi = self.mpi.node_keys() if self.mpi else unmeasured
        return node_keys.node_entries(self.node, self.cores, for_mpi)

    def _network_and_mpi(self) -> Iterator[Entry]:
        if self.mpi:
            yield from self.mpi.tables()
        else:
            yield "network", table([mpi_keys.FURTHER_COPIES, *assumed_keys()["network"].items()])
            yield "mpi", table(assumed_keys()["mpi"].items())

    def warnings(self) -> list[str]:
        return self._noise() + (self.mpi.warnings + self.mpi.notes if self.mpi else [])

    def text(self) -> str:
        """Returns the text of the machine file."""
        node = table(self._node())
        entries = [*self._head(node), ("node", node), *self._network_and_mpi()]
        return fill(tomlkit.document(), entries).as_string()

    def machine(self, settings: Sequence[str] = ()) -> Machine:
        """Returns the calibrated machine, with `settings` applied as by --set."""
        return machine_from_text(self.text(), "the calibrated machine", settings)

    def write(self, path: Path) -> None:
        with staged(path) as draft:
            draft.write_text(self.text(), encoding="utf-8")


def check_writable(path: Path, inputs: Sequence[Path], *, replaces: bool) -> None:
    """Raises an error if `path` cannot take the machine file, or is one of the inputs."""
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise ForetraceError(
            f"{path}: is one of the files to fit; choose another output file with -o"
        )
    if path.exists() and not path.is_file():
        raise ForetraceError(f"{path}: exists and is not a file")
    if path.exists() and not replaces:
        raise ForetraceError(f"{path}: exists; --force replaces it, or choose another file with -o")
    if not path.absolute().parent.is_dir():
        raise ForetraceError(f"{path}: cannot write (no such folder)")
