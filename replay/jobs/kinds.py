"""The kinds of job that a user can name, and `open_job`, which opens any of them."""

import ast
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

from foretrace import replay
from foretrace.replay.jobs.job import Job
from foretrace.replay.readers.locate import may_be_trace
from foretrace.replay.readers.selection import Window


@dataclass(frozen=True)
class JobName:
    """A path or motifs, with the options of the command line that say which job is meant."""

    path: Path | None = None
    motifs: tuple[str, ...] = ()
    ranks: int | None = None
    arg: tuple[str, ...] = ()
    window: Window | None = None
    region: str | None = None

    @property
    def kind(self) -> "JobKind":
        return next(kind for kind in KINDS if kind.matches(self))

    def absolute(self) -> "JobName":
        """Returns the name by which a process in another folder finds the job."""
        return replace(self, path=self.path and self.path.absolute())


@dataclass(frozen=True)
class JobKind:
    noun: str
    options: tuple[str, ...]
    """The fields of a JobName that this kind uses. If `ranks` is among them, it is required."""
    matches: Callable[[JobName], bool]
    open: Callable[[JobName], Job]
    runs_code: bool = False
    holds_traces: bool = False


def parse_arguments(texts: tuple[str, ...]) -> dict[str, object]:
    """Reads a skeleton's NAME=VALUE texts. A value is a Python literal, or else text."""
    values: dict[str, object] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals or not name.isidentifier():
            raise ValueError(f"{text!r} is not NAME=VALUE")
        if name in values:
            raise ValueError("a name is given twice")
        try:
            values[name] = ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            values[name] = value
    return values


def _open_skeleton(name: JobName) -> Job:
    """Runs a skeleton. Like a script, it can import modules from its own folder. What it prints
    goes to standard error, so that it cannot mix with JSON output."""
    path = name.path or Path()
    if (folder := str(path.absolute().parent)) not in sys.path:
        sys.path.insert(0, folder)
    with redirect_stdout(sys.stderr):
        return replay.open_skeleton(path, name.ranks or 0, **parse_arguments(name.arg))


# The first kind that matches a name is used. `replay` imports each opener only when it is called.
KINDS = (
    JobKind(
        "--motif",
        ("ranks",),
        lambda name: name.path is None,
        lambda name: replay.open_motifs(name.motifs, name.ranks or 0),
    ),
    JobKind(
        "a skeleton",
        ("ranks", "arg"),
        lambda name: name.path is not None and name.path.suffix == ".py",
        _open_skeleton,
        runs_code=True,
    ),
    JobKind(
        "an extrapolation",
        (),
        lambda name: name.path is not None and name.path.suffix == ".extrapolation",
        lambda name: replay.open_extrapolation(name.path or Path()),
        holds_traces=True,
    ),
    JobKind(
        "a trace",
        ("window", "region"),
        lambda name: name.path is not None and may_be_trace(name.path),
        lambda name: replay.open_trace(name.path or "", window=name.window, region=name.region),
        holds_traces=True,
    ),
    JobKind(
        "a workload",
        (),
        lambda _name: True,
        lambda name: replay.open_workload(name.path or ""),
        holds_traces=True,
    ),
)


def check_options(given: JobName, kinds: list[JobKind]) -> None:
    """Raises ValueError if an option suits none of these kinds, or a required one is missing."""
    for option in dict.fromkeys(option for kind in KINDS for option in kind.options):
        if getattr(given, option) and not any(option in kind.options for kind in kinds):
            nouns = " or ".join(kind.noun for kind in KINDS if option in kind.options)
            hint = "; for a recording, use `foretrace extrapolate --ranks`" * (option == "ranks")
            raise ValueError(f"--{option} is only for {nouns}{hint}")
    for kind in kinds:
        if "ranks" in kind.options and not given.ranks:
            raise ValueError(f"{kind.noun} needs a number of ranks: add --ranks N")
    parse_arguments(given.arg)


def open_job(name: JobName) -> Job:
    """Opens motifs, a skeleton, an extrapolation, a trace or a workload."""
    return name.kind.open(name)
