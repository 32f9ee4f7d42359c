"""Adds findings, efficiencies and sensitivity to a result."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.replay import (
    JobName,
    Machine,
    Result,
    Scenario,
    Trace,
    as_recorded,
    call_sites,
    check_repeats,
    in_detail,
    open_job,
    predict,
    scenario_of,
    site_fields,
)
from foretrace.studies.executor import Executor
from foretrace.studies.explanation.candidates import imbalance, lateness, layout, loops, messages
from foretrace.studies.explanation.candidates.evidence import Candidate, Evidence
from foretrace.studies.explanation.contributors import contributors
from foretrace.studies.explanation.efficiencies import efficiencies, on_ideal_network
from foretrace.studies.explanation.findings import Tried, findings

# The largest runs that get a sensitivity analysis, and replays with contention. A run's size is its
# transfers and calls, plus its packets under the packet model.
_LARGEST_FULL, _LARGEST_WITH_CONTENTION = 300_000, 2_000_000
_LEAST_EXPLAINED, _MUCH_LATE_START, _MUCH_NOISE, _SHOWN = 0.5, 0.05, 0.05, 3
_MANY_SAMPLES = 200


def _size(result: Result) -> int:
    transfers = int(result.summary["transfers"])
    if result.summary["network"] == "packet":
        payload = scenario_of(result).machine.spec.network.packet.payload
        transfers += int(result.table("pairs")["bytes"].sum()) // payload
    return transfers + int(result.trace["visits"])


def _has_jobs(result: Result) -> bool:
    return len(result.summary.get("jobs") or []) > 1


def _candidates(evidence: Evidence, executor: Executor, *, with_layout: bool) -> list[Candidate]:
    result = evidence.result
    # Work cannot move between jobs, so a workload is not searched for imbalance.
    searches: list[Callable[[Evidence], Iterator[Candidate]]] = (
        [] if _has_jobs(result) else [imbalance.imbalances, imbalance.overloaded_rank]
    )
    searches.append(lateness.late_partners)
    if not result.is_recorded:
        slow_loops = partial(loops.slow_loops, executor=executor)
        searches += [lateness.blocking_sends, slow_loops, messages.costly_calls]
        searches += [layout.placement, layout.ranks_per_node] if with_layout else []
    return [candidate for search in searches for candidate in search(evidence)]


def _gain(evidence: Evidence, candidate: Candidate) -> float:
    return evidence.baseline_s - evidence.changed(candidate.change).seconds()


def _may_hold_core_waits(result: Result) -> bool:
    """Returns whether a recorded run's time may include time that ranks waited for a core."""
    about = result.trace
    return result.is_recorded and (about["clock"] == "cpu" or bool(about.get("crowded")))


def _noise(result: Result, evidence: Evidence) -> Iterator[str]:
    """Yields a note if much of the run's time was put down to the host's noise."""
    whole = result.summary["predicted_s"]
    is_comparable = evidence.scenario.network == result.summary["network"]
    if is_comparable and (noise := whole - evidence.baseline_s) > _MUCH_NOISE * whole:
        is_counted = evidence.work.is_counted
        yield (
            f"{readable.percent(noise, whole)} of the time is waiting for differences between the "
            f"ranks that {'do not show in block counts' if is_counted else 'stay with no rank'}. "
            "Findings take them for the noise of the recording's host."
            + ("" if is_counted else " A recording with --memory sampled tells for sure.")
        )


