"""Holds a replay's result in memory, and stores it in a folder (see docs/formats.md)."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foretrace.base import readable
from foretrace.base.call_site import CallSite
from foretrace.base.deferred import pd
from foretrace.base.errors import ForetraceError
from foretrace.base.input_files import check_inside
from foretrace.base.notices import Notice, warning_fields, warnings_in
from foretrace.base.output import check_replaceable, check_writable, staged
from foretrace.base.shown import Overview, Shown, warning_rows
from foretrace.base.versioned import read_versioned, validated, write_versioned
from foretrace.replay import _native
from foretrace.replay.prediction.result.stored import COLUMNS, StoredResult
from foretrace.replay.prediction.result.summary import Summary

if TYPE_CHECKING:
    from foretrace.replay.prediction.scenario import Scenario

RECORDED = "recorded"
_MANIFEST = "result.json"
_VERSION = 1


@dataclass(frozen=True, repr=False)
class Result(Shown):
    """Holds the summary and the tables of a replay.

    The public interface is `summary`, `table`, `table_names` and `save`.
    """

    summary: Summary
    """The headline figures, assumptions and warnings that `foretrace replay --json` prints."""
    trace: dict[str, Any]
    machine: dict[str, Any]
    tables: Mapping[str, Callable[[], "pd.DataFrame"]]
    scenario: "Scenario | None" = None
    """The scenario that was replayed, or None for a result that was loaded from a folder."""

    @property
    def is_recorded(self) -> bool:
        """Returns True if the result shows a recorded run rather than a prediction."""
        return bool(self.summary["network"] == RECORDED)

    @property
    def table_names(self) -> list[str]:
        return list(self.tables)

    def _overview(self) -> Overview:
        summary: Mapping[str, Any] = self.summary
        seconds, ends = summary["predicted_s"], (summary["low_s"], summary["high_s"])
        rows = {
            "settings": ", ".join(summary["settings"]),
            "recorded" if self.is_recorded else "predicted": readable.duration(seconds),
            "range": readable.span(*ends) if ends[0] != ends[1] else None,
            "slowdown": summary["slowdown"] and readable.factor(summary["slowdown"]),
            "ranks": f"{summary['ranks']:,} on {readable.counted(summary['nodes'], 'node')}",
            **{
                part: f"{readable.duration(summary[f'{part}_s'])} in the mean rank"
                for part in ("compute", "transfer", "waiting")
            },
            "energy": summary.get("energy_j") and readable.energy(summary["energy_j"]),
            "tables": ", ".join(self.tables),
        }
        title = f"{self.trace['path']} {'' if self.is_recorded else 'on '}{summary['machine']}"
        return Overview(title, readable.duration(seconds), rows | warning_rows(summary["warnings"]))

    def site(self, label: str) -> CallSite:
        """Returns the call site that a table's `site` column names."""
        if "sites" not in self.trace:
            # Results of Foretrace 0.1 store only the recording's labels, so the label is decoded.
            return CallSite(*_native.decode_call_site(label))
        return CallSite(label, *self.trace["sites"].get(label, ()))

    def with_warnings(self, *more: Notice) -> "Result":
        """Returns the result with further warnings."""
        fields: Any = warning_fields([*warnings_in(self.summary), *more])
        return replace(self, summary=self.summary | fields)

    def table(self, name: str) -> "pd.DataFrame":
        """Returns the table with this name, which must be one of `table_names`."""
        if name not in self.tables:
            raise ForetraceError(f"no table {name!r}; this result has {', '.join(self.tables)}")
        return self.tables[name]()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the result to a folder. Only an earlier result there may be overwritten."""
        from importlib import metadata

        check_result_folder(Path(folder))
        content = {
            "creator": f"Foretrace {metadata.version('foretrace')}",
            "summary": self.summary,
            "trace": self.trace,
            "machine": self.machine,
            "tables": list(self.tables),
        }
        with staged(Path(folder)) as draft:
            write_versioned(draft / _MANIFEST, "result", _VERSION, content)
            for name in self.tables:
                self.table(name).to_parquet(draft / f"{name}.parquet", index=False)


def site_fields(sites: Iterable[CallSite]) -> dict[str, Any]:
    """Returns the `sites` entry of `Result.trace`: the file and line of each call site's label."""
    return {
        "sites": {
            each.label: [each.file, each.line]
            for own in sites
            if own.file
            for each in (own, own.whole_line)
        }
    }


def is_result(path: Path) -> bool:
    """Returns True if `path` is a folder with a stored result."""
    return (path / _MANIFEST).is_file()


def check_result_folder(folder: Path) -> None:
    """Raises an error if saving a result in `folder` would overwrite anything but a result."""
    check_writable(folder)
    tables = load_result(folder).tables if is_result(folder) else {}
    check_replaceable(folder, "result", _MANIFEST, [f"{name}.parquet" for name in tables])


def _read_table(path: Path) -> "pd.DataFrame":

    check_inside(path, path.parent)
    try:
        table = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise ForetraceError(f"{path}: missing, truncated or damaged ({error})") from error
    if absent := [name for name in COLUMNS[path.stem].split() if name not in table]:
        raise ForetraceError(f"{path}: damaged: it has no column {absent[0]}")
    return table


def load_result(folder: str | os.PathLike[str]) -> Result:
    """Opens a result folder that `Result.save` or `foretrace replay -o` wrote."""
    path = Path(folder, _MANIFEST)
    content = read_versioned(path, "result", _VERSION)
    names = validated(path, StoredResult, content).tables
    tables = {name: partial(_read_table, Path(folder, f"{name}.parquet")) for name in names}
    return Result(content["summary"], content["trace"], content["machine"], tables)
