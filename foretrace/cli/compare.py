"""The `foretrace compare` command."""

import re
from pathlib import Path
from typing import Any

import click

from foretrace import replay
from foretrace.cli import options
from foretrace.cli.jobs import job_names, skeleton_options
from foretrace.cli.terminal import print_json, print_table, print_text, warn

_ABOVE_THE_LIMIT = 3


def _limit(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"\s*\+?([0-9]{1,9}\.?[0-9]*|\.[0-9]+)\s*%\s*", text)):
        raise click.BadParameter(f"{text!r} is not a percentage such as 5% or 0.5%")
    return float(found[1]) / 100


@click.command("compare")
@click.argument("base", type=options.PATH)
@click.argument("new", type=options.PATH)
@options.machine("A preset or a machine file.", multiple=True, required=True)
@options.settings
@click.option(
    "--fail-above",
    "limit",
    metavar="PERCENT",
    callback=_limit,
    help="Exit with status 3 if NEW is slower by more than this, such as 5%.",
)
@options.source
@options.selection
@skeleton_options
@click.option("--markdown", is_flag=True, help="Print Markdown, for a CI job's summary.")
@options.as_json
def command(
    base: Path,
    new: Path,
    machines: tuple[str, ...],
    settings: tuple[str, ...],
    limit: float | None,
    source: str | None,
    markdown: bool,
    as_json: bool,
    **job: Any,
) -> None:
    """Say how two builds of a program differ on a machine, and where.

    Record both with --memory sampled --once, so that the host's noise plays no part.

    \b
    foretrace compare main-run branch-run -m archer2 --fail-above 2%
    """
    if len(machines) > 1:
        raise click.UsageError("compare takes one -m; run it once for each machine")
    if markdown and as_json:
        raise click.UsageError("give either --markdown or --json")
    names = job_names([base, new], job)
    target = replay.load_machine(machines[0], settings)
    recorded_on = replay.load_machine(source) if source else None
    jobs = [replay.open_job(name) for name in names]
    from foretrace.studies.gate import summary
    from foretrace.studies.gate.gate import compare_builds

    verdict = compare_builds(jobs[0], jobs[1], target, recorded_on)
    warn(each.text for each in verdict.warnings)
    if as_json:
        print_json(verdict.fields(limit))
    elif markdown:
        click.echo(summary.markdown(verdict, limit))
    else:
        print_text(summary.headline(verdict, limit))
        if verdict.causes:
            click.echo()
            print_table(summary.HEADINGS, summary.rows(verdict))
    if verdict.exceeds(limit):
        click.get_current_context().exit(_ABOVE_THE_LIMIT)
