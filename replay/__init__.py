"""Replays traces on machines. Other layers use only the names below."""

from foretrace.replay.cache.geometry import Geometry
from foretrace.replay.cache.levels import cache_misses, tlb_misses
from foretrace.replay.cache.misses import count_misses, find_misses
from foretrace.replay.exports.export import export, export_tables, export_timeline
from foretrace.replay.exports.table_files import write_table
from foretrace.replay.machine.graphs import write_graphml
from foretrace.replay.machine.load import Machine, load_machine, preset_names
from foretrace.replay.motifs.motifs import open_motifs
from foretrace.replay.prediction import predict
from foretrace.replay.recorded import as_recorded
from foretrace.replay.result.result import Result, check_result_folder, is_result, load_result
from foretrace.replay.routing.throughput import dragonfly_throughput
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
    "open_motifs",
    "open_trace",
    "parse_window",
    "predict",
    "preset_names",
    "tlb_misses",
    "write_graphml",
    "write_table",
]
