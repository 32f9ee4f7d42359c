# The public API, which docs/python.md describes.

from .analysis.plotly_figures import figures as figures
from .base.errors import ForetraceError as ForetraceError
from .replay import (
    Machine as Machine,
    Result as Result,
    Trace as Trace,
    extrapolate as extrapolate,
    extrapolate_ranks as extrapolate_ranks,
    load_machine as load_machine,
    load_result as load_result,
    open_motifs as open_motifs,
    open_skeleton as open_skeleton,
    open_trace as open_trace,
    open_workload as open_workload,
    predict as predict,
    read_events as read_events,
    write_table as write_table,
)
from .studies.explanation.comparison import compare as compare
from .studies.explanation.explain import explain as explain
from .studies.reporting import write_report as write_report
