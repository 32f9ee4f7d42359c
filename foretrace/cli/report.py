"""The `foretrace report` command."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from foretrace import replay
from foretrace.cli import options
from foretrace.cli.jobs import JOB, job_names, job_options
from foretrace.cli.summaries import note_sources, print_overview
from foretrace.cli.terminal import Progress, interject, warn


@click.command("report")
@click.argument("inputs", type=options.PATH, nargs=-1, metavar=f"[{JOB} | RESULT]...")
@job_options
@options.machine("Also replay each job on this machine.", multiple=True)
@options.settings
@click.option(
    "--placement", type=options.PLACEMENT, metavar="NAME|FILE", help="Place ranks as in `replay`."
)
@options.source
@options.selection
@options.effort
@options.scheduler
@click.option(
    "-o", "--output", type=options.PATH, metavar="FILE", default="report.html", show_default=True
)
def command(
    inputs: tuple[Path, ...],
    machines: tuple[str, ...],
    settings: tuple[str, ...],
    placement: str | None,
    source: str | None,
    effort: str,
    scheduler: str | None,
    output: Path,
    **job: Any,
) -> None:
    """Explain a run in one HTML file that works offline.

    A RESULT is a folder written by `foretrace replay -o`.

    \b
    foretrace report run -m hopper -m tinis
    foretrace report on-hopper on-tinis -o compared.html
    """

    names = job_names([path for path in inputs if not replay.is_result(path)], job)
    if not (inputs or names):
        raise click.UsageError("give a job or a result to report on")
    if machines and not names:
        raise click.UsageError("-m needs a job to replay; a stored result is not a job")
    for option, value in {"--set": settings, "--placement": placement, "--source": source}.items():
        if value and not machines:
            raise click.UsageError(f"{option} needs a machine: add -m MACHINE")
    targets = [replay.load_machine(machine, settings) for machine in machines]
    recorded_on = replay.load_machine(source) if source else None
    jobs = [replay.open_job(name) for name in names]
    if source and not any(each.recordings for each in jobs):
        raise click.UsageError("--source is only for a trace")
    # These imports load pandas, which is slow, so the inputs are checked first.
    from foretrace.analysis.report import check_report_path
    from foretrace.studies.cluster_executor import executor_for
    from foretrace.studies.reporting import Targets, report_content, report_study

    check_report_path(output)
    progress = Progress()
    stored = [path for path in inputs if replay.is_result(path)]
    results = [*map(replay.load_result, stored)]
    wanted = Targets(targets, recorded_on, placement)
    places = [name.absolute() for name in names], [path.absolute() for path in stored]
    elsewhere = Targets(targets, recorded_on, replay.absolute_placement(placement))
    study = partial(report_study, *places, elsewhere, effort)
    executor = executor_for(study, scheduler, progress, interject)
    content = report_content(jobs, results, wanted, effort, executor)
    content.write(output, progress)
    shown = content.results
    warn(dict.fromkeys(warning for result in shown for warning in result.summary["warnings"]))
    note_sources(replay.scaled_from(result.summary) for result in shown)
    print_overview(shown, content.comparisons)
    click.echo(output)
