"""Runs the replays that a report needs, and then writes the report."""

import itertools
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from foretrace.analysis.report import check_report_path, write_page
from foretrace.analysis.runs import Comparison
from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice
from foretrace.replay import (
    Job,
    JobName,
    Machine,
    Result,
    Trace,
    load_result,
    open_job,
    predict,
    recorded_trace,
    source_among,
)
from foretrace.studies.executor import Executor, Progress
from foretrace.studies.explanation.comparison import compared
from foretrace.studies.explanation.explain import check_effort, explained

_LARGEST_COMPARED = 2_000_000


def _explained(run: Trace | Result, effort: str, executor: Executor) -> Trace | Result | str:
    """Returns the explained run.

    For a trace that cannot be analysed, returns the reason as text.
    """
    if isinstance(run, Result) and "findings" in run.tables and effort != "full":
        return run
    try:
        return explained(run, effort, executor)
    except ForetraceError as error:
        if isinstance(run, Trace):
            return f"The recorded run is not analysed. {error}"
        if "findings" in run.tables:
            return run
        return run.with_warnings(Notice("no-findings", f"There are no findings: {error}"))


def _comparison(first: Result, second: Result, effort: str, executor: Executor) -> Comparison:
    transfers = max(first.summary["transfers"], second.summary["transfers"])
    if effort != "full" and transfers > _LARGEST_COMPARED:
        return Comparison(
            first, second, None, "The runs are large; use --effort full to get the parts."
        )
    try:
        return Comparison(first, second, compared(first, second, executor))
    except ForetraceError as error:
        return Comparison(first, second, None, str(error))


def _checked(inputs: Iterable[Trace | Result]) -> list[Trace | Result]:
    """Checks a report's inputs.

    If a result's trace is among them, the result gets its current path.
    """
    runs = list(inputs) if isinstance(inputs, Iterable) else []
    if not runs or not all(isinstance(run, Trace | Result) for run in runs):
        raise ForetraceError("a report takes a non-empty list of traces and results")
    # In a key, the part after "-" names the selected time range or region, which is ignored here.
    places = {run.key.partition("-")[0]: str(run.path) for run in runs if isinstance(run, Trace)}
    return [
        replace(run, trace=run.trace | {"location": place})
        if isinstance(run, Result) and (place := places.get(run.trace["key"].partition("-")[0]))
        else run
        for run in runs
    ]


def runs_of(
    jobs: list[Job],
    stored: list[Result],
    targets: list[Machine],
    source: Machine | None,
    placement: str | None,
    progress: Progress,
) -> list[Trace | Result]:
    """Returns a report's inputs: the traces, the stored results, and each job on each target."""
    if not targets:
        return [*map(recorded_trace, jobs), *stored]
    runs: list[Trace | Result] = [*(job for job in jobs if isinstance(job, Trace)), *stored]
    for nth, (job, target) in enumerate(itertools.product(jobs, targets)):
        progress("predicting", nth, len(jobs) * len(targets))
        recorded_on = (
            (source or source_among(job.recordings, target, targets)) if job.recordings else None
        )
        result = predict(
            job,
            target,
            source=recorded_on,
            placement=placement,
            keep_transfers=True,
            keep_links=True,
            keep_timeline=True,
        )
        runs.append(result)
    return runs


@dataclass(frozen=True)
class Explained:
    """What a report shows."""

    runs: list[Trace | Result]
    comparisons: list[Comparison]
    notes: dict[str, str]
    """For each trace that could not be analysed, the reason."""

    @property
    def results(self) -> list[Result]:
        return [each for each in self.runs if isinstance(each, Result)]

    def write(self, path: Path, progress: Progress) -> None:
        progress("writing the report", 0, 1)
        write_page(self.runs, self.comparisons, self.notes, path)
        progress("writing the report", 1, 1)


def explain_all(inputs: Iterable[Trace | Result], effort: str, executor: Executor) -> Explained:
    """Explains and compares a report's inputs."""
    shown: list[Trace | Result] = []
    notes = {}
    for run in _checked(inputs):
        is_untimed = isinstance(run, Trace) and not run.is_timed
        found = run if is_untimed else _explained(run, effort, executor)
        if isinstance(found, str) and isinstance(run, Trace):
            notes[run.key] = found
        shown.append(run if isinstance(found, str) else found)
    results = [each for each in shown if isinstance(each, Result)]
    alike = [each for each in results if not each.is_recorded] or results
    comparisons = [_comparison(alike[0], other, effort, executor) for other in alike[1:]]
    return Explained(shown, comparisons, notes)


def report_on(
    inputs: Iterable[Trace | Result], path: Path, effort: str, executor: Executor
) -> tuple[list[Result], list[Comparison]]:
    """Writes the report on the inputs. Returns the results and the comparisons that it shows."""
    check_effort(effort)
    check_report_path(path)
    found = explain_all(inputs, effort, executor)
    found.write(path, executor.progress)
    return found.results, found.comparisons


def report_study(
    names: list[JobName],
    stored: list[Path],
    targets: list[Machine],
    source: Machine | None,
    placement: str | None,
    effort: str,
    executor: Executor,
) -> Explained:
    """Opens, predicts and explains all that `foretrace report` was given."""
    jobs, results = [*map(open_job, names)], [*map(load_result, stored)]
    runs = runs_of(jobs, results, targets, source, placement, executor.progress)
    return explain_all(runs, effort, executor)


def write_report(
    inputs: Iterable[Trace | Result], path: str | os.PathLike[str], *, effort: str = "auto"
) -> None:
    """Writes an HTML report on traces and results.

    An earlier report at `path` is replaced; any other non-empty file is refused.
    """
    report_on(inputs, Path(path), effort, Executor())
