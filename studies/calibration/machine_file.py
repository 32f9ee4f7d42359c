"""Writes what was measured of a machine as its file."""

import json
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.base.output import staged
from foretrace.replay import Machine, load_machine
from foretrace.replay.machine import document
from foretrace.replay.machine.fingerprint import fingerprint
from foretrace.replay.machine.load import machine_from_text
from foretrace.studies.calibration import mpi_text, node_text
from foretrace.studies.calibration.mpi import MpiCalibration
from foretrace.studies.calibration.node import NodeCalibration

_LONGEST_DESCRIPTION = 300


def _printable(text: str) -> str:
    """JSON's strings are TOML's too, but for some control characters."""
    return "".join(each if each.isprintable() else "?" for each in text)


@dataclass(frozen=True)
class Calibration:
    node: NodeCalibration | None = None
    mpi: MpiCalibration | None = None
    cores: int | None = None

    def _head(self, body: str) -> Iterator[str]:
        node, mpi = self.node, self.mpi
        yield "# Written by foretrace calibrate. docs/machines.md explains the keys."
        if mpi:
            yield from mpi_text.errors(mpi.checks)
        noise = node_text.noise_warnings(node) if node else []
        yield from (mpi_text.comment(note) for note in noise + (mpi.notes if mpi else []))
        parts = [f"Copies of a measured host ({node.host.processor})"] if node else []
        description = ". ".join(parts + ([mpi.origin] if mpi else []))[:_LONGEST_DESCRIPTION]
        yield "version = 1"
        yield f"description = {json.dumps(_printable(description), ensure_ascii=False)}"
        if node:
            yield "# Marks the host as measured. It stops matching once the node is edited."
            yield f'fingerprint = "{fingerprint(document.parse(body), node.host)}"'
        assumed = mpi.assumed if mpi else ["node.shared_memory", "network", "mpi"]
        if mpi and mpi.warnings:
            yield "# Every prediction repeats these."
            warnings = [_printable(warning) for warning in mpi.warnings]
            yield f"warnings = {json.dumps(warnings, ensure_ascii=False, indent=2)}"
        yield f"assumed = {json.dumps(assumed)}\n"
        spread = dict(mpi.spread) if mpi else {}
        if node and node.spreads:
            spread["node"] = statistics.median(node.spreads)
        if spread := {key: share for key, share in spread.items() if share}:
            yield "# The share by which each may be faster or slower, as the rounds were."
            yield "[spread]"
            yield from (f'"{key}" = {min(share, 100):.3f}' for key, share in spread.items())
            yield ""

    def _body(self) -> Iterator[str]:
        local = load_machine("local").text
        yield "[node]"
        if self.node:
            yield from node_text.keys(self.node)
        elif self.cores:
            yield f"cores = {self.cores}"
        if self.mpi:
            yield from self.mpi.node_lines()
        else:
            yield next(line for line in local.splitlines() if line.startswith("shared_memory"))
        yield ""
        if self.node:
            yield from node_text.tables(self.node)
        if self.mpi:
            yield from self.mpi.tables()
        else:
            yield local[local.index("# Ranks beyond") :].rstrip()

    def warnings(self) -> list[str]:
        node, mpi = self.node, self.mpi
        noise = node_text.noise_warnings(node) if node else []
        return noise + (mpi.warnings + mpi.notes if mpi else [])

    def text(self) -> str:
        body = "\n".join(self._body())
        return "\n".join([*self._head(body), body, ""])

    def machine(self, settings: Sequence[str] = ()) -> Machine:
        return machine_from_text(self.text(), "the calibrated machine", settings)

    def write(self, path: Path) -> None:
        with staged(path) as draft:
            draft.write_text(self.text(), encoding="utf-8")


def check_writable(path: Path, inputs: Sequence[Path], *, replaces: bool) -> None:
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise ForetraceError(f"{path}: is one of the files to fit; -o names another")
    if path.exists() and not path.is_file():
        raise ForetraceError(f"{path}: exists and is not a file")
    if path.exists() and not replaces:
        raise ForetraceError(f"{path}: exists; --force replaces it, -o names another")
    if not path.absolute().parent.is_dir():
        raise ForetraceError(f"{path}: cannot write (no such folder)")
