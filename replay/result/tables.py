"""The tables of a fresh result. Each is built when it is asked for: pandas is slow to import."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from foretrace.replay import _native
from foretrace.replay.cache.levels import cache_misses
from foretrace.replay.cpu.roofline import hot_loops, roofs
from foretrace.replay.machine.load import Machine
from foretrace.replay.motifs.motifs import Motifs
from foretrace.replay.sources.calls import call_names, call_totals, traffic_table
from foretrace.replay.sources.trace import Trace

if TYPE_CHECKING:
    import pandas as pd


def _ranks(outcome: _native.Outcome, node_of_rank: list[int]) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame(outcome.stream_times())
    table.insert(2, "node", pd.Series(node_of_rank).to_numpy()[table["rank"]])
    return table


def _transfers(trace: Trace | Motifs, outcome: _native.Outcome) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame(outcome.transfers())
    names = pd.Index(["send", *_native.COLLECTIVES, "one_sided"])
    table["region"] = call_names(trace.ops, table["region"])["region"]
    table["operation"] = pd.Categorical.from_codes(table["operation"], names)
    return table.sort_values(["posted_s", "sender"], kind="stable", ignore_index=True)


def _calls(trace: Trace, outcome: _native.Outcome) -> "pd.DataFrame":
    import pandas as pd

    table = call_totals(trace.ops).drop(columns="bytes")
    table["predicted_s"] = pd.Series(outcome.call_seconds()).reindex(table.index, fill_value=0.0)
    return table[table["measured_s"] + table["predicted_s"] > 0].reset_index(drop=True)


def _caches(trace: Trace, machine: Machine, node_of_rank: list[int]) -> "pd.DataFrame":
    import pandas as pd

    rows, misses = cache_misses(trace, machine, "sdcm", node_of_rank)
    table = pd.DataFrame(rows).drop(columns="write_backs")
    table["miss_ratio"] = table.pop("misses") / max(misses.table["references"].sum(), 1)
    return table


def _roofline(trace: Trace, machine: Machine, retiming: _native.Retiming) -> "pd.DataFrame":
    line = machine.spec.node.caches[0].line
    blocks, loops = (trace.table(name, line=line) for name in ("blocks", "loops"))
    return hot_loops(blocks, loops, retiming.block_seconds(trace.memory.profile(line)))


def result_tables(
    trace: Trace | Motifs,
    machine: Machine,
    outcome: _native.Outcome,
    retiming: _native.Retiming | None,
    node_of_rank: list[int],
    *,
    logged: bool,
) -> dict[str, Callable[[], "pd.DataFrame"]]:
    """The trace's own tables go along, so that a stored result is whole without its trace."""
    tables: dict[str, Callable[[], pd.DataFrame]] = {
        "ranks": partial(_ranks, outcome, node_of_rank),
        "traffic": partial(traffic_table, trace.ops),
    }
    if logged:
        tables["transfers"] = partial(_transfers, trace, outcome)
    if isinstance(trace, Motifs):
        return tables
    tables["calls"] = partial(_calls, trace, outcome)
    tables["regions"] = partial(trace.table, "regions")
    if trace.has_memory:
        tables |= {name: partial(trace.table, name) for name in ("blocks", "loops", "reuse")}
        if machine.spec.node.caches:
            tables["caches"] = partial(_caches, trace, machine, node_of_rank)
    if retiming:
        footprint = trace.node_footprint(node_of_rank) or 0
        busy_cores = retiming.most_threads_on_node
        tables["roofline"] = partial(_roofline, trace, machine, retiming)
        tables["roofs"] = partial(roofs, machine.spec.node, footprint, busy_cores)
    return tables
