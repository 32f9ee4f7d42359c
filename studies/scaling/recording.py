"""Records a series from a command with placeholders."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.base.input_files import read_bytes
from foretrace.base.output import staged
from foretrace.replay import open_trace, shapes
from foretrace.tracer.format import MANIFEST
from foretrace.tracer.record import record

Run = tuple[int, int]
_PLACEHOLDER = re.compile(r"\{(size|ranks|px|py|pz)\}")


def folder_of(run: Run) -> str:
    return f"{run[0]}-on-{run[1]}"


class Template:
    """A command, and the input files that it reads. `inputs` maps each to its own template."""

    def __init__(self, command: Sequence[str], inputs: Mapping[Path, Path]) -> None:
        self._command = command
        # Latin-1 keeps every byte, whatever the file's encoding.
        self._texts = {
            path: read_bytes(own, "template", 16).decode("latin-1") for path, own in inputs.items()
        }
        self._names = {*_PLACEHOLDER.findall(" ".join([*command, *self._texts.values()]))}

    def check(self, runs: Sequence[Run]) -> None:
        for name, values in zip(("size", "ranks"), zip(*runs, strict=True), strict=True):
            if len({*values}) > 1 and name not in self._names:
                raise ForetraceError(
                    f"neither the command nor an --input has {{{name}}}, so the runs would not "
                    "differ"
                )
        if there := next(filter(Path.exists, self._texts), None):
            raise ForetraceError(f"{there}: exists, and --input would overwrite it; move it away")

    def _filled(self, text: str, run: Run) -> str:
        axes = 3 if "pz" in self._names else 2
        grid = min(shapes(run[1], axes), key=lambda each: max(each) - min(each))
        values = dict(zip(("size", "ranks", "px", "py", "pz"), (*run, *grid), strict=False))
        return _PLACEHOLDER.sub(lambda found: str(values[found[1]]), text)

    def command(self, run: Run) -> list[str]:
        return [self._filled(word, run) for word in self._command]

    def record(self, run: Run, folder: Path, *, has_memory: bool, mpi: str | None) -> int:
        """Records the run, and returns its exit status. The input files exist only meanwhile."""
        try:
            for path, text in self._texts.items():
                with staged(path) as draft:
                    draft.write_bytes(self._filled(text, run).encode("latin-1"))
            return record(
                self.command(run),
                folder,
                force=True,
                memory="sampled" if has_memory else None,
                mpi=mpi,
            )
        finally:
            for path in self._texts:
                path.unlink(missing_ok=True)


def _is_done(folder: Path, command: list[str], *, has_memory: bool) -> bool:
    if not (folder / MANIFEST).exists():
        return False
    trace = open_trace(folder)
    if not (trace.manifest and trace.manifest.complete and trace.has_memory >= has_memory):
        return False
    if trace.manifest.command != command:
        raise ForetraceError(
            f"{folder}: was recorded with another command; delete it, or write elsewhere"
        )
    return True


def record_series(
    template: Template,
    runs: Sequence[Run],
    folder: Path,
    say: Callable[[str], None],
    *,
    has_memory: bool,
    mpi: str | None,
) -> None:
    """Records the runs that `folder` lacks, and stops at the first that fails."""
    template.check(runs)
    missing = [
        run
        for run in runs
        if not _is_done(folder / folder_of(run), template.command(run), has_memory=has_memory)
    ]
    if len(missing) < len(runs):
        say(f"keeping {len(runs) - len(missing)} of {len(runs)} runs, which {folder} has already")
    for nth, run in enumerate(missing, 1):
        say(f"run {nth} of {len(missing)}: size {run[0]} on {run[1]} ranks")
        own = folder / folder_of(run)
        if status := template.record(run, own, has_memory=has_memory, mpi=mpi):
            raise ForetraceError(
                f"{own}: the program failed with status {status}. The earlier runs are kept. If it "
                "cannot run this size on these ranks, choose others with --sizes and --ranks."
            )
        if (ranks := open_trace(own).ranks) != run[1]:
            raise ForetraceError(
                f"{own}: ran on {ranks} ranks, not {run[1]}; give the launcher -n {{ranks}}"
            )
