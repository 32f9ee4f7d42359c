# The names that other layers may use.

from ._native import (
    COLLECTIVES as COLLECTIVES,
    MATH_FUNCTIONS as MATH_FUNCTIONS,
    NETWORK_MODELS as NETWORK_MODELS,
    Completion as Completion,
    OpKind as OpKind,
    Outcome as Outcome,
    Phases as Phases,
    Remedy as Remedy,
    Retiming as Retiming,
    SendMode as SendMode,
    algorithms as algorithms,
    blocks_before as blocks_before,
    task_calls as task_calls,
)
from .extrapolation.grid import shapes as shapes
from .extrapolation.job import Extrapolation as Extrapolation
from .extrapolation.plan import (
    Plan as Plan,
    extrapolate as extrapolate,
    extrapolate_ranks as extrapolate_ranks,
    open_extrapolation as open_extrapolation,
    reopen_extrapolation as reopen_extrapolation,
)
from .extrapolation.target import Target as Target
from .jobs.job import Job as Job, check_ranks as check_ranks
from .jobs.kinds import JobName as JobName, check_options as check_options, open_job as open_job
from .jobs.motifs.lines import parse_line as parse_line
from .jobs.motifs.motifs import open_motifs as open_motifs
from .jobs.skeleton import open_skeleton as open_skeleton
from .jobs.synthetic import SyntheticJob as SyntheticJob
from .jobs.trace import Trace as Trace, open_trace as open_trace
from .jobs.workload import Workload as Workload, open_workload as open_workload, spread as spread
from .jobs.workload_file import JobEntry as JobEntry
from .machine.bases import part_of as part_of, preset_names as preset_names
from .machine.changed import (
    ideal as ideal,
    with_added_latency as with_added_latency,
    with_figure_of as with_figure_of,
    with_keys as with_keys,
    with_keys_of as with_keys_of,
    with_larger_caches as with_larger_caches,
    with_slower_links as with_slower_links,
)
from .machine.document import (
    Document as Document,
    line_of as line_of,
    parse_toml as parse_toml,
    split_setting as split_setting,
)
from .machine.faults import (
    Key as Key,
    KeyFaultError as KeyFaultError,
    dotted as dotted,
    explain as explain,
)
from .machine.fingerprint import fingerprint as fingerprint
from .machine.geometry import Geometry as Geometry
from .machine.graphs import write_graphml as write_graphml
from .machine.json_schema import machine_schema as machine_schema
from .machine.libraries import library_named as library_named, typical_keys as typical_keys
from .machine.load import (
    Machine as Machine,
    load_machine as load_machine,
    machine_from_text as machine_from_text,
)
from .machine.native import (
    compute_nodes as compute_nodes,
    place_ranks as place_ranks,
    ranks_on_node as ranks_on_node,
)
from .machine.network import Network as Network
from .machine.quantities import size_bytes as size_bytes
from .machine.tables import Count as Count, Named as Named, Table as Table, Text as Text
from .machine.variant import variant_text as variant_text
from .machine.varied import scale as scale
from .memory.traces import DEFAULT_LINE as DEFAULT_LINE, PAGE as PAGE
from .network.routing.throughput import dragonfly_throughput as dragonfly_throughput
from .ops.calls import (
    Call as Call,
    call_list as call_list,
    call_sites as call_sites,
    call_totals as call_totals,
)
from .ops.rows import (
    add_rank as add_rank,
    new_listing as new_listing,
    rows_by_thread as rows_by_thread,
)
from .prediction.cache_levels import cache_misses as cache_misses, tlb_misses as tlb_misses
from .prediction.compute import COMPUTE_MODELS as COMPUTE_MODELS, compute_host as compute_host
from .prediction.exports.export import (
    export as export,
    export_tables as export_tables,
    export_timeline as export_timeline,
)
from .prediction.exports.table_files import write_table as write_table
from .prediction.misses import count_misses as count_misses, find_misses as find_misses
from .prediction.placement.node_aware import (
    group_alike as group_alike,
    is_node_aware as is_node_aware,
)
from .prediction.placement.placement import (
    PLACEMENTS as PLACEMENTS,
    absolute_placement as absolute_placement,
    check_fits as check_fits,
)
from .prediction.predict import outcome_tables as outcome_tables, predict as predict
from .prediction.recorded import as_recorded as as_recorded, recorded_trace as recorded_trace
from .prediction.reopened import (
    check_repeats as check_repeats,
    in_detail as in_detail,
    scenario_of as scenario_of,
)
from .prediction.result.result import (
    Result as Result,
    check_result_folder as check_result_folder,
    is_result as is_result,
    load_result as load_result,
    site_fields as site_fields,
)
from .prediction.result.summary import Summary as Summary
from .prediction.scaled import describes_processor as describes_processor
from .prediction.scenario import Scenario as Scenario
from .prediction.shards import Processes as Processes, failing_together as failing_together
from .prediction.source_machine import scaled_from as scaled_from, source_among as source_among
from .readers.events import read_events as read_events
from .readers.selection import parse_window as parse_window
