"""Predicts the runtime for a large input from recordings of small inputs."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foretrace.analysis.reuse import profile
from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice, warning_fields, warnings_in
from foretrace.replay import Machine, Trace, predict, scenario_of, with_keys
from foretrace.studies.extrapolation.grown_run import GrownRun
from foretrace.studies.extrapolation.grown_thread import Thread, grow_thread

Series = Sequence[tuple[float, Trace]]

_FEWEST = 3
_POOR_FIT, _MUCH_TIME, _POOR_ESTIMATE = 0.05, 0.1, 0.15
_FURTHEST = 10**6
_MOST_SLOWER_CORE = 2
_RANGE = "The range covers the fit as well."


def _check(series: Series, target: float) -> None:
    sizes = [size for size, _ in series]
    keys = {trace.key for _, trace in series}
    if min(len(set(sizes)), len(keys)) < max(len(sizes), _FEWEST):
        raise ForetraceError(
            f"extrapolating needs {_FEWEST} or more recordings, each of its own size"
        )
    if not sizes[-1] <= target <= _FURTHEST * sizes[-1]:
        raise ForetraceError(
            f"--to {target:g}: must be from the largest recorded size, {sizes[-1]:g}, to a million "
            "times that"
        )
    last = series[-1][1]
    for _, trace in series:
        trace.memory.require_all_ranks(
            "Record with --tracer valgrind, or build all programs with `foretrace cc`"
        )
        if [*map(len, trace.memory.files)] != [*map(len, last.memory.files)]:
            raise ForetraceError(
                f"{trace.path}: has other ranks or threads than {last.path}; record every size "
                "with the same counts"
            )
        blocks = trace.table("blocks")
        shared = blocks["block"].isin(last.table("blocks")["block"])
        if blocks.empty or blocks["executions"][shared].sum() < blocks["executions"].sum() / 2:
            raise ForetraceError(
                f"{trace.path}: mostly ran different code from {last.path}; record the same build "
                "of the program at each size"
            )


def _slowest(series: Series, target: float, machine: Machine, rank: int) -> Thread:
    threads = range(len(series[-1][1].memory.files[rank]))
    return max(
        (grow_thread(series, target, machine, rank, thread) for thread in threads),
        key=lambda thread: thread.seconds,
    )


def _with_slower_core(machine: Machine, factor: float) -> Machine:
    """Returns the machine with its clock divided by `factor`, which is limited to 0.5 to 2.

    Time that a small run took beyond the model says nothing about main memory, which the run hardly
    used. So that time is attributed to the core, as far as a busy neighbour or a different clock
    could explain it.
    """
    factor = min(max(factor, 1 / _MOST_SLOWER_CORE), _MOST_SLOWER_CORE)
    return with_keys(machine, {"node.clock": machine.spec.node.clock / factor})


def _warnings(blocks: pd.DataFrame, error: float) -> Iterator[Notice]:
    poor = blocks[blocks["misfit"] > _POOR_FIT]
    if (share := poor["seconds"].sum() / (blocks["seconds"].sum() or 1)) > _MUCH_TIME:
        worst = poor.iloc[0]
        yield Notice(
            "poor-fit",
            f"The fit is poor for blocks that take {100 * share:.0f} % of the time, such as "
            f"{readable.place(worst['function'], worst['file'], worst['line'])}. Their execution "
            "counts follow no power or logarithm of the input size.",
        )
    if error > _POOR_ESTIMATE:
        yield Notice(
            "poor-fit",
            f"The fit is poor: the estimated error is {100 * error:.0f} %. Record more sizes, "
            "or larger sizes.",
        )


def extrapolate(
    recordings: Series, target: float, machine: Machine, source: Machine | None = None
) -> dict[str, Any]:
    """Returns the data that `foretrace extrapolate --json` prints for the input size `target`.

    `recordings` are pairs of an input size and its trace.
    """
    series = sorted(recordings, key=lambda each: each[0])
    _check(series, target)
    largest, last = series[-1]
    replayed = predict(last, machine, compute="overlap", source=source)
    whole = GrownRun(series, scenario_of(replayed))
    compute_s = whole.recorded_compute_s()
    rank = int(compute_s.to_numpy().argmax())
    known = _slowest(series[-1:], largest, machine, rank)
    if not known.seconds:
        raise ForetraceError(f"{last.path}: its traced code takes no time on {machine.name}")
    slowed = machine
    if last.is_timed:
        slowed = _with_slower_core(machine, float(compute_s.max()) / known.seconds)
        known = _slowest(series[-1:], largest, slowed, rank)
    grown = _slowest(series, target, slowed, rank)
    scale = float(compute_s.max()) / known.seconds

    places = last.table("blocks").set_index("block")[["function", "file", "line"]]
    blocks = grown.blocks.join(places).rename_axis("block").reset_index()
    blocks["seconds"] *= scale
    blocks = blocks.sort_values("seconds", ascending=False)
    # The error estimate adds the fit's residuals to the error of predicting the largest recording
    # from the smaller ones. It grows with the number of such size steps up to the target.
    missed = abs(_slowest(series[:-1], largest, slowed, rank).seconds / known.seconds - 1)
    misfit = float((blocks["misfit"] * blocks["seconds"]).sum() / (blocks["seconds"].sum() or 1))
    steps = max(math.log(target / largest) / math.log(largest / series[-2][0]), 1)
    error = (missed + misfit + grown.footprint_misfit) * math.sqrt(steps)

    line = machine.spec.node.caches[0].line
    reuse = grown.reuse.assign(distance_from=grown.reuse["distance"].round())
    touched = float(reuse["references"][np.isinf(reuse["distance"])].sum()) * line
    computing, run = scale * grown.seconds, whole.at(target, grown.seconds / known.seconds)
    seconds = max(run.seconds, computing)
    error = error * computing / seconds + run.misfit * math.sqrt(steps)
    ends = replayed.summary["low_s"], replayed.summary["high_s"]
    low, high = ((end or 0) / replayed.summary["predicted_s"] for end in ends)
    capacity = machine.spec.node.capacity // min(machine.spec.node.places, len(compute_s))
    warnings = [*warnings_in(replayed.summary), *_warnings(blocks, error)]
    if 0 < capacity < touched:
        text = f"A rank would touch {readable.size(touched)}, more than its share of the memory."
        warnings.append(Notice("exceeds-memory", text))
    return {
        "size": target,
        "machine": machine.name,
        "source": replayed.summary["source"],
        "rank": rank,
        "predicted_s": seconds,
        "compute_s": computing,
        "error": error,
        "low_s": low * seconds / (1 + error),
        "high_s": high * seconds * (1 + error),
        "references": round(float(reuse["references"].sum())),
        "footprint_bytes": round(touched),
        "profile": profile(reuse, line).to_dict("records"),
        "blocks": blocks.to_dict("records"),
        "assumptions": [*(replayed.summary["assumptions"][nth] for nth in (0, -1)), _RANGE],
        **warning_fields(warnings),
    }
