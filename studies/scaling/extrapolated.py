"""Describes the prediction of an extrapolation, with its busiest rank's memory profile."""

import math
from typing import Any

import numpy as np

from foretrace.analysis.reuse import profile
from foretrace.replay import Extrapolation, Result, scenario_of


def describe(result: Result) -> dict[str, Any]:
    """Returns what `foretrace extrapolate --json` prints."""
    scenario = scenario_of(result)
    job, ranks = scenario.job, result.table("ranks")
    assert isinstance(job, Extrapolation)
    busiest = ranks.iloc[int(ranks["compute_s"].argmax())]
    found = {**result.summary, "size": job.point.size, "rank": int(busiest["rank"])}
    found["error"] = math.expm1(job.compute_error)
    if not job.target.ranks:
        found["compute_s"] = float(busiest["compute_s"])
    if not scenario.uses_memory_trace:
        return found | {"references": None, "footprint_bytes": None, "profile": [], "blocks": []}
    line = scenario.machine.spec.node.caches[0].line
    reuse, blocks = job.busiest_thread(scenario.machine, scenario.node_of_rank)
    first_touches = reuse["references"][np.isinf(reuse["distance"])].sum()
    return found | {
        "references": round(float(reuse["references"].sum())),
        "footprint_bytes": round(float(first_touches) * line),
        "profile": profile(reuse.assign(distance_from=reuse["distance"].round()), line).to_dict(
            "records"
        ),
        "blocks": blocks.to_dict("records"),
    }
