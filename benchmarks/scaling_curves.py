"""The published scaling curves that `benchmarks.scaling` predicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.cluster_points import FOLDER
from benchmarks.processor_points import lulesh_runs

_NODES = (1, 2, 4, 8, 16, 32)
_RUNS = {"CloverLeaf": "--size 15360 --steps 12:2955", "TeaLeaf": "--size 4000"}
# All these seconds are from UoB-HPC/benchmarks, with GCC 8.3.
_ON_SWAN = {
    "CloverLeaf": (9572, 4808, 2433, 1220, 623.4, 314.5),
    "TeaLeaf": (549.9, 266.1, 106.4, 17.05, 9.056, 6.729),
}
_ELSEWHERE = {
    ("CloverLeaf", "Skylake 20"): (6101, 3062, 1548, 783.1, 394.9, 198.9),
    ("CloverLeaf", "Skylake 28"): (5930, 2973, 1505, 747.6, 381.8, 186.7),
    ("CloverLeaf", "Isambard"): (6094, 3068, 1573, 798.2, 408.3, 208.8),
    ("TeaLeaf", "Skylake 20"): (333.7, 155.5, 64.98, 19.12, 7.237, 5.208),
    ("TeaLeaf", "Skylake 28"): (314.4, 140.5, 48.01, 11.39, 6.238, 5.253),
    ("TeaLeaf", "Isambard"): (325.7, 171.1, 82.4, 24.56, 13.27, 9.656),
}
# Swan's other nodes have two Xeon Gold 6148 or two Platinum 8176.
_MACHINES = {
    "Skylake 20": "-m cascadelake-2s+swan --set node.clock=2.4GHz --set node.cores=40 "
    "--set node.caches.L3.size=28160KiB --set node.caches.L3.shared_by=20",
    "Skylake 28": "-m cascadelake-2s+swan --set node.clock=2.1GHz",
    "Isambard": "-m isambard",
}


@dataclass(frozen=True)
class Curve:
    name: str
    program: str
    machine: str
    run: str
    """Both are options of `scale`."""
    unit: str
    seconds: dict[int, float]
    """By `unit`, which is nodes or ranks."""


def _by_nodes(name: str, program: str, machine: str, seconds: Sequence[float]) -> Curve:
    times = dict(zip(_NODES, seconds, strict=True))
    return Curve(name, program, machine, _RUNS[program], "nodes", times)


def fritz_and_swan() -> Iterator[Curve]:
    for size in (30, 60):
        files = sorted((FOLDER / "fritz-spr/lulesh").glob(f"cluster_size{size}*"))
        times = {ranks: seconds for file in files for *_, ranks, seconds in lulesh_runs(file)}
        run = f"--size {size} --steps 20:300"
        yield Curve(f"LULESH {size}", "LULESH", "-m fritz", run, "ranks", times)
    for program, seconds in _ON_SWAN.items():
        yield _by_nodes(program, program, "-m swan", seconds)


def held_out() -> Iterator[Curve]:
    """Yields curves that no rule and no preset was chosen on."""
    for (program, name), seconds in _ELSEWHERE.items():
        machine = _MACHINES[name]
        if (program, name) == ("TeaLeaf", "Isambard"):
            machine += " --threads 4 --set node.ranks=32"
        yield _by_nodes(f"{program}, {name}", program, machine, seconds)
