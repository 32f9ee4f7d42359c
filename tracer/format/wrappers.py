"""Tells which functions on a recording's call paths only wrap an MPI call.

A wrapper's line says nothing of why the call is made. It is short, and leads to one MPI function
alone, apart from a barrier, on at most three lines. Also:

- it calls MPI itself, and is called from several places; or
- it is in a layer: a source file with several such direct callers of MPI, other than the file in
  which the call path starts.

Code from a system header is a wrapper too.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from foretrace.tracer.format.code_profile import Frame

_MOST_LINES = 3
# The most machine code before the call. A layer often checks and packs its arguments first.
_MOST_BYTES, _MOST_BYTES_IN_A_LAYER = 256, 2048

Path = tuple[str, tuple[Frame, ...]]
"""An MPI function, and the frames that led to it from the innermost outwards."""


def _name(frame: Frame) -> tuple[str, str, str]:
    return frame.object, frame.file, frame.function


def is_system_header(frame: Frame) -> bool:
    return frame.file.startswith(("/usr/include/", "/usr/lib/")) or "/include/c++/" in frame.file


class Wrappers:
    """`offsets` says how far into its function each frame is, unless that function is inlined."""

    def __init__(self, paths: Collection[Path], offsets: Mapping[Frame, int]) -> None:
        self._offsets = offsets
        reached, lines, self._callers = defaultdict(set), defaultdict(set), defaultdict(set)
        for callee, frames in paths:
            for frame in frames:
                reached[_name(frame)].add(callee)
                lines[_name(frame)].add(frame.line or frame.address)
            for frame, caller in pairwise(frames):
                self._callers[_name(frame)].add((caller.file, caller.line or caller.address))
        self._single = {
            name
            for name, callees in reached.items()
            if len(callees - {"MPI_Barrier"}) <= 1 and len(lines[name]) <= _MOST_LINES
        }
        self._direct = {_name(frames[0]) for _, frames in paths} & self._single
        counts = Counter(file for _, file, _ in self._direct if file)
        self._layers = {file for file, count in counts.items() if count > 1}

    def _wraps(self, frame: Frame, outermost: Frame) -> bool:
        name, offset = _name(frame), self._offsets.get(frame, 0)
        is_shared = name in self._direct and len(self._callers[name]) > 1
        is_in_layer = name in self._single and frame.file in self._layers - {outermost.file}
        return (
            is_system_header(frame)
            or (is_shared and offset <= _MOST_BYTES)
            or (is_in_layer and offset <= _MOST_BYTES_IN_A_LAYER)
        )

    def count(self, frames: Sequence[Frame]) -> int:
        """Returns how many of a path's innermost frames are wrappers. The last never is."""
        own = (nth for nth, frame in enumerate(frames) if not self._wraps(frame, frames[-1]))
        return next(own, len(frames) - 1)
