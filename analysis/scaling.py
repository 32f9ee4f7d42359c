"""Presents scaling curves, as `foretrace scale --json` has them: in tables, sentences and a
page."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from foretrace.analysis.figures import scaling as figures
from foretrace.analysis.figures.scaling import Row
from foretrace.analysis.report import write_template
from foretrace.base import readable


def _share(key: str) -> Callable[[Row], str]:
    return lambda row: f"{100 * row[key] / (row['predicted_s'] or 1):.0f} %"


# Each column's heading, its key, and its text.
_COLUMNS: tuple[tuple[str, str, Callable[[Row], str]], ...] = (
    ("machine", "machine", lambda row: row["machine"]),
    ("nodes", "nodes", lambda row: f"{row['nodes']:,}"),
    ("ranks", "ranks", lambda row: f"{row['ranks']:,}"),
    ("size", "size", lambda row: f"{row['size']:g}"),
    ("predicted", "predicted_s", lambda row: readable.duration(row["predicted_s"])),
    ("range", "high_s", lambda row: readable.span(row["low_s"], row["high_s"])),
    ("efficiency", "efficiency", lambda row: f"{100 * row['efficiency']:.0f} %"),
    ("transfer", "transfer_s", _share("transfer_s")),
    ("waiting", "waiting_s", _share("waiting_s")),
    ("node-hours", "node_hours", lambda row: readable.amount(row["node_hours"])),
    ("energy", "energy_j", lambda row: readable.energy(row["energy_j"])),
    ("price", "price", lambda row: readable.amount(row["price"])),
    (
        "memory a node",
        "node_footprint_bytes",
        lambda row: (
            readable.size(row["node_footprint_bytes"])
            + ", too much" * (row["fits_memory"] is False)
        ),
    ),
)


def point_table(points: Sequence[Row]) -> tuple[list[str], list[list[tuple[Any, str]]]]:
    """Returns the headings, and each cell's value and text. Columns that say nothing are left
    out."""
    sizes = {row["size"] for row in points}
    columns = [
        each
        for each in _COLUMNS
        if any(row[each[1]] is not None for row in points) and (each[1] != "size" or sizes != {1})
    ]
    rows = [
        [
            (0, readable.ABSENT) if row[key] is None else (row[key], text(row))
            for _, key, text in columns
        ]
        for row in points
    ]
    return [heading for heading, *_ in columns], rows


def memory_sentence(machine: Row) -> str:
    if not (nodes := machine["fewest_nodes"]):
        return f"{machine['machine']}: it is not known how many nodes hold the run's memory."
    return f"{machine['machine']}: the run fits the memory of {readable.counted(nodes, 'node')}."


def verdict(part: Row) -> str:
    if not part["stops_at_ranks"]:
        return str(part["why"])
    nodes, ranks = (readable.counted(part[f"stops_at_{noun}s"], noun) for noun in ("node", "rank"))
    return f"stops scaling at {nodes} ({ranks}): {part['why']}"


def part_sentence(part: Row) -> str:
    first, last = (f"{100 * part['shares'][nth]:.0f} %" for nth in (0, -1))
    if not part["why"]:
        return f"{part['part']} takes {first} of the time."
    return f"{part['part']}, {first} to {last} of the time, {verdict(part)}."


def correction_sentence(correction: Row) -> str:
    runs = readable.counted(len(correction["runs"]), "real run")
    text = f"{correction['machine']} is corrected by {runs}".strip()
    if correction["error"] is None:
        return f"{text}."
    form = f", with the predictions to the power {correction['rho']:.2f}" * (correction["rho"] != 1)
    form += f", and a factor that follows {' and '.join(correction['follows'])}" * bool(
        correction["follows"]
    )
    return (
        f"{text}{form}. Predicted from the others, a run is off by "
        f"{readable.percent(correction['error'])} on average."
    )


def write_scaling_page(title: str, found: Row, path: Path, *, is_weak: bool) -> None:
    points, corrections = found["points"], {each["machine"]: each for each in found["corrections"]}
    curves = {
        each["machine"]: [row for row in points if row["machine"] == each["machine"]]
        for each in found["machines"]
    }
    machines = []
    for machine in found["machines"]:
        name = machine["machine"]
        parts = [
            each | {"verdict": verdict(each)} for each in found["parts"] if each["machine"] == name
        ]
        machines.append(
            {
                "name": name,
                "memory": memory_sentence(machine),
                "correction": correction_sentence(corrections[name]) if name in corrections else "",
                "parts": parts,
                "figure": figures.parts(curves[name], parts),
            }
        )
    headings, rows = point_table(points)
    write_template(
        "scaling.html",
        path,
        title=title,
        is_weak=is_weak,
        figures=figures.curves(curves, corrections),
        headings=headings,
        rows=rows,
        machines=machines,
        warnings=found["warnings"],
        assumptions=found["assumptions"],
    )
