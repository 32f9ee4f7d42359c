"""Says what is doubtful in a set of benchmark logs, and what their fit had to guess."""

from collections.abc import Iterator

from foretrace.base.readable import counted
from foretrace.studies.calibration.log_calibration import LogCalibration
from foretrace.studies.calibration.measurements import Measurements
from foretrace.studies.calibration.mpi import WAYS
from foretrace.studies.calibration.timings import at

# Long messages that are sent back to back are at most this many times as fast as single ones.
_MOST_GAIN = 4


def _contradictions(found: LogCalibration) -> Iterator[str]:
    one_way = {way: at(fit.timings.one_way, 0) for way, fit in found.ways.items()}
    if len(one_way) == 2 and one_way["between"] < one_way["inside"]:
        yield (
            "Messages are faster between nodes than inside a node. Check whether the two logs are "
            "swapped."
        )
    for way, fit in found.ways.items():
        size, seconds = max(fit.timings.one_way.items())
        if size >= 2**20 and fit.timings.stream_rate > _MOST_GAIN * size / seconds:
            yield (
                f"{WAYS[way].capitalize()}, the bandwidth's log is over {_MOST_GAIN} times as fast "
                "as the ping-pong. Check its unit, and that both logs are from one machine."
            )


def _guesses(found: LogCalibration) -> Iterator[str]:
    for way, fit in found.ways.items():
        if not fit.timings.stream:
            where = WAYS[way].capitalize()
            yield f"{where}: without osu_bw or IMB's Uniband, the overheads are guesses."
    if "between" not in found.ways and not found.network:
        yield "No log measured the network, so its figures are typical ones."
    if "mpi.library" in found.assumed:
        yield (
            f"The MPI library is a guess: {found.choices['mpi.library']}. Libraries differ "
            "threefold in their collectives, so give --library if you know it."
        )
    if "node.ranks" in found.assumed:
        yield (
            "The logs do not say how many ranks fit on a node. Give --node or set node.ranks, or "
            "every rank gets its own node."
        )


def _oddities(found: LogCalibration, logged: Measurements) -> Iterator[str]:
    cores, ranks = found.node.get("cores"), logged.ranks_per_node
    if cores and ranks and not cores / 4 < ranks < 2 * cores:
        yield (
            f"The logs ran {counted(ranks, 'rank')} on a node of {cores} cores, and so does the "
            "machine. If that is wrong, note that a layout gives the nodes first."
        )
    if logged.spikes:
        yield (
            "These rows are left out, because they took far longer than their neighbours: "
            f"{', '.join(logged.spikes[:10])}."
        )
    if logged.ignored:
        yield (
            "These tables are ignored, because no fit uses them at their number of ranks or nodes: "
            f"{', '.join(dict.fromkeys(logged.ignored))}."
        )


def add_remarks(found: LogCalibration, logged: Measurements) -> None:
    found.warnings += _contradictions(found)
    found.notes += [*_guesses(found), *_oddities(found, logged)]
