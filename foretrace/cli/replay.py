"""The `foretrace replay` command."""

import re
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

from foretrace import replay
from foretrace.base import readable
from foretrace.cli import options
from foretrace.cli.jobs import JOB, job_name, job_options
from foretrace.cli.processes import mpi_processes
from foretrace.cli.summaries import print_findings, print_jobs, print_predictions
from foretrace.cli.terminal import Progress, interject, print_json, print_table, warn

_LINKS_SHOWN = 5


def _print_busiest_links(result: "replay.Result") -> None:
    from foretrace.analysis.links import busiest_links

    rows = busiest_links(result, _LINKS_SHOWN).to_dict("records")
    if not rows:
        return
    click.echo()
    print_table(
        ["busiest links", "class", "bytes", "active", "stalled", "main rank", "main source line"],
        [
            (
                f"{row['from']} → {row['to']}",
                row["class"],
                readable.size(row["bytes"]),
                readable.percent(row["active"]),
                readable.percent(row["stalled"]) if row["stalled"] >= 0 else readable.ABSENT,
                f"rank {row['rank']} ({readable.percent(row['rank_share'])})",
                f"{row['line'].short} ({readable.percent(row['line_share'])})",
            )
            for row in rows
        ],
    )


def _print_packets_and_energy(summary: "replay.Summary") -> None:
    if packets := summary["packets"]:
        more = readable.percent((summary["sent_packets"] or 0) - packets, packets)
        needed = readable.counted(packets, "packet")
        click.echo(f"\nThe link protocol sends {more} more than the {needed} needed.")
    if (whole := summary["energy_j"]) is None:
        return
    click.echo()
    print_table(
        ["energy", "", "share", "mean power"],
        [
            (
                part,
                readable.energy(joules),
                readable.percent(joules, whole),
                readable.power(joules, summary["predicted_s"]),
            )
            for part, joules in (summary["energy_parts_j"] | {"all": whole}).items()
        ],
    )


def _print_result(result: "replay.Result", *, with_links: bool) -> None:
    warn([*result.summary["assumptions"], *result.summary.get("notes", [])], "note")
    print_predictions([result.summary])
    if jobs := result.summary["jobs"]:
        click.echo()
        print_jobs(jobs)
    _print_packets_and_energy(result.summary)
    if with_links:
        _print_busiest_links(result)
    if (explained := result.summary["explained_share"]) is not None:
        click.echo(f"\nThe model explains {readable.percent(explained)} of the measured compute.")
    print_findings(result, "What to change")


def _print_log(result: "replay.Result") -> None:
    if result.table("log").empty:
        warn(["--follow matches no message."])
    for seconds, event in result.table("log").to_numpy():
        click.echo(f"{1e6 * seconds:14.3f} µs  {readable.plain(event)}", err=True)


def _explanation(result: "replay.Result") -> dict[str, Any]:
    names = [name for name in ("findings", "contributors", "efficiencies") if name in result.tables]
    return {name: result.table(name).to_dict("records") for name in names}


def _follow(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> list[int] | None:
    if text is not None and not re.fullmatch(r"[0-9]{1,10}(:[0-9]{1,10}){0,2}", text):
        raise click.BadParameter(f"{text!r} is not RANK, FROM:TO or FROM:TO:TAG")
    return [*map(int, text.split(":"))] if text else None


@click.command("replay")
@click.argument("trace", type=options.PATH, required=False, metavar=f"[{JOB}]")
@job_options
@options.machine("A preset or a machine file.", multiple=True, required=True)
@options.settings
@options.network
@click.option(
    "--compute",
    type=options.ModelChoice("COMPUTE_MODELS"),
    help="The model of compute time.  [default: overlap if the job has a memory trace and the "
    "machine has caches; otherwise scaled on another processor, and measured on the same]",
)
@options.source
@click.option(
    "--placement",
    type=options.PLACEMENT,
    metavar="NAME|FILE",
    help="How ranks are placed on nodes: linear (the default), interleaved, random, xyz, "
    "optimize, or a file with each rank's node. By default, a workload uses the nodes that it "
    "lists.",
)
@options.seed
@options.selection
@click.option("--no-range", is_flag=True, help="Skip the replays that find the range.")
@click.option(
    "--follow",
    metavar="RANK|FROM:TO[:TAG]",
    callback=_follow,
    help="Log the events of one rank, or the messages between two ranks, to standard error.",
)
@click.option("--exact", is_flag=True, help="Approximate nothing for speed.")
@click.option("--mpi", is_flag=True, help="Split the replay over the processes of mpirun.")
@click.option("--explain", is_flag=True, help="Run more replays to find what would save time.")
@options.effort
@options.scheduler
@click.option(
    "-o", "--output", type=options.PATH, metavar="DIR", help="Store the result in this folder."
)
@options.as_json
def command(
    trace: Path | None,
    machines: tuple[str, ...],
    settings: tuple[str, ...],
    network: str,
    compute: str | None,
    source: str | None,
    placement: str | None,
    seed: int,
    no_range: bool,
    exact: bool,
    mpi: bool,
    follow: list[int] | None,
    explain: bool,
    effort: str,
    scheduler: str | None,
    output: Path | None,
    as_json: bool,
    **job: Any,
) -> None:
    """Predict the runtime of a trace, a workload, a skeleton or motifs on a machine.

    \b
    foretrace replay run -m hopper
    foretrace replay run -m tinis --set node.ranks=1 -o on-tinis
    foretrace replay --motif "Alltoall bytes=64KiB" --ranks 512 -m cori --placement random
    foretrace replay samples/workloads/tinis.txt -m tinis
    foretrace replay samples/cannon.py --ranks 16 --arg n=10000 -m hopper
    """

    if len(machines) > 1:
        raise click.UsageError(
            "replay takes one -m; use `foretrace report` to compare several machines"
        )
    name = job_name(trace, job)
    if effort != "auto" and not explain:
        raise click.UsageError("--effort needs --explain")
    if scheduler and not explain:
        raise click.UsageError("--scheduler needs --explain; one replay is split with --mpi")
    keeps = explain or output is not None
    if mpi and (keeps or follow or exact):
        raise click.UsageError("--mpi does not go with -o, --explain, --follow or --exact")
    with mpi_processes() if mpi else nullcontext() as processes:
        target = replay.load_machine(machines[0], settings)
        recorded_on = replay.load_machine(source) if source else None
        if output:
            replay.check_result_folder(output)
        progress = Progress()
        progress("predicting", 0, 1)
        how: dict[str, Any] = {
            "network": network,
            "compute": compute,
            "source": recorded_on,
            "placement": placement,
            "seed": seed,
            **dict.fromkeys(["keep_transfers", "keep_links", "keep_timeline"], keeps),
            "with_range": not no_range,
            "exact": exact,
        }
        opened = replay.open_job(name)
        result = replay.predict(opened, target, **how, follow=follow, processes=processes)
    progress("predicting", 1, 1)
    if follow:
        _print_log(result)
    if explain:
        from foretrace.studies.cluster_executor import executor_for
        from foretrace.studies.explanation.explain import explain_study, explained

        effort = effort if output or effort == "full" else "brief"
        how |= {"placement": replay.absolute_placement(placement), "with_range": False}
        study = partial(explain_study, name.absolute(), target, how, effort)
        result = explained(result, effort, executor_for(study, scheduler, progress, interject))
    if output:
        result.save(output)
    warn(result.summary["warnings"])
    if as_json:
        print_json(result.summary | _explanation(result))
    else:
        _print_result(result, with_links=output is not None)
