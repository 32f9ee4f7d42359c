"""The `foretrace demo` command."""

from pathlib import Path

import click

from foretrace.cli.summaries import print_overview
from foretrace.cli.terminal import Progress, print_table, warn


@click.command("demo")
def command() -> None:
    """Record a sample program, find its bottleneck, and predict how it scales.

    The demo needs clang and MPI, and writes its files to ./foretrace-demo.

    \b
    foretrace demo
    """
    from foretrace.analysis.scaling import point_table
    from foretrace.studies.demo import run_demo

    demo = run_demo(Path("foretrace-demo"), Progress())
    warn(dict.fromkeys([*demo.results[0].summary["warnings"], *demo.curves["warnings"]]))
    click.echo()
    print_overview(demo.results)
    headers, rows = point_table(demo.curves["points"])
    print_table(headers, [[text for _, text in row] for row in rows])
    click.echo(
        f"\nThe pages list what these predictions rest on:\n{demo.report}\n{demo.curves_page}"
    )
