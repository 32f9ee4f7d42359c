"""foretrace report"""

from pathlib import Path
from typing import Any

import click

from foretrace.cli.summaries import note_sources, print_overview
from foretrace.cli.terminal import (
    PATH,
    PLACEMENT,
    Progress,
    Window,
    effort_option,
    machine_option,
    selection_options,
    settings_option,
    source_option,
    warn,
)


@click.command()
@click.argument(
    "inputs", type=PATH, nargs=-1, required=True, metavar="(TRACE | WORKLOAD | RESULT)..."
)
@machine_option("Also replay each TRACE on this machine.", multiple=True)
@settings_option
@click.option("--placement", type=PLACEMENT, metavar="NAME|FILE", help="For -m, as in `replay`.")
@source_option
@selection_options
@effort_option
@click.option("-o", "--output", type=PATH, metavar="FILE", default="report.html", show_default=True)
def report(
    inputs: tuple[Path, ...],
    machines: tuple[str, ...],
    settings: tuple[str, ...],
    placement: str | None,
    source: str | None,
    window: Window | None,
    region: str | None,
    effort: str,
    output: Path,
) -> None:
    """Explain a run in one HTML file that works offline.

    A RESULT is a folder from `foretrace replay -o`.

    \b
    foretrace report run -m hopper -m tinis
    foretrace report on-hopper on-tinis -o compared.html
    """
    from foretrace.replay import (
        Trace,
        is_result,
        load_machine,
        load_result,
        looks_like_workload,
        open_trace,
        open_workload,
        predict,
    )
    from foretrace.replay.cpu.source import scaled_from, source_among

    targets = [load_machine(machine, settings) for machine in machines]
    recorded_on = load_machine(source) if source else None
    workloads = [open_workload(path) for path in inputs if looks_like_workload(path)]
    # Only now, so that a fault in those does not wait for pandas.
    from foretrace.analysis.report import check_report_path
    from foretrace.studies.executor import Executor
    from foretrace.studies.reporting import report_on

    check_report_path(output)
    progress = Progress()
    traces = [
        open_trace(path, window=window, region=region)
        for path in inputs
        if not is_result(path) and not looks_like_workload(path)
    ]
    if (targets and not (traces or workloads)) or (
        (settings or placement or workloads) and not targets
    ):
        raise click.UsageError(
            "-m needs a TRACE to replay, and --set, --placement or a WORKLOAD a machine"
        )
    if (window or region) and not traces:
        raise click.UsageError("--window and --region need a TRACE")
    if source and not (traces and targets):
        raise click.UsageError("--source needs a TRACE and -m")
    results = [load_result(path) for path in inputs if is_result(path)]
    jobs: list[Any] = [*traces, *workloads]
    pairs = [(job, target) for job in jobs for target in targets]
    for nth, (job, target) in enumerate(pairs):
        progress("predicting", nth, len(pairs))
        is_trace = isinstance(job, Trace)
        results.append(
            predict(
                job,
                target,
                source=(recorded_on or source_among(job, target, targets)) if is_trace else None,
                placement=placement,
                keep_transfers=True,
                keep_links=True,
                keep_timeline=True,
            )
        )
    shown, comparisons = report_on([*traces, *results], output, effort, Executor(progress))
    warn(dict.fromkeys(warning for result in shown for warning in result.summary["warnings"]))
    note_sources(scaled_from(result.summary) for result in shown)
    print_overview(shown, comparisons)
    click.echo(output)
