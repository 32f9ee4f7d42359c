"""What all commands print: results go to standard output, warnings and errors to standard error."""

import io
import json
import math
import os
import sys
import textwrap
import time
from collections.abc import Iterable, Sequence
from typing import Any

import click

from foretrace.base.errors import ForetraceError
from foretrace.base.readable import plain


class Command(click.Command):
    """Turns the failures that a user can act on into a message and an exit status."""

    def main(self, *args: Any, **options: Any) -> Any:
        # Output is UTF-8, because not every locale can encode "µs". Paths keep their raw bytes.
        for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=errors)
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ForetraceError, OSError, MemoryError) as error:
            Progress()("", 1, 1)
            cause = "out of memory" if isinstance(error, MemoryError) else error
            click.echo(f"foretrace: error: {plain(cause)}", err=True)
            ctx.exit(getattr(error, "status", 1))


def say(text: str) -> None:
    """Prints a status line to standard error."""
    click.echo(f"foretrace: {plain(text)}", err=True)


class Progress:
    """Shows progress: one updating line on a terminal, or at most one line every 5 s in a log."""

    def __init__(self) -> None:
        self.in_place = sys.stderr.isatty()
        self.next_s = time.monotonic() + (0 if self.in_place else 5)

    def __call__(self, what: str, done: int, count: int) -> None:
        if time.monotonic() < self.next_s:
            return
        text = f"{what}: {done} of {count}" if count > 1 else what
        if self.in_place:
            line = f"foretrace: {plain(text)}" if done < count else ""
            click.echo(f"\r\x1b[K{line}", err=True, nl=False)
        elif done < count:
            self.next_s = time.monotonic() + 5
            say(text)


class ReplayMeter:
    """Shows how far each replay of over two seconds is, and estimates the time that is left."""

    def __init__(self) -> None:
        self.process, self.is_shown = os.getpid(), False
        self.started_s = self.next_s = math.inf
        self.label, self.has_shown = "replaying", False
        # Ranks post many messages at once when they start, so the pace counts from after that.
        self.early = (0.0, 0.0)

    def __call__(self, share: float) -> None:
        now = time.monotonic()
        if share == 0 and self.started_s == math.inf:
            self.started_s, self.next_s, self.early = now, now + 2, (0, 0)
            self.label = "a further replay" if self.has_shown else "replaying"
        elif share == 1:
            self.started_s = self.next_s = math.inf
            if self.is_shown:
                self.is_shown = False
                Progress()("", 1, 1)
        elif now - self.started_s < 1:
            self.early = (now - self.started_s, share)
        # A study reports the progress of its forked workers itself.
        elif now >= self.next_s and os.getpid() == self.process:
            self._show(share, now - self.started_s)

    def _show(self, share: float, passed_s: float) -> None:
        text = f"{self.label}: {int(100 * share)} % after {_rough(passed_s)}"
        early_s, early_share = self.early
        if (gained := share - early_share) > early_share / 100:
            text += f", about {_rough((passed_s - early_s) * (1 - share) / gained)} left"
        self.has_shown = True
        self.is_shown = sys.stderr.isatty()
        self.next_s = time.monotonic() + (0.25 if self.is_shown else max(5, passed_s / 4))
        if self.is_shown:
            Progress()(text, 0, 1)
        else:
            say(text)


def _rough(seconds: float) -> str:
    length, unit = (3600, "h") if seconds > 6000 else (60, "min") if seconds > 100 else (1, "s")
    return f"{max(round(seconds / length), 1):,} {unit}"


def interject(text: str) -> None:
    """Prints a status line, after clearing any progress line from the terminal."""
    Progress()("", 1, 1)
    say(text)


def warn(warnings: Iterable[str], label: str = "warning") -> None:
    for warning in warnings:
        say(f"{label}: {warning}")


def print_json(fields: object) -> None:
    click.echo(json.dumps(fields, indent=2))


def print_text(text: str, indent: str = "") -> None:
    """Prints text without control characters. Indented text is wrapped to 100 columns."""
    shown = plain(text)
    if indent:
        shown = textwrap.fill(shown, 100, initial_indent=indent, subsequent_indent=indent)
    click.echo(shown)


def print_fields(fields: dict[str, object]) -> None:
    """Prints one aligned line for each field whose value is neither None nor empty."""
    width = max(map(len, fields))
    for name, value in fields.items():
        if value not in (None, ""):
            click.echo(f"{name:<{width}}  {plain(value)}")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a table with the first column aligned left, and the other columns right."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(name, justify="right" if at else "left") for at, name in enumerate(headers)]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    Console(width=200).print(table)
