"""Replays traces on machines. Other layers use only the names below."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foretrace.replay.jobs.job import Job
    from foretrace.replay.jobs.kinds import JobName, check_options, open_job
    from foretrace.replay.jobs.motifs.motifs import open_motifs
    from foretrace.replay.jobs.skeleton import open_skeleton
    from foretrace.replay.jobs.trace import Trace, open_trace
    from foretrace.replay.jobs.workload import open_workload
    from foretrace.replay.machine.geometry import Geometry
    from foretrace.replay.machine.graphs import write_graphml
    from foretrace.replay.machine.load import Machine, load_machine, preset_names
    from foretrace.replay.memory.traces import DEFAULT_LINE
    from foretrace.replay.network.routing.throughput import dragonfly_throughput
    from foretrace.replay.prediction.cache_levels import cache_misses, tlb_misses
    from foretrace.replay.prediction.exports.export import export, export_tables, export_timeline
    from foretrace.replay.prediction.exports.table_files import write_table
    from foretrace.replay.prediction.misses import count_misses, find_misses
    from foretrace.replay.prediction.predict import predict
    from foretrace.replay.prediction.recorded import as_recorded, recorded_trace
    from foretrace.replay.prediction.result.result import (
        Result,
        check_result_folder,
        is_result,
        load_result,
    )
    from foretrace.replay.prediction.source_machine import scaled_from, source_among
    from foretrace.replay.readers.events import read_events
    from foretrace.replay.readers.selection import parse_window

__all__ = [
    "DEFAULT_LINE",
    "Geometry",
    "Job",
    "JobName",
    "Machine",
    "Result",
    "Trace",
    "as_recorded",
    "cache_misses",
    "check_options",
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
    "open_job",
    "open_motifs",
    "open_skeleton",
    "open_trace",
    "open_workload",
    "parse_window",
    "predict",
    "preset_names",
    "read_events",
    "recorded_trace",
    "scaled_from",
    "source_among",
    "tlb_misses",
    "write_graphml",
    "write_table",
]

_NAMES = {
    "jobs.job": ["Job"],
    "jobs.kinds": ["JobName", "check_options", "open_job"],
    "jobs.motifs.motifs": ["open_motifs"],
    "jobs.skeleton": ["open_skeleton"],
    "jobs.trace": ["Trace", "open_trace"],
    "jobs.workload": ["open_workload"],
    "machine.geometry": ["Geometry"],
    "machine.graphs": ["write_graphml"],
    "machine.load": ["Machine", "load_machine", "preset_names"],
    "memory.traces": ["DEFAULT_LINE"],
    "network.routing.throughput": ["dragonfly_throughput"],
    "prediction.cache_levels": ["cache_misses", "tlb_misses"],
    "prediction.exports.export": ["export", "export_tables", "export_timeline"],
    "prediction.exports.table_files": ["write_table"],
    "prediction.misses": ["count_misses", "find_misses"],
    "prediction.predict": ["predict"],
    "prediction.recorded": ["as_recorded", "recorded_trace"],
    "prediction.result.result": ["Result", "check_result_folder", "is_result", "load_result"],
    "prediction.source_machine": ["scaled_from", "source_among"],
    "readers.events": ["read_events"],
    "readers.selection": ["parse_window"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    # On demand, because each command needs only a few, and loading all takes longer than many do.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
