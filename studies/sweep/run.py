"""Runs the points that are not yet in a sweep's folder, and writes the tables and the report."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from foretrace.analysis.report import check_report_path
from foretrace.analysis.scaling import correction_sentence
from foretrace.analysis.study_pages import write_sweep_page
from foretrace.analysis.sweep_rankings import Ranking, column_notes, rankings
from foretrace.analysis.sweeps import with_front
from foretrace.base.errors import ForetraceError
from foretrace.base.output import check_replaceable
from foretrace.base.versioned import read_versioned, write_versioned
from foretrace.replay import open_job, source_among, write_table
from foretrace.studies import workers
from foretrace.studies.executor import Progress
from foretrace.studies.measured import read_measured
from foretrace.studies.prices import SECONDS_IN_AN_HOUR, Prices, price_on
from foretrace.studies.sweep.corrected import corrected
from foretrace.studies.sweep.plan import SweepFile
from foretrace.studies.sweep.point import FIGURES, Answer, MachineText, Point, answer

_MANIFEST, _VERSION = "sweep.json", 1
_POINTS, _POINTS_TABLE, _JOBS_TABLE, _REPORT = "points", "points.csv", "jobs.csv", "report.html"
_SUMMARIES = (_POINTS_TABLE, _JOBS_TABLE, _REPORT)
_COUNTS = ("switches", "cables", "machine_nodes")


@dataclass
class _KeptJob:
    name: str
    predicted_s: float
    alone_s: float
    congestion_impact: float


@dataclass
class _KeptPoint:
    """The fields of a stored point. A point whose file lacks a field is run again."""

    predicted_s: float
    compute_s: float
    transfer_s: float
    waiting_s: float
    ranks: int
    nodes: int
    hops: int
    energy_j: float | None
    low_s: float
    high_s: float
    switches: int
    cables: int
    machine_nodes: int
    placement: str
    jobs: list[_KeptJob]
    warnings: list[str]
    assumptions: list[str]
    scaled_from: str = ""


@dataclass(frozen=True)
class Swept:
    """The tables and warnings of a finished sweep."""

    points: pd.DataFrame
    jobs: pd.DataFrame
    """One row for each job of each point that is a workload."""
    kept: int
    """The number of points that an earlier run had already stored."""
    warnings: list[str]
    correction: dict[str, Any] | None
    rankings: list[Ranking]
    column_notes: list[str]
    """Sentences on what the rankings' columns mean."""


_OF_A_JOB = [each.name for each in fields(_KeptJob)]


def _check_folder(folder: Path) -> None:
    check_replaceable(folder, "sweep", _MANIFEST)
    # Writing would follow symbolic links, and the folder may come from someone else.
    own = [folder / name for name in (_MANIFEST, _POINTS, *_SUMMARIES)]
    if link := next(filter(Path.is_symlink, [*own, *(folder / _POINTS).glob("*")]), None):
        raise ForetraceError(f"{link}: is a symbolic link, which a sweep does not write through")
    check_report_path(folder / _REPORT)
    if (folder / _MANIFEST).exists():
        read_versioned(folder / _MANIFEST, "sweep", _VERSION)


def _prepared(points: list[Point]) -> tuple[list[Point], list[str]]:
    """Returns the points with their source machines filled in, and each point's hash.

    Raises an error, which ends the sweep, if a job or a machine cannot be opened.
    """
    machines = {base: base.load() for base in dict.fromkeys(point.base for point in points)}
    jobs, sources = {}, {}
    for job in {point.job for point in points}:
        jobs[job] = (opened := open_job(job)).key
        for base, target in machines.items():
            if found := source_among(opened.recordings, target, machines.values()):
                sources[job, base] = MachineText(found.text, found.origin)
    points = [replace(p, source=p.source or sources.get((p.job, p.base))) for p in points]
    texts = {base: json.dumps(each.document, default=str) for base, each in machines.items()}
    return points, [p.key(jobs[p.job], texts[p.base]) for p in points]


def _kept(folder: Path, keys: list[str]) -> Iterator[tuple[str, Answer]]:
    shape = TypeAdapter(_KeptPoint)
    for key in keys:
        with suppress(ForetraceError, ValidationError):
            found = read_versioned(folder / _POINTS / f"{key}.json", "point", _VERSION)
            yield key, asdict(shape.validate_python(found))


