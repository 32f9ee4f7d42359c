"""Writes the HTML reports of sweeps and stress runs."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from foretrace.analysis import sweeps
from foretrace.analysis.figures import studies as figures
from foretrace.analysis.figures.frame import Figure
from foretrace.analysis.report import write_template
from foretrace.analysis.sweep_rankings import Ranking
from foretrace.base import readable

_MOST_BARS, _MOST_VARIANTS, _MOST_NOTES = 12, 12, 20
_TRADE_OFFS = {
    "price": ("price", "Price of the run"),
    "network cost": ("cost", "Network cost"),
    "energy": ("energy_j", "Energy (J)"),
}


def _impacts(runs: pd.DataFrame, time: str) -> dict[str, Any]:
    variants = runs["variant"].unique()
    rows = runs.groupby(["variant", "name"], sort=False).agg(
        together_s=(time, "median"),
        alone_s=("alone_s", "median"),
        congestion_impact=("congestion_impact", "median"),
        least=("congestion_impact", "min"),
        most=("congestion_impact", "max"),
    )
    return {
        "figure": figures.impacts(runs[runs["variant"].isin(variants[:_MOST_VARIANTS])]),
        "left_out": max(len(variants) - _MOST_VARIANTS, 0),
        "has_variants": len(variants) > 1,
        "rows": rows.reset_index().to_dict("records"),
    }


def _trade_offs(ranking: Ranking, keys: list[str]) -> dict[tuple[str], Figure]:
    """Returns a plot of time against each figure that is a reason to choose among the designs."""
    designs, found = ranking.designs, {}
    differing = [key for key in keys if designs[key].nunique() > 1] or ["machine"]
    designs = designs.assign(short_name=sweeps.names_of(designs, differing, with_keys=False))
    for name, (aim, title) in _TRADE_OFFS.items():
        rivals = designs.dropna(subset=aim)
        if rivals[aim].nunique() > 1 and (aim != "cost" or ranking.designs_network):
            is_on = sweeps.is_on_front(rivals, ["predicted_s", aim])
            found[name,] = figures.trade_off(rivals.assign(is_on_front=is_on), aim, title)
    return found


def _design_section(ranking: Ranking, keys: list[str], jobs: pd.DataFrame) -> dict[str, Any]:
    """Returns the section that compares the designs of one job at one rank count."""
    designs = ranking.designs
    variants = designs[[*keys, "name"]].rename(columns={"name": "variant"})
    own = jobs.merge(variants) if len(jobs) else jobs
    headings, rows = ranking.table()
    return {
        "title": ranking.title,
        "verdicts": ranking.verdicts(),
        "runtimes": figures.runtimes(designs.head(_MOST_BARS)) if len(designs) > 1 else None,
        "drawn": f"the {_MOST_BARS} fastest designs"
        if len(designs) > _MOST_BARS
        else "each design",
        "figures": _trade_offs(ranking, keys),
        "headings": headings,
        "rows": rows,
        "impacts": _impacts(own, "predicted_s") if len(own) else None,
    }


def write_sweep_page(
    title: str,
    points: pd.DataFrame,
    jobs: pd.DataFrame,
    rankings: list[Ranking],
    column_notes: list[str],
    warnings: list[str],
    assumptions: list[str],
    path: Path,
) -> None:
    """Writes a sweep's report from its tables of points and of workload jobs."""
    keys, failed = sweeps.design_keys(points), points[points["error"] != ""]
    names = sweeps.names_of(failed, sweeps.differing_keys(points, "machine"))
    write_template(
        "study.html",
        path,
        title=title,
        note=f"{readable.counted(len(points), 'point')}, of which {len(failed):,} failed",
        groups=[_design_section(each, keys, jobs) for each in rankings],
        column_notes=column_notes,
        impacts=None,
        failures=[
            (error, len(own), own.unique().tolist())
            for error, own in names.groupby(failed["error"], sort=False)
        ],
        warnings=warnings[:_MOST_NOTES],
        assumptions=assumptions[:_MOST_NOTES],
    )


def write_stress_page(
    title: str, launcher: Sequence[str], runs: pd.DataFrame, warnings: list[str], path: Path
) -> None:
    """Writes a stress run's report. `runs` has a row for each job and round."""
    rounds = readable.counted(runs["round"].nunique(), "round")
    write_template(
        "study.html",
        path,
        title=title,
        note=f"Measured in {rounds} of {shlex.join(launcher)}",
        impacts=_impacts(runs.assign(variant="measured"), "measured_s"),
        warnings=warnings,
        **dict.fromkeys(["groups", "failures", "assumptions"], ()),
    )
