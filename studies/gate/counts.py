"""Times two builds by their block counts, with the same price for the same code.

Counts are exact, but a block's modelled cost rests on a sample of its accesses, and varies by a
few per cent between recordings. So a loop whose code is unchanged keeps the base's costs, unless
they differ by more than sampling can explain. Page faults are treated in the same way.
"""

from dataclasses import replace
from typing import Any

import pandas as pd

from foretrace.base import readable
from foretrace.replay import Scenario, Trace
from foretrace.studies.explanation.work import PLACE, Work
from foretrace.studies.gate.matching import Pair, Spot, paired

# A cost has changed if it differs by this share, and by the second share of all compute time.
_CHANGED, _OF_ALL = 0.1, 0.01
_OTHER_CODE, _FEW_FAULTS = 0.05, 100


class _Build:
    """`units` has the blocks of each loop, and those of each function outside its loops."""

    def __init__(self, scenario: Scenario) -> None:
        assert isinstance(scenario.job, Trace)
        self.trace = scenario.job
        if any(scenario.sources):
            scenario = replace(scenario, sources=(None,)).retimed(same_source=False)
        self.scenario, work = scenario, Work(scenario)
        blocks = work.blocks.assign(seconds=work.block_seconds(scenario))
        code = blocks.filter(regex="^op_").floordiv(blocks["executions"], axis="index")
        code = code.assign(width=blocks["vector_bytes"])
        blocks["code"] = pd.util.hash_pandas_object(code, index=False)
        blocks["steps"] = blocks.filter(regex="^op_").sum(axis="columns")
        blocks.loc[blocks["loop"] == 0, ["file", "line"]] = "", -1
        self.whole_s = float(blocks["seconds"].sum())
        self.blocks = blocks
        self.units: dict[Any, pd.DataFrame] = {}
        self.threads = sum(map(len, self.trace.memory.files))
        self.prices: dict[int, float] = {}

    @property
    def without_lines(self) -> set[str]:
        return {*self.blocks["function"][self.blocks["line"] == 0]}

    def spots(self, without_lines: set[str]) -> list[Spot]:
        """The loops of a function in `without_lines` count as one."""
        blocks = self.blocks
        blocks.loc[
            blocks["function"].isin(without_lines) & (blocks["line"] > 0), ["file", "line"]
        ] = "", 0
        self.units = dict([*blocks.groupby(PLACE)])
        return [self._spot(*key) for key in self.units]

    def _spot(self, function: str, file: str, line: int) -> Spot:
        key = function, file, line
        own, kind = self.units[key], "function" if line < 0 else "loop"
        name = readable.function_at(function, file, line) + ", outside its loops" * (line < 0)
        # Blocks that seldom run, such as a vectorised loop's remainder, come and go.
        mark = frozenset(own["code"][own["steps"] >= _OTHER_CODE * own["steps"].sum()])
        count = float(own["steps"].sum())
        return Spot(kind, name, function, file, max(line, 0), 0, count, mark=mark, key=key)

    def price(self, spot: Spot, by_code: "pd.Series[float]") -> Spot:
        """Sets the prices of a spot's blocks. Returns the spot with its mean thread's time."""
        own = self.units[spot.key]
        prices = own["code"].map(by_code)
        self.prices.update(zip(own["block"].tolist(), prices.tolist(), strict=True))
        scale = self.scenario.machine.spec.node.compute_scale
        return replace(spot, seconds=scale * float(prices @ own["executions"]) / self.threads)

    def by_code(self, spot: Spot) -> pd.DataFrame:
        sums = self.units[spot.key].groupby("code")[["seconds", "executions"]].sum()
        return sums.assign(price=sums["seconds"] / sums["executions"])

    def faults(self) -> int:
        profile = self.trace.memory.profile(shares=True)
        return sum(
            profile.thread_blocks(rank, thread)[1]
            for rank, files in enumerate(self.trace.memory.files)
            for thread in range(len(files))
        )

    def priced(self, *, with_faults: bool) -> Scenario:
        return self.scenario.tuned(prices=self.prices, counts_faults=with_faults)


def _new_prices(old: pd.DataFrame, now: pd.DataFrame, whole_s: float) -> "pd.Series[float]":
    kept = old["price"].reindex(now.index)
    own_s, is_new = now["seconds"].sum(), kept.isna()
    kept = kept.fillna(now["price"])
    apart_s = abs(float(kept @ now["executions"]) - own_s)
    is_other_code = now["seconds"][is_new].sum() > _OTHER_CODE * own_s
    is_changed = apart_s > max(_CHANGED * own_s, _OF_ALL * whole_s)
    return now["price"] if is_other_code or is_changed else kept


def by_counts(base: Scenario, new: Scenario) -> tuple[Scenario, Scenario, float, list[Pair]]:
    """Returns both scenarios with their common prices, and the pairs of their loops.

    The third value is the time that both lack, because their page faults do not differ.
    """
    before, after = _Build(base), _Build(new)
    pairs: list[Pair] = []
    bare_functions = before.without_lines ^ after.without_lines
    for old, now in paired(before.spots(bare_functions), after.spots(bare_functions)):
        priced_old = priced_now = None
        if old:
            priced_old = before.price(old, before.by_code(old)["price"])
        if now:
            own = after.by_code(now)
            prices = _new_prices(before.by_code(old), own, before.whole_s) if old else own["price"]
            priced_now = after.price(now, prices)
        pairs.append((priced_old, priced_now))
    whole, faults = before.priced(with_faults=True), before.faults()
    if abs(after.faults() - faults) > _CHANGED * faults + _FEW_FAULTS * before.threads:
        return whole, after.priced(with_faults=True), 0, pairs
    bare = before.priced(with_faults=False)
    return bare, after.priced(with_faults=False), whole.seconds() - bare.seconds(), pairs
