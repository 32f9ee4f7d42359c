"""The options that name a job, shared by all commands that take a job."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from foretrace import replay
from foretrace.cli import options

JOB = "TRACE | WORKLOAD | SKELETON.py | NAME.extrapolation"


def job_options(command: options.Function) -> options.Function:
    """Adds --motif, --ranks and --arg to a command."""
    motif = click.option(
        "--motif",
        "motifs",
        multiple=True,
        metavar="LINE",
        help='Use a motif instead of a file, such as "Halo3D bytes=8KiB iterations=10". Several '
        "motifs run one after another.",
    )
    return motif(skeleton_options(command))


def skeleton_options(command: options.Function) -> options.Function:
    """Adds --ranks and --arg to a command."""
    ranks = click.option(
        "--ranks",
        type=click.IntRange(1),
        metavar="N",
        help="The ranks to run motifs or a skeleton on.",
    )
    arg = click.option(
        "--arg",
        multiple=True,
        metavar="NAME=VALUE",
        help="An argument for the skeleton's main function.",
    )
    return ranks(arg(command))


def job_names(paths: Sequence[Path], job: dict[str, Any]) -> list["replay.JobName"]:
    """Returns a JobName for each path, and one for all --motif options together.

    Raises a usage error for an option that applies to none of these jobs.
    """
    from dataclasses import replace

    given = replay.JobName(**job)
    names = [replace(given, path=path, motifs=()) for path in paths]
    names += [given] if given.motifs else []
    try:
        replay.check_options(given, [name.kind for name in names])
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    return names


def job_name(path: Path | None, job: dict[str, Any]) -> "replay.JobName":
    """Returns the JobName for a command that takes exactly one job."""
    if bool(path) == bool(job["motifs"]):
        raise click.UsageError("give one job: a trace, a workload, a skeleton, or --motif LINE")
    return job_names([path] if path else [], job)[0]
