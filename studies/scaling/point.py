"""One point of a scaling curve: a prediction that runs in a worker, possibly on another host."""

from dataclasses import dataclass
from typing import Any

from foretrace.replay import Plan, predict
from foretrace.studies.sweep.point import MachineText

_FIGURES = [
    "nodes",
    "ranks",
    "predicted_s",
    "low_s",
    "high_s",
    "compute_s",
    "transfer_s",
    "waiting_s",
    "energy_j",
    "node_footprint_bytes",
    "warnings",
    "warning_codes",
    "assumptions",
]


@dataclass(frozen=True)
class Point:
    plan: Plan
    machine: MachineText
    settings: tuple[str, ...]
    source: MachineText | None
    network: str


def answer(point: Point) -> dict[str, Any]:
    """Returns the point's figures and the `parts` of its time."""
    result = predict(
        point.plan.open(),
        point.machine.load(point.settings),
        network=point.network,
        source=point.source.load() if point.source else None,
        keep_timeline=True,
    )
    parts, waits = result.table("parts"), result.table("waits")
    keys = ["function", "site"]
    waiting = waits.astype(dict.fromkeys(keys, str)).groupby(keys)["waiting_s"].sum()
    parts = parts.join(waiting / result.summary["ranks"], on=keys).fillna({"waiting_s": 0})
    return {key: result.summary.get(key) for key in _FIGURES} | {"parts": parts.to_dict("records")}
