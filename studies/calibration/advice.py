"""Names the one further benchmark that would narrow a calibration's ranges most.

The order follows the measured errors (replay/prediction/model_errors.py). Without a ping-pong, the
network is a guess. After it, a collective's log halves the range of that collective in its
logarithm, and narrows that of all other traffic by a tenth. Allreduce comes first because programs
use it most, and Alltoall next because it shows a node's NICs and its memory.
"""

from foretrace.studies.calibration.log_calibration import LogCalibration
from foretrace.studies.calibration.mpi import MpiCalibration

_WHAT_IT_SHOWS = {
    "allreduce": "how the library reduces on full nodes",
    "alltoall": "what a full node's NICs and memory can carry",
    "allgather": "how the library gathers on full nodes",
}


def next_launch(found: MpiCalibration) -> str:
    """Returns a sentence on the live calibration or the log that would add most to a live one."""
    if "between" in found.ways:
        return (
            "The ranges are narrowest up to the number of ranks that was measured. To narrow them "
            "for larger runs, calibrate with more nodes, and with a rank on each core."
        )
    return (
        "No network was measured, so messages between nodes cost what they do inside this node. "
        "Calibrate with a launcher that spans two nodes. Or ask the site to run `srun --nodes=2 "
        "--ntasks-per-node=1 osu_latency > latency.txt`, and calibrate with --node THIS_FILE "
        "--benchmark 2x1=latency.txt."
    )


def next_benchmark(found: LogCalibration) -> str:
    """Returns a sentence with the command to send to the site, and the option for its output."""
    measured = {name for name, _ in found.corrections}
    most_nodes = max((layout.nodes for _, layout in found.corrections), default=1)
    full = found.full_node
    if "between" not in found.ways:
        nodes, ranks, name, shows = 2, "1", "latency", "the network"
    elif name := next((name for name in _WHAT_IT_SHOWS if name not in measured), ""):
        nodes, ranks, shows = 2, str(full or "CORES"), _WHAT_IT_SHOWS[name]
    else:
        nodes, ranks, name = max(8 * most_nodes, 16), str(full or "CORES"), "allreduce"
        shows = "how the times grow with the nodes"
    file = f"osu_{name}_{nodes}.txt"
    return (
        f"One more benchmark would narrow the ranges most, because it shows {shows}. Ask the site "
        f"to run `srun --nodes={nodes} --ntasks-per-node={ranks} osu_{name} > {file}`, and "
        f"calibrate with --benchmark {nodes}x{ranks}={file} as well."
    )
