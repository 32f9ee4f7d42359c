"""Checks a prediction against real runs, and finds the calls that account for its error."""

import fcntl
import os
import stat
import statistics
import sys
import tempfile
import termios
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pandas as pd

from foretrace.base import readable
from foretrace.base.errors import ForetraceError
from foretrace.replay import Machine, Result, Trace, open_trace, predict
from foretrace.tracer.format.crowding import MOST_WAITING
from foretrace.tracer.record import record
from foretrace.tracer.stopwatch.run import Timed, time_run
from foretrace.tracer.toolchain.mpi import mpi_of, mpi_programs
from foretrace.tracer.toolchain.runtime import runtime_library

_ENDS_READ = 2**13
_OTHER_WORK = 1.1
_NOISY = 0.05
_FEWEST_FOR_SPREAD = 3


def launcher_of(command: Sequence[str]) -> list[str]:
    """The words before the program."""
    programs = mpi_programs(command)
    if not programs or programs[0] == command[0]:
        raise ForetraceError(
            "cannot tell the launcher from the program, and so cannot calibrate. Run `foretrace "
            "calibrate -o FILE -- LAUNCHER`, and give that file with -m."
        )
    return list(command[: command.index(programs[0])])


def _printed(log: IO[bytes]) -> str:
    size = log.seek(0, os.SEEK_END)
    log.seek(0)
    head = log.read(_ENDS_READ)
    log.seek(max(size - _ENDS_READ, len(head)))
    lines = (head + log.read()).decode(errors="replace").splitlines()
    return readable.excerpt([line for line in lines if not line.startswith("foretrace: ")])


@contextmanager
def quietly() -> Iterator[None]:
    """What is printed meanwhile is shown only with an error."""
    sys.stdout.flush()
    sys.stderr.flush()
    kept = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with tempfile.TemporaryFile() as log:
        try:
            for descriptor in kept:
                os.dup2(log.fileno(), descriptor)
            yield
        except ForetraceError as error:
            raise ForetraceError(f"{error}\n{_printed(log)}".rstrip()) from error
        finally:
            for descriptor, copy in kept.items():
                os.dup2(copy, descriptor)
                os.close(copy)


@contextmanager
def _same_input() -> Iterator[None]:
    """A file on standard input is there for the next run too."""
    position = None
    with suppress(OSError):
        position = os.lseek(0, 0, os.SEEK_CUR)
    yield
    if position is not None:
        os.lseek(0, position, os.SEEK_SET)


def _refuse_piped_input() -> None:
    with suppress(OSError):
        is_pipe = stat.S_ISFIFO(os.fstat(0).st_mode)
        if is_pipe and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))):
            raise ForetraceError(
                "only the first run would get the input that is piped in; give it with < FILE"
            )


def _other_work(given: dict[str, Any], own: dict[str, Any]) -> Iterator[str]:
    def counts(info: dict[str, Any]) -> dict[str, int]:
        return {name: info[name] for name in ("messages", "bytes")} | {
            "collectives": sum(info["collectives"].values())
        }

    for (name, theirs), ours in zip(counts(given).items(), counts(own).values(), strict=True):
        if max(theirs, ours) > _OTHER_WORK * min(theirs, ours):
            yield (
                f"The trace has {theirs:,} {name}, and the command {ours:,}. They do different "
                "work, so the error is not only the model's."
            )


def quartile_spread(values: Sequence[float]) -> float:
    """Half the distance between the quartiles, as a share of the median."""
    if len(values) < 2:
        return 0.0
    low, middle, high = statistics.quantiles(values, method="inclusive")
    return (high - low) / 2 / middle


def _per_rank(result: Result, column: str) -> "pd.Series[float]":
    calls = result.table("calls").astype({"function": str, "site": str})
    return calls.groupby(["function", "site"])[column].sum() / int(result.summary["ranks"])


@dataclass(frozen=True)
class _Run:
    """A run on its own, and a recorded one with its prediction."""

    timed: Timed
    recorded: Result
    predicted: Result


