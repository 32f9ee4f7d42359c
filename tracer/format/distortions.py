"""What a run's parts show to be wrong with its recording."""

from collections import Counter
from collections.abc import Iterator

from foretrace.tracer.format.crowding import MOST_WAITING
from foretrace.tracer.format.parts import Part
from foretrace.tracer.format.unify import unaligned_hosts

_MOST_UNSEEN = 0.05
# What an MPI's own threads may use.
_HOUSEKEEPING_S = 0.005


def _cpu_seconds(ranks: list[Part]) -> tuple[float, float]:
    """Of the main threads, and of the whole processes."""
    known = [part.facts for part in ranks if "cpu_at_end" in part.facts]
    own, whole = (
        sum(facts["cpu_at_end"][nth] - facts["cpu_at_start"][nth] for facts in known) / 1e9
        for nth in (0, 1)
    )
    return own, whole


def _busy_cores(ranks: list[Part]) -> Iterator[str]:
    waits = [part.facts.get("waited_permille", 0) / 1000 for part in ranks]
    if max(waits) > MOST_WAITING:
        yield (
            f"The cores were busy while recording: rank {waits.index(max(waits))} waited for a CPU "
            f"for {100 * max(waits):.0f} % of the run. That time counts as compute, so predictions "
            "are too long. Record again on idle cores, or with --clock cpu."
        )


def distortions(ranks: list[Part], clock: str) -> Iterator[str]:
    """Warnings, of which that of an incomplete recording is the last."""
    per_host = Counter(part.host for part in ranks)
    cpus: dict[str, set[int]] = {host: set() for host in per_host}
    for part in ranks:
        cpus[part.host].update(part.facts["cpus"])
    if crowded := [host for host, count in per_host.items() if count > len(cpus[host]) > 0]:
        shared = f"{per_host[crowded[0]]} ranks shared {len(cpus[crowded[0]])} CPUs while recording"
        yield (
            f"{shared}. Compute is CPU time and so leaves that out, but the recorded time and the "
            "slowdown are those of the crowded run."
            if clock == "cpu"
            else f"{shared}, so the compute intervals include time spent waiting for a CPU, and "
            "predictions from them are too long. Record with --clock cpu."
        )
    elif clock != "cpu":
        yield from _busy_cores(ranks)
    own, all_threads = _cpu_seconds(ranks)
    if all_threads - own > _MOST_UNSEEN * own + _HOUSEKEEPING_S * len(ranks):
        yield (
            f"Threads other than the main ones used {100 * (1 - own / all_threads):.0f} % of the "
            "CPU time. --clock cpu leaves out the time that a rank waits for them, so predictions "
            "may be too fast."
        )
    if unaligned_hosts(ranks):
        yield "Some nodes' clocks were aligned only as well as their calendar clocks agree."
    if len({part.facts["host"]["processor"] for part in ranks}) > 1:
        yield "The ranks ran on different processors; the recording describes rank 0's."
    if broken := [rank for rank, part in enumerate(ranks) if not part.is_complete]:
        first = next((rank for rank in broken if "failure" in ranks[rank].facts), broken[0])
        cause = ranks[first].facts.get("failure", "it was killed, or left early")
        yield (
            f"The recording is incomplete: {len(broken)} of {len(ranks)} ranks were not recorded "
            f"to the end (rank {first}: {cause})."
        )
