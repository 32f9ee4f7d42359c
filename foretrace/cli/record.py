"""The `foretrace record` command."""

from pathlib import Path
from typing import Literal

import click

from foretrace.cli import options

_DEFAULT_FOLDER = Path("foretrace-recording")


@click.command("record", context_settings={"allow_interspersed_args": False})
@click.option(
    "-o", "--output", type=options.PATH, metavar="DIR", help=f"[default: {_DEFAULT_FOLDER}]"
)
@click.option("--force", is_flag=True, help="Replace an earlier recording or memory run.")
@click.option(
    "--memory",
    type=click.Choice(["sampled", "exact"], case_sensitive=False),
    help="Run the program a second time to trace its memory accesses. "
    "sampled keeps a sample of bounded size; exact keeps every access.",
)
@click.option(
    "--tracer",
    type=click.Choice(["pass", "valgrind"], case_sensitive=False),
    help="pass traces only code built with foretrace cc; valgrind traces any binary with its "
    "libraries.  [default: pass if the program has such code]",
)
@click.option("--once", is_flag=True, help="Make the memory run only, without a timing run.")
@click.option(
    "--pair", type=options.PATH, metavar="RECORDING", help="Add a memory run to a recording."
)
@click.option(
    "--clock",
    type=click.Choice(["wall", "cpu"], case_sensitive=False),
    default="wall",
    help="cpu measures compute time on each rank's CPU clock. Use it with more ranks than cores.",
)
@click.option(
    "--with",
    "recorder",
    type=click.Choice(["scorep"], case_sensitive=False),
    help="Let an installed Score-P record the timing run.",
)
@click.option(
    "--ranks-per-node",
    type=click.IntRange(1, 2**31 - 1),
    metavar="N",
    help="Tell the program that every N consecutive ranks share a node, as they will on the "
    "target machine.",
)
@options.mpi
@click.argument("command", type=options.WORD, nargs=-1, required=True)
def command(
    output: Path | None,
    force: bool,
    memory: Literal["sampled", "exact"] | None,
    tracer: Literal["pass", "valgrind"] | None,
    once: bool,
    pair: Path | None,
    clock: str,
    recorder: str | None,
    ranks_per_node: int | None,
    mpi: str | None,
    command: tuple[str, ...],
) -> None:
    """Run a program and record it.

    An MPI program needs no changes. This command exits with the program's exit status.

    \b
    foretrace record -o run -- mpirun -n 4 ./app
    foretrace record -o run --clock cpu -- mpirun -n 64 --oversubscribe ./app
    foretrace record -o run --memory sampled -- mpirun -n 4 ./app
    """
    from foretrace.tracer import record as recording

    if pair and (once or output):
        raise click.UsageError(
            "--pair adds to an existing recording, so it takes neither -o nor --once"
        )
    if once and not memory:
        raise click.UsageError("--once needs --memory sampled or exact")
    if tracer and not (memory or pair):
        raise click.UsageError("--tracer needs --memory sampled or exact")
    if (clock == "cpu" or recorder) and (once or pair):
        raise click.UsageError(
            "--clock and --with apply to a timing run, which --once and --pair do not make"
        )
    if clock == "cpu" and recorder:
        raise click.UsageError("--clock cpu cannot be used with Score-P, which has no CPU clock")
    if ranks_per_node and pair:
        raise click.UsageError("--pair keeps the recording's own --ranks-per-node")
    if ranks_per_node and recorder:
        raise click.UsageError("--ranks-per-node needs Foretrace's own recorder, not --with scorep")
    if pair:
        raise SystemExit(
            recording.pair(command, pair, memory or "exact", force=force, mpi=mpi, tracer=tracer)
        )
    folder = output or _DEFAULT_FOLDER
    raise SystemExit(
        recording.record(
            command,
            folder,
            force=force,
            memory=memory,
            once=once,
            mpi=mpi,
            cpu_clock=clock == "cpu",
            with_score_p=bool(recorder),
            ranks_per_node=ranks_per_node or 0,
            tracer=tracer,
        )
    )