def _calls(runs: list[_Run]) -> list[dict[str, Any]]:
    def median(tables: list["pd.Series[float]"]) -> "pd.Series[float]":
        return pd.concat(tables, axis="columns").fillna(0).median(axis="columns")

    table = pd.DataFrame(
        {
            "calls": median([_per_rank(run.recorded, "calls") for run in runs]),
            "measured_s": median([_per_rank(run.recorded, "measured_s") for run in runs]),
            "predicted_s": median([_per_rank(run.predicted, "predicted_s") for run in runs]),
        }
    ).fillna(0)
    table["error_s"] = table["predicted_s"] - table["measured_s"]
    table = table.sort_values("error_s", key=abs, ascending=False).reset_index()
    return [{str(key): value for key, value in row.items()} for row in table.to_dict("records")]


def _warnings(runs: list[_Run], error: float, spread: float) -> Iterator[str]:
    if (waited := max(run.timed.waited_for_cpu for run in runs)) > MOST_WAITING:
        yield (
            f"In the measured runs a rank waited for a CPU for up to {100 * waited:.0f} % of its "
            "time. They are slower than on idle cores, however well they agree."
        )
    yield from _other_work(runs[0].predicted.trace, runs[0].recorded.trace)
    if len(runs) < _FEWEST_FOR_SPREAD:
        yield "So few runs do not show how much of the error is chance; see --runs."
    elif spread > max(_NOISY, abs(error) / 2):
        yield (
            f"The runs differ from each other by ±{100 * spread:.0f} %, so the error says little. "
            "Use more --runs, or quieter cores."
        )
    # Runs' warnings differ in their figures only.
    alike = {
        "".join(filter(str.isalpha, warning)): warning
        for run in runs
        for warning in run.predicted.summary["warnings"]
    }
    yield from alike.values()


def _summary(runs: list[_Run]) -> dict[str, Any]:
    def median(figure: Callable[[_Run], float]) -> float:
        return statistics.median(map(figure, runs))

    measured = [run.timed.seconds for run in runs]
    predictions = [run.predicted.summary["predicted_s"] for run in runs]
    error = statistics.median(predictions) / statistics.median(measured) - 1
    first = runs[0].predicted.summary
    return {
        "machine": first["machine"],
        "ranks": first["ranks"],
        "predicted_s": statistics.median(predictions),
        "low_s": median(lambda run: run.predicted.summary["low_s"]),
        "high_s": median(lambda run: run.predicted.summary["high_s"]),
        "measured_s": statistics.median(measured),
        "error": error,
        "spread": quartile_spread(measured),
        "recorded_s": median(lambda run: run.recorded.summary["recorded_s"]),
        "measurements_s": measured,
        "predictions_s": predictions,
        "compute": {
            "measured_s": median(lambda run: run.recorded.trace["compute_s"]),
            "predicted_s": median(lambda run: run.predicted.summary["compute_s"]),
        },
        "calls": _calls(runs),
        "assumptions": first["assumptions"],
        "warnings": list(_warnings(runs, error, quartile_spread(measured))),
    }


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
        with quietly(), _same_input():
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
                f"{self.trace.path}: has {ranks[1]} ranks, but the command runs {ranks[0]}"
            )
        return trace

    def _run(self, folder: Path, given: Result | None) -> _Run:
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
        with quietly(), _same_input():
            return _Run(time_run(self.command, folder), own, given or own)

    def run(self, runs: int, progress: Callable[[str], None]) -> dict[str, Any]:
        """Recorded runs and plain ones take turns, so that both meet a noisy host alike."""
        done: list[_Run] = []
        _refuse_piped_input()
        mpi = mpi_of(self.command, self.mpi_name)
        # Here, where its progress shows.
        runtime_library(mpi)
        # Here, and not among the temporary files, because all nodes have to see it.
        with tempfile.TemporaryDirectory(prefix="foretrace-validate-", dir=".") as folder:
            for nth in range(runs):
                progress(f"run {nth + 1} of {runs}, recorded and then on its own")
                given = done[0].predicted if done and self.trace else None
                done.append(self._run(Path(folder), given))
            found = _summary(done)
        library = self.machine().spec.mpi.library
        if mpi and (mpi.family == "openmpi") != (library == "openmpi"):
            found["warnings"].append(
                f"The command runs {mpi.family}, but the machine's mpi.library is {library}."
            )
        return found
