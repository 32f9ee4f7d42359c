"""Finds the function of a call site, and says how to get the source lines that are missing."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import pandas as pd

from foretrace.base import readable
from foretrace.base.call_site import CallSite
from foretrace.replay import Job, call_sites


class Symbols:
    """The frame that names each of a job's call sites, by the site's whole line."""

    def __init__(self, job: Job) -> None:
        lines = {site.label: site.whole_line for site in call_sites(job.ops)}
        paths = {
            lines[path.site]: [trace.code.frames[nth] for nth in path.frames[: path.wrappers + 1]]
            for trace in job.recordings
            for path in trace.code.paths
            if path.site in lines
        }
        self._frames = {site: frames[-1] for site, frames in paths.items()}
        self._wrappers = {site: frames[-2] for site, frames in paths.items() if frames[1:]}

    def name(self, function: str, site: CallSite) -> str:
        """Returns a text such as "MPI_Send at halo.c:40 in exchange (through send_row)"."""
        text = readable.call(function, site)
        if site.file and (caller := self.function_of(site)):
            text += f" in {readable.place(caller, None, None)}"
        if (wrapper := self._wrappers.get(site)) and wrapper.has_symbol:
            text += f" (through {readable.place(wrapper.function, None, None)})"
        return text

    def function_of(self, site: CallSite) -> str:
        return self._frames[site].function if site in self._frames else ""

    def advice(self, sites: Iterable[CallSite], functions: pd.DataFrame) -> Iterator[str]:
        """Yields a sentence for each binary in which these sites or functions have no line."""
        frames = [self._frames[site] for site in sites if site in self._frames]
        bare = {row["object"]: 0 for row in functions.to_dict("records") if not row["file"]}
        bare |= {frame.object: frame.address for frame in reversed(frames) if not frame.file}
        # Samples name a library by the link that was loaded, and a memory trace by its target.
        files = {PurePath(path).name.partition(".so")[0]: path for path in bare if "/" in path}
        for path, address in ((path, bare[path]) for path in files.values()):
            # An address in a label follows its call instruction.
            example = f"`addr2line -fiCe {shlex.quote(path)} {max(address - 1, 0):#x}`"
            yield (
                f"{PurePath(path).name} has no source lines. Build it with -g, or install its "
                "separate debug file (its -dbgsym or -debuginfo package), and record again."
                + (f" With that file, {example} also gives the line of a call." if address else "")
            )
