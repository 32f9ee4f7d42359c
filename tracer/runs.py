"""Makes the runs of one recording, and merges what they wrote."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from foretrace.base.errors import ForetraceError
from foretrace.base.readable import plain
from foretrace.tracer import score_p
from foretrace.tracer.disk import room_to_merge
from foretrace.tracer.emulation import Emulation, describe_code, emulation_fault
from foretrace.tracer.format.host import with_speed
from foretrace.tracer.format.parts import Part, UninstrumentedError, read_ranks
from foretrace.tracer.format.recording import Memory, Recording, UnmergedError, require_instrumented
from foretrace.tracer.launch import launch, preloading
from foretrace.tracer.standard_input import RepeatedInput
from foretrace.tracer.symbols import places_of
from foretrace.tracer.toolchain.preloaded import small_library

Input = IO[bytes] | None
_KEPT = "The timing run is kept."


class RecordingError(ForetraceError):
    """The program ran, but the requested recording could not be made in full."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status or 1


class KeptError(RecordingError):
    """The run finished and its files are kept, but merging them into a trace failed."""


def say(text: str) -> None:
    print(f"foretrace: {plain(text)}", file=sys.stderr, flush=True)


def as_text(command: Sequence[str]) -> list[str]:
    return [word.encode(errors="replace").decode() for word in command]


@dataclass(frozen=True)
class Runs:
    """The runs of a command. Each method returns the program's exit status."""

    recording: Recording
    command: Sequence[str]
    library: Path | None
    """The recorder, which only a timing run with Score-P does without."""
    emulation: Emulation

    def events(self, stdin: Input = None, serial: str = "", *, needs_pass: bool = False) -> int:
        """Makes the run that gives the MPI events. Without a timing run, it traces memory too.

        `serial` is a program without MPI that is recorded although it is not instrumented.
        """
        manifest, parts = self.recording.manifest, self.recording.event_parts
        if manifest.recorder == "scorep":
            return self._score_p(stdin)
        variables = self._recorder(
            parts, None if manifest.timed else manifest.memory_mode, events=True
        ) | ({"FORETRACE_SERIAL": serial} if serial else {})
        with room_to_merge(parts) as disk:
            status = launch(self.command, variables, stdin)
        if status != 0 and (fault := emulation_fault(parts)):
            raise RecordingError(f"the run was not recorded: {fault}", status)
        try:
            ranks = self.recording.merge_events(places_of, describe_code)
        except (UnmergedError, OSError) as error:
            raise KeptError(
                f"{disk.full or error}. The run is kept in {self.recording.folder}. Opening that "
                "recording tries the merge again.",
                status,
            ) from error
        except ForetraceError as error:
            cause = f"the run was not recorded: {disk.full}" if disk.full else self._cause(error)
            raise RecordingError(cause, status) from error
        if manifest.timed and manifest.complete and manifest.host:
            manifest.host = with_speed(manifest.host)
            self.recording.save()
        if disk.full and not manifest.complete:
            say(f"error: the recording was cut short: {disk.full}")
        if needs_pass and status == 0:
            with self._failing(status, _KEPT):
                require_instrumented(ranks)
        return status

    def add_memory(self, mode: Memory, stdin: Input = None) -> int:
        """Makes a memory run after the timing run."""
        with self._memory_run(mode, stdin, _KEPT):
            self._merge_memory(mode)
        return 0

    def twice(self) -> int:
        """Makes a timing run and a memory run."""
        mode, repeated = self.recording.manifest.memory_mode, RepeatedInput()
        if self.emulation.variables:
            return self._emulated_first(mode, repeated)
        say("the program runs twice: once for timing, then slower for its memory trace")
        with repeated.first() as stdin:
            status = self.events(stdin, needs_pass=True)
        if status != 0:
            raise RecordingError(
                f"no memory run, because the program ended with status {status}. {_KEPT}", status
            )
        say("starting the memory run")
        return self.add_memory(mode, repeated.second())

    def _emulated_first(self, mode: Memory, repeated: RepeatedInput) -> int:
        """Valgrind may round differently, so the files that remain must be the real run's."""
        say("the program runs twice: slowly for its memory trace, then for timing")
        with (
            repeated.first() as stdin,
            self._memory_run(mode, stdin, "Nothing was recorded.") as ranks,
        ):
            say("starting the timing run")
            serial = "" if "rank" in ranks[0].facts else ranks[0].facts.get("emulated", "")
            if status := self.events(repeated.second(), serial):
                raise RecordingError(
                    f"no memory trace, because the timing run ended with status {status}. {_KEPT}",
                    status,
                )
            self._merge_memory(mode)
        return 0

    def _merge_memory(self, mode: Memory) -> None:
        with self._failing(0, _KEPT):
            self.recording.merge_memory(as_text(self.command), mode, describe_code)

    def _recorder(self, parts: Path, memory: Memory | None, *, events: bool) -> dict[str, str]:
        assert self.library
        manifest = self.recording.manifest
        settings = {
            "EVENTS": events,
            "MEMORY": bool(memory),
            "SAMPLED": memory == "sampled",
            "CPU_CLOCK": events and manifest.clock == "cpu",
            "RANKS_PER_NODE": manifest.ranks_per_node,
        }
        return {
            **preloading(self.library),
            "FORETRACE_PARTS": str(parts.absolute()),
            **{f"FORETRACE_{name}": str(int(value)) for name, value in settings.items()},
            **(self.emulation.variables if memory else {}),
        }

    def _cause(self, error: Exception) -> str:
        needs_valgrind = self.emulation.obstacle and isinstance(error, UninstrumentedError)
        return (
            f"{str(error).rstrip('.')}; {self.emulation.obstacle}" if needs_valgrind else str(error)
        )

    @contextmanager
    def _failing(self, status: int, outcome: str) -> Iterator[None]:
        try:
            yield
        except (ForetraceError, OSError) as error:
            raise RecordingError(f"{self._cause(error).rstrip('.')}. {outcome}", status) from error

    @contextmanager
    def _memory_run(self, mode: Memory, stdin: Input, outcome: str) -> Iterator[list[Part]]:
        """Yields the ranks' parts, which are deleted afterwards. `outcome` ends any error."""
        parts = self.recording.memory_parts
        shutil.rmtree(parts, ignore_errors=True)
        variables = self._recorder(parts, mode, events=False) | score_p.SWITCHED_OFF
        try:
            with room_to_merge(parts) as disk:
                status = launch(self.command, variables, stdin)
            with self._failing(status, outcome):
                if fault := disk.full or (status != 0 and emulation_fault(parts)):
                    raise ForetraceError(f"no memory trace: {fault}")
                if status != 0:
                    raise ForetraceError(f"the memory run ended with status {status}")
                ranks, _ = read_ranks(parts)
            yield ranks
        finally:
            shutil.rmtree(parts, ignore_errors=True)

    def _score_p(self, stdin: Input) -> int:
        parts, experiment = self.recording.event_parts, self.recording.score_p_experiment
        parts.mkdir()
        try:
            instrumented = score_p.instrumented(self.command, parts)
        except ForetraceError as error:
            raise RecordingError(str(error), 1) from error
        relay = small_library("relay", "passing Score-P's settings on to every node")
        status = launch(instrumented, preloading(relay) | score_p.settings(experiment), stdin)
        try:
            self.recording.adopt_score_p_trace()
        except (ForetraceError, OSError) as error:
            raise RecordingError(str(error), status) from error
        return status
