"""foretrace info"""

import shlex
from pathlib import Path

import click

from foretrace.base import readable
from foretrace.cli.terminal import PATH, json_option, print_fields, print_json, warn


@click.command()
@click.argument("trace", type=PATH)
@json_option
def info(trace: Path, as_json: bool) -> None:
    """Summarise a trace.

    TRACE is a recording, or an OTF2 anchor file or its folder.

    \b
    foretrace info run
    """
    from foretrace.replay import open_trace

    found = open_trace(trace).info()
    warn(found["warnings"])
    if as_json:
        print_json(found)
        return
    collectives = ", ".join(f"{count:,} {name}" for name, count in found["collectives"].items())
    print_fields(
        {
            "recorded by": found["creator"],
            "command": shlex.join(found["command"] or []),
            "processor": found["processor"],
            "ranks": f"{found['ranks']:,}",
            "duration": readable.duration(found["duration_s"]),
            "compute": readable.percent(found["compute_s"], found["duration_s"]),
            "messages": f"{found['messages']:,} ({readable.size(found['bytes'])})",
            "collectives": collectives or "none",
            "memory trace": found["memory"] or "none",
        }
    )
