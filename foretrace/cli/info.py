"""The `foretrace info` command."""

import shlex
from pathlib import Path
from typing import Any

import click

from foretrace import replay
from foretrace.base import readable
from foretrace.cli import options
from foretrace.cli.jobs import JOB, job_name, job_options
from foretrace.cli.terminal import print_fields, print_json, warn

_REGIONS_SHOWN = 5


@click.command("info")
@click.argument("trace", type=options.PATH, required=False, metavar=f"[{JOB}]")
@job_options
@options.selection
@options.machine("For a workload: the machine whose ranks per node set the size of each motif job.")
@options.settings
@options.as_json
def command(
    trace: Path | None, machine: str | None, settings: tuple[str, ...], as_json: bool, **job: Any
) -> None:
    """Summarise a trace, a workload, a skeleton or motifs.

    TRACE is a recording, an OTF2 anchor file, a DUMPI .meta file, or a folder that holds one.

    \b
    foretrace info run
    foretrace info samples/cannon.py --ranks 16
    """

    name = job_name(trace, job)
    target = options.optional_machine(machine, settings)
    opened = replay.open_job(name)
    found = opened.describe(target)
    warn(found["warnings"])
    if as_json:
        print_json(found)
        return
    collectives = ", ".join(f"{count:,} {name}" for name, count in found["collectives"].items())
    accesses = f"{found['accesses']:,} accesses ({readable.size(found['access_bytes'])})"
    footprint = found["footprint_bytes"]
    regions = sorted(
        (row for each in opened.traces for row in each.trace.ops.regions()), key=lambda row: -row[2]
    )
    duration, compute = found["duration_s"], found["compute_s"]
    more = f" and {len(regions) - _REGIONS_SHOWN:,} more" if len(regions) > _REGIONS_SHOWN else ""
    of_rank = None if compute is None else f"{readable.duration(compute)} in the mean rank"
    print_fields(
        {
            "recorded by": found["creator"],
            "command": shlex.join(found["command"] or []),
            "processor": found["processor"],
            "ranks": f"{found['ranks']:,}",
            "selection": found["selection"],
            "duration": None if duration is None else readable.duration(duration),
            "compute": of_rank if duration is None else readable.percent(compute, duration),
            "messages": f"{found['messages']:,} ({readable.size(found['bytes'])})",
            "collectives": collectives or "none",
            "one-sided": accesses if found["accesses"] else None,
            "regions": ", ".join(name for name, *_ in regions[:_REGIONS_SHOWN]) + more,
            "footprint": footprint and f"{readable.size(footprint)} in the largest rank",
            "memory trace": found["memory"] or "none",
        }
    )
