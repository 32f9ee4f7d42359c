"""Runs a calibration of this host's node, of a launcher's MPI library, or of both."""

from collections.abc import Callable, Sequence

from foretrace.studies.calibration.machine_file import Calibration
from foretrace.studies.calibration.mpi import fit_probe
from foretrace.studies.calibration.node import calibrate_node
from foretrace.tracer.format.host import this_host
from foretrace.tracer.mpi_probe.run import run_probe

# The MPI probe's rounds are short, so it runs many of them, to sample the host's slow periods too.
_MPI_ROUNDS_A_ROUND = 10
_MPI_SECONDS_A_ROUND = 5

Progress = Callable[[str], None]


def calibrate(
    launcher: Sequence[str],
    progress: Progress,
    *,
    rounds: int = 5,
    mpi_name: str | None = None,
    with_node: bool = True,
    library: str | None = None,
) -> Calibration:
    """Measures the node and, if a launcher is given, MPI. Returns the fitted parameters."""

    def node_progress(done: int) -> None:
        progress(f"measuring the node, round {done + 1} of {rounds}")

    if not launcher:
        return Calibration(calibrate_node(rounds, node_progress))

    def mpi_progress(percent: int) -> None:
        if (done := percent * rounds // 100) not in shown:
            shown.add(done)
            progress(f"measuring MPI, round {done + 1} of {rounds}")

    shown: set[int] = set()
    run = run_probe(
        launcher,
        rounds * _MPI_ROUNDS_A_ROUND,
        rounds * _MPI_SECONDS_A_ROUND,
        mpi_name,
        mpi_progress,
    )
    is_elsewhere = with_node and run.processor != this_host().processor
    node = calibrate_node(rounds, node_progress) if with_node and not is_elsewhere else None
    mpi = fit_probe(run, library, node)
    if is_elsewhere:
        mpi.notes.append(
            f"The ranks ran on a different processor ({run.processor}) from this host's, so the "
            "machine file describes no caches and no CPU. To get them, run calibrate on one of "
            "the ranks' nodes."
        )
    return Calibration(node, mpi, run.cores)
