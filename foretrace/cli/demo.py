"""foretrace demo"""

from pathlib import Path

import click

from foretrace.cli.replay import print_predictions
from foretrace.cli.terminal import warn


@click.command()
def demo() -> None:
    """Compile, record, replay and report a sample.

    It needs clang and MPI, and writes to ./foretrace-demo.
    """
    from foretrace.studies.demo import run_demo

    results, report = run_demo(Path("foretrace-demo"))
    warn(dict.fromkeys(warning for result in results for warning in result.summary["warnings"]))
    click.echo()
    print_predictions(result.summary for result in results)
    click.echo(f"\nThese rest on assumed figures, which the report lists: {report}")
