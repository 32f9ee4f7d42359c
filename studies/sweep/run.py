"""Runs the points that a sweep's folder lacks, and writes its tables and its report."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from foretrace.analysis.study_pages import write_sweep_page
from foretrace.analysis.sweeps import with_front
from foretrace.base.errors import ForetraceError
from foretrace.base.output import check_replaceable, staged
from foretrace.base.versioned import read_versioned, write_versioned
from foretrace.replay import write_table
from foretrace.replay.machine.load import machine_from_text
from foretrace.studies.executor import Progress
from foretrace.studies.sweep import workers
from foretrace.studies.sweep.plan import SweepFile
from foretrace.studies.sweep.point import FIGURES, Answer, Point

_MANIFEST, _VERSION = "sweep.json", 1
_COUNTS = ("switches", "cables", "machine_nodes")
_OF_A_JOB = ("name", "predicted_s", "alone_s", "congestion_impact")


def _keys(points: list[Point]) -> list[str]:
    """A job or a machine that cannot be opened ends the sweep here."""
    jobs = {job: job.open().key for job in {point.job for point in points}}
    machines = {
        (text, origin): json.dumps(machine_from_text(text, origin).document, default=str)
        for text, origin in {(point.machine_text, point.machine_origin) for point in points}
    }
    return [p.key(jobs[p.job], machines[p.machine_text, p.machine_origin]) for p in points]


def _check_settings(points: list[Point]) -> None:
    """If no point has a machine, the fault is the sweep's."""
    faults = []
    for point in {(each.machine_origin, each.settings): each for each in points}.values():
        try:
            point.machine()
        except ForetraceError as error:
            faults.append(error)
        else:
            return
    raise faults[0]


def _kept(folder: Path, keys: list[str]) -> Iterator[tuple[str, Answer]]:
    for key in keys:
        with suppress(ForetraceError):
            found = read_versioned(folder / "points" / f"{key}.json", "point", _VERSION)
            if found.keys() >= {*FIGURES, *_COUNTS, "placement", "jobs", "warnings", "assumptions"}:
                yield key, found


def _tables(
    sweep: SweepFile, points: list[Point], answers: list[Answer]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows, jobs = [], []
    for point, found in zip(points, answers, strict=True):
        placement = point.placement or found.get("placement", "")
        labels = point.labels | {"placement": placement, "seed": point.seed}
        figures = {key: found.get(key) for key in (*FIGURES, *_COUNTS)}
        notes = {"warnings": " ".join(found.get("warnings", [])), "error": found.get("error", "")}
        rows.append(labels | figures | notes)
        jobs += [labels | {key: job[key] for key in _OF_A_JOB} for job in found.get("jobs", [])]
    counts = dict.fromkeys(["ranks", "nodes", "hops", *_COUNTS], "Int64")
    table = pd.DataFrame(rows).astype(dict.fromkeys(FIGURES, "float64") | counts)
    prices = (sweep.cost.switch, sweep.cost.cable, sweep.cost.node)
    cost = sum(table[key].astype(float) * price for key, price in zip(_COUNTS, prices, strict=True))
    table.insert(len(table.columns) - 2, "cost", cost)
    return with_front(table), pd.DataFrame(jobs)


def _replace(table: pd.DataFrame, path: Path) -> None:
    if table.empty:
        path.unlink(missing_ok=True)
        return
    with staged(path) as draft:
        write_table(table, own := draft.with_suffix(path.suffix))
        own.rename(draft)


def run_sweep(
    sweep: SweepFile, folder: Path, scheduler: str | None, progress: Progress
) -> tuple[pd.DataFrame, pd.DataFrame, int]:
    """The points, the workloads' jobs, and how many points were already there."""
    check_replaceable(folder, "sweep", _MANIFEST)
    if (folder / _MANIFEST).exists():
        read_versioned(folder / _MANIFEST, "sweep", _VERSION)
    points = list(sweep.points())
    _check_settings(points)
    keys = _keys(points)
    write_versioned(folder / _MANIFEST, "sweep", _VERSION, {"points": keys})
    answers = dict(_kept(folder, keys))
    missing = {key: point for key, point in zip(keys, points, strict=True) if key not in answers}
    kept, count = sum(key in answers for key in keys), len(answers) + len(missing)
    progress("sweeping", len(answers), count)
    fresh = (
        workers.on_cluster(missing, scheduler)
        if scheduler and missing
        else workers.locally(missing)
    )
    for key, found in fresh:
        answers[key] = found
        if "error" not in found:
            write_versioned(folder / "points" / f"{key}.json", "point", _VERSION, found)
        progress("sweeping", len(answers), count)
    table, jobs = _tables(sweep, points, [answers[key] for key in keys])
    _replace(table, folder / "points.csv")
    _replace(jobs, folder / "jobs.csv")
    notes = dict.fromkeys(text for key in keys for text in answers[key].get("assumptions", []))
    write_sweep_page(str(folder), table, jobs, [*notes], folder / "report.html")
    return table, jobs, kept
