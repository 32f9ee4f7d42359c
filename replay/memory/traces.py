"""Opens a recording's memory traces, and caches their reuse-distance profiles."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from foretrace.base.deferred import pd
from foretrace.base.errors import ForetraceError
from foretrace.base.input_files import check_inside
from foretrace.base.notices import Notice
from foretrace.replay import _native
from foretrace.replay.machine.geometry import check_line
from foretrace.replay.support.import_cache import cached, content_key
from foretrace.tracer.format.cores import Cores
from foretrace.tracer.format.distortions import name_ranks

if TYPE_CHECKING:
    from foretrace.tracer.format.recording import Recording

DEFAULT_LINE = 64
PAGE = 4096
TABLES = ("blocks", "loops", "reuse", "rank_reuse", "intervals")
_SAMPLED_LINES = (64, 128, 256, PAGE)


class MemoryTraces:
    """Gives access to the memory trace of each thread of a recording."""

    def __init__(self, recording: "Recording") -> None:
        self.folder = recording.folder
        self.mode = recording.manifest.memory_mode
        self._untraced = recording.manifest.untraced_ranks
        self.files = [[str(path) for path in threads] for threads in recording.memory_traces()]
        self._code_files = recording.code_files
        for threads in (*recording.memory_traces(), self._code_files):
            for path in threads:
                check_inside(path, self.folder)
        self._profiles: dict[tuple[int, bool], _native.Profile] = {}
        self._studies: dict[_native.Profile, _native.ExcerptStudies] = {}

    @cached_property
    def cores(self) -> Cores | None:
        """LLVM's tables for the traced machine code, or None if only the pass has traced."""
        return Cores.read(self._code_files[1]) if self._code_files else None

    def profile(self, line: int = DEFAULT_LINE, *, shares: bool = False) -> _native.Profile:
        """Returns the reuse-distance profile for cache lines of `line` bytes, cached on disk.

        With `shares`, only the first of several like threads has reuse distances.
        """
        shares = shares and self.mode == "sampled" and sum(map(len, self.files)) > 1
        if (line, shares) not in self._profiles:
            try:
                check_line(line)
            except ValueError as error:
                raise ForetraceError(str(error)) from error
            if self.mode == "sampled" and line not in _SAMPLED_LINES:
                raise ForetraceError(
                    f"{self.folder}: a sampled memory trace covers lines of 64, 128 and 256 B and "
                    f"pages of 4 KiB, but not {line} B; record with --memory exact for other sizes"
                )
            key = content_key([*chain(*self.files), *map(str, self._code_files)])
            self._profiles[line, shares] = cached(
                f"{key}-{line}{'-shared' * shares}.reuse",
                lambda target: self._build(line, shares, target),
                lambda entry: _native.Profile(self.files, entry),
            )
        return self._profiles[line, shares]

    def _build(self, line: int, shares: bool, target: str) -> None:
        if alike := [each for (_, its), each in self._profiles.items() if its == shares]:
            _native.build_profile_from(alike[0], line, target)
        else:
            _native.build_profile(self.files, line, shares, target)

    def studies(self, profile: _native.Profile) -> _native.ExcerptStudies:
        """Returns what the compute model has learnt from the excerpts of one of the profiles."""
        if profile not in self._studies:
            self._studies[profile] = _native.ExcerptStudies(profile)
        return self._studies[profile]

    def require_all_ranks(self, remedy: str) -> None:
        """Raises an error that ends with `remedy` if any rank has no memory trace."""
        if self._untraced:
            raise ForetraceError(
                f"{self.folder}: has no memory trace of {name_ranks(self._untraced)}, where no "
                f"code built with `foretrace cc` ran, so compute cannot be modelled. {remedy}."
            )

    def warnings(self, line: int = DEFAULT_LINE, *, shares: bool = False) -> Iterator[Notice]:
        """Yields warnings about accesses that are missing from the memory traces."""
        profile = self.profile(line, shares=shares)
        touches = profile.touches_memory()
        if not any(touches):
            yield Notice(
                "no-accesses",
                "The memory trace holds no memory access. Check the --foretrace-include and "
                "--foretrace-exclude options that the program was built with.",
            )
        elif idle := [rank for rank, own in enumerate(touches) if not own]:
            yield Notice(
                "no-accesses",
                f"The memory trace holds no access of {name_ranks(idle)}. Reuse distances and "
                "cache misses cover only the other ranks.",
            )
        if untraced := profile.mix()["untraced"]:
            yield Notice(
                "untraced-accesses",
                f"The memory trace lacks {untraced} access{'' if untraced == 1 else 'es'} by "
                "inline assembly, target intrinsics or scalable vectors.",
            )
        if profile.lost_words:
            yield Notice(
                "lost-accesses",
                f"Up to {profile.lost_words} accesses are missing from the memory trace, "
                "because a signal handler or the program's exit interrupted their recording.",
            )

    def table(self, name: str, line: int) -> "pd.DataFrame":
        """Returns one of `TABLES`, for cache lines of `line` bytes."""

        profile = self.profile(line)
        table = pd.DataFrame(getattr(profile, name)())
        if name == "intervals":
            for end in ("after", "before"):
                table[end] = pd.Categorical.from_codes(table[end], pd.Index(profile.sites()))
        return table

    def accesses(self, rank: int, thread: int) -> Iterator[dict[str, Any]]:
        """Returns all memory accesses of one thread, as columns for one excerpt at a time."""
        if self.mode != "exact":
            raise ForetraceError(
                f"{self.folder}: is sampled; listing every access needs --memory exact"
            )
        if rank not in range(len(self.files)) or thread not in range(len(self.files[rank])):
            raise ForetraceError(f"{self.folder}: has no thread {thread} of rank {rank}")
        reader = _native.AccessReader(self.files[rank][thread])
        return map(reader.excerpt, range(reader.excerpts))
