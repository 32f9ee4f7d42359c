"""Measures a host's node, a launcher's MPI, or both."""

from collections.abc import Callable, Sequence

from foretrace.studies.calibration.machine_file import Calibration
from foretrace.studies.calibration.mpi import fit_probe
from foretrace.studies.calibration.node import calibrate_node
from foretrace.tracer.format.host import this_host
from foretrace.tracer.mpi_probe.run import run_probe

ROUNDS = 5
# A round of MPI's probes is short, and many of them see more of a host's slower spells.
_MPI_ROUNDS_A_ROUND = 10
_MPI_SECONDS_A_ROUND = 5

Progress = Callable[[str], None]


def calibrate(
    launcher: Sequence[str],
    progress: Progress,
    *,
    rounds: int = ROUNDS,
    mpi_name: str | None = None,
    with_node: bool = True,
) -> Calibration:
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
    mpi = fit_probe(run)
    if with_node and run.processor != this_host().processor:
        mpi.notes.append(
            f"The ranks ran on another processor ({run.processor}) than this host's, so the file "
            "has no caches and no CPU. Calibrate on one of those nodes for them."
        )
        with_node = False
    return Calibration(calibrate_node(rounds, node_progress) if with_node else None, mpi, run.cores)
