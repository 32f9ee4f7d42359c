"""The place of an MPI call in the program."""

from dataclasses import dataclass
from pathlib import PurePath


@dataclass(frozen=True, order=True)
class CallSite:
    """Where a call is in the program. The label names it in tables, and may be empty."""

    label: str
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return self.label

    @property
    def whole_line(self) -> "CallSite":
        """The site that all calls on its source line share."""
        return CallSite(f"{self.file}:{self.line}", self.file, self.line) if self.file else self

    @property
    def direct(self) -> str:
        """Names the instruction that calls MPI, which all callers of one wrapper share."""
        return self.label[:-1].rpartition(" [")[2] if self.label.endswith("]") else self.label

    @property
    def short(self) -> str:
        return f"{PurePath(self.file).name}:{self.line}" if self.file else self.label
