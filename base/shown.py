"""Shows an object as a short table in a notebook, and as one line elsewhere."""

import html
from typing import NamedTuple

from foretrace.base.readable import plain

_MOST_WARNINGS = 3


class Overview(NamedTuple):
    """What a person wants to know of an object at first sight."""

    title: str
    gist: str
    """A few words that follow the title in the one line."""
    rows: dict[str, str | None]
    """The table. Rows without a text are left out."""


def warning_rows(warnings: list[str]) -> dict[str, str | None]:
    """Returns an overview's rows for the first few warnings."""
    more = len(warnings) - _MOST_WARNINGS
    rows = {f"warning {nth}": text for nth, text in enumerate(warnings[:_MOST_WARNINGS], 1)}
    return {**rows, "more warnings": f"{more:,}" if more > 0 else None}


class Shown:
    """A subclass defines `_overview`. A dataclass also needs `repr=False`."""

    def _overview(self) -> Overview:
        raise NotImplementedError

    def __repr__(self) -> str:
        title, gist, _ = self._overview()
        return plain(f"<{type(self).__name__} {title}{gist and ': '}{gist}>")

    def _repr_html_(self) -> str:
        def cell(tag: str, text: str, more: str = "") -> str:
            return f'<{tag}{more} style="text-align: left">{html.escape(plain(text))}</{tag}>'

        title, _, rows = self._overview()
        head = cell("th", f"{type(self).__name__} {title}", ' colspan="2"')
        body = "".join(
            f"<tr>{cell('th', name)}{cell('td', text)}</tr>" for name, text in rows.items() if text
        )
        # Jupyter would otherwise typeset text between two dollar signs as mathematics.
        plainly = "tex2jax_ignore mathjax_ignore"
        return (
            f'<table class="{plainly}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
        )
