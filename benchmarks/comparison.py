"""A table of references beside our figures."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    case: str
    reference: float
    ours: float

    def __str__(self) -> str:
        figures = (
            f"{each:,.0f}" if each >= 1000 else f"{each:.4g}"
            for each in (self.reference, self.ours)
        )
        difference = round(100 * (self.ours / self.reference - 1), 1) + 0
        return f"| {self.case} | {' | '.join(figures)} | {difference:+.1f} % |"


def print_parts(parts: Mapping[str, Callable[[], Iterator[Row]]], only: list[str] | None) -> None:
    print("| case | reference | ours | difference |\n| --- | ---: | ---: | ---: |")
    for name in only or parts:
        for row in parts[name]():
            print(row, flush=True)
