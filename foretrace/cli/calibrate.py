"""foretrace calibrate"""

from pathlib import Path

import click

from foretrace.cli.terminal import PATH, WORD, mpi_option, say, warn


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="FILE",
    help="The machine file to write.  [default: standard output]",
)
@click.option("--force", is_flag=True, help="Replace FILE.")
@click.option(
    "--rounds",
    type=click.IntRange(1, 100),
    default=5,
    show_default=True,
    help="How often each figure is measured.",
)
@click.option("--no-node", is_flag=True, help="Measure MPI only, and no caches, memory or cores.")
@mpi_option
@click.option(
    "--between-nodes",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Measure nothing, but fit this output of OSU or IMB from two nodes. May be repeated.",
)
@click.option(
    "--inside-node",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="The same, from two ranks of one node.",
)
@click.argument("launcher", type=WORD, nargs=-1)
def calibrate(
    output: Path | None,
    force: bool,
    rounds: int,
    no_node: bool,
    mpi: str | None,
    between_nodes: tuple[Path, ...],
    inside_node: tuple[Path, ...],
    launcher: tuple[str, ...],
) -> None:
    """Measure this host, and with a launcher its MPI, and write a machine file.

    Nothing else should run meanwhile.

    \b
    foretrace calibrate -o mine.toml -- mpirun -n 2
    foretrace calibrate -o theirs.toml --between-nodes latency.txt --between-nodes bw.txt
    """
    from foretrace.studies.calibration.calibrate import calibrate as measure
    from foretrace.studies.calibration.machine_file import Calibration, check_writable
    from foretrace.studies.calibration.mpi import fit_tool_output

    if launcher and (between_nodes or inside_node):
        raise click.UsageError(
            f"{launcher[0]} would be a launcher, but a fit of files runs nothing; give "
            "--between-nodes or --inside-node before each file"
        )
    if (no_node or mpi) and not launcher:
        raise click.UsageError("--no-node and --mpi need a launcher, such as -- mpirun -n 2")
    if output:
        check_writable(output, between_nodes + inside_node, replaces=force)
    if between_nodes or inside_node:
        found = Calibration(mpi=fit_tool_output(between_nodes, inside_node))
    else:
        found = measure(launcher, say, rounds=rounds, mpi_name=mpi, with_node=not no_node)
    warn(found.warnings())
    if not output:
        click.echo(found.text(), nl=False)
        return
    found.write(output)
    if found.mpi:
        errors = (f"{name} {100 * each.median:.0f} %" for name, each in found.mpi.checks.items())
        say(f"median error of the fit: {', '.join(errors)}")
    say(f"wrote {output}")
