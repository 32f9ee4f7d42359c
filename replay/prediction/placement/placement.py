"""Places ranks on nodes by a named strategy, such as `linear`, or from a file or list."""

import os
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.replay import _native
from foretrace.replay.jobs.job import Job
from foretrace.replay.machine import native
from foretrace.replay.machine.load import Machine
from foretrace.replay.machine.shapes import GRIDS
from foretrace.replay.prediction.placement.given import checked_nodes, listed_nodes, read_nodes
from foretrace.replay.prediction.placement.node_aware import is_node_aware

Placement = str | os.PathLike[str] | Iterable[int]


@dataclass(frozen=True)
class _Placing:
    machine: Machine
    ops: _native.Ops
    linear: list[int]
    seed: int


def _interleaved(job: _Placing) -> list[int]:
    nodes = [*dict.fromkeys(job.linear)]
    return [nodes[rank % len(nodes)] for rank in range(len(job.linear))]


def _random(job: _Placing) -> list[int]:
    used = [*dict.fromkeys(job.linear)]
    drawn = random.Random(job.seed).sample(native.compute_nodes(job.machine), len(used))
    moved = dict(zip(used, drawn, strict=True))
    return [moved[node] for node in job.linear]


def _xyz(job: _Placing) -> list[int]:
    network = job.machine.spec.network
    if network.topology not in GRIDS:
        raise ForetraceError(
            f"{job.machine.origin}: the xyz placement needs a torus, mesh or HyperX, not a "
            f"{network.topology}"
        )
    switches, each = network.build().switches, network.nodes_per_switch
    return [rank % switches * each + rank // switches % each for rank in range(len(job.linear))]


def _optimized(job: _Placing) -> list[int]:
    costs, fabric = native.mpi_costs(job.machine), native.fabric(job.machine, job.linear, job.seed)
    places, whole_nodes = job.machine.spec.node.places, is_node_aware(job.ops)
    return _native.optimize_placement(job.ops, costs, fabric, places, whole_nodes, job.seed)


_BY_NAME: dict[str, Callable[[_Placing], list[int]]] = {
    "linear": lambda job: job.linear,
    "interleaved": _interleaved,
    "random": _random,
    "xyz": _xyz,
    "optimize": _optimized,
}

# The placement `listed` uses the nodes that a workload file lists for each job.
PLACEMENTS = ("listed", *_BY_NAME)


def placement_name(placement: Placement) -> str:
    """Returns the placement's name for a summary: its strategy, its file, or "given" for a list."""
    if isinstance(placement, str) and placement.lower() in _BY_NAME:
        return placement.lower()
    return str(placement) if isinstance(placement, str | os.PathLike) else "given"


def place(placement: Placement, machine: Machine, job: Job, seed: int) -> list[int]:
    """Returns the node of each rank of the job. No rank may be placed on a storage node."""
    nodes = job.own_nodes(placement, seed) or _nodes(placement, machine, job, seed)
    if taken := set(native.storage_nodes(machine)).intersection(nodes):
        raise ForetraceError(
            f"the placement {placement_name(placement)} puts a rank on node {min(taken)}, which is "
            f"a storage node of {machine.name}"
        )
    return nodes


def check_fits(job: Job, machine: Machine, placement: str | None) -> None:
    """Raises the error that placing the job would, but searches for no placement."""
    chosen = job.usual_placement if placement is None else placement
    machine = job.filling(machine)
    if placement_name(chosen) == "optimize":
        native.place_ranks(machine, job.ranks)
    else:
        place(chosen, machine, job.on(machine, 0), 0)


def absolute_placement(placement: str | None) -> str | None:
    """Returns the placement's name, or its file's path from the root."""
    is_file = placement is not None and placement.lower() not in _BY_NAME
    return str(Path(str(placement)).absolute()) if is_file else placement


def _nodes(placement: Placement, machine: Machine, job: Job, seed: int) -> list[int]:
    linear = native.place_ranks(machine, job.ranks)
    if not isinstance(placement, str | os.PathLike):
        return checked_nodes(listed_nodes(placement), "the placement", machine, job.ranks)
    if isinstance(placement, str) and placement.lower() in _BY_NAME:
        return _BY_NAME[placement.lower()](_Placing(machine, job.ops, linear, seed))
    if not (path := Path(placement)).exists():
        raise ForetraceError(f"{path}: no such file, and no such placement ({', '.join(_BY_NAME)})")
    return checked_nodes(read_nodes(path, job.ranks), str(path), machine, job.ranks)
