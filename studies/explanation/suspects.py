"""What may be costing a run time. Each suspect comes with a scenario that is free of it."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from foretrace.analysis.waiting import with_lines
from foretrace.base import readable
from foretrace.replay import Result, _native
from foretrace.replay.placement.placement import place
from foretrace.replay.scenario import Scenario
from foretrace.replay.sources.calls import call_names

# Shares of the run. A cost that cannot go entirely, or that noise can mimic, has to be larger.
_LEAST_GAIN, _LEAST_MESSAGE_GAIN, _LEAST_UNSTEADY_GAIN = 0.05, 0.1, 0.15
_WORTH_A_REPLAY = 0.03
_MOST_OF_A_KIND = 2
_CHAIN_SHARE = 0.25
_LATE = ("late sender", "late receiver", "serial chain")
_CALL = ["function", "site"]


@dataclass(frozen=True)
class Suspect:
    kind: str
    function: str
    site: str
    finding: str
    advice: str
    without: Callable[[], Scenario]
    least_gain: float = _LEAST_GAIN
    yields_to: Collection[str] = ()
    """Kinds that say more exactly what is wrong, if one of them gains half as much."""


class Suspects:
    def __init__(self, result: Result, scenario: Scenario) -> None:
        self.result, self.scenario = result, scenario
        self.least_s = _WORTH_A_REPLAY * result.summary["predicted_s"]
        self.compute = result.table("ranks").set_index("rank")["compute_s"]
        ops = scenario.job.ops
        names = pd.DataFrame(call_names(ops, np.arange(len(ops.call_names()["site"][1]))))
        calls = list(with_lines(names)[_CALL].itertuples(index=False, name=None))
        self.calls: list[tuple[str, str]] = list(dict.fromkeys(calls))
        self.groups = {call: nth for nth, call in enumerate(self.calls)}
        self.group_of_call = [self.groups[call] for call in calls]
        self.phases = _native.Phases(ops, scenario.retiming, self.group_of_call)
        self.spreads = self.phases.spreads()

    def _dealt(self, intervals: Callable[[], _native.Retiming]) -> Callable[[], Scenario]:
        return lambda: replace(self.scenario, retiming=intervals())

    def _relieved(self, call: tuple[str, str], relief: _native.Relief) -> Callable[[], Scenario]:
        own = self.groups[call]
        reliefs = [relief if group == own else _native.Relief.NONE for group in self.group_of_call]
        return partial(replace, self.scenario, reliefs=reliefs)

    def _work_before(self, group: int) -> str:
        after = self.calls[self.spreads[group].after]
        before = readable.call(*self.calls[group])
        if after == self.calls[group] or (not self.result.trace["timed"] and not after[1]):
            return f"the work before {before}"
        return f"the work between {readable.call(*after)} and {before}"

    def imbalances(self) -> Iterator[Suspect]:
        by_excess = sorted(enumerate(self.spreads), key=lambda each: -each[1].excess_s)
        for group, spread in by_excess[:_MOST_OF_A_KIND]:
            if spread.excess_s <= self.least_s:
                return
            work = self._work_before(group)
            if steady := spread.most_s - spread.mean_s >= spread.excess_s / 2:
                finding = (
                    f"Rank {spread.slowest} spends {readable.duration(spread.most_s)} on {work}, "
                    f"and the mean rank {readable.duration(spread.mean_s)}."
                )
                advice = "Share that work evenly."
            else:
                finding = (
                    f"From step to step, other ranks take longest over {work}. In all, the slowest "
                    f"take {readable.duration(spread.excess_s)} more than the mean."
                )
                advice = "Share the work evenly in each step, unless this is the host's noise."
            without = self._dealt(partial(self.phases.balanced, group))
            least = _LEAST_GAIN if steady else _LEAST_UNSTEADY_GAIN
            # The others may do the same work, only on the other side of a message.
            overload = self.compute.max() - self.compute.mean()
            rivals = _LATE if overload < spread.excess_s / 4 else ()
            yield Suspect("imbalance", *self.calls[group], finding, advice, without, least, rivals)

    def overloaded_rank(self) -> Iterator[Suspect]:
        """Of work that only some ranks have, which no one phase shows."""
        compute = self.compute
        if compute.max() - compute.mean() <= self.least_s:
            return
        rank = int(compute.nlargest(1).index[0])
        own = {
            group: spread.most_s - spread.mean_s * spread.streams / len(compute)
            for group, spread in enumerate(self.spreads)
            if spread.streams and spread.slowest == rank
        }
        if not own:
            return
        group = max(own, key=own.__getitem__)
        finding = (
            f"Rank {rank} computes for {readable.duration(compute.max())}, and the mean rank for "
            f"{readable.duration(compute.mean())}. Most of the difference is "
            f"{self._work_before(group)}."
        )
        advice, without = (
            "Give the other ranks some of that work.",
            self._dealt(self.phases.levelled),
        )
        yield Suspect(
            "imbalance", *self.calls[group], finding, advice, without, yields_to=["imbalance"]
        )

    def late_start(self) -> Iterator[Suspect]:
        waits = with_lines(self.result.table("waits"))
        for row in waits[waits["kind"] == "late start"].nlargest(1, "waiting_s").to_dict("records"):
            if row["waiting_s"] > self.least_s:
                late = readable.duration(row["waiting_s"])
                finding = f"In the recording, rank {row['rank']} starts {late} after the first."
                advice = (
                    "That is the launch, not the program: record a longer run, or use --window."
                )
                without = self._dealt(self.phases.started_together)
                yield Suspect("late start", row["function"], row["site"], finding, advice, without)

    def late_partners(self) -> Iterator[Suspect]:
        waits = with_lines(self.result.table("waits"))
        waits = waits[waits["kind"].isin(["late sender", "late receiver"])].astype({"kind": str})
        keys = ["kind", "partner_function", "partner_site"]
        sums = waits.groupby(keys, as_index=False)[["waiting_s", "passed_on_s"]].sum()
        ranks = self.result.summary["ranks"]
        for row in sums.nlargest(_MOST_OF_A_KIND, "waiting_s").to_dict("records"):
            partner = (row["partner_function"], row["partner_site"])
            own = waits[(waits[keys] == [row[key] for key in keys]).all(axis="columns")]
            longest = own.groupby("rank")["waiting_s"].sum().max()
            if partner not in self.groups or longest <= self.least_s:
                continue
            where = readable.call(*own.nlargest(1, "waiting_s")[_CALL].iloc[0])
            kind, late = row["kind"], readable.call(*partner)
            finding = (
                f"In {where}, {own['rank'].nunique():,} of {ranks:,} ranks wait up to "
                f"{readable.duration(longest)} for {late}."
            )
            verb = "Send" if kind == "late sender" else "Post the receive"
            advice = f"{verb} before the work that precedes it, as far as the data allow."
            if kind == "late sender" and row["passed_on_s"] >= _CHAIN_SHARE * row["waiting_s"]:
                kind = "serial chain"
                finding += " Their senders wait in turn, so the ranks work one after another."
                advice = "Send before doing the work, or pass it on in smaller pieces."
            without = self._dealt(partial(self.phases.deferred, self.groups[partner]))
            yield Suspect(kind, *partner, finding, advice, without)

    def hostile_loops(self) -> Iterator[Suspect]:
        scenario, trace = self.scenario, self.scenario.modelled
        if not (trace and scenario.retiming and scenario.model == "overlap"):
            return
        loops = self.result.table("roofline")
        if loops.empty:
            return
        line = scenario.machine.spec.node.caches[0].line
        blocks, profile = trace.table("blocks", line=line), trace.memory.profile(line)
        orderly = scenario.retimed(blocks["block"].tolist())
        now, then = (
            blocks["block"].map(each.block_seconds(profile) if each else {}).astype(float).fillna(0)
            for each in (scenario.retiming, orderly.retiming)
        )
        loops = loops.assign(saved_s=loops["loop"].map((now - then).groupby(blocks["loop"]).sum()))
        for loop in loops.nlargest(_MOST_OF_A_KIND, "saved_s").to_dict("records"):
            if loop["saved_s"] <= _WORTH_A_REPLAY * now.sum():
                return
            finding = (
                f"The loop at {readable.place(loop['function'], loop['file'], loop['line'])} jumps "
                "about in memory, which takes "
                f"{readable.percent(loop['saved_s'], loop['model_s'])} of its time."
            )
            advice = "Interchange or block the loops, or lay the data out in the order of use."
            own = blocks["block"][blocks["loop"] == loop["loop"]].tolist()
            site = f"{loop['file']}:{loop['line']}" if loop["file"] else ""
            without = partial(scenario.retimed, own)
            yield Suspect("cache-hostile loop", loop["function"], site, finding, advice, without)

    @cached_property
    def _pairs(self) -> pd.DataFrame:
        """Empty if messages matter little."""
        path = self.result.table("critical_path")
        matters = path["seconds"][path["activity"].isin(["MPI", "transfer"])].sum() > self.least_s
        pairs = self.result.table("pairs")
        return with_lines(pairs if matters else pairs.head(0))

    def placement(self) -> Iterator[Suspect]:
        scenario, pairs = self.scenario, self._pairs
        nodes = np.array(scenario.node_of_rank)
        away = pairs[nodes[pairs["sender"]] != nodes[pairs["receiver"]]]
        if away.empty or self.result.summary["placement"] == "optimize":
            return
        function, site = away.groupby(_CALL)["transfer_s"].sum().idxmax()
        own = (pairs["function"] == function) & (pairs["site"] == site)
        leaving = away[own[away.index]]
        hops = (leaving["hops"] * leaving["messages"]).sum() / leaving["messages"].sum()
        finding = (
            f"{readable.percent(leaving['messages'].sum(), pairs['messages'][own].sum())} of the "
            f"messages of {readable.call(function, site)} leave their node, for {hops:.1f} hops on "
            "average."
        )
        advice = "Put ranks that talk to each other close together, as --placement optimize does."

        def without() -> Scenario:
            better = place(
                "optimize", scenario.machine, scenario.job.ops, len(nodes), scenario.seed
            )
            return scenario.on(scenario.machine, better)

        yield Suspect("placement", function, site, finding, advice, without)

    def blocking_sends(self) -> Iterator[Suspect]:
        waits = with_lines(self.result.table("waits"))
        by_rank = waits[waits["kind"] == "late receiver"].groupby([*_CALL, "rank"], as_index=False)
        longest = by_rank[["waiting_s"]].sum().nlargest(1, "waiting_s")
        for row in longest[longest["waiting_s"] > self.least_s].to_dict("records"):
            call = (row["function"], row["site"])
            if call[0].lower().rstrip("_") not in {"mpi_send", "mpi_ssend"}:
                return
            finding = (
                f"{readable.call(*call)} blocks for up to {readable.duration(row['waiting_s'])} "
                "until its receiver is ready."
            )
            advice = "Use MPI_Isend or MPI_Sendrecv, or post the receive first."
            without = self._relieved(call, _native.Relief.BUFFERED)
            yield Suspect("blocking send", *call, finding, advice, without, yields_to=_LATE)

    def messages(self) -> Iterator[Suspect]:
        figures = ["messages", "bytes", "transfer_s"]
        pairs = self._pairs[self._pairs["operation"] != "one_sided"]
        sums = pairs.groupby([*_CALL, "operation"], as_index=False, observed=True)[figures].sum()
        for row in sums.nlargest(_MOST_OF_A_KIND, "transfer_s").to_dict("records"):
            call = (row["function"], row["site"])
            sent = (
                f"{readable.counted(row['messages'], 'message')} of "
                f"{readable.size(row['bytes'] / row['messages'])} on average"
            )
            finding = f"{readable.call(*call)} sends {sent}."
            advice = "Send fewer or smaller ones, or overlap them with work."
            if row["operation"] != "send":
                finding = f"The steps of {readable.call(*call)} are {sent}."
                advice = "Call it less often, or combine several calls into one."
            without = self._relieved(call, _native.Relief.FREE)
            advice += " The gain is if they were free."
            rivals = ["placement", "blocking send"]
            yield Suspect(
                "communication", *call, finding, advice, without, _LEAST_MESSAGE_GAIN, rivals
            )
