"""Writes the HTML report: one file that contains all of its scripts and data."""

import json
import math
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from foretrace.analysis import slowdown
from foretrace.analysis.ended_jobs import mean_times
from foretrace.analysis.reuse import FIRST_TOUCH
from foretrace.analysis.runs import Comparison, Run, group_runs
from foretrace.analysis.sections import answer, findings, memory, messages, ranks, timeline
from foretrace.analysis.sections.answer import Section
from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.base.output import check_writable, staged
from foretrace.replay import Result, Trace

_PAGE = Path(__file__).parent / "page"
_MARK = b'<meta name="generator" content="Foretrace">'


def details(result: Result) -> Section:
    """Returns the sections that take long for a large run. Explaining it does not change them."""
    return {
        "timeline": timeline.timeline(result),
        "waits": ranks.waits(result),
        "communication": messages.messages(result, result.trace["ranks"]),
        "links": messages.links(result),
    }


def _view(result: Result, label: str, known: Section | None) -> Section:
    """Returns the report's sections for one prediction, or for the run as it was recorded."""
    return {
        "label": label,
        "summary": result.summary,
        "mean": mean_times(result.summary),
        "is_recorded": result.is_recorded,
        "findings": findings.findings(result),
        "energy": result.summary.get("energy_parts_j"),
        "jobs": result.summary.get("jobs"),
        "extrapolated": answer.extrapolated(result),
        "times": ranks.times(result),
        "sensitivity": answer.sensitivity(result),
        "roofline": memory.roofline(result),
        "misses": memory.misses(result),
        **(known or details(result)),
    }


def article(run: Run, comparisons: Sequence[Comparison], known: Mapping[int, Section]) -> Section:
    """Returns all sections on a job. `known` has the `details` of some results, by their id()."""
    labels = dict(zip(map(id, run.results), slowdown.labels(run.results), strict=True))
    shown = [*run.results, *([run.recorded] if run.recorded else [])]
    return {
        "key": run.key,
        "info": run.info,
        "views": [
            _view(each, labels.get(id(each), "as recorded"), known.get(id(each))) for each in shown
        ],
        "ranking": answer.ranking(run),
        "predictions": answer.predictions(run),
        "comparisons": answer.comparisons(run, comparisons),
        "regions": ranks.regions(run),
        "memory": memory.reuse_distances(run, labels),
        "communication": None if shown else messages.messages(run.own, run.info["ranks"]),
    }


def _distance(size: float) -> str:
    return f"< {readable.size(size)}" if math.isfinite(size) else FIRST_TOUCH


def _strict_json(figure: object, **options: Any) -> str:
    """Serialises a figure. NaN and infinity become null, which plotly.js draws as a gap."""
    try:
        return json.dumps(figure, allow_nan=False, **options)
    except ValueError:
        return json.dumps(json.loads(json.dumps(figure), parse_constant=lambda _: None), **options)


def _render(template: str, content: Mapping[str, Any]) -> str:
    import jinja2
    from plotly.offline import get_plotlyjs

    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    pages.policies["json.dumps_function"] = _strict_json
    named = ("duration", "span", "size", "factor", "percent", "counted", "place", "energy", "power")
    pages.filters |= {name: getattr(readable, name) for name in named}
    pages.filters |= {"grouped": "{:,}".format, "distance": _distance, "command": shlex.join}
    pages.filters["added"] = readable.added_time
    pages.tests["finite"] = math.isfinite
    return pages.get_template(template).render(**content, plotly=get_plotlyjs())


def check_report_path(path: Path) -> None:
    """Raises an error if `path` exists and is neither an earlier report nor an empty file."""
    check_writable(path)
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(512)
        if not head or _MARK in head:
            return
    raise ForetraceError(f"{path}: exists and is not a report; choose another path with -o")


def write_page(
    inputs: Iterable[Trace | Result],
    comparisons: Sequence[Comparison],
    notes: Mapping[str, str],
    known: Mapping[int, Section],
    path: Path,
) -> None:
    """Writes the report on traces and results. `notes` maps a trace's key to a note about it."""
    runs = [article(run, comparisons, known) for run in group_runs(inputs)]
    write_template("report.html", path, runs=runs, notes=notes)


def write_template(template: str, path: Path, /, **content: Any) -> None:
    """Renders a template from analysis/page, and writes the page to `path`."""
    page = _render(template, content)
    check_report_path(path)
    with staged(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
