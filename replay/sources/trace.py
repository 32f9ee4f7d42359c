"""An opened trace."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foretrace.base.errors import ForetraceError
from foretrace.replay import _native
from foretrace.replay.cache.geometry import check_line
from foretrace.replay.sources.import_cache import cached, content_key
from foretrace.replay.sources.locate import archive_files, locate

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_LINE = 64
_UNTIMED = "The recording has no timing run (--once), so its own times include the memory hooks."
_NO_MANIFEST = (
    "This archive is from a recording whose recording.json is missing, so its memory trace is not "
    "used, and it is not known whether the run was complete and free of memory hooks."
)


class Trace:
    """A recording, or another tool's trace. Its public methods are `info` and `table`."""

    def __init__(self, path: Path) -> None:
        anchor, recording = locate(path)
        self.path = path
        self.recording = recording
        self.manifest = recording.manifest if recording else None
        self.key = content_key(archive_files(anchor))
        self.ops = cached(
            f"{self.key}.ops",
            lambda target: _native.import_otf2(str(anchor), target),
            _native.OpFile,
        )
        self._profiles: dict[int, _native.Profile] = {}
        if self.manifest and self.manifest.ranks != self.ops.summary()["ranks"]:
            raise ForetraceError(f"{path}: the manifest and the OTF2 archive are not of one run")

    @property
    def has_memory(self) -> bool:
        return bool(self.manifest and self.manifest.memory_threads)

    @property
    def is_timed(self) -> bool:
        return self.manifest is None or self.manifest.timed

    def info(self) -> dict[str, Any]:
        """What `foretrace info --json` prints."""
        info = self.ops.summary()
        manifest = self.manifest
        if manifest:
            info["warnings"][:0] = manifest.all_warnings() + ([] if manifest.timed else [_UNTIMED])
        elif info["creator"].startswith("Foretrace"):
            info["warnings"].insert(0, _NO_MANIFEST)
        return info | {
            "command": manifest.command if manifest else None,
            "processor": manifest.host.processor if manifest and manifest.host else None,
            "timed": self.is_timed,
            "memory": "exact" if self.has_memory else None,
        }

    def memory_traces(self) -> list[list[Path]]:
        if not (self.recording and self.has_memory):
            raise ForetraceError(
                f"{self.path}: has no memory trace. Build the program with `foretrace cc`, and "
                "record it with --memory exact."
            )
        return self.recording.memory_traces()

    def profile(self, line: int = DEFAULT_LINE) -> _native.Profile:
        if line not in self._profiles:
            try:
                check_line(line)
            except ValueError as error:
                raise ForetraceError(str(error)) from error
            traces = [[str(path) for path in threads] for threads in self.memory_traces()]
            key = content_key([path for threads in traces for path in threads])
            self._profiles[line] = cached(
                f"{key}-{line}.reuse",
                lambda target: _native.build_profile(traces, line, target),
                _native.Profile,
            )
        return self._profiles[line]

    def memory_warnings(self, line: int = DEFAULT_LINE) -> list[str]:
        if untraced := self.profile(line).untraced():
            return [
                f"{untraced} accesses by inline assembly, target intrinsics or scalable vectors "
                "are missing from the memory trace."
            ]
        return []

    def table(self, name: str, *, line: int = DEFAULT_LINE) -> "pd.DataFrame":
        """The table `traffic`, `blocks`, `reuse` or `intervals`; `line` is in bytes."""
        import pandas as pd

        if name == "traffic":
            return pd.DataFrame(self.ops.traffic())
        if name not in {"blocks", "reuse", "intervals"}:
            raise ForetraceError(
                f"no table {name!r}; a trace has traffic, blocks, reuse, intervals"
            )
        profile = self.profile(line)
        table = pd.DataFrame(getattr(profile, name)())
        if name == "intervals":
            for end in ("after", "before"):
                table[end] = pd.Categorical.from_codes(table[end], pd.Index(profile.sites()))
        return table


def open_trace(path: str | os.PathLike[str]) -> Trace:
    """Open a recording, an OTF2 anchor file, or the folder of one."""
    return Trace(Path(path))
