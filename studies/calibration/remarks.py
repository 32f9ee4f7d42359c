"""Says what is doubtful in a set of benchmark logs, and what their fit had to guess."""

from foretrace.base.readable import counted
from foretrace.studies.calibration.log_calibration import LogCalibration
from foretrace.studies.calibration.measurements import Measurements
from foretrace.studies.calibration.mpi import WAYS
from foretrace.studies.calibration.timings import at

# Long messages that are sent back to back are at most this many times as fast as single ones.
_MOST_GAIN = 4


def add_remarks(found: LogCalibration, logged: Measurements) -> None:
    one_way = {way: at(fit.timings.one_way, 0) for way, fit in found.ways.items()}
    if len(one_way) == 2 and one_way["between"] < one_way["inside"]:
        found.warnings.append(
            "Messages are faster between nodes than inside a node. Check whether the two logs are "
            "swapped."
        )
    for way, fit in found.ways.items():
        if not fit.timings.stream:
            found.notes.append(
                f"{WAYS[way].capitalize()}: without osu_bw or IMB's Uniband, the overheads are "
                "guesses."
            )
        size = max(fit.timings.one_way)
        if (
            size >= 2**20
            and fit.timings.stream_rate * fit.timings.one_way[size] > _MOST_GAIN * size
        ):
            found.warnings.append(
                f"{WAYS[way].capitalize()}, the bandwidth's log is over {_MOST_GAIN} times as fast "
                "as the ping-pong. Check its unit, and that both logs are from one machine."
            )
    if "between" not in found.ways and not found.network:
        found.notes.append("No log measured the network, so its figures are typical ones.")
    if "mpi.library" in found.assumed:
        found.notes.append(
            f"The MPI library is a guess: {found.choices['mpi.library']}. Libraries differ "
            "threefold in their collectives, so give --library if you know it."
        )
    cores, ranks = found.node.get("cores"), logged.ranks_per_node
    if cores and ranks and not cores / 4 < ranks < 2 * cores:
        found.notes.append(
            f"The logs ran {counted(ranks, 'rank')} on a node of {cores} cores, and so does the "
            "machine. If that is wrong, note that a layout gives the nodes first."
        )
    if logged.spikes:
        found.notes.append(
            "These rows are left out, because they took far longer than their neighbours: "
            f"{', '.join(logged.spikes[:10])}."
        )
    if logged.ignored:
        found.notes.append(
            "These tables are ignored, because no fit uses them at their number of ranks or nodes: "
            f"{', '.join(dict.fromkeys(logged.ignored))}."
        )
    if "node.ranks" in found.assumed:
        found.notes.append(
            "The logs do not say how many ranks fit on a node. Give --node or set node.ranks, or "
            "every rank gets its own node."
        )
