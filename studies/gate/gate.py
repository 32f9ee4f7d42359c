"""Predicts two builds on one machine, and finds where their times differ."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from foretrace.analysis.waiting import calls_by_line, waits_by_line
from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice, warning_fields, warnings_in
from foretrace.replay import (
    Job,
    Machine,
    Result,
    Scenario,
    Trace,
    describes_processor,
    outcome_tables,
    predict,
    scenario_of,
    source_among,
)
from foretrace.studies.explanation.symbols import Symbols
from foretrace.studies.explanation.work import Work, function_text
from foretrace.studies.gate.counts import by_counts
from foretrace.studies.gate.matching import Pair, Spot, paired

# By this share, the compute time of one binary may differ between two timing runs.
_NOISE_ON_IDLE_CORES, _NOISE_ON_BUSY_CORES = 0.2, 0.5
_LEAST_CAUSE, _MOST_CAUSES = 0.0005, 10
_OF_TIMING = {
    *("crowded-cores", "crowded-threads", "no-timing-run", "wrong-source", "slow-model"),
    *("untraced-compute", "unpaired-compute", "unaligned-clocks", "thread-waits-missing"),
    "tracer-flushes",
}
_COUNT_THEM = "Record both builds with --memory sampled --once, and use a machine with caches."


@dataclass(frozen=True)
class Verdict:
    """How NEW differs from BASE on a machine. docs/comparing.md describes the fields."""

    machine: str
    base_s: float
    new_s: float
    basis: str
    margin: float
    causes: list[dict[str, Any]]
    warnings: list[Notice]

    @property
    def change(self) -> float:
        return (self.new_s - self.base_s) / self.base_s

    def exceeds(self, limit: float | None) -> bool:
        return limit is not None and self.change > limit + self.margin

    def fields(self, limit: float | None) -> dict[str, Any]:
        more = {"change": self.change, "limit": limit, "failed": self.exceeds(limit)}
        return vars(self) | more | warning_fields(self.warnings)


def _replayed(result: Result, scenario: Scenario) -> Result:
    outcome, _ = scenario.run(history=True)
    tables = outcome_tables(scenario, outcome, transfers=False, history=True)
    summary: Any = result.summary | outcome.totals()
    return replace(result, summary=summary, tables=tables, scenario=scenario)


def _calls(result: Result, *, by_function: bool) -> Iterator[Spot]:
    """Yields the waiting and the rest of the time in MPI, for each line."""
    symbols = Symbols(scenario_of(result).job)
    waits = waits_by_line(result).groupby(["function", "site"])["mean_s"].sum()
    if "calls" not in result.tables:
        yield Spot("call", "all transfers", "", "", 0, result.summary["transfer_s"])
        yield Spot("waiting", "all waiting", "", "", 0, result.summary["waiting_s"])
        return
    for row in calls_by_line(result).to_dict("records"):
        call, site = row["function"], row["site"]
        waiting_s, caller = float(waits.get((call, site), 0)), symbols.function_of(site)
        place = symbols.name(call, site), caller * by_function, site.file, site.line
        for kind, seconds in (("call", row["predicted_s"] - waiting_s), ("waiting", waiting_s)):
            yield Spot(kind, *place, seconds, row["calls"], scope=call, mark=row["calls"])


def _functions(result: Result) -> list[Spot]:
    compute_s = result.summary["compute_s"]
    return [
        Spot(
            "function",
            function_text(row),
            row["function"],
            row["file"],
            row["line"],
            compute_s * row["share"],
            error_s=compute_s * row["error"],
        )
        for row in Work(scenario_of(result)).whole().to_dict("records")
    ]


def _beyond_chance(pairs: list[Pair]) -> Iterator[Pair]:
    """Yields the functions whose times differ by over three standard errors of their samples."""
    for old, now in pairs:
        error_s = math.hypot(*(each.error_s for each in (old, now) if each))
        if abs((now.seconds if now else 0) - (old.seconds if old else 0)) > 3 * error_s:
            yield old, now


def _rest(results: list[Result], pairs: list[Pair], name: str) -> Pair:
    """Returns the compute time that `pairs` leave out."""
    named = [sum(spot.seconds for pair in pairs if (spot := pair[side])) for side in (0, 1)]
    old, now = (
        Spot("compute", name, "", "", 0, result.summary["compute_s"] - seconds)
        for result, seconds in zip(results, named, strict=True)
    )
    return old, now


def _cause(old: Spot | None, now: Spot | None, whole_s: float) -> dict[str, Any]:
    spot = now or old
    assert spot
    before, after = (float(each.seconds) if each else 0.0 for each in (old, now))
    return {
        **{key: getattr(spot, key) for key in ("kind", "name", "function", "file")},
        "line": int(now.line) if now else None,
        "base_line": int(old.line) if old else None,
        "base_s": before,
        "new_s": after,
        "change": (after - before) / whole_s,
        "count_change": float(now.count / old.count - 1) if old and now and old.count else None,
    }


def _causes(pairs: list[Pair], whole_s: float) -> list[dict[str, Any]]:
    """Waiting follows from the other causes, so it comes after them."""
    causes = [_cause(*pair, whole_s) for pair in pairs]
    causes = sorted(causes, key=lambda each: -abs(each["change"]))[:_MOST_CAUSES]
    large = [each for each in causes if abs(each["change"]) >= _LEAST_CAUSE]
    return sorted(large, key=lambda each: each["kind"] == "waiting")


def _has_counts(jobs: list[Job], machine: Machine) -> bool:
    traces = [job for job in jobs if isinstance(job, Trace) and job.has_memory]
    is_whole = all(each.manifest and not each.manifest.untraced_ranks for each in traces)
    if len(traces) == len(jobs) and is_whole and machine.spec.node.caches:
        return True
    if untimed := next((each for each in traces if not each.is_timed), None):
        lacking = [f"{job.path} has no memory trace" for job in jobs if not job.has_memory]
        lacking += [f"{machine.name} has no caches"] * (not machine.spec.node.caches)
        raise ForetraceError(
            f"{next(iter(lacking), 'some ranks have no memory trace')}, and {untimed.path} has no "
            f"timing run, so neither counts nor times can be compared. {_COUNT_THEM}"
        )
    return False


def _margin(results: list[Result]) -> float:
    """Returns the share of the run that the noise of the recordings' timing may add."""
    traces = [trace for each in results for trace in scenario_of(each).job.recordings]
    if not any(each.manifest for each in traces):
        return 0
    is_busy = any(each.is_crowded for each in traces)
    summary = results[0].summary
    share = (summary["compute_s"] + summary["waiting_s"]) / summary["predicted_s"]
    return share * (_NOISE_ON_BUSY_CORES if is_busy else _NOISE_ON_IDLE_CORES)


