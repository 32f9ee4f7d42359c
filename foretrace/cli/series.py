"""The `foretrace series` command."""

import shlex
from pathlib import Path

import click

from foretrace.cli import options
from foretrace.cli.series_options import LIST, Counts
from foretrace.cli.terminal import print_json, print_table, say


def _inputs(texts: tuple[str, ...]) -> dict[Path, Path]:
    pairs = [text.partition("=")[::2] for text in texts]
    if not all(map(all, pairs)):
        raise click.BadParameter(
            "write FILE=TEMPLATE, such as tea.in=tea.txt", param_hint="--input"
        )
    return {Path(file): Path(template) for file, template in pairs}


@click.command("series", context_settings={"allow_interspersed_args": False})
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="DIR",
    help="Record the runs there. Without it, they are only listed.",
)
@click.option(
    "--for",
    "target",
    type=Counts(":", "8000:1024", range(2, 3)),
    metavar="SIZE:RANKS",
    help="Suggest the sizes for predicting this run.",
)
@click.option(
    "--axes",
    type=click.IntRange(1, 3),
    metavar="N",
    help="The dimensions in which the program divides its domain.",
)
@click.option("--per-rank", is_flag=True, help="The size is that of one rank's part of the domain.")
@click.option(
    "--sizes", type=LIST, metavar="100,150,200", help="The sizes, instead of suggested ones."
)
@click.option(
    "--ranks", type=LIST, metavar="4,9,12", help="The rank counts, instead of suggested ones."
)
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="FILE=TEMPLATE",
    help="For each run, write this input file from a template with the same placeholders.",
)
@click.option(
    "--no-memory", is_flag=True, help="Make only timing runs, which say nothing of caches."
)
@options.mpi
@options.as_json
@click.argument("command", type=options.WORD, nargs=-1)
def command(
    output: Path | None,
    target: tuple[int, int] | None,
    axes: int | None,
    per_rank: bool,
    sizes: tuple[int, ...] | None,
    ranks: tuple[int, ...] | None,
    inputs: tuple[str, ...],
    no_memory: bool,
    mpi: str | None,
    as_json: bool,
    command: tuple[str, ...],
) -> None:
    """Suggest and record the small runs from which `scale` and `extrapolate` predict.

    In COMMAND, {size} and {ranks} stand for each run's own, and {px}, {py} and {pz} for the ranks
    along each axis. To resume an interrupted series, run the same command again.

    \b
    foretrace series --for 8000:1024 --axes 2
    foretrace series -o runs --for 8000:1024 --axes 2 -- mpirun --oversubscribe -n {ranks} ./app
    {size} foretrace series -o runs --sizes 12,18,24 --ranks 8,27 -- mpirun --oversubscribe -n
    {ranks} ./app {size}
    """
    from foretrace.studies.scaling import suggestion
    from foretrace.studies.scaling.recording import Template, folder_of, record_series

    if bool(target) == bool(sizes):
        raise click.UsageError("give either --for SIZE:RANKS or --sizes")
    if not (axes or (ranks and sizes)):
        raise click.UsageError("a suggestion needs --axes: 1, 2 or 3")
    if output and (as_json or not command):
        raise click.UsageError("-o needs a COMMAND to record, and takes no --json")
    counts = ranks or suggestion.usual_ranks(axes or 0)
    largest = (
        suggestion.largest_for(target, max(counts), axes or 0, is_per_rank=per_rank)
        if target
        else 0
    )
    runs, template = (
        suggestion.suggest(counts, sizes or (), largest),
        Template(command, _inputs(inputs)),
    )
    if output:
        record_series(template, runs, output, say, has_memory=not no_memory, mpi=mpi)
        say(
            f"next: foretrace scale {shlex.quote(str(output))} -m MACHINE --nodes 1,4,16 --size "
            "SIZE"
        )
    elif as_json:
        print_json({"runs": [{"size": size, "ranks": count} for size, count in runs]})
    else:
        print_table(["run", "size", "ranks"], [(folder_of(run), *run) for run in runs])
