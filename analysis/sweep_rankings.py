"""Ranks a sweep's designs, in the table and the sentences that the page and the terminal share."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from foretrace.analysis import sweeps
from foretrace.base import readable

Row = Mapping[Any, Any]
_NEARLY_AS_FAST = 0.05
_MOST_NAMED = 3


def _time(row: Any) -> str:
    return readable.duration(row["predicted_s"])


# Each column's heading, the key that it sorts by, and its text.
_COLUMNS: tuple[tuple[str, str, Callable[[Row], str]], ...] = (
    ("predicted", "predicted_s", _time),
    ("price", "price", lambda row: readable.amount(row["price"])),
    ("range", "high_s", lambda row: readable.span(row["low_s"], row["high_s"])),
    ("over the seeds", "spread_s", lambda row: readable.span(row["least_s"], row["most_s"])),
    ("node-hours", "node_hours", lambda row: readable.amount(row["node_hours"])),
    ("energy", "energy_j", lambda row: readable.energy(row["energy_j"])),
    ("network cost", "cost", lambda row: readable.amount(row["cost"])),
    ("Pareto front", "pareto", lambda row: "yes" if row["pareto"] else ""),
)

# For each aim: the verb and the noun that compare two designs, and the words for one design.
_AIMS: dict[str, tuple[str, str, Callable[[Any], str]]] = {
    "predicted_s": ("takes", "time", _time),
    "price": (
        "costs",
        "",
        lambda row: f"{readable.amount(row['price'])} for a run of {_time(row)}",
    ),
    "energy_j": (
        "uses",
        "energy",
        lambda row: f"{readable.energy(row['energy_j'])} in {_time(row)}",
    ),
}


def _more(value: float, base: float, noun: str = "") -> str:
    """Returns words for a value beside a smaller one, such as "12.0 % more time"."""
    if value >= 1.95 * base:
        words = f"{value / base:,.1f} times as much" if base else "more"
    elif value > 1.001 * base:
        words = f"{readable.percent(value - base, base)} more"
    else:
        words = "under 0.1 % more"
    return f"{words} {noun}".rstrip()


def _listed(names: list[str]) -> str:
    shown, more = [f"“{name}”" for name in names[:_MOST_NAMED]], len(names) - _MOST_NAMED
    *others, last = [*shown, f"{more:,} more"] if more > 0 else shown
    return f"{', '.join(others)} and {last}" if others else last


@dataclass(frozen=True)
class Ranking:
    """The designs of one job at one rank count, fastest first, with a `name` and a `number`."""

    designs: pd.DataFrame
    designs_network: bool
    """Whether all designs have the same kind of node, and differ in the cost of their networks.
    Only then is that cost a reason to choose one."""

    @property
    def title(self) -> str:
        first = self.designs.iloc[0]
        return f"{first['job']}, {readable.counted(first['ranks'], 'rank')}"

    def table(self) -> tuple[list[str], list[list[tuple[Any, str]]]]:
        """Returns the headings, and each cell's value and text. Columns that say nothing are left
        out."""
        spread_s = self.designs["most_s"] - self.designs["least_s"]
        designs = self.designs.assign(
            spread_s=spread_s.where(spread_s > 0),
            pareto=self.designs["pareto"].astype(int) if self.designs_network else math.nan,
        )
        columns = [each for each in _COLUMNS if designs[each[1]].notna().any()]
        rows = [
            [
                (row["number"], f"{row['number']}. {row['name']}"),
                *(
                    (0, readable.ABSENT) if math.isnan(row[key]) else (row[key], text(row))
                    for _, key, text in columns
                ),
            ]
            for row in designs.to_dict("records")
        ]
        return ["design", *(heading for heading, _, _ in columns)], rows

    def verdicts(self) -> list[tuple[str, str]]:
        """Returns a heading and a sentence for each way in which a design is the best."""
        if len(self.designs) == 1:
            only = self.designs.iloc[0]
            return [("The only design", f"“{only['name']}”, at {_time(only)}.")]
        found = [*self._by_price(), ("Fastest", self._least("predicted_s"))]
        if self.designs["energy_j"].notna().all():
            found.append(("Least energy", self._least("energy_j")))
        return [*found, *self._by_network(), *self._without_price()]

    def _least(self, aim: str) -> str:
        """Returns sentences on the design with the least of `aim`, and on its lead."""
        verb, noun, text = _AIMS[aim]
        rivals = self.designs.dropna(subset=aim).sort_values(aim, kind="stable")
        best = rivals.iloc[0]
        tied, others = rivals[rivals[aim] == best[aim]], rivals[rivals[aim] > best[aim]]
        said = [f"“{best['name']}”, at {text(best)}."]
        if len(tied) > 1:
            said.append(f"It ties with {_listed(tied['name'].tolist()[1:])}.")
        if len(others):
            second = others.iloc[0]
            said.append(
                f"Next is “{second['name']}”, which {verb} {_more(second[aim], best[aim], noun)}."
            )
            said += _certainty(best, second, aim)
        return " ".join(said)

    def _by_price(self) -> Iterator[tuple[str, str]]:
        if self.designs["price"].count() > 1:
            yield "Recommended, as the cheapest run", self._least("price")

    def _without_price(self) -> Iterator[tuple[str, str]]:
        unpriced = self.designs["machine"][self.designs["price"].isna()].unique().tolist()
        if not unpriced or (self.designs_network and self.designs["price"].isna().all()):
            return
        if self.designs["machine"].nunique() > 1:
            outcome = (
                "Not compared by price"
                if self.designs["price"].count() > 1
                else "No machine is recommended"
            )
            yield (
                outcome,
                (
                    f"There is no price for {_listed(unpriced)}. Give each machine's price of a "
                    "node-hour with --price MACHINE=PRICE."
                ),
            )

    def _by_network(self) -> Iterator[tuple[str, str]]:
        if not self.designs_network:
            return
        fastest = self.designs.iloc[0]
        near = self.designs["predicted_s"] <= (1 + _NEARLY_AS_FAST) * fastest["predicted_s"]
        best = self.designs[near].sort_values("cost", kind="stable").iloc[0]
        said = f"“{best['name']}”, at a network cost of {readable.amount(best['cost'])}."
        if best["cost"] < fastest["cost"]:
            said += f" The fastest design's network costs {_more(fastest['cost'], best['cost'])}."
        yield f"Cheapest network within {100 * _NEARLY_AS_FAST:g} % of the best time", said


def _certainty(best: "pd.Series[Any]", second: "pd.Series[Any]", aim: str) -> Iterator[str]:
    """Yields whether the ranges leave the order of two machines open. Two designs of one machine
    share most of their errors, so their ranges say little about their order."""
    if best["machine"] == second["machine"] or aim == "energy_j" or not best[aim]:
        return
    # A run's price is proportional to its time.
    high = best[aim] * best["high_s"] / best["predicted_s"]
    low = second[aim] * second["low_s"] / second["predicted_s"]
    yield (
        "Their ranges do not overlap."
        if high < low
        else "Their ranges overlap, so the order is not certain."
    )


def rankings(points: pd.DataFrame, node_kinds: Mapping[str, int]) -> list[Ranking]:
    """Returns a ranking for each job and rank count. Machines with the same kind of node have the
    same number in `node_kinds`."""
    designs, shown = sweeps.designs(points), sweeps.differing_keys(points, "machine")
    designs["name"] = sweeps.names_of(designs, [key for key in shown if key != "job"])
    found = []
    for _, own in designs.groupby(["job", "ranks"], sort=False):
        ranked = own.sort_values(["predicted_s", "cost"], kind="stable")
        has_one_node = ranked["machine"].map(node_kinds).nunique() == 1
        ranked["number"] = range(1, len(ranked) + 1)
        found.append(Ranking(ranked, has_one_node and ranked["cost"].nunique() > 1))
    return found


def column_notes(ranked: list[Ranking], cost_note: str) -> list[str]:
    """Returns sentences on the columns that the rankings' tables have."""
    notes = []
    if any((each.designs["most_s"] > each.designs["least_s"]).any() for each in ranked):
        notes.append("A design's figures are the medians over its seeds.")
    if any(each.designs["price"].notna().any() for each in ranked):
        notes.append("The price is the run's node-hours times your price of a node-hour.")
    notes.append(cost_note)
    if any(each.designs_network for each in ranked):
        notes.append(
            "A design is on the Pareto front unless another is better in time, network cost or "
            "energy, and no worse in the rest."
        )
    return notes