def _arguments(job: Job) -> list[str]:
    return [word for word in job.info().get("command") or [] if "/" not in word]


def _doubts(jobs: list[Job], *, has_counts: bool, margin: float) -> Iterator[Notice]:
    if jobs[0].ranks != jobs[1].ranks:
        yield Notice("unlike-runs", f"The runs have {jobs[0].ranks} and {jobs[1].ranks} ranks.")
    old, now = map(_arguments, jobs)
    if old != now and jobs[0].ranks == jobs[1].ranks:
        commands = " and ".join(shlex.join(job.info()["command"] or []) for job in jobs)
        yield Notice("unlike-runs", f"The runs' commands differ in more than paths: {commands}")
    if margin:
        yield Notice(
            "timing-noise",
            f"Measured times vary from run to run, so the gate allows {readable.percent(margin)} "
            f"on top of its limit. {_COUNT_THEM}",
        )
    binaries = {bool(job.memory.cores) for job in jobs if has_counts and isinstance(job, Trace)}
    if len(binaries) > 1:
        raise ForetraceError(
            "one build was traced as a binary and the other by the pass, so their counts cover "
            "other code. Record both with --tracer valgrind."
        )
    if binaries == {False}:
        yield Notice(
            "untraced-compute",
            "Only code built with `foretrace cc` is counted. To count the libraries too, record "
            "with --tracer valgrind.",
        )


def _timing(jobs: list[Job], machine: Machine) -> str | None:
    """Returns a compute model that suits both jobs, since only one may have a memory trace."""
    if not any(job.has_memory for job in jobs):
        return None
    has_hosts = all(isinstance(job, Trace) and job.manifest for job in jobs)
    return "scaled" if has_hosts and describes_processor(machine) else "measured"


def _predicted(
    jobs: list[Job], machine: Machine, source: Machine | None, model: str | None
) -> list[Result]:
    source = source or source_among(
        [each for job in jobs for each in job.recordings], machine, [machine]
    )
    results = [
        predict(job, machine, source=source, compute=model, with_range=False) for job in jobs
    ]
    if not results[0].summary["predicted_s"]:
        raise ForetraceError(f"{jobs[0].path}: takes no time on {machine.name}")
    return results


def compare_builds(base: Job, new: Job, machine: Machine, source: Machine | None) -> Verdict:
    """Returns how `new` differs from `base` on the machine."""
    jobs = [job.on(machine, 0) for job in (base, new)]
    has_counts = _has_counts(jobs, machine)
    results = _predicted(jobs, machine, source, None if has_counts else _timing(jobs, machine))
    scenarios, lacked_s = [*map(scenario_of, results)], 0.0
    if has_counts:
        *scenarios, lacked_s, pairs = by_counts(*scenarios)
    elif base.traces or new.traces:
        scenarios = [each.tuned(is_quiet=True) for each in scenarios]
    results = [*map(_replayed, results, scenarios)]
    if not has_counts:
        functions = [*map(_functions, results)]
        pairs = [*_beyond_chance(paired(*functions))] if all(functions) else []
    name = (
        "page faults and threads' waits"
        if has_counts
        else "other compute"
        if pairs
        else "all compute"
    )
    pairs.append(_rest(results, pairs, name))
    by_function = all(each.code.paths for job in jobs for each in job.recordings)
    pairs += paired(*([*_calls(each, by_function=by_function)] for each in results))

    base_s, new_s = (each.summary["predicted_s"] + lacked_s for each in results)
    margin = 0 if has_counts else _margin(results)
    own = [
        warning
        for each in results
        for warning in warnings_in(each.summary)
        if not (has_counts and warning.code in _OF_TIMING)
    ]
    warnings = [*_doubts(jobs, has_counts=has_counts, margin=margin), *dict.fromkeys(own)]
    basis = "counts" if has_counts else "times"
    return Verdict(machine.name, base_s, new_s, basis, margin, _causes(pairs, base_s), warnings)
