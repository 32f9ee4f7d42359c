"""Builds a new result's tables of cache misses and of the roofline."""

from functools import cache, partial

from foretrace.base.deferred import pd
from foretrace.replay import _native
from foretrace.replay.cpu.roofline import hot_loops, roofs
from foretrace.replay.jobs.job import Tables
from foretrace.replay.jobs.trace import Trace
from foretrace.replay.machine.load import Machine
from foretrace.replay.prediction.cache_levels import cache_misses


def cache_tables(trace: Trace, machine: Machine, node_of_rank: list[int]) -> Tables:
    """Returns builders of the tables `caches` (by cache level) and `misses` (by loop and level)."""
    counted = cache(partial(cache_misses, trace, machine, "sdcm", node_of_rank))
    line = machine.spec.node.caches[0].line

    def caches() -> "pd.DataFrame":

        rows, misses = counted()
        table = pd.DataFrame(rows).drop(columns="write_backs")
        table["miss_ratio"] = table.pop("misses") / max(misses.table["references"].sum(), 1)
        return table

    def by_loop() -> "pd.DataFrame":
        rows, misses = counted()
        names = {f"misses_{level}": level for level in range(len(rows))}
        blocks = misses.table.merge(trace.table("blocks", line=line)[["block", "loop"]])
        sums = blocks.groupby("loop")[["references", *names]].sum().rename(columns=names)
        loops = trace.table("loops", line=line)[["loop", "function", "file", "line"]]
        loops = loops.join(sums, on="loop", how="inner")
        kept = ["loop", "function", "file", "line", "references"]
        table = loops.melt(kept, var_name="level", value_name="misses").astype({"level": "int64"})
        table["cache"] = table["level"].map(lambda level: rows[level]["name"]).astype(str)
        return table

    return {"caches": caches, "misses": by_loop}


def roofline_tables(
    trace: Trace, machine: Machine, node_of_rank: list[int], retiming: _native.Retiming
) -> Tables:
    """Returns builders of the tables `roofline` (a point for each hot loop) and `roofs`."""
    node = machine.spec.node
    line = node.caches[0].line

    def roofline() -> "pd.DataFrame":
        blocks, loops = (trace.table(name, line=line) for name in ("blocks", "loops"))
        return hot_loops(
            blocks, loops, retiming.block_seconds(trace.memory.profile(line, shares=True))
        )

    footprint = trace.node_footprint(node_of_rank) or 0
    return {
        "roofline": roofline,
        "roofs": partial(roofs, node, footprint, retiming.most_threads_on_node),
    }
