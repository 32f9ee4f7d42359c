"""One point of a sweep: a prediction that runs in a worker, possibly on another host."""

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache
from importlib import metadata
from typing import Any

from foretrace.replay import JobName, Machine, machine_from_text, open_job, predict, scaled_from

Answer = dict[str, Any]
FIGURES = (
    "predicted_s",
    "compute_s",
    "transfer_s",
    "waiting_s",
    "ranks",
    "nodes",
    "hops",
    "energy_j",
    "low_s",
    "high_s",
)


@dataclass(frozen=True)
class MachineText:
    """The text of a machine file, in a form that can be sent to a worker."""

    text: str
    origin: str

    def load(self, settings: tuple[str, ...] = ()) -> Machine:
        return machine_from_text(self.text, self.origin, settings)


@dataclass(frozen=True)
class Point:
    """The inputs of one prediction. `labels` identify the point in the sweep's tables."""

    job: JobName
    base: MachineText
    source: MachineText | None
    settings: tuple[str, ...]
    network: str
    placement: str | None
    seed: int
    labels: dict[str, Any]

    def machine(self) -> Machine:
        return self.base.load(self.settings)

    def key(self, job_key: str, machine_key: str) -> str:
        """Returns a hash of everything that the point's prediction depends on."""
        content = [_version(), job_key, machine_key, self.settings, self.network, self.placement]
        source = [self.source.text] if self.source else []
        return hashlib.sha256(json.dumps([*content, self.seed, *source]).encode()).hexdigest()[:32]


@lru_cache
def _version() -> str:
    return metadata.version("foretrace")


def answer(point: Point) -> Answer:
    """Runs a point's prediction. Returns its results."""
    machine, job = point.machine(), open_job(point.job)
    summary = predict(
        job,
        machine,
        network=point.network,
        source=point.source.load() if point.source and job.recordings else None,
        placement=point.placement,
        seed=point.seed,
    ).summary
    info = machine.info()
    kept = (*FIGURES, "placement", "jobs", "warnings", "assumptions")
    return {key: summary.get(key) for key in kept} | {
        "scaled_from": scaled_from(summary),
        "switches": info["switches"],
        "cables": info["links"] + info["nodes"],
        "machine_nodes": info["nodes"],
    }
