"""Computes each job's congestion impact: its runtime in the workload over its runtime alone."""

from dataclasses import replace

from foretrace.replay import _native
from foretrace.replay.prediction.beside import Seconds, Start
from foretrace.replay.prediction.result.summary import JobImpact
from foretrace.replay.prediction.scenario import Scenario


def start_alone(scenario: Scenario, start: Start) -> dict[str, Seconds]:
    """Starts to replay each job of a workload alone on the same nodes."""
    names = scenario.job.members if len(scenario.job.members) > 1 else ()
    return {name: start(replace(scenario, member=name)) for name in names}


def job_impacts(
    scenario: Scenario, together: _native.Outcome, replays: dict[str, Seconds]
) -> list[JobImpact]:
    """Returns a row for each job of a workload, from the replay of all jobs at once and those that
    `start_alone` has started."""
    if not (members := scenario.job.members):
        return []
    times, rows = together.thread_times(), list[JobImpact]()
    for name, ranks in members.items():
        own = (times["rank"] >= ranks.start) & (times["rank"] < ranks.stop)
        seconds = float(times["end_s"][own].max(initial=0))
        alone = replays[name]() if replays else seconds
        rows.append(
            {
                "name": name,
                "predicted_s": seconds,
                "alone_s": alone,
                "congestion_impact": seconds / alone if alone else 1.0,
                "first_rank": ranks.start,
                "ranks": len(ranks),
            }
        )
    return rows
