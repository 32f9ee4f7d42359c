"""The traces that replays are timed on. workloads.cpp describes those that are made up."""

import subprocess
from pathlib import Path

from benchmarks import transports
from benchmarks.rounds import recorded
from benchmarks.turns import ROOT
from foretrace import open_trace
from foretrace.replay import export

LAMMPS = "LAMMPS"


def _record_lammps(folder: Path, ranks: int, steps: int) -> None:
    changes = {"region": "region box block 0 8 0 8 0 8", "run": f"run {steps}"}
    *program, script = transports.lammps(folder, "melt", changes)
    launcher = transports.launcher("shm", ranks)
    trace = recorded([*launcher, *program, str(folder / script)], folder / "otf2", cpu_clock=True)
    export(open_trace(trace), "simgrid", folder / "simgrid")
    (folder / "simgrid/ranks.txt").rename(folder / "simgrid.txt")


def write(folder: Path, name: str, ranks: int, steps: int) -> None:
    """Into `otf2`, and as SimGrid's traces, which `simgrid.txt` lists."""
    folder.mkdir(exist_ok=True)
    if name == LAMMPS:
        _record_lammps(folder, ranks, steps)
        return
    sources = [ROOT / "benchmarks/workloads.cpp", ROOT / "tracer/format/definitions_writer.cpp"]
    writer = folder / "workloads"
    subprocess.run(
        ["c++", "-std=c++20", "-O1", f"-I{ROOT}", *sources, "-lotf2", "-o", writer], check=True
    )
    subprocess.run([writer, folder, name, str(ranks), str(steps)], check=True)
