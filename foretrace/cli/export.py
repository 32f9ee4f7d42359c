"""foretrace export"""

from pathlib import Path
from typing import Any

import click

from foretrace.cli.jobs import JOB, job_name, job_names, job_options
from foretrace.cli.terminal import (
    PATH,
    Progress,
    machine_option,
    selection_options,
    settings_option,
    warn,
)

_FOR_SIMULATORS, _TIMELINES, _TABLES = ("goal", "simgrid"), ("perfetto", "otf2"), ("csv", "json")


@click.command()
@click.argument("source", type=PATH, required=False, metavar=f"[{JOB} | RESULT]")
@job_options
@click.option(
    "--format",
    "form",
    type=click.Choice([*_TIMELINES, *_TABLES, *_FOR_SIMULATORS], case_sensitive=False),
    required=True,
    help="perfetto and goal (for LogGOPSim) are files, and the others folders.",
)
@click.option("-o", "--output", type=PATH, required=True, help="Must not exist yet.")
@machine_option("Write the run as predicted there. goal and simgrid take only its collectives.")
@settings_option
@click.option(
    "--table", "tables", multiple=True, metavar="NAME", help="For csv and json.  [default: all]"
)
@click.option("--explain", is_flag=True, help="For csv and json: with findings and the like.")
@selection_options
def export(
    source: Path | None,
    form: str,
    output: Path,
    machine: str | None,
    settings: tuple[str, ...],
    tables: tuple[str, ...],
    explain: bool,
    **job: Any,
) -> None:
    """Write a run as a timeline, as tables, or for another simulator.

    \b
    foretrace export run --format perfetto -m hopper -o on-hopper.json
    foretrace export on-hopper --format csv -o tables
    foretrace export run --format goal -o run.goal
    """
    from foretrace import replay

    if settings and not machine:
        raise click.UsageError("--set needs a machine: add -m MACHINE")
    if (tables or explain) and form not in _TABLES:
        raise click.UsageError("--table and --explain are for csv and json")
    run: replay.Job | replay.Result
    target = replay.load_machine(machine, settings) if machine else None
    if source and replay.is_result(source):
        if job_names([], job) or target or form in _FOR_SIMULATORS:
            raise click.UsageError("-m, --motif, goal and simgrid are for a job, not a result")
        run = replay.load_result(source)
    else:
        run = replay.open_job(job_name(source, job))
    if explain:
        from foretrace.studies.executor import Executor
        from foretrace.studies.explanation.explain import explained

        if isinstance(run, replay.Job):
            run = (
                replay.predict(run, target, with_range=False)
                if target
                else replay.recorded_trace(run)
            )
        run = explained(run, "auto", Executor(Progress()))
    if isinstance(run, replay.Job) and form in _FOR_SIMULATORS:
        warn(replay.export(run, form, output, target))
    elif form in _TABLES:
        warn(replay.export_tables(run, form, output, tables, target))
    else:
        warn(replay.export_timeline(run, form, output, target))
    click.echo(output)
