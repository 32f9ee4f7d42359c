"""foretrace reuse"""

from pathlib import Path

import click

from foretrace.base import readable
from foretrace.cli.terminal import PATH, json_option, print_fields, print_json, print_table, warn


@click.command()
@click.argument("trace", type=PATH)
@click.option(
    "--cache",
    "caches",
    multiple=True,
    metavar="SIZE:WAYS:LINE",
    help="Count the misses of this cache, such as 32KiB:8:64. WAYS may be 'full'.",
)
@click.option(
    "--method",
    type=click.Choice(["sdcm", "simulate"], case_sensitive=False),
    default="sdcm",
    help="sdcm (the default) estimates from reuse distances; simulate also sees conflict misses.",
)
@json_option
def reuse(trace: Path, caches: tuple[str, ...], method: str, as_json: bool) -> None:
    """Show a recording's reuse distances and cache misses.

    \b
    foretrace reuse run --cache 32KiB:8:64 --cache 1MiB:16:64
    """
    from foretrace.analysis.reuse import reuse_summary
    from foretrace.replay import Geometry, open_trace

    shapes = []
    for text in caches:
        try:
            shapes.append(Geometry.parse(text))
        except ValueError as error:
            raise click.BadParameter(f"{text}: {error}", param_hint="--cache") from error
    found = reuse_summary(open_trace(trace), shapes, method)
    warn(found["warnings"])
    if as_json:
        print_json(found)
        return

    def counts(count: int) -> tuple[str, str]:
        return f"{count:,}", readable.percent(count, found["references"])

    footprint = readable.size(found["cold"] * found["line"])
    print_fields(
        {
            "references": f"{found['references']:,}",
            "distinct lines": f"{found['cold']:,} of {found['line']} B ({footprint})",
        }
    )
    click.echo()
    print_table(
        ["reuse distance", "references", "share"],
        [(row["distance"], *counts(row["references"])) for row in found["profile"]],
    )
    if caches:
        click.echo()
        print_table(
            ["cache", f"misses ({method})", "miss ratio"],
            [
                (text, *counts(row["misses"]))
                for text, row in zip(caches, found["caches"], strict=True)
            ],
        )
