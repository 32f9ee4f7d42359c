"""Records a command, predicts it, and times it on its own, in turns."""

import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.replay import Machine, Result, Trace, open_trace, predict
from foretrace.studies.prediction_error import Run, compare
from foretrace.studies.repeats import quietly, refuse_piped_input, same_input
from foretrace.tracer.record import record
from foretrace.tracer.stopwatch.run import time_run
from foretrace.tracer.toolchain.mpi import mpi_of, mpi_programs
from foretrace.tracer.toolchain.runtime import runtime_library


def launcher_of(command: Sequence[str]) -> list[str]:
    """The words before the program."""
    programs = mpi_programs(command)
    if not programs or programs[0] == command[0]:
        raise ForetraceError(
            "cannot tell the launcher from the program, and so cannot calibrate. Run `foretrace "
            "calibrate -o FILE -- LAUNCHER`, and give that file with -m."
        )
    return list(command[: command.index(programs[0])])


@dataclass(frozen=True)
class Validation:
    command: Sequence[str]
    machine: Callable[[], Machine]
    """Is asked once the program has run well, because it may have to calibrate."""
    network: str = "flow"
    trace: Trace | None = None
    """To predict from, in place of each run's own recording."""
    source: Machine | None = None
    mpi_name: str | None = None

    def _record(self, folder: Path) -> Trace:
        with quietly(), same_input():
            if status := record(self.command, folder, force=True, mpi=self.mpi_name):
                raise ForetraceError(f"the program ended with status {status}")
            trace = open_trace(folder)
            if trace.manifest and not trace.manifest.complete:
                raise ForetraceError("the program did not reach MPI_Finalize on all ranks")
        if trace.ops.is_switched:
            raise ForetraceError(
                "the program switches recording off with MPI_Pcontrol, so a prediction is for a "
                "part of the run, and a measurement for the whole"
            )
        ranks = [each.info()["ranks"] for each in (trace, self.trace or trace)]
        if self.trace and ranks[0] != ranks[1]:
            raise ForetraceError(
                f"{self.trace.path}: has {readable.counted(ranks[1], 'rank')}, but the command "
                f"runs {ranks[0]:,}"
            )
        return trace

    def _run(self, folder: Path, given: Result | None) -> Run:
        trace, machine = self._record(folder / "run"), self.machine()
        nodes = trace.manifest.rank_nodes if trace.manifest else []
        if (crowd := max(Counter(nodes).values())) > (places := machine.spec.node.places):
            raise ForetraceError(
                f"{machine.origin}: has room for {readable.counted(places, 'rank')} on a "
                f"node, but the command puts {crowd} there. Add --set node.ranks={crowd}."
            )
        options: dict[str, Any] = {"network": self.network, "placement": nodes}
        own = predict(trace, machine, with_range=not self.trace, **options)
        if self.trace and not given:
            given = predict(self.trace, machine, source=self.source, **options)
        with quietly(), same_input():
            return Run(time_run(self.command, folder), own, given or own)

    def run(self, runs: int, progress: Callable[[str], None]) -> dict[str, Any]:
        """Recorded runs and plain ones take turns, so that both meet a noisy host alike."""
        done: list[Run] = []
        refuse_piped_input()
        mpi = mpi_of(self.command, self.mpi_name)
        # Here, where its progress shows.
        runtime_library(mpi)
        # Here, and not among the temporary files, because all nodes have to see it.
        with tempfile.TemporaryDirectory(prefix="foretrace-validate-", dir=".") as folder:
            for nth in range(runs):
                progress(f"run {nth + 1} of {runs}, recorded and then on its own")
                given = done[0].predicted if done and self.trace else None
                done.append(self._run(Path(folder), given))
            found = compare(done)
        library = self.machine().spec.mpi.library
        if mpi and (mpi.family == "openmpi") != (library == "openmpi"):
            found["warnings"].append(
                f"The command runs {mpi.family}, but the machine's mpi.library is {library}."
            )
        return found
