"""Predicts scaling curves: a series of recordings on several machines and node counts."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.replay import Machine, Plan, compute_nodes, source_among
from foretrace.studies import workers
from foretrace.studies.correction import FIGURES, Correction
from foretrace.studies.executor import Progress
from foretrace.studies.measured import MeasuredRuns
from foretrace.studies.prices import SECONDS_IN_AN_HOUR, Prices, check_priced, price_on
from foretrace.studies.scaling.limits import limits
from foretrace.studies.scaling.point import Point, answer
from foretrace.studies.sweep.point import MachineText

Row = dict[str, Any]
_TIMES = ("predicted_s", "compute_s", "transfer_s", "waiting_s", "energy_j")
_INTERNAL = {"parts", "warnings", "warning_codes", "assumptions", "ideal_s"}


@dataclass(frozen=True)
class Question:
    """`plan` has the size at the first count. `counts` are of nodes, or else of ranks."""

    plan: Plan
    machines: Sequence[Machine]
    counts: Sequence[int]
    of_nodes: bool = True
    is_weak: bool = False
    source: Machine | None = None
    network: str = "flow"
    prices: Prices = field(default_factory=dict)
    measured: MeasuredRuns | None = None


class _Curves:
    def __init__(self, question: Question) -> None:
        self.question, self.series = question, question.plan.series()
        self.size, _, self.threads = self.series.completed(question.plan.target)
        self.warnings: list[str] = []
        names = [each.name for each in question.machines]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ForetraceError(f"two machines have the name {twice}; give each its own `name`")
        check_priced(question.prices, names)
        if question.is_weak and not self.series.tile.size:
            raise ForetraceError(
                "--weak needs to know how the work grows with the size: record several sizes, and "
                "name each as SIZE=RECORDING"
            )

    def places(self, machine: Machine) -> int:
        return machine.places_for(self.threads)

    def size_at(self, count: float) -> float:
        """Returns the size that keeps a rank's data constant, if the curve is weak."""
        series, question = self.series, self.question
        # Where each rank holds all the data, it is the work that stays.
        law = series.tile if series.tile.ranks or not series.total_work.size else series.total_work
        power = float(-law.ranks / law.size) if question.is_weak else 0
        size = self.size * (count / question.counts[0]) ** power
        is_whole = not any(each % 1 for each in (self.size, *(own.size for own in series.points)))
        return float(max(round(size), 1)) if is_whole else float(f"{size:.6g}")

    def ranks_at(self, machine: Machine, count: int) -> int:
        return count * (self.places(machine) if self.question.of_nodes else 1)

    def point(self, machine: Machine, ranks: int, size: float) -> Point:
        question = self.question
        plan = replace(question.plan, target=replace(question.plan.target, size=size, ranks=ranks))
        source = question.source or source_among(self.series.recordings, machine, question.machines)
        return Point(
            plan,
            MachineText(machine.text, machine.origin),
            machine.settings,
            MachineText(source.text, source.origin) if source else None,
            question.network,
        )

    def wanted(self, machine: Machine) -> Iterator[tuple[int, float]]:
        """Yields the ranks and the size of each point that the machine has room for."""
        nodes = len(compute_nodes(machine))
        for count in self.question.counts:
            if (ranks := self.ranks_at(machine, count)) <= nodes * self.places(machine):
                yield ranks, self.size_at(count)
                continue
            self.warnings.append(
                f"{machine.name} has only {readable.counted(nodes, 'node')}, so its curve ends "
                "there. --set network.shape=… enlarges it."
            )

    def _is_of_the_curve(self, run: Row, place: str) -> bool:
        steps = self.question.plan.target.steps
        if "steps" in run and not steps:
            raise ForetraceError(
                f"{place}: the run has {run['steps']:,} steps; say how many the recordings have, "
                f"with --steps RECORDED:{run['steps']}"
            )
        for key, own in (("threads", self.threads), ("steps", steps[1] if steps else 0)):
            if run.get(key, own) != own:
                self.warnings.append(
                    f"{place} is left out: its {key} are {run[key]:,}, and the curve's {own:,}."
                )
                return False
        return True

    def measured(self, machine: Machine) -> Iterator[tuple[int, float, float]]:
        """Yields the ranks, the size and the seconds of each real run on the machine."""
        question = self.question
        if not (table := question.measured):
            return
        places, names = self.places(machine), [each.name for each in question.machines]
        for run in table.on(machine.name, names):
            if not self._is_of_the_curve(run, place := f"{table.path}:{run['line']}"):
                continue
            ranks = run.get("ranks") or run["nodes"] * places
            if run.get("nodes", nodes := -(-ranks // places)) != nodes:
                raise ForetraceError(
                    f"{place}: has {ranks:,} ranks on {readable.counted(run['nodes'], 'node')}, "
                    f"but the curve has {places} on each; give --threads or --set node.ranks"
                )
            count = ranks / self.ranks_at(machine, 1)
            yield int(ranks), run.get("size") or self.size_at(count), run["seconds"]

    def layout(self) -> Iterator[str]:
        """Yields sentences on the steps and the threads, which all points have in common."""
        if steps := self.question.plan.target.steps:
            yield f"Each run has {readable.counted(steps[1], 'step')}."
        if self.threads == 1:
            return
        yield f"Each rank has {self.threads} threads."
        for machine in self.question.machines:
            places, cores = self.places(machine), machine.spec.node.cores or 0
            if (idle := cores - places * self.threads) > 0:
                yield (
                    f"{machine.name} runs {readable.counted(places, 'rank')} on a node, which "
                    f"leaves {idle} of its {cores} cores idle."
                )

    def fewest_nodes(self, machine: Machine, size: float) -> int | None:
        """Returns the fewest full nodes whose memory holds the run, if that is known and
        possible."""
        capacity, places = machine.spec.node.capacity, self.places(machine)

        def fits(nodes: int) -> bool:
            peak = self.series.peak_bytes(size, nodes * places)
            return peak is not None and peak * places <= capacity

        counts = range(1, 2**20)
        return counts[at] if (at := bisect_left(counts, True, key=fits)) < len(counts) else None

    def finish(self, machine: Machine, rows: list[Row]) -> None:
        """Adds what follows from the times to a machine's points."""
        work, first, capacity = self.series.total_work, rows[0], machine.spec.node.capacity
        price = price_on(machine.name, self.question.prices)
        for row in rows:
            # Where a rank's work does not shrink with more ranks, the size is that of one rank.
            spread = first["ranks"] / row["ranks"] if work.ranks < 0 or not work.size else 1
            grown = 1 if self.question.is_weak else spread
            row["ideal_s"] = first["predicted_s"] * grown
            row["efficiency"] = row["ideal_s"] / row["predicted_s"] if row["predicted_s"] else None
            row["node_hours"] = row["nodes"] * row["predicted_s"] / SECONDS_IN_AN_HOUR
            row["price"] = None if price is None else price * row["node_hours"]
            need = row["node_footprint_bytes"]
            row["fits_memory"] = need <= capacity if need and capacity else None


def _correct(rows: list[Row], real: list[tuple[Row, float]]) -> Row:
    """Corrects a machine's points by real runs, and returns a description of that."""

    def inputs(each: Sequence[Row]) -> pd.DataFrame:
        return pd.DataFrame(each, columns=[*FIGURES, "ranks", "size"])

    correction = Correction(inputs([row for row, _ in real]), [seconds for _, seconds in real])
    for row, (seconds, low, high) in zip(rows, correction.apply(inputs(rows)), strict=True):
        factor = seconds / row["predicted_s"]
        row |= {key: row[key] and row[key] * factor for key in _TIMES} | {
            "low_s": low,
            "high_s": high,
        }
    runs = [{key: row[key] for key in ("nodes", "ranks", "size")} for row, _ in real]
    return {"machine": rows[0]["machine"], **correction.describe(runs)}


def scaling_curves(
    question: Question, scheduler: str | None, progress: Progress, say: workers.Say
) -> Row:
    """Returns what `foretrace scale --json` prints."""
    progress("fitting the recordings", 0, 1)
    curves = _Curves(replace(question, plan=question.plan.absolute()) if scheduler else question)
    shown = {machine.name: [*curves.wanted(machine)] for machine in question.machines}
    real = {machine.name: [*curves.measured(machine)] for machine in question.machines}
    points = {
        (machine.name, ranks, size): curves.point(machine, ranks, size)
        for machine in question.machines
        for ranks, size in (*shown[machine.name], *(run[:2] for run in real[machine.name]))
    }
    if not points:
        raise ForetraceError(curves.warnings[0])
    # The longest start first. Opening one here refuses what has no basis, and its workers inherit
    # it.
    points = dict(sorted(points.items(), key=lambda each: -each[0][1]))
    next(iter(points.values())).plan.open().warm_up()
    answers: dict[tuple[str, int, float], Row] = {}
    progress("predicting", 0, len(points))
    with closing(workers.answers(points, answer, scheduler, say)) as fresh:
        for key, found in fresh:
            if "error" in found:
                raise ForetraceError(
                    f"{key[0]}, {readable.counted(key[1], 'rank')}: {found['error']}"
                )
            answers[key] = {
                "machine": key[0],
                "size": key[2],
                **found,
                "uncorrected_s": found["predicted_s"],
            }
            progress("predicting", len(answers), len(points))

    document: Row = {"points": [], "parts": [], "machines": [], "corrections": []}
    for machine in question.machines:
        name = machine.name
        if not (rows := [dict(answers[name, *each]) for each in shown[name]]):
            continue
        if runs := [(answers[name, ranks, size], seconds) for ranks, size, seconds in real[name]]:
            document["corrections"].append(_correct(rows, runs))
            curves.warnings += document["corrections"][-1].pop("warnings")
        elif question.measured:
            curves.warnings.append(
                f"{question.measured.path} has no run on {name}, which is not corrected."
            )
        curves.finish(machine, rows)
        document["parts"] += limits(rows)
        fewest = curves.fewest_nodes(machine, rows[0]["size"])
        document["machines"].append({"machine": name, "fewest_nodes": fewest})
        document["points"] += rows
    document |= _remarks(document["points"], curves.warnings)
    document["assumptions"][:0] = curves.layout()
    return document


def _where(rows: Sequence[Row]) -> str:
    return ", ".join(
        f"{row['machine']} on {readable.counted(row['nodes'], 'node')}" for row in rows
    )


def _remarks(rows: list[Row], own: list[str]) -> Row:
    """Returns the points without their texts, and of those texts each kind once.

    The last point of a curve speaks for it, because it is the furthest from the recordings.
    """
    lasts = {row["machine"]: row for row in rows}.values()
    assumptions: dict[str, list[Row]] = {}
    for row in lasts:
        for text in row["assumptions"]:
            assumptions.setdefault(text, []).append(row)
    kinds: dict[tuple[str, str], list[tuple[Row, str]]] = {}
    for row in rows:
        for code, text in zip(row["warning_codes"], row["warnings"], strict=True):
            kind = code, "" if code.startswith("poor") else re.sub(r"[\d.,]+ ?\w?i?B?", "", text)
            kinds.setdefault(kind, []).append((row, text))
    warnings = []
    for *others, (row, text) in kinds.values():
        more = f", and likewise {readable.counted(len(others), 'other point')}" * bool(others)
        is_general = [each for _, each in others] == [text] * (len(rows) - 1)
        warnings.append(text if is_general else f"{_where([row])}{more}: {text}")
    return {
        "points": [{key: row[key] for key in row if key not in _INTERNAL} for row in rows],
        "assumptions": [
            text if len(at) == len(lasts) > 1 else f"{_where(at)}: {text}"
            for text, at in assumptions.items()
        ],
        "warnings": [*dict.fromkeys(own), *warnings],
    }
