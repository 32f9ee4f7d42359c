"""Puts a verdict into words, for a terminal or in Markdown."""

import re
from typing import Any

from foretrace.base import readable
from foretrace.studies.gate.gate import Verdict

HEADINGS = ("where", "kind", "base", "new", "of the run", "note")


def _signed(share: float) -> str:
    return f"{100 * share:+z.2f} %"


def headline(verdict: Verdict, limit: float | None) -> str:
    """Returns the change, and whether it is within the limit."""
    times = f"{readable.duration(verdict.base_s)} to {readable.duration(verdict.new_s)}"
    basis = "block counts" if verdict.basis == "counts" else "compute times"
    text = (
        f"On {verdict.machine}, the time goes from {times}: {_signed(verdict.change)}, by {basis}."
    )
    if limit is None:
        return text
    relation = "above" if verdict.change > limit else "within"
    doubt = verdict.change > limit and not verdict.exceeds(limit)
    return (
        f"{text} That is {relation} the limit of {100 * limit:g} %{', but may be noise' * doubt}."
    )


def _note(cause: dict[str, Any]) -> str:
    if None in {cause["line"], cause["base_line"]}:
        return "gone" if cause["line"] is None else "new"
    notes = []
    if abs(more := cause["count_change"] or 0) >= 0.00005:
        notes.append(
            f"{_signed(more)} {'calls' if cause['kind'] in {'call', 'waiting'} else 'µops'}"
        )
    if cause["line"] != cause["base_line"]:
        notes.append(f"was line {cause['base_line']}")
    return ", ".join(notes)


def rows(verdict: Verdict) -> list[tuple[str, ...]]:
    """Returns the cells under HEADINGS for each cause."""
    return [
        (
            each["name"],
            each["kind"],
            *(readable.duration(each[key]) for key in ("base_s", "new_s")),
            _signed(each["change"]),
            _note(each),
        )
        for each in verdict.causes
    ]


def _escaped(text: str) -> str:
    """Keeps a program's names from becoming markup, links or mentions."""
    text = re.sub(r"[\\`*_\[\]<>|~&$!#]", r"\\\g<0>", readable.plain(text).replace("\n", " "))
    return re.sub(r"@|://|(?<=www)\.", "\u2060\\g<0>", text)


def markdown(verdict: Verdict, limit: float | None) -> str:
    outcome = "" if limit is None else ", failed" if verdict.exceeds(limit) else ", passed"
    lines = [
        f"### Foretrace: {_signed(verdict.change)}{outcome}",
        "",
        _escaped(headline(verdict, limit)),
    ]
    if verdict.causes:
        table: list[tuple[str, ...]] = [HEADINGS, ("---", "---", "---:", "---:", "---:", "---")]
        table += [tuple(map(_escaped, row)) for row in rows(verdict)]
        lines += ["", *(f"| {' | '.join(row)} |" for row in table)]
    if verdict.warnings:
        lines += ["", *(f"- {_escaped(each.text)}" for each in verdict.warnings)]
    return "\n".join(lines)
