"""Replays traces on machines. Other layers use only the names below."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foretrace.replay.cache.geometry import Geometry
    from foretrace.replay.cache.levels import cache_misses, tlb_misses
    from foretrace.replay.cache.misses import count_misses, find_misses
    from foretrace.replay.exports.export import export, export_tables, export_timeline
    from foretrace.replay.exports.table_files import write_table
    from foretrace.replay.jobs.skeleton import open_skeleton
    from foretrace.replay.jobs.workload import open_workload
    from foretrace.replay.jobs.workload_file import looks_like_workload
    from foretrace.replay.machine.graphs import write_graphml
    from foretrace.replay.machine.load import Machine, load_machine, preset_names
    from foretrace.replay.motifs.motifs import open_motifs
    from foretrace.replay.prediction import predict
    from foretrace.replay.recorded import as_recorded
    from foretrace.replay.result.result import Result, check_result_folder, is_result, load_result
    from foretrace.replay.routing.throughput import dragonfly_throughput
    from foretrace.replay.sources.events import read_events
    from foretrace.replay.sources.memory import DEFAULT_LINE
    from foretrace.replay.sources.selection import parse_window
    from foretrace.replay.sources.trace import Trace, open_trace

__all__ = [
    "DEFAULT_LINE",
    "Geometry",
    "Machine",
    "Result",
    "Trace",
    "as_recorded",
    "cache_misses",
    "check_result_folder",
    "count_misses",
    "dragonfly_throughput",
    "export",
    "export_tables",
    "export_timeline",
    "find_misses",
    "is_result",
    "load_machine",
    "load_result",
    "looks_like_workload",
    "open_motifs",
    "open_skeleton",
    "open_trace",
    "open_workload",
    "parse_window",
    "predict",
    "preset_names",
    "read_events",
    "tlb_misses",
    "write_graphml",
    "write_table",
]

_NAMES = {
    "cache.geometry": ["Geometry"],
    "cache.levels": ["cache_misses", "tlb_misses"],
    "cache.misses": ["count_misses", "find_misses"],
    "exports.export": ["export", "export_tables", "export_timeline"],
    "exports.table_files": ["write_table"],
    "jobs.skeleton": ["open_skeleton"],
    "jobs.workload": ["open_workload"],
    "jobs.workload_file": ["looks_like_workload"],
    "machine.graphs": ["write_graphml"],
    "machine.load": ["Machine", "load_machine", "preset_names"],
    "motifs.motifs": ["open_motifs"],
    "prediction": ["predict"],
    "recorded": ["as_recorded"],
    "result.result": ["Result", "check_result_folder", "is_result", "load_result"],
    "routing.throughput": ["dragonfly_throughput"],
    "sources.events": ["read_events"],
    "sources.memory": ["DEFAULT_LINE"],
    "sources.selection": ["parse_window"],
    "sources.trace": ["Trace", "open_trace"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    # On demand, because each command needs only a few, and loading all takes longer than many do.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
