"""The arguments that name a series of recordings and a run to predict from it."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from foretrace import replay
from foretrace.cli import options

RUN_FOLDER = re.compile(r"(\d+(?:\.\d+)?)-on-\d+")


class Size(click.ParamType[float]):
    name = "size"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            size = float(value)
        except ValueError:
            size = math.nan
        if not 0 < size <= 1e18:
            self.fail(f"{value!r} is not a size above 0 and up to 1e18", param, ctx)
        return size


class Counts(click.ParamType[tuple[int, ...]]):
    """Whole numbers between separators, such as 1,4,16."""

    name = "counts"

    def __init__(self, separator: str, example: str, length: range = range(1, 257)) -> None:
        self.separator, self.example, self.length = separator, example, length

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[int, ...]:
        words = [word.strip() for word in str(value).lower().split(self.separator)]
        if len(words) not in self.length or not all(
            re.fullmatch(r"[1-9]\d{0,8}", each, re.ASCII) for each in words
        ):
            self.fail(f"{value!r} is not whole numbers above 0, as in {self.example}", param, ctx)
        return tuple(map(int, words))


LIST = Counts(",", "1,4,16")


def series_options(command: options.Function) -> options.Function:
    """Adds the recordings, --steps, --threads and --law to a command."""
    recordings = click.argument(
        "recordings",
        type=options.WORD,
        nargs=-1,
        required=True,
        metavar="SERIES | [SIZE=]RECORDING...",
    )
    steps = click.option(
        "--steps",
        type=Counts(":", "20:3000", range(2, 3)),
        metavar="RECORDED:WANTED",
        help="The time steps that each recording has, and those to predict.",
    )
    threads = click.option(
        "--threads",
        type=click.IntRange(1),
        metavar="N",
        help="Each rank's threads.  [default: as recorded]",
    )
    law = click.option(
        "--law",
        "laws",
        multiple=True,
        metavar="[PLACE=]LAW",
        help="How a rank's work grows with the size n and the ranks p, such as 'n^3/p', in all "
        "loops "
        "or in one function or FILE:LINE.",
    )
    return recordings(steps(threads(law(command))))


def _sized(text: str) -> Iterator[tuple[float | None, str]]:
    size, _, path = text.partition("=")
    if path and not Path(text).exists():
        try:
            yield Size().convert(size, None, None), path
        except click.BadParameter as error:
            raise click.BadParameter(error.message, param_hint="SIZE=RECORDING") from error
    elif found := RUN_FOLDER.fullmatch(Path(text).name):
        yield float(found[1]), text
    elif runs := [
        each for each in sorted(Path(text).glob("*-on-*")) if RUN_FOLDER.fullmatch(each.name)
    ]:
        yield from ((float(each.name.partition("-")[0]), str(each)) for each in runs)
    else:
        yield None, text


def plan_of(
    recordings: Sequence[str], laws: Sequence[str], target: "replay.Target"
) -> "replay.Plan":
    sized = [each for text in recordings for each in _sized(text)]
    bare = [path for size, path in sized if size is None]
    if bare and (len(bare) < len(sized) or target.size):
        raise click.UsageError(f"{bare[0]}: write SIZE=RECORDING, such as 100=run100")
    stated = {name.strip(): law for name, _, law in (text.rpartition("=") for text in laws)}
    if len(stated) < len(laws):
        raise click.BadParameter("two laws are for the same place", param_hint="--law")
    return replay.Plan(
        tuple((size or 1.0, path) for size, path in sized), tuple(stated.items()), target
    )
