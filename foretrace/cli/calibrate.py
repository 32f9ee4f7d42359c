"""The `foretrace calibrate` command."""

from pathlib import Path

import click

from foretrace import replay
from foretrace.cli import options
from foretrace.cli.machine import link_figures, node_and_mpi
from foretrace.cli.terminal import Progress, say, warn


@click.command("calibrate", context_settings={"allow_interspersed_args": False})
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="FILE",
    help="The machine file to write.  [default: standard output]",
)
@click.option("--force", is_flag=True, help="Replace the output file if it exists.")
@click.option(
    "--rounds",
    type=click.IntRange(1, 100),
    default=5,
    show_default=True,
    help="How many times to repeat each measurement.",
)
@click.option("--no-node", is_flag=True, help="Measure only MPI; skip caches, memory and cores.")
@options.mpi
@click.option(
    "--benchmark",
    multiple=True,
    metavar="[NODESxRANKS=]FILE",
    help="Instead of measuring, fit this log or CSV file of an OSU or IMB benchmark, which ran on "
    "NODES nodes with RANKS ranks each; by default on two nodes. May be repeated.",
)
@click.option(
    "--node",
    type=options.MACHINE,
    metavar="MACHINE",
    help="The preset or machine file whose node the benchmarks ran on.",
)
@click.option(
    "--library",
    metavar="NAME",
    help="The MPI library whose collectives to model: mpich, openmpi, openmpi3, openmpi5, cray, "
    "cray7, intel or mvapich.",
)
@click.option(
    "--between-nodes",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="The same as --benchmark 2x1=FILE.",
)
@click.option(
    "--inside-node",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="The same as --benchmark 1x2=FILE.",
)
@click.argument("launcher", type=options.WORD, nargs=-1)
def command(
    output: Path | None,
    force: bool,
    rounds: int,
    no_node: bool,
    mpi: str | None,
    benchmark: tuple[str, ...],
    node: str | None,
    library: str | None,
    between_nodes: tuple[Path, ...],
    inside_node: tuple[Path, ...],
    launcher: tuple[str, ...],
) -> None:
    """Measure this host and its MPI library, and write a machine file.

    MPI is measured only if you give a LAUNCHER. Keep the host otherwise idle while this runs.

    \b
    foretrace calibrate -o mine.toml -- mpirun -n 2
    foretrace calibrate -o theirs.toml --benchmark latency.txt --benchmark 2x96=allreduce.txt
    """
    from foretrace.studies.calibration.advice import next_benchmark, next_launch
    from foretrace.studies.calibration.calibrate import calibrate as measure
    from foretrace.studies.calibration.from_logs import fit_logs
    from foretrace.studies.calibration.logs import Layout, Log
    from foretrace.studies.calibration.machine_file import Calibration, check_writable
    from foretrace.studies.executor import Executor

    logs = [Log(path, Layout(2, 1)) for path in between_nodes]
    logs += [*(Log(path, Layout(1, 2)) for path in inside_node), *map(Log.named, benchmark)]
    if launcher and logs:
        raise click.UsageError(
            f"unexpected argument {launcher[0]}: fitting benchmark output takes no launcher; give "
            "--benchmark before each file"
        )
    if (no_node or mpi) and not launcher:
        raise click.UsageError(
            "--no-node and --mpi need a launcher, such as -- mpirun -n 2"
            + "; for logs, give --library" * bool(logs)
        )
    if node and not logs:
        raise click.UsageError("--node needs --benchmark; for a measured network, use NODE+FILE")
    if library and not (logs or launcher):
        raise click.UsageError("--library needs --benchmark or a launcher")
    library = library and replay.library_named(library)
    if output:
        check_writable(output, [log.path for log in logs], replaces=force)
    if logs:
        machine = replay.load_machine(node) if node else None
        from_logs = fit_logs(logs, machine, library, Executor(Progress()))
        found, advice = Calibration(mpi=from_logs), [next_benchmark(from_logs)]
        figures = node_and_mpi(fitted := found.machine()) | link_figures(fitted)
        say("; ".join(f"{name}: {text}" for name, text in figures.items() if text))
    else:
        found = measure(
            launcher, say, rounds=rounds, mpi_name=mpi, with_node=not no_node, library=library
        )
        advice = [next_launch(found.mpi)] if found.mpi else []
    warn(found.warnings())
    warn(advice, "note")
    if not output:
        click.echo(found.text(), nl=False)
        return
    found.write(output)
    if found.mpi:
        errors = (f"{name} {100 * each.median:.0f} %" for name, each in found.mpi.checks.items())
        say(f"median error of the fit: {', '.join(errors)}")
    say(f"wrote {output}")
