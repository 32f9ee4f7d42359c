"""The HTML report: one file, with its scripts and data inside."""

import math
import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from foretrace.analysis import communication, figures, links, reuse, slowdown
from foretrace.analysis.runs import Run, group_runs
from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.base.output import staged
from foretrace.replay import DEFAULT_LINE, Result, Trace

_PAGE = Path(__file__).parent / "page"
_MARK = b'<meta name="generator" content="Foretrace">'
_LINES_SHOWN = 12
_LINKS_SHOWN = 5
_LEAST_SHARE_SHOWN = 0.0005

Section = dict[str, Any]


def _labelled(run: Run) -> list[tuple[Result, str]]:
    labels = slowdown.labels(run.results) if run.results else []
    return [*zip(run.results, labels, strict=True)]


def _predictions(run: Run) -> Section | None:
    if not run.results:
        return None
    table = slowdown.predictions(run.results)
    rows = [
        result.summary | {"label": label}
        for result, label in zip(run.results, table["label"], strict=True)
    ]
    return {"rows": rows, "figure": figures.slowdown(table, run.info)}


def _communication(run: Run) -> Section | None:
    traffic = run.table("traffic")
    if traffic.empty:
        return None
    ranks = run.info["ranks"]
    return {
        "matrices": {
            measure: figures.matrix(communication.matrix(traffic, ranks, measure), measure)
            for measure in ("bytes", "messages")
        },
        "ranks_per_cell": communication.ranks_per_cell(ranks),
        "sizes": figures.message_sizes(communication.message_sizes(traffic)),
    }


def _regions(run: Run) -> Section | None:
    if "regions" not in run.tables or (regions := run.table("regions")).empty:
        return None
    sent = run.table("traffic").groupby("region", observed=True)[["messages", "bytes"]].sum()
    shown = regions.head(_LINES_SHOWN).set_index("region")
    rows = shown.join(sent.reindex(shown.index, fill_value=0)).reset_index()
    return {"rows": rows.to_dict("records"), "count": len(regions)}


def _caches(run: Run) -> pd.DataFrame:
    tables = [
        result.table("caches").assign(label=label)
        for result, label in _labelled(run)
        if "caches" in result.tables
    ]
    return pd.concat(tables) if tables else pd.DataFrame(columns=["label", "size", "sharers"])


def _memory(run: Run) -> Section | None:
    if not run.info["memory"] or (distances := run.table("reuse")).empty:
        return None
    caches = _caches(run)
    curve = reuse.miss_curve(distances, DEFAULT_LINE)
    lines = reuse.busiest_lines(run.table("blocks"), distances, DEFAULT_LINE)
    return {
        "references": int(distances["references"].sum()),
        "line": DEFAULT_LINE,
        "profile": figures.reuse_profile(reuse.profile(distances, DEFAULT_LINE)),
        "curve": None if curve.empty else figures.miss_curve(curve, caches),
        "caches": caches.to_dict("records"),
        "lines": lines[lines["share"] >= _LEAST_SHARE_SHOWN].head(_LINES_SHOWN).to_dict("records"),
        "line_count": len(lines),
    }


def _rooflines(run: Run) -> list[Section]:
    sections = []
    for result, label in _labelled(run):
        if "roofline" not in result.tables or (loops := result.table("roofline")).empty:
            continue
        loops = loops.head(_LINES_SHOWN)
        points = loops[(loops["flops"] > 0) & (loops["bytes"] > 0)]
        roofs = result.table("roofs")
        sections.append(
            {
                "label": label,
                "model": result.summary["compute"],
                "explained": result.summary.get("explained_share"),
                "loops": loops.to_dict("records"),
                "figure": None if points.empty else figures.roofline(points, roofs),
            }
        )
    return sections


def _networks(run: Run) -> list[Section]:
    return [
        {
            "label": label,
            "summary": result.summary,
            "classes": result.table("link_classes").to_dict("records"),
            "links": links.busiest_links(result, _LINKS_SHOWN).to_dict("records"),
        }
        for result, label in _labelled(run)
        if "links" in result.tables and result.summary["transfers"]
    ]


def _distance(size: float) -> str:
    return f"< {readable.size(size)}" if math.isfinite(size) else reuse.FIRST_TOUCH


def _render(runs: list[Run]) -> str:
    import jinja2
    from plotly.offline import get_plotlyjs

    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {
        "duration": readable.duration,
        "span": readable.span,
        "size": readable.size,
        "factor": readable.factor,
        "percent": readable.percent,
        "counted": readable.counted,
        "grouped": "{:,}".format,
        "distance": _distance,
        "place": readable.place,
        "command": shlex.join,
    }
    sections = [
        {
            "path": run.path,
            "info": run.info,
            "predictions": _predictions(run),
            "communication": _communication(run),
            "networks": _networks(run),
            "regions": _regions(run),
            "memory": _memory(run),
            "rooflines": _rooflines(run),
        }
        for run in runs
    ]
    return pages.get_template("report.html").render(runs=sections, plotly=get_plotlyjs())


def _check_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(512)
        if not head or _MARK in head:
            return
    raise ForetraceError(f"{path}: exists and is not a report; choose another path with -o")


def write_report(inputs: Iterable[Trace | Result], path: str | os.PathLike[str]) -> None:
    """Write the report on traces and results. An earlier report is replaced, and nothing else."""
    _check_replaceable(Path(path))
    page = _render(group_runs(inputs))
    with staged(Path(path)) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
