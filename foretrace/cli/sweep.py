"""The `foretrace sweep` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from foretrace import replay
from foretrace.base import readable
from foretrace.base.deferred import pd
from foretrace.cli import options
from foretrace.cli.jobs import JOB, job_name, job_names, job_options
from foretrace.cli.summaries import note_sources, print_correction, print_jobs
from foretrace.cli.terminal import (
    Progress,
    interject,
    print_json,
    print_table,
    print_text,
    say,
    warn,
)

if TYPE_CHECKING:
    from foretrace.studies.sweep.run import Swept

_ERRORS_SHOWN, _WARNINGS_SHOWN = 3, 10


def _keys(settings: tuple[str, ...], option: str) -> dict[str, Any]:

    try:
        keys = {".".join(words): value for words, value in map(replay.split_setting, settings)}
        if len(keys) < len(settings):
            raise ValueError("a key is given twice")
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=option) from error
    return keys


def _json_rows(table: "pd.DataFrame") -> list[Any]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _print_summary(swept: "Swept") -> None:
    from foretrace.analysis import sweeps

    if not swept.rankings:
        return
    for ranking in swept.rankings:
        print_text(f"{ranking.title}\n")
        headings, rows = ranking.table()
        print_table(headings, [[text for _, text in row] for row in rows])
        click.echo()
        for heading, text in ranking.verdicts():
            print_text(f"{heading}:")
            print_text(text, indent="  ")
        click.echo()
    print_text("The columns:")
    print_text(" ".join(swept.column_notes), indent="  ")
    jobs = swept.jobs
    if len(jobs):
        click.echo()
        jobs = jobs.assign(name=sweeps.names_of(jobs, [*sweeps.differing_keys(jobs), "name"]))
        medians = jobs.groupby("name", sort=False, as_index=False).median(numeric_only=True)
        print_jobs(medians.to_dict("records"))
    click.echo()


@click.command("sweep")
@click.argument("given", type=options.PATH, required=False, metavar=f"[SWEEP.toml | {JOB}]")
@job_options
@options.machine("A machine to try. May be repeated.", multiple=True)
@options.settings
@click.option(
    "--vary",
    multiple=True,
    metavar="KEY=LIST",
    help="A machine key and the values to try, such as 'node.ranks=[1, 2, 4]'.",
)
@click.option(
    "--placement", "placements", multiple=True, metavar="NAME", help="A placement to try."
)
@click.option("--seeds", type=click.IntRange(1), metavar="N", help="Try the seeds 0 to N − 1.")
@click.option("--network", type=options.ModelChoice("NETWORK_MODELS"))
@options.source
@options.prices
@options.measured
@options.scheduler
@click.option(
    "-o", "--output", type=options.PATH, default="sweep", metavar="DIR", show_default=True
)
@options.as_json
def command(
    given: Path | None,
    machines: tuple[str, ...],
    settings: tuple[str, ...],
    vary: tuple[str, ...],
    placements: tuple[str, ...],
    seeds: int | None,
    network: str | None,
    source: str | None,
    prices: dict[str, float],
    measured: Path | None,
    scheduler: str | None,
    output: Path,
    as_json: bool,
    **job: Any,
) -> None:
    """Predict for every combination of machines, settings, placements and seeds.

    To resume an interrupted sweep, run the same command again.

    \b
    foretrace sweep run -m tinis -m cori --vary 'network.link.latency=["100 ns", "1 us"]'
    foretrace sweep run -m archer2 -m fritz --price archer2=0.4 --price fritz=0.6
    foretrace sweep samples/workloads/tinis.txt -m tinis --placement random --seeds 20
    foretrace sweep samples/sweeps/radix.toml --scheduler tls://127.0.0.1:8786
    """
    from foretrace.studies.sweep.reading import read_sweep

    file = given if given and given.suffix.lower() == ".toml" else None
    if file and job_names([], job):
        raise click.UsageError("a sweep file lists its own jobs, so it takes no --motif")
    if not (file or machines):
        raise click.UsageError("give a SWEEP.toml, or a job with -m MACHINE")
    names = [] if file else [job_name(given, job)]
    given_keys = {
        "jobs": [
            {"path": str(name.path or ""), "motifs": [*name.motifs], "ranks": name.ranks}
            for name in names
        ],
        "machines": [*machines],
        "set": _keys(settings, "--set"),
        "vary": _keys(vary, "--vary"),
        "placements": [*placements],
        "seeds": seeds,
        "network": network,
        "source": source,
    }
    plan = read_sweep(file, {key: value for key, value in given_keys.items() if value})
    # This import loads pandas, which is slow, so the sweep's plan is checked first.
    from foretrace.studies.sweep.run import run_sweep

    swept = run_sweep(plan, output, scheduler, Progress(), interject, job["arg"], measured, prices)
    points, jobs = swept.points, swept.jobs
    errors = points["error"][points["error"] != ""]
    count = readable.counted(len(points), "point")
    say(f"{count}: {swept.kept:,} kept from before, {len(errors):,} failed")
    warn(errors.unique()[:_ERRORS_SHOWN])
    warn(swept.warnings[:_WARNINGS_SHOWN])
    if (more := len(swept.warnings) - _WARNINGS_SHOWN) > 0:
        warn([f"{output / 'points.csv'} has {readable.counted(more, 'more warning')}."])
    note_sources(points["scaled_from"])
    if as_json:
        print_json(
            {"points": _json_rows(points), "jobs": _json_rows(jobs), "correction": swept.correction}
        )
    else:
        _print_summary(swept)
        if swept.correction:
            print_correction(swept.correction)
        click.echo(output / "report.html")
    if len(errors) == len(points):
        click.get_current_context().exit(1)
