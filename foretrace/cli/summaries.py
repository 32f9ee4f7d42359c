"""Results in a few lines."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from foretrace.base import readable
from foretrace.cli.terminal import print_table, print_text

if TYPE_CHECKING:
    from foretrace.replay import Result

_FINDINGS_SHOWN = 3


def print_predictions(summaries: Iterable[dict[str, Any]]) -> None:
    parts = ("compute", "transfer", "waiting")
    print_table(
        ["machine", "ranks", "nodes", "recorded", "predicted", "range", "slowdown", *parts],
        [
            (
                row["machine"],
                row["ranks"],
                row["nodes"],
                readable.duration(row["recorded_s"]),
                readable.duration(row["predicted_s"]),
                readable.span(row["low_s"], row["high_s"]),
                readable.factor(row["slowdown"]),
                *(readable.percent(row[f"{part}_s"], row["predicted_s"]) for part in parts),
            )
            for row in summaries
        ],
    )


def print_findings(result: "Result", title: str, *, count: int = _FINDINGS_SHOWN) -> None:
    if "findings" not in result.tables:
        return
    rows = result.table("findings").head(count).to_dict("records")
    print_text(f"\n{title}:" if rows else f"\n{title}: no single cause stands out.")
    for nth, row in enumerate(rows, 1):
        gain = f"{readable.duration(row['gain_s'])} ({readable.percent(row['gain'])})"
        print_text(
            f"{nth}. {row['kind']}, {readable.call(row['function'], row['site'])}: saves {gain}"
        )
        print_text(f"{row['finding']} {row['advice']}", indent="   ")


def print_overview(results: Sequence["Result"]) -> None:
    """With each one's first finding, or with more if there is only one result."""
    from foretrace.analysis.slowdown import labels

    predictions = [each for each in results if not each.is_recorded]
    names = labels(predictions)
    if predictions:
        print_predictions(
            each.summary | {"machine": name} for each, name in zip(predictions, names, strict=True)
        )
    titles = [f"On {name}" for name in names] or [
        f"{each.trace['path']}, as recorded" for each in results
    ]
    for result, title in zip(predictions or results, titles, strict=True):
        print_findings(result, title, count=_FINDINGS_SHOWN if len(titles) == 1 else 1)
    click.echo()
