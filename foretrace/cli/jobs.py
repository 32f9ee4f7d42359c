"""The options that name a job, for all commands that take one."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from foretrace.cli.terminal import Function

if TYPE_CHECKING:
    from foretrace.replay import JobName

JOB = "TRACE | WORKLOAD | SKELETON.py"


def job_options(command: Function) -> Function:
    motif = click.option(
        "--motif",
        "motifs",
        multiple=True,
        metavar="LINE",
        help='In place of a file, such as "Halo3D bytes=8KiB iterations=10". Several run in turn.',
    )
    ranks = click.option(
        "--ranks", type=click.IntRange(1), metavar="N", help="Of motifs or a skeleton."
    )
    arg = click.option("--arg", multiple=True, metavar="NAME=VALUE", help="For a skeleton's main.")
    return motif(ranks(arg(command)))


def job_names(paths: Sequence[Path], options: dict[str, Any]) -> list["JobName"]:
    """A name for each path, and one for the motifs. Refuses options that none of them takes."""
    from dataclasses import replace

    from foretrace.replay import JobName, check_options

    given = JobName(**options)
    names = [replace(given, path=path, motifs=()) for path in paths]
    names += [given] if given.motifs else []
    try:
        check_options(given, [name.kind for name in names])
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    return names


def job_name(path: Path | None, options: dict[str, Any]) -> "JobName":
    """For a command that takes exactly one job."""
    if bool(path) == bool(options["motifs"]):
        raise click.UsageError("give one job: a trace, a workload, a skeleton, or --motif LINE")
    return job_names([path] if path else [], options)[0]
