"""Each job's congestion impact: its time among the others, over its time alone on its nodes."""

import itertools
from typing import Any

from foretrace.replay import _native
from foretrace.replay.jobs.workload import Workload
from foretrace.replay.scenario import Scenario


def job_impacts(scenario: Scenario, together: _native.Outcome) -> list[dict[str, Any]]:
    if not isinstance(workload := scenario.job, Workload):
        return []
    times, rows = together.stream_times(), []
    ends = itertools.pairwise(itertools.accumulate(workload.sizes, initial=0))
    for nth, (entry, (first, end)) in enumerate(zip(workload.entries, ends, strict=True)):
        own = (times["rank"] >= first) & (times["rank"] < end)
        seconds = alone = float(times["end_s"][own].max(initial=0))
        if len(workload.entries) > 1:
            alone = scenario.run(ops=workload.only(nth))[0].totals()["predicted_s"]
        rows.append(
            {
                "name": entry.name,
                "predicted_s": seconds,
                "alone_s": alone,
                "congestion_impact": seconds / alone if alone else 1.0,
                "first_rank": first,
                "ranks": end - first,
            }
        )
    return rows