def _found(
    result: Result, scenario: Scenario, executor: Executor, *, is_known: bool, is_small: bool
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Replays the candidates. Returns the tables that explain the run, and notes on them.

    `is_known` means that the scenario is known to take the result's time.
    """
    if not (is_known or result.is_recorded) and scenario.network == result.summary["network"]:
        check_repeats(result, scenario.seconds())
    is_unknown = _may_hold_core_waits(result)
    evidence = Evidence(result, scenario, has_core_waits=is_unknown, is_small=is_small)
    candidates = _candidates(evidence, executor, with_layout=is_small)
    tasks: list[Callable[[], Any]] = [
        partial(on_ideal_network, evidence.scenario if is_unknown else scenario)
    ]
    tasks += [partial(_gain, evidence, candidate) for candidate in candidates]
    ideal, *gains = executor.run("findings", tasks)
    ratios = efficiencies(ideal, evidence.whole_s)
    if is_unknown:
        ratios = ratios[~ratios["name"].isin(["parallel", "transfer"])].reset_index(drop=True)
    table, notes = findings(evidence, [*map(Tried, candidates, gains)], ideal.seconds)
    notes += _noise(result, evidence)
    if 0 < (samples := evidence.work.sample_count) < _MANY_SAMPLES:
        notes.append(
            f"The functions' shares rest on only {readable.counted(samples, 'sample')}. A longer "
            "run or --memory sampled gives better ones."
        )
    notes += evidence.symbols.advice(table["site"].head(_SHOWN), evidence.work.whole().head(1))
    return {
        "findings": table,
        "contributors": contributors(evidence),
        "efficiencies": ratios,
    }, notes


def _sensitivity(result: Result, scenario: Scenario, executor: Executor) -> dict[str, pd.DataFrame]:
    # This import is late, because it loads SciPy, which is slow.
    from foretrace.studies.explanation.sensitivity import sensitivity

    steps = int((result.table("critical_path")["activity"] == "transfer").sum())
    seconds, transfers = result.summary["predicted_s"], result.summary["transfers"]
    return sensitivity(scenario, seconds, steps if transfers else None, executor)


def _caveats(result: Result) -> Iterator[str]:
    path, whole = result.table("critical_path"), result.summary["predicted_s"]
    if (late := path["seconds"][path["activity"] == "late start"].sum()) > _MUCH_LATE_START * whole:
        yield (
            f"{readable.percent(late, whole)} of the time passes before a late rank starts, as it "
            "did in the recorded launch. Record a longer run, or skip the start with --window."
        )
    if _has_jobs(result):
        yield (
            "Savings and efficiencies treat all jobs as one run, and load imbalance is not "
            "examined."
        )
    if result.is_recorded:
        yield (
            "Savings come from replays on an ideal network, because the recording's network is "
            "not known."
        )
    if _may_hold_core_waits(result):
        yield (
            "The run was recorded with --clock cpu or on busy cores, so the percentages saved and "
            "the efficiencies also refer to a replay on an ideal network."
        )
    if (share := result.summary.get("explained_share")) is not None and share < _LEAST_EXPLAINED:
        yield (
            f"The model explains only {100 * share:.0f} % of the compute, so it may overlook a "
            "slow loop, or understate the saving. See the report's loops that miss most."
        )


def check_effort(effort: str) -> None:
    if effort not in ("auto", "brief", "full"):
        raise ForetraceError(f"unknown effort {effort!r}; choose auto, brief or full")


def explained(run: Trace | Result, effort: str, executor: Executor) -> Result:
    """Does the work of `explain`, with the replays on `executor`."""
    check_effort(effort)
    if not isinstance(run, Trace | Result):
        raise ForetraceError("explain takes a trace or a result; for motifs, call predict first")
    is_fresh = isinstance(run, Trace) or run.scenario is not None
    result = as_recorded(run) if isinstance(run, Trace) else in_detail(run)
    scenario, size = scenario_of(result), _size(result)
    is_small = effort == "full" or size <= _LARGEST_WITH_CONTENTION
    notes = list(_caveats(result))
    if not is_small and not result.is_recorded:
        is_fresh &= scenario.network == "analytic"
        scenario = replace(scenario, network="analytic")
        notes.append(
            "The run is large, so savings come from replays without contention, and no other "
            "placement of the ranks was tried. Use --effort full to get both."
        )
    tables, more = _found(result, scenario, executor, is_known=is_fresh, is_small=is_small)
    notes += more
    if not result.is_recorded and result.summary["predicted_s"]:
        if effort == "full" or (effort == "auto" and size <= _LARGEST_FULL):
            tables |= _sensitivity(result, scenario, executor)
        elif effort == "auto":
            notes.append(
                "The sensitivity analysis takes about 30 replays, so it was skipped. Use --effort "
                "full to get it."
            )
    # A stored table holds only site labels, so the result must define every site. Loop sites are
    # not among the call sites.
    sites = [*call_sites(scenario.job.ops), *tables["findings"]["site"]]
    tables["findings"] = tables["findings"].astype({"site": str})
    return replace(
        result,
        trace=result.trace | site_fields(sites),
        summary=result.summary | {"notes": notes},
        tables={**result.tables, **{name: table.copy for name, table in tables.items()}},
    )


def explain_study(
    name: JobName, machine: Machine, options: dict[str, Any], effort: str, executor: Executor
) -> Result:
    """Predicts a job with the `options` of `predict`, and explains the result."""
    return explained(predict(open_job(name), machine, **options), effort, executor)


def explain(run: Trace | Result, *, effort: str = "auto") -> Result:
    """Returns a result with the tables that explain its time, such as findings and sensitivity.

    For a trace, the result describes the run as it was recorded.
    """
    return explained(run, effort, Executor())
