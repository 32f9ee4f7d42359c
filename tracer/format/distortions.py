"""Warns of conditions that distort a recording, judging by the logs of its processes."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from foretrace.base import readable
from foretrace.base.notices import Notice
from foretrace.tracer.format.crowding import MOST_WAITING
from foretrace.tracer.format.parts import Part
from foretrace.tracer.format.unify import unaligned_hosts

_MOST_UNSEEN = 0.05
_MOST_NAMED = 8
# The CPU time per rank that is put down to the MPI library's background threads.
_HOUSEKEEPING_S = 0.005


def name_ranks(ranks: list[int]) -> str:
    """Return sorted rank numbers as text, such as "ranks 0, 4 to 7"."""
    runs = [
        [rank for _, rank in run]
        for _, run in itertools.groupby(enumerate(ranks), lambda each: each[1] - each[0])
    ]
    names = [str(run[0]) if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs]
    more = ", …" if len(names) > _MOST_NAMED else ""
    return f"rank{'s' if len(ranks) > 1 else ''} {', '.join(names[:_MOST_NAMED])}{more}"


def untraced_warning(ranks: list[int]) -> Notice:
    """Return the warning that these ranks ran no instrumented code."""
    return Notice(
        "untraced-ranks",
        f"There is no memory trace of {name_ranks(ranks)}, whose program holds no code built with "
        "`foretrace cc`, `c++` or `fc`.",
    )


def _cpu_seconds(ranks: list[Part]) -> tuple[float, float]:
    """Return the total CPU time of the ranks' main threads, and that of all their threads."""
    known = [part.facts for part in ranks if "cpu_at_end" in part.facts]
    own, whole = (
        sum(facts["cpu_at_end"][nth] - facts["cpu_at_start"][nth] for facts in known) / 1e9
        for nth in (0, 1)
    )
    return own, whole


def _crowding(ranks: list[Part]) -> str | None:
    """Return a sentence on how the ranks lacked CPUs, or None if they had enough."""
    per_host = Counter(part.host for part in ranks)
    cpus: dict[str, set[int]] = {host: set() for host in per_host}
    for part in ranks:
        cpus[part.host].update(part.facts["cpus"])
    for host, count in per_host.items():
        if count > len(cpus[host]) > 0:
            return (
                f"{count} ranks shared {readable.counted(len(cpus[host]), 'CPU')} while recording."
            )
    waits = [part.facts.get("waited_permille", 0) / 1000 for part in ranks]
    if max(waits) <= MOST_WAITING:
        return None
    return (
        f"The cores were busy while recording: rank {waits.index(max(waits))} waited for a CPU for "
        f"{100 * max(waits):.0f} % of the run."
    )


def _cost_of_crowding(ranks: list[Part], clock: str) -> str:
    """Return a sentence on how the wait for a core affects predictions."""
    if clock == "cpu":
        return (
            "Compute is CPU time, so predictions leave out the wait for a core. The recorded time "
            "includes it, so no slowdown is given."
        )
    if all("sees_core_waits" in part.facts for part in ranks):
        return (
            "Predictions leave out the wait for a core, but the recorded time and the slowdown "
            "include it."
        )
    return (
        "The recorder could not measure the wait for a core, so it counts as compute time, and "
        "predicted times are too long. Record again on idle cores, or with --clock cpu."
    )


def _crowded_threads(ranks: list[Part]) -> Iterator[Notice]:
    def doubtful(facts: dict[str, Any]) -> float:
        run_ns = facts.get("end_ns", 0) - facts["start_ns"]
        return facts.get("threads_waited_ns", 0) / run_ns if run_ns > 0 else 0.0

    shares = [doubtful(part.facts) for part in ranks]
    if max(shares) > MOST_WAITING:
        rank = shares.index(max(shares))
        yield Notice(
            "crowded-threads",
            f"The threads of rank {rank} waited for CPUs while recording. Up to about "
            f"{readable.duration(ranks[rank].facts['threads_waited_ns'] / 1e9)} of its compute "
            "time may have been spent spinning for a thread without a CPU, or waiting for one that "
            "has since ended. Give each thread a core. If idle threads spin, set "
            "OMP_WAIT_POLICY=passive.",
        )


def distortions(ranks: list[Part], clock: str) -> Iterator[Notice]:
    """Yield the warnings about a recorded run. A warning that it is incomplete comes last."""
    if crowding := _crowding(ranks):
        yield Notice("crowded-cores", f"{crowding} {_cost_of_crowding(ranks, clock)}")
    yield from _crowded_threads(ranks)
    own, all_threads = _cpu_seconds(ranks)
    if all_threads - own > _MOST_UNSEEN * own + _HOUSEKEEPING_S * len(ranks):
        yield Notice(
            "unseen-threads",
            f"Threads besides the main threads used {100 * (1 - own / all_threads):.0f} % of "
            "the CPU time. --clock cpu leaves out the time that a rank waits for them, so "
            "predictions may be too fast. The default clock counts it.",
        )
    if unaligned_hosts(ranks):
        yield Notice(
            "unaligned-clocks",
            "The clock offsets of some nodes were not measured, so their timestamps are aligned "
            "only as well as the nodes' system clocks agree.",
        )
    if len({part.facts["host"]["processor"] for part in ranks}) > 1:
        yield Notice(
            "mixed-processors",
            "The ranks ran on different processor models. The recording describes only rank 0's.",
        )
    if broken := [rank for rank, part in enumerate(ranks) if not part.is_complete]:
        first = next((rank for rank in broken if "failure" in ranks[rank].facts), broken[0])
        cause = ranks[first].facts.get("failure", "it was killed, or exited early")
        yield Notice(
            "incomplete",
            f"The recording is incomplete: {len(broken)} of {len(ranks)} ranks were not "
            f"recorded to the end (rank {first}: {cause}).",
        )
