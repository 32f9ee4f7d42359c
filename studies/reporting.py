"""Runs the replays that a report needs, and then writes the report."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import cast

from foretrace.analysis.report import check_report_path, details, write_page
from foretrace.analysis.runs import Comparison
from foretrace.analysis.sections.answer import Section
from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice
from foretrace.replay import (
    Job,
    JobName,
    Machine,
    Result,
    Trace,
    check_fits,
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
_UNSHOWN = ("transfers", "timeline", "activity")


@dataclass(frozen=True)
class Targets:
    """The machines on which a report replays its jobs, and the options of those replays."""

    machines: list[Machine]
    source: Machine | None = None
    placement: str | None = None


def _explained(run: Trace | Result, effort: str, executor: Executor) -> Result | str:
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


def _recorded_analyses(
    traces: list[Trace], effort: str, executor: Executor
) -> dict[str, Result | str]:
    """Explains the traces, and keeps of each only what a page needs, so that it can be pickled."""
    found = {each.key: _explained(each, effort, executor) for each in traces if each.is_timed}
    for key, run in found.items():
        if isinstance(run, Result):
            tables = {name: run.table(name).copy for name in run.tables if name not in _UNSHOWN}
            found[key] = replace(run, tables=tables, scenario=None)
    return found


def _predictions(jobs: list[Job], targets: Targets, progress: Progress) -> Iterator[Result]:
    machines, source = targets.machines, targets.source
    for nth, (job, target) in enumerate(itertools.product(jobs, machines)):
        progress("predicting", nth, len(jobs) * len(machines))
        recorded_on = (
            (source or source_among(job.recordings, target, machines)) if job.recordings else None
        )
        yield predict(
            job,
            target,
            source=recorded_on,
            placement=targets.placement,
            keep_transfers=True,
            keep_links=True,
            keep_timeline=True,
        )


@dataclass(frozen=True)
class Explained:
    """What a report shows."""

    runs: list[Trace | Result]
    comparisons: list[Comparison]
    notes: dict[str, str]
    """For each trace that could not be analysed, the reason."""
    known: dict[int, Section] = field(default_factory=dict)
    """The `details` of some of the runs, by their id()."""

    @property
    def results(self) -> list[Result]:
        return [each for each in self.runs if isinstance(each, Result)]

    def write(self, path: Path, progress: Progress) -> None:
        progress("writing the report", 0, 1)
        write_page(self.runs, self.comparisons, self.notes, self.known, path)
        progress("writing the report", 1, 1)


def _explain_all(
    inputs: Iterable[Trace | Result],
    effort: str,
    executor: Executor,
    analyses: Mapping[str, Result | str] | None = None,
) -> Explained:
    """Explains and compares a report's inputs. `analyses` has the traces that are explained."""
    shown: list[Trace | Result] = []
    notes: dict[str, str] = {}
    for run in _checked(inputs):
        if isinstance(run, Result):
            shown.append(cast(Result, _explained(run, effort, executor)))
        elif not run.is_timed:
            shown.append(run)
        else:
            found = analyses[run.key] if analyses else _explained(run, effort, executor)
            if isinstance(found, str):
                notes[run.key] = found
            shown.append(run if isinstance(found, str) else found)
    results = [each for each in shown if isinstance(each, Result)]
    alike = [each for each in results if not each.is_recorded] or results
    comparisons = [_comparison(alike[0], other, effort, executor) for other in alike[1:]]
    return Explained(shown, comparisons, notes)


def report_content(
    jobs: list[Job], stored: list[Result], targets: Targets, effort: str, executor: Executor
) -> Explained:
    """Explains the traces, the stored results, and each job on each target."""
    if not targets.machines:
        return _explain_all([*map(recorded_trace, jobs), *stored], effort, executor)
    # The first prediction starts at once, and makes its own check.
    for job, machine in [*itertools.product(jobs, targets.machines)][1:]:
        check_fits(job, machine, targets.placement)
    traces = [job for job in jobs if isinstance(job, Trace)]
    analyse = partial(_recorded_analyses, traces, effort)
    with executor.aside("findings", analyse) if traces else nullcontext(dict) as analyses:
        predictions = [*_predictions(jobs, targets, executor.progress)]
        if traces:
            executor.progress("explaining the recorded run", 0, 1)
        found = analyses()
    recorded = [each for each in found.values() if isinstance(each, Result)]
    with executor.aside("figures", lambda _: [*map(details, recorded + predictions)]) as sections:
        content = _explain_all([*traces, *stored, *predictions], effort, executor, found)
        shown = [*recorded, *content.runs[len(traces) + len(stored) :]]
        return replace(content, known=dict(zip(map(id, shown), sections(), strict=True)))


def report_study(
    names: list[JobName], stored: list[Path], targets: Targets, effort: str, executor: Executor
) -> Explained:
    """Does the work of `report_content` on a host that has yet to open the inputs."""
    jobs, results = [*map(open_job, names)], [*map(load_result, stored)]
    return report_content(jobs, results, targets, effort, executor)


def write_report(
    inputs: Iterable[Trace | Result], path: str | os.PathLike[str], *, effort: str = "auto"
) -> None:
    """Writes an HTML report on traces and results.

    An earlier report at `path` is replaced; any other non-empty file is refused.
    """
    check_effort(effort)
    check_report_path(Path(path))
    _explain_all(inputs, effort, Executor()).write(Path(path), Executor().progress)
