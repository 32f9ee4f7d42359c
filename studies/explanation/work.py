"""Finds the functions in which a job's compute time goes, by block counts or else by samples."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from foretrace.base import readable
from foretrace.replay import Phases, Scenario, Trace, blocks_before, call_list

PLACE = ["function", "file", "line"]
_FEWEST_SAMPLES, _MOST_RANKS_COMPARED = 10, 8
_FEWEST_IN_A_PHASE = 3
_WORTH_NAMING, _MOST_NAMED = 0.15, 2


def named_places(table: pd.DataFrame) -> pd.DataFrame:
    """Returns a table of blocks or loops with functions as the source names them."""
    pairs = zip(table["function"], table["file"], strict=True)
    names = {pair: readable.function_name(*pair) for pair in set(pairs)}
    functions = [names[pair] for pair in zip(table["function"], table["file"], strict=True)]
    # Without a line, a binary's block gives its object in place of a source file.
    has_line = table["line"] > 0
    return table.assign(
        function=pd.Series(functions, table.index, str),
        file=table["file"].where(has_line, ""),
        object=table["file"].where(~has_line, ""),
    )


def by_function(weights: pd.DataFrame) -> pd.DataFrame:
    """Returns each function's `share` of the `weight`, and its heaviest line, largest first."""
    lines = weights.groupby([*PLACE, "object"], as_index=False)[["weight"]].sum()
    lines = lines.sort_values("weight", ascending=False, kind="stable")
    table = lines.groupby("function", as_index=False, sort=False).agg(
        {"file": "first", "line": "first", "object": "first", "weight": "sum"}
    )
    table = table[table["weight"] > 0].sort_values("weight", ascending=False, kind="stable")
    return table.assign(share=table["weight"] / table["weight"].sum())


def function_text(row: Any) -> str:
    """Returns a text such as "sweep (solver.c:40)" for a row with the columns of PLACE."""
    return readable.function_at(row["function"], row["file"], row["line"])


def in_words(functions: pd.DataFrame) -> tuple[str, str]:
    """Returns the first function of a table from `by_function`, and a phrase on the first few."""
    rows = functions.head(_MOST_NAMED).to_dict("records")
    rows[1:] = [row for row in rows[1:] if row["share"] >= _WORTH_NAMING]
    phrase = " and ".join(f"{100 * row['share']:.0f} % in {function_text(row)}" for row in rows)
    if rows and rows[0]["share"] > 1 - _WORTH_NAMING:
        phrase = f"in {function_text(rows[0])}"
    return rows[0]["function"] if rows else "", phrase