def _tables(
    sweep: SweepFile, points: list[Point], answers: list[Answer]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows, jobs = [], []
    for point, found in zip(points, answers, strict=True):
        placement = point.placement or found.get("placement", "")
        labels = point.labels | {"placement": placement, "seed": point.seed}
        figures = {key: found.get(key) for key in (*FIGURES, *_COUNTS)}
        notes = {"warnings": " ".join(found.get("warnings", [])), "error": found.get("error", "")}
        rows.append(labels | figures | {"scaled_from": found.get("scaled_from", "")} | notes)
        jobs += [labels | {key: job[key] for key in _OF_A_JOB} for job in found.get("jobs", [])]
    counts = dict.fromkeys(["ranks", "nodes", "hops", *_COUNTS], "Int64")
    table = pd.DataFrame(rows).astype(dict.fromkeys(FIGURES, "float64") | counts)
    prices = (sweep.cost.switch, sweep.cost.cable, sweep.cost.node)
    cost = sum(table[key].astype(float) * price for key, price in zip(_COUNTS, prices, strict=True))
    table.insert(len(table.columns) - 2, "cost", cost)
    return table, pd.DataFrame(jobs)


def _with_prices(points: pd.DataFrame, prices: Prices) -> pd.DataFrame:
    """Returns `points` with the columns `node_hours` and `price` added."""
    table = points.copy()
    node_hours = table["nodes"].astype(float) * table["predicted_s"] / SECONDS_IN_AN_HOUR
    hourly = table["machine"].map(lambda name: price_on(name, prices)).astype(float)
    table.insert(len(table.columns) - 2, "node_hours", node_hours)
    table.insert(len(table.columns) - 2, "price", hourly * node_hours)
    return table


def _write_summaries(folder: Path, swept: Swept, assumptions: list[str]) -> None:
    """Writes the CSV tables and the report.

    The old files are deleted first, so that a failure cannot leave old and new files side by side.
    """
    points, jobs = swept.points, swept.jobs
    for name in _SUMMARIES:
        (folder / name).unlink(missing_ok=True)
    write_table(points, folder / _POINTS_TABLE)
    if not jobs.empty:
        write_table(jobs, folder / _JOBS_TABLE)
    write_sweep_page(
        str(folder),
        points,
        jobs,
        swept.rankings,
        swept.column_notes,
        swept.warnings,
        assumptions,
        folder / _REPORT,
    )


def run_sweep(
    sweep: SweepFile,
    folder: Path,
    scheduler: str | None,
    progress: Progress,
    say: workers.Say,
    arg: tuple[str, ...] = (),
    measured: Path | None = None,
    prices: Prices | None = None,
) -> Swept:
    """Runs a sweep in `folder`, locally or on a Dask `scheduler`, and reuses stored points.

    `arg` holds the --arg values for a skeleton. `measured` is a table of real runs. `prices`
    are those of --price.
    """
    _check_folder(folder)
    prices = sweep.prices(prices or {})
    points, keys = _prepared(list(sweep.points(arg)))
    runs = measured and read_measured(measured, [*points[0].labels, "placement"])
    write_versioned(folder / _MANIFEST, "sweep", _VERSION, {"points": keys})
    answers = dict(_kept(folder, keys))
    missing = {key: point for key, point in zip(keys, points, strict=True) if key not in answers}
    kept, count = sum(key in answers for key in keys), len(answers) + len(missing)
    progress("sweeping", len(answers), count)
    fresh = workers.answers(missing, answer, scheduler, say)
    # Closing the generator stops the workers if storing a point fails, as on a full disk.
    with closing(fresh):
        for key, found in fresh:
            answers[key] = found
            if "error" not in found:
                write_versioned(folder / _POINTS / f"{key}.json", "point", _VERSION, found)
            progress("sweeping", len(answers), count)
    table, jobs = _tables(sweep, points, [answers[key] for key in keys])
    notes, warnings = (
        [*dict.fromkeys(text for key in keys for text in answers[key].get(kind, []))]
        for kind in ("assumptions", "warnings")
    )
    correction = None
    if runs:
        table, correction = corrected(table, runs)
        warnings += correction.pop("warnings")
        notes.insert(0, correction_sentence(correction))
    table = with_front(_with_prices(table, prices))
    ranked = rankings(table, sweep.node_kinds())
    about = column_notes(ranked, sweep.cost.note())
    swept = Swept(table, jobs, kept, warnings, correction, ranked, about)
    _write_summaries(folder, swept, notes)
    return swept
