"""Hands out the report's figures as plotly figures, for notebooks and scripts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from foretrace.analysis.figures.frame import Figure
from foretrace.analysis.report import article
from foretrace.analysis.runs import group_runs
from foretrace.base.errors import ForetraceError
from foretrace.replay import Result, Trace

if TYPE_CHECKING:
    import plotly.graph_objects as go

# Keys of the sections that only hold figures, and add nothing to their names.
_UNNAMED = {"views", "figure", "figures", "matrices", ""}


def _found(content: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Figure]]:
    """Yields every figure in the sections' data, named by the keys that lead to it."""
    if isinstance(content, list):
        for each in content:
            yield from _found(each, path)
    elif isinstance(content, dict) and {"data", "layout"} <= content.keys():
        yield ": ".join(key for key in path if key not in _UNNAMED), content
    elif isinstance(content, dict):
        for key, each in content.items():
            # A tuple holds the choices of a figure's menus. A caption may add a remark after ":".
            name = ", ".join(key) if isinstance(key, tuple) else str(key).partition(":")[0].lower()
            yield from _found(each, (*path, name))


def figures(run: Trace | Result) -> dict[str, "go.Figure"]:
    """Returns the report's figures of a trace or a result, by name.

    Nothing is replayed, so a result has all its figures only after `explain`.
    """
    import plotly.graph_objects as go

    if not isinstance(run, Trace | Result):
        raise ForetraceError("figures takes a trace or a result; for motifs, call predict first")
    if isinstance(run, Result):
        # Only the page's own script can paint spans. Without them, the timeline is a plotly figure.
        run = replace(
            run, tables={name: run.tables[name] for name in run.tables if name != "spans"}
        )
    (own,) = group_runs([run])
    return {
        name: go.Figure(spec["data"], spec["layout"] | {"template": "plotly_white"})
        for name, spec in _found(article(own, [], {}), ())
    }
