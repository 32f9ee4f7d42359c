"""Tables of a recording's call paths and samples."""

from typing import TYPE_CHECKING

from foretrace.base.deferred import pd

if TYPE_CHECKING:
    from foretrace.tracer.format.code_profile import CodeProfile

_FRAME = {"function": "str", "file": "str", "line": "int64", "object": "str"}


def call_paths(profile: "CodeProfile") -> "pd.DataFrame":
    """Returns a row for each frame of each call path, from the caller of MPI outwards."""
    types = {"path": "int64", "site": "str", "depth": "int64", "is_wrapper": "bool"} | _FRAME
    rows = [
        (nth, path.site, depth, depth < path.wrappers, *profile.frames[frame])
        for nth, path in enumerate(profile.paths)
        for depth, frame in enumerate(path.frames)
    ]
    return pd.DataFrame(rows, columns=[*types, "address"]).astype(types | {"address": "int64"})


def samples(profile: "CodeProfile") -> "pd.DataFrame":
    """Returns how often each rank was found on each line, in the work before each call site."""
    types = {"rank": "int64", "site": "str"} | _FRAME | {"samples": "int64"}
    rows = [
        (rank, profile.paths[path].site, *profile.frames[frame][: len(_FRAME)], ticks)
        for rank, path, frame, ticks in profile.samples
    ]
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    return table.groupby(list(types)[:-1], as_index=False)[["samples"]].sum()


CODE_TABLES = {"call_paths": call_paths, "samples": samples}
