"""The `foretrace scale` command."""

from pathlib import Path
from typing import Any

import click

from foretrace import replay
from foretrace.cli import options
from foretrace.cli.series_options import LIST, Size, plan_of, series_options
from foretrace.cli.summaries import print_correction
from foretrace.cli.terminal import Progress, interject, print_json, print_table, print_text, warn

_PARTS_SHOWN = 6


def _print(found: dict[str, Any]) -> None:
    from foretrace.analysis import scaling

    headers, rows = scaling.point_table(found["points"])
    print_table(headers, [[text for _, text in row] for row in rows])
    for machine in found["machines"]:
        click.echo()
        print_text(scaling.memory_sentence(machine))
        parts = [each for each in found["parts"] if each["machine"] == machine["machine"]]
        for part in parts[:_PARTS_SHOWN]:
            print_text(scaling.part_sentence(part), "  ")
    for correction in found["corrections"]:
        print_correction(correction)


@click.command("scale")
@series_options
@options.machine("A machine to predict for. May be repeated.", multiple=True, required=True)
@click.option("--nodes", type=LIST, metavar="1,4,16", help="The numbers of full nodes.")
@click.option(
    "--ranks", type=LIST, metavar="8,27,64", help="The numbers of ranks, instead of nodes."
)
@click.option(
    "--size", type=Size(), metavar="N", help="The input size.  [default: the largest recorded]"
)
@click.option(
    "--weak",
    is_flag=True,
    help="Grow the size from the first point on, so that a rank's data stays.",
)
@options.prices
@options.measured
@options.settings
@options.source
@options.network
@options.scheduler
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="PAGE.html",
    help="Also write a page with the curves.",
)
@options.as_json
def command(
    recordings: tuple[str, ...],
    laws: tuple[str, ...],
    machines: tuple[str, ...],
    nodes: tuple[int, ...] | None,
    ranks: tuple[int, ...] | None,
    weak: bool,
    prices: dict[str, float],
    measured: Path | None,
    settings: tuple[str, ...],
    source: str | None,
    network: str,
    scheduler: str | None,
    output: Path | None,
    as_json: bool,
    **target: Any,
) -> None:
    """Predict how a program scales over the nodes of several machines.

    Give a folder from `foretrace series`, or recordings as for `extrapolate`.

    \b
    foretrace scale runs -m archer2 -m fritz --nodes 1,4,16,64 --size 8000 --steps 20:3000
    foretrace scale runs -m lumi --nodes 1,8,64 --size 2000 --weak -o weak.html
    """
    if bool(nodes) == bool(ranks):
        raise click.UsageError("give either --nodes or --ranks, such as --nodes 1,4,16")
    plan = plan_of(recordings, laws, replay.Target(**target))
    targets = [replay.load_machine(name, settings) for name in machines]
    recorded_on = replay.load_machine(source) if source else None
    from foretrace.analysis.report import check_report_path
    from foretrace.analysis.scaling import write_scaling_page
    from foretrace.studies.measured import read_measured
    from foretrace.studies.scaling.curve import Question, scaling_curves

    if output:
        check_report_path(output)
    runs = read_measured(measured, ("threads", "steps")) if measured else None
    counts = sorted({*(nodes or ranks or ())})
    question = Question(
        plan, targets, counts, bool(nodes), weak, recorded_on, network, prices, runs
    )
    found = scaling_curves(question, scheduler, Progress(), interject)
    if output:
        write_scaling_page(" ".join(recordings), found, output, is_weak=weak)
    warn(found["warnings"])
    if as_json:
        print_json(found)
        return
    # The page and the JSON have those of the other machines.
    others = tuple(f"{each.name} on " for each in targets[1:])
    warn([each for each in found["assumptions"] if not each.startswith(others)], "note")
    _print(found)
    if output:
        click.echo(f"\n{output}")
