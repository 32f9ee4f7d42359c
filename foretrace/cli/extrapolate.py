"""The `foretrace extrapolate` command."""

from pathlib import Path
from typing import Any

import click

from foretrace import replay
from foretrace.base import readable
from foretrace.cli import options
from foretrace.cli.series_options import Counts, Size, plan_of, series_options
from foretrace.cli.summaries import print_predictions
from foretrace.cli.terminal import Progress, print_fields, print_json, print_table, warn

_PARTS_SHOWN = 10


def _print(found: dict[str, Any], parts: list[dict[Any, Any]]) -> None:
    print_predictions([found])
    click.echo()
    print_fields(
        {
            "error of the fit": readable.percent(found["error"]),
            "data that a rank touches": found["footprint_bytes"]
            and readable.size(found["footprint_bytes"]),
        }
    )
    click.echo()
    print_table(
        ["part", "a rank's work grows as", "misfit", "time"],
        [
            (
                row["part"],
                row["law"],
                readable.percent(row["misfit"]) if row["law"] else "",
                readable.duration(row["seconds"]),
            )
            for row in parts
        ],
    )


@click.command("extrapolate")
@series_options
@click.option("--to", "size", type=Size(), metavar="SIZE", help="The input size to predict.")
@click.option("--ranks", type=click.IntRange(1), metavar="N", help="The rank count to predict.")
@click.option(
    "--grid",
    type=Counts("x", "12x8", range(1, 5)),
    metavar="AxB",
    help="The grid of those ranks, with consecutive ranks along the last axis.  [default: like "
    "those "
    "recorded]",
)
@options.machine("The machine to predict for.", default="local", show_default=True)
@options.settings
@options.source
@click.option(
    "-o", "--output", type=options.PATH, metavar="DIR", help="Store the result in this folder."
)
@click.option(
    "--save",
    type=options.PATH,
    metavar="NAME.extrapolation",
    help="Write a file that names this job, for replay, report, sweep and export.",
)
@options.as_json
def command(
    recordings: tuple[str, ...],
    laws: tuple[str, ...],
    machine: str,
    settings: tuple[str, ...],
    source: str | None,
    output: Path | None,
    save: Path | None,
    as_json: bool,
    **target: Any,
) -> None:
    """Predict a run with another size, more ranks or more steps than were recorded.

    Give a folder from `foretrace series`, or three or more recordings as SIZE=RECORDING. SIZE is
    the one number in which their inputs differ, such as the edge length of a grid. Recordings that
    differ only in their ranks need none.

    \b
    foretrace extrapolate runs --to 8000 --ranks 1024 --steps 20:3000 -m archer2
    foretrace extrapolate 100=run100 140=run140 200=run200 --to 500 -m genoa
    foretrace extrapolate run4 run9 run16 --ranks 1024 -m hopper
    """
    if not any(target.values()):
        raise click.UsageError("say what to predict: --to SIZE, --ranks N, --steps or --threads")
    plan = plan_of(recordings, laws, replay.Target(**target))
    on, recorded_on = replay.load_machine(machine, settings), source and replay.load_machine(source)
    if output:
        replay.check_result_folder(output)
    from foretrace import explain
    from foretrace.studies.scaling.extrapolated import describe

    progress = Progress()
    progress("fitting the recordings", 0, 1)
    job = plan.open()
    if save:
        plan.save(save)
    progress("replaying", 0, 1)
    result = replay.predict(job, on, source=recorded_on or None)
    progress("", 1, 1)
    if output:
        explain(result).save(output)
    found = describe(result)
    warn(found["warnings"])
    if as_json:
        print_json(found)
    else:
        warn(found["assumptions"], "note")
        _print(found, result.table("parts").head(_PARTS_SHOWN).to_dict("records"))
