"""Gives names to the call sites and the samples that the processes logged as addresses."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate, takewhile
from pathlib import PurePath

from foretrace.base.readable import function_name
from foretrace.tracer.format.code_profile import (
    CallPath,
    CodeProfile,
    Frame,
    Place,
    Places,
    Samples,
)
from foretrace.tracer.format.parts import Address, Code, Part
from foretrace.tracer.format.wrappers import Path, Wrappers, is_system_header

FindPlaces = Callable[[Iterable[Address]], Places]
# A call path ends where it leaves the program for what started it or its thread.
_STARTERS = re.compile(r"(ld-|libc[.-]|libpthread|lib[gi]?omp|libstdc|libffi|(lib)?python)")


@cache
def _is_programs(path: str) -> bool:
    return not _STARTERS.match(PurePath(path).name)


def _own_codes(codes: tuple[Code, ...]) -> list[Code]:
    return [codes[0], *takewhile(lambda code: _is_programs(code.object), codes[1:])]


def _addresses(ranks: list[Part]) -> Iterator[Address]:
    for part in ranks:
        yield from filter(None, map(part.address_of, part.sites))
        yield from (code[:2] for _, codes in part.paths.values() for code in _own_codes(codes))
        yield from (code[:2] for _, code, _ in part.samples)


class Naming:
    """The labels of a run's call sites, as docs/formats.md describes them, and its profile."""

    def __init__(self, ranks: list[Part], find_places: FindPlaces) -> None:
        self._ranks, self._places = ranks, find_places(_addresses(ranks))
        self._offsets: dict[Frame, int] = {}
        self._frames, self._path = cache(self._find_frames), cache(self._find_path)
        paths = {self._path_of(part, text) for part in ranks for text in part.paths}
        wrappers = Wrappers(paths, self._offsets)
        self._wrappers = {path: wrappers.count(path[1]) for path in paths}

    def _find_frames(self, code: Code) -> list[Frame]:
        unnamed = f"{PurePath(code.object).name}+{code.function or code.address:#x}"
        return [
            Frame(function_name(function, file) or unnamed, file, line, code.object, code.address)
            for function, file, line in self._places.get(code[:2]) or [Place("")]
        ]

    def _find_path(self, callee: str, site: str, codes: tuple[Code, ...]) -> Path:
        # Foretrace's own mpi_f08 module calls MPI through these (tracer/fortran/adapters.py).
        if codes[1:] and self._frames(codes[0])[-1].function.startswith("foretrace_"):
            codes = codes[1:]
        frames = [frame for code in _own_codes(codes) for frame in self._frames(code)]
        # A function's traced copy has no debug information, but the pass has labelled the call.
        if not frames[0].file and (place := re.fullmatch(r"(.+):(\d{1,9})( #\d+)?", site)):
            frames[0] = frames[0]._replace(file=place[1], line=int(place[2]))
        ends = accumulate(len(self._frames(code)) for code in _own_codes(codes))
        for end, code in zip(ends, codes, strict=False):
            self._offsets[frames[end - 1]] = code.address - (code.function or code.address)
        return callee, tuple(frames)

    def _path_of(self, part: Part, text: str) -> Path:
        site, codes = part.paths[text]
        return self._path(part.sites[site]["callee"], site, codes)

    def label(self, part: Part, text: str) -> str:
        """Returns the archive's string for one of a process's strings."""
        if text in part.paths:
            path = self._path_of(part, text)
            text = part.paths[text][0]
            if wrappers := self._wrappers[path]:
                return f"{path[1][wrappers].text} [{text}]"
        if (address := part.address_of(text)) and self._places.get(address):
            return f"{self._frames(Code(*address, 0))[0].text} [{text}]"
        return text

    def _sampled_frame(self, code: Code) -> Frame:
        """Skips what was inlined from other files, such as a container's operator[]."""
        frames = self._frames(code)
        own = [frame for frame in frames if not is_system_header(frame)] or frames
        return next(frame for frame in own if frame.file == own[-1].file)._replace(address=0)

    def profile(self) -> CodeProfile:
        frames: dict[Frame, int] = {}
        paths: dict[tuple[str, Path], int] = {}
        ticks: Counter[tuple[int, int, int]] = Counter()
        for rank, part in enumerate(self._ranks):
            own = {
                text: paths.setdefault(
                    (self.label(part, text), self._path_of(part, text)), len(paths)
                )
                for text in part.paths
            }
            for string, code, count in part.samples:
                if (path := own.get(part.strings[string])) is not None:
                    frame = frames.setdefault(self._sampled_frame(code), len(frames))
                    ticks[rank, path, frame] += count
        listed = [
            CallPath(
                label,
                [frames.setdefault(frame, len(frames)) for frame in path[1]],
                self._wrappers[path],
            )
            for label, path in paths
        ]
        return CodeProfile([*frames], listed, [Samples(*key, n) for key, n in ticks.items()])
