"""Pairs the loops or the call sites of two builds, whose lines may have moved."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest


@dataclass(frozen=True)
class Spot:
    """A place in one build, and the mean rank's time there."""

    kind: str
    name: str
    function: str
    file: str
    line: int
    seconds: float
    count: float = 0
    """A loop's operations, or a call site's calls."""
    error_s: float = 0
    """The standard error of a time that comes from samples."""
    scope: str = ""
    """What else two spots must share to be the same, such as the MPI function."""
    mark: Hashable = None
    """What tells it from its neighbours in the function, and stays when lines move."""
    key: Hashable = None
    """Names it for the caller."""


Pair = tuple[Spot | None, Spot | None]


def _in_order(base: Sequence[Spot], new: Sequence[Spot]) -> Iterator[Pair]:
    marks, its_marks = ([each.mark for each in spots] for spots in (base, new))
    for _, first, end, its_first, its_end in SequenceMatcher(
        None, marks, its_marks, False
    ).get_opcodes():
        yield from zip_longest(base[first:end], new[its_first:its_end])


def paired(base: Sequence[Spot], new: Sequence[Spot]) -> list[Pair]:
    """Returns each spot once, with its counterpart or None.

    The spots of a function are aligned in the order of their lines, as by diff. What is left over
    is paired by its mark alone, since a function may have another name.
    """
    scopes: defaultdict[Hashable, tuple[list[Spot], list[Spot]]] = defaultdict(lambda: ([], []))
    for side, spots in enumerate((base, new)):
        for spot in sorted(spots, key=lambda each: (each.file, each.line, each.name)):
            scopes[spot.kind, spot.scope, spot.function][side].append(spot)
    pairs = [pair for sides in scopes.values() for pair in _in_order(*sides)]
    gone: defaultdict[Hashable, list[Spot]] = defaultdict(list)
    for spot in (old for old, now in pairs if old and not now):
        gone[spot.kind, spot.scope, spot.mark].append(spot)
    found: list[Pair] = []
    for old, now in pairs:
        if now:
            alike = gone[now.kind, now.scope, now.mark]
            found.append((old or (alike.pop(0) if alike and now.mark else None), now))
    return found + [(old, None) for spots in gone.values() for old in spots]
