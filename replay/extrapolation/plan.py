"""Names an extrapolation: in Python, in a stored result, and in a file of its own."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foretrace.base.errors import ForetraceError, located
from foretrace.base.input_files import is_inside
from foretrace.base.versioned import read_versioned, validated, write_versioned
from foretrace.replay.extrapolation.target import Target
from foretrace.replay.jobs.given_paths import was_given
from foretrace.replay.jobs.trace import Trace, open_trace

if TYPE_CHECKING:
    from foretrace.replay.extrapolation.job import Extrapolation
    from foretrace.replay.extrapolation.series import Series

_KIND, _VERSION = "extrapolation", 1
Sized = tuple[tuple[float, str], ...]
Laws = tuple[tuple[str, str], ...]


def _fitted(sized: Iterable[tuple[float, Trace]], laws: Laws) -> "Series":
    from foretrace.replay.extrapolation.series import Series
    from foretrace.replay.extrapolation.terms import Term

    with located("--law", ValueError):
        terms = {name: Term.parse(text) for name, text in laws}
    return Series(sized, terms)


@lru_cache(maxsize=1)
def _kept(recordings: Sized, laws: Laws, _keys: tuple[str, ...]) -> "Series":
    return _fitted([(size, open_trace(path)) for size, path in recordings], laws)


@dataclass(frozen=True)
class Plan:
    """Each recording's size and path, the laws that the user states, and the run to predict."""

    recordings: Sized
    laws: Laws = ()
    target: Target = Target()  # noqa: RUF009

    def series(self) -> "Series":
        """Returns the fitted series, which a process keeps for the next plan that has it."""
        keys = tuple(open_trace(path).key for _, path in self.recordings)
        return _kept(self.recordings, self.laws, keys)

    def open(self) -> "Extrapolation":
        from foretrace.replay.extrapolation.job import Extrapolation

        return Extrapolation(self.series(), self.target)

    def absolute(self) -> "Plan":
        own = tuple((size, os.path.abspath(path)) for size, path in self.recordings)
        return replace(self, recordings=own)

    def save(self, path: Path) -> None:
        if path.suffix != f".{_KIND}":
            raise ForetraceError(f"{path}: the name of an extrapolation must end in .{_KIND}")
        if path.exists():
            read_versioned(path, _KIND, _VERSION)
        folder = path.parent.resolve()
        own = tuple((n, os.path.relpath(Path(at).resolve(), folder)) for n, at in self.recordings)
        write_versioned(path, _KIND, _VERSION, asdict(replace(self, recordings=own)))


def reopen_extrapolation(content: dict[str, Any], file: Path, *, is_own: bool) -> "Extrapolation":
    """Opens the plan that `file` holds. It may come from a stranger, so it can only name recordings
    that the user has named too, or, if it `is_own` file, that lie in its folder."""
    with located(file):
        plan = validated(file, Plan, content)
    found = []
    for size, name in plan.recordings:
        path = Path(os.path.normpath(file.parent.resolve() / name.replace("\0", "?")))
        if not (was_given(path) or (is_own and is_inside(path, file.parent))):
            raise ForetraceError(
                f"{file}: its recording {path} is opened only once you have named it yourself, in "
                "this command or an earlier one"
            )
        found.append((size, str(path)))
    return replace(plan, recordings=tuple(found)).open()


def open_extrapolation(path: Path) -> "Extrapolation":
    return reopen_extrapolation(read_versioned(path, _KIND, _VERSION), path, is_own=True)


def extrapolate(
    recordings: Iterable[Trace | tuple[float, Trace]],
    *,
    size: float | None = None,
    ranks: int | None = None,
    steps: tuple[int, int] | None = None,
    threads: int | None = None,
    grid: Iterable[int] | None = None,
    laws: Mapping[str, str] | None = None,
) -> "Extrapolation":
    """Returns a job for `predict`, from recordings of smaller runs or from pairs of a size and a
    recording. The options are those of `foretrace extrapolate`."""
    from foretrace.replay.extrapolation.job import Extrapolation

    sized = [(1, each) if isinstance(each, Trace) else each for each in recordings]
    if not all(isinstance(each, tuple | list) and isinstance(each[-1], Trace) for each in sized):
        raise ForetraceError("extrapolate takes traces from open_trace, or pairs of a size and one")
    target = Target(size, ranks, steps, threads, tuple(grid) if grid else None)
    return Extrapolation(_fitted(sized, tuple((laws or {}).items())), target)


def extrapolate_ranks(traces: Iterable[Trace], ranks: int) -> "Extrapolation":
    """Returns a job for `predict`, from recordings of one input on other numbers of ranks."""
    return extrapolate(traces, ranks=ranks)
