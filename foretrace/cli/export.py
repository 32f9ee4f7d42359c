"""foretrace export"""

from pathlib import Path

import click

from foretrace.cli.terminal import PATH, Window, selection_options, settings_option, warn


@click.command()
@click.argument("trace", type=PATH)
@click.option(
    "--format",
    "form",
    type=click.Choice(["goal", "simgrid"], case_sensitive=False),
    required=True,
    help="A GOAL file for LogGOPSim, or a folder of SimGrid's time-independent traces.",
)
@click.option("-o", "--output", type=PATH, required=True, help="Must not exist yet.")
@click.option("-m", "--machine", metavar="MACHINE", help="Chooses the collectives' algorithms.")
@settings_option
@selection_options
def export(
    trace: Path,
    form: str,
    output: Path,
    machine: str | None,
    settings: tuple[str, ...],
    window: Window | None,
    region: str | None,
) -> None:
    """Write a trace for another simulator.

    \b
    foretrace export run --format goal -o run.goal
    foretrace export run --format simgrid -o run-simgrid
    """
    from foretrace import replay

    if settings and not machine:
        raise click.UsageError("--set needs a machine to change")
    target = replay.load_machine(machine, settings) if machine else None
    opened = replay.open_trace(trace, window=window, region=region)
    warn(replay.export(opened, form, output, target))
    click.echo(output)
