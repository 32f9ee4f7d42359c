"""Prints short summaries of results to the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from foretrace import replay
from foretrace.base import readable
from foretrace.cli.terminal import print_table, print_text, warn

if TYPE_CHECKING:
    from foretrace.analysis.runs import Comparison

_FINDINGS_SHOWN, _PARTS_SHOWN, _CONTRIBUTORS_SHOWN = 3, 3, 5


def note_sources(scaled_from: Iterable[str]) -> None:
    """Prints the source machine that compute times were scaled from. Several get a warning."""
    names = [name for name in dict.fromkeys(scaled_from) if name]
    if len(names) == 1:
        warn([f"Measured compute is scaled from {names[0]} (see --source)."], "note")
    elif names:
        several = ", ".join(names)
        warn([f"Compute times are scaled from different machines: {several} (see --source)."])


def print_predictions(summaries: Iterable[Mapping[str, Any]]) -> None:
    """Prints a table with one row for each result's summary."""
    from foretrace.analysis.ended_jobs import mean_times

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
                *(readable.percent(row[f"{part}_s"], row["running_s"]) for part in parts),
            )
            for row in ({**each, **mean_times(each)} for each in summaries)
        ],
    )


def print_jobs(jobs: Iterable[Mapping[Any, Any]], how: str = "predicted") -> None:
    """Prints each job's time together with the others and alone. `how` is predicted or measured."""
    print_table(
        ["job", how, "alone", "congestion impact"],
        [
            (
                job["name"],
                readable.duration(job[f"{how}_s"]),
                readable.duration(job["alone_s"]),
                f"{job['congestion_impact']:,.3f}",
            )
            for job in jobs
        ],
    )


def print_findings(result: "replay.Result", title: str, *, count: int = _FINDINGS_SHOWN) -> None:
    """Prints the result's largest findings, if the result has been explained."""
    if "findings" not in result.tables:
        return
    rows = result.table("findings").head(count).to_dict("records")
    print_text(f"\n{title}:" if rows else f"\n{title}: no change that was tried saves much.")
    if len(result.summary.get("jobs") or []) > 1:
        print_text("Load imbalance is not examined in a workload; explain a job alone to see it.")
    for nth, row in enumerate(rows, 1):
        gain = f"{readable.duration(row['gain_s'])} ({readable.percent(row['gain'])})"
        where = readable.subject(row["function"], result.site(row["site"]), row.get("work", ""))
        print_text(f"{nth}. {', '.join(filter(None, [row['kind'], where]))}: saves {gain}")
        print_text(f"{row['finding']} {row['advice']}", indent="   ")
    if "contributors" in result.tables and (count > 1 or not rows):
        largest = result.table("contributors").head(_CONTRIBUTORS_SHOWN).to_dict("records")
        print_text("The mean rank's time goes to:")
        for row in largest:
            print_text(f"{readable.percent(row['share']):>9}  {row['kind']:<8}  {row['part']}")
        if len(result.table("contributors")) > len(largest):
            rest = 1 - sum(row["share"] for row in largest)
            print_text(f"{readable.percent(rest):>9}  the rest")


def print_overview(
    results: Sequence["replay.Result"], comparisons: Sequence["Comparison"] = ()
) -> None:
    """Prints the predictions, their findings, and the largest parts of each comparison.

    With several results, only the top finding of each is printed.
    """
    from foretrace.analysis.slowdown import full_labels

    names = full_labels(results)
    predictions = [each for each in results if not each.is_recorded]
    if predictions:
        print_predictions(each.summary | {"machine": names[id(each)]} for each in predictions)
    shown = predictions or results
    for result in shown:
        print_findings(result, names[id(result)], count=_FINDINGS_SHOWN if len(shown) == 1 else 1)
    for each in comparisons:
        if each.parts is None:
            continue
        largest = each.parts[each.parts["seconds"] != 0].sort_values(
            "seconds", key=abs, ascending=False
        )
        named = largest.head(_PARTS_SHOWN).to_numpy().tolist()
        if len(largest) > _PARTS_SHOWN:
            named.append(["the other parts", largest["seconds"].iloc[_PARTS_SHOWN:].sum()])
        parts = ", ".join(f"{part} {readable.added_time(time)}" for part, time in named)
        ends = f"From {names[id(each.first)]} to {names[id(each.second)]}"
        print_text(f"\n{ends}: {readable.added_time(each.added_s)}{parts and f' ({parts})'}")
    click.echo()


def print_correction(correction: dict[str, Any]) -> None:
    """Prints how real runs have corrected predictions, and each run's error when it is left out."""
    from foretrace.analysis.scaling import correction_sentence

    click.echo()
    print_text(correction_sentence(correction))
    figures = ("seconds", "uncorrected_s", "left_out_error")
    names = [key for key in correction["runs"][0] if key not in figures]
    print_table(
        [*names, "measured", "uncorrected", "error if left out"],
        [
            (
                *(f"{run[key]:g}" if isinstance(run[key], float) else run[key] for key in names),
                *(readable.duration(run[key]) for key in figures[:2]),
                readable.ABSENT if run[figures[2]] is None else readable.change(run[figures[2]]),
            )
            for run in correction["runs"]
        ],
    )
