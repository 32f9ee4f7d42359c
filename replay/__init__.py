"""Replays traces on machines. Other layers use only the names below."""

from foretrace.replay.cache.geometry import Geometry
from foretrace.replay.cache.misses import count_misses, miss_ratio
from foretrace.replay.exports.export import export
from foretrace.replay.machine.load import Machine, load_machine, preset_names
from foretrace.replay.prediction import predict
from foretrace.replay.result.result import Result, check_result_folder, is_result, load_result
from foretrace.replay.sources.selection import parse_window
from foretrace.replay.sources.trace import DEFAULT_LINE, Trace, open_trace

__all__ = [
    "DEFAULT_LINE",
    "Geometry",
    "Machine",
    "Result",
    "Trace",
    "check_result_folder",
    "count_misses",
    "export",
    "is_result",
    "load_machine",
    "load_result",
    "miss_ratio",
    "open_trace",
    "parse_window",
    "predict",
    "preset_names",
]