class Work:
    """Where a scenario's compute time goes. Its tables are empty if nothing is known of that."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.trace = scenario.job if isinstance(scenario.job, Trace) else None
        self.is_counted = bool(self.trace and scenario.uses_memory_trace)

    @property
    def _line(self) -> int:
        return int(self.scenario.machine.spec.node.caches[0].line)

    def block_seconds(self, scenario: Scenario) -> "pd.Series[float]":
        """Returns the time that a variant of the scenario takes for each row of `blocks`."""
        assert self.trace
        profile = self.trace.memory.profile(self._line, shares=True)
        seconds = scenario.retimings[0].block_seconds(profile)
        return self.blocks["block"].map(seconds).astype(float).fillna(0.0)

    @cached_property
    def blocks(self) -> pd.DataFrame:
        """The blocks that ran. Each has the place of its loop, if it is in one."""
        assert self.trace
        blocks = named_places(self.trace.table("blocks", line=self._line))
        loops = named_places(self.trace.table("loops", line=self._line)).set_index("loop")
        in_loops = loops[[*PLACE, "object"]].reindex(blocks["loop"]).set_axis(blocks.index)
        return blocks.assign(**in_loops.fillna(blocks).astype({"line": "int64"}))

    @cached_property
    def _samples(self) -> pd.DataFrame:
        if not self.trace:
            return pd.DataFrame(columns=["rank", "site", *PLACE, "object", "weight"])
        return self.trace.table("samples").rename(columns={"samples": "weight"})

    def _sampled(self, rows: pd.DataFrame) -> pd.DataFrame:
        return by_function(rows if rows["weight"].sum() >= _FEWEST_SAMPLES else rows.head(0))

    def _sampled_whole(self) -> pd.DataFrame:
        """Where ranks share cores, a short interval may never meet a tick. So samples only divide
        the time before each line. `error` is the standard error of a share."""
        ops, rows = self.scenario.job.ops, self._samples
        if rows["weight"].sum() < _FEWEST_SAMPLES:
            return by_function(rows.head(0)).assign(error=0.0)
        sites = [site for _, site, _ in call_list(ops)]
        groups, _ = pd.factorize(pd.Series([site.whole_line for site in sites], dtype=object))
        spreads = Phases(ops, self.scenario.retiming, groups.tolist()).spreads(1)
        times = pd.Series([each.mean_s * each.threads for each in spreads])
        phase = rows["site"].map(dict(zip((site.label for site in sites), groups, strict=True)))
        counts = rows["weight"].groupby(phase).transform("sum")
        each = (phase.map(times / (times.sum() or 1)) / counts).where(
            counts >= _FEWEST_IN_A_PHASE, 0
        )
        table = by_function(rows.assign(weight=rows["weight"] * each))
        variances = ((rows["weight"] + 1) * each**2).groupby(rows["function"]).sum()
        return table.assign(share=table["weight"], error=table["function"].map(variances) ** 0.5)

    @property
    def sample_count(self) -> int:
        return 0 if self.is_counted else int(self._samples["weight"].sum())

    def whole(self) -> pd.DataFrame:
        """Returns the functions of all compute. Their shares add up to what is explained."""
        if not self.is_counted:
            return self._sampled_whole()
        table = by_function(self.blocks.assign(weight=self.block_seconds(self.scenario)))
        own = self.scenario.retimings[0]
        # Code from the pass has no counts of its libraries, but its samples show them.
        is_partial = self.scenario.sources[0] and self.trace and not self.trace.memory.cores
        if is_partial and own.explained_s < own.measured_s / 2:
            sampled = self._sampled_whole()
            explained = table["share"] * own.explained_s / own.measured_s
            return sampled if len(sampled) else table.assign(share=explained)
        return table

    def _counted(self, is_chosen: Sequence[bool], rank: int) -> "pd.Series[float]":
        assert self.trace
        assert self.trace.manifest
        profile = self.trace.memory.profile(self._line, shares=True)
        callees = self.trace.manifest.memory_callees
        counts = blocks_before(self.trace.ops, profile, callees, is_chosen, rank)
        runs = self.blocks["block"].map(counts).astype(float).fillna(0.0)
        return runs / self.blocks["executions"] * self.block_seconds(self.scenario)

    def beyond(self, is_chosen: Sequence[bool], rank: int) -> tuple[pd.DataFrame, float]:
        """Returns the functions in which `rank` does more than other ranks before the calls with
        `is_chosen`, and the share of its work there that this is. That needs block counts."""
        others = [each for each in range(self.scenario.job.ranks) if each != rank]
        others = others[:: len(others) // _MOST_RANKS_COMPARED + 1]
        own = self._counted(is_chosen, rank)
        more = own - sum(self._counted(is_chosen, each) for each in others) / max(len(others), 1)
        return by_function(self.blocks.assign(weight=more)), more.sum() / (own.sum() or 1)

    def before(self, is_chosen: Sequence[bool], rank: int) -> pd.DataFrame:
        """Returns the functions in which `rank` works before the calls with `is_chosen`."""
        if self.is_counted:
            table = by_function(self.blocks.assign(weight=self._counted(is_chosen, rank)))
            if len(table):
                return table
        calls = zip(call_list(self.scenario.job.ops), is_chosen, strict=True)
        rows = self._samples
        rows = rows[rows["site"].isin([site.label for (_, site, _), chosen in calls if chosen])]
        own = self._sampled(rows[rows["rank"] == rank])
        return own if len(own) else self._sampled(rows)
