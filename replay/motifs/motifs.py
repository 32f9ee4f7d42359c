"""Ranks that run motifs one after another. They take a trace's place in a replay."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from foretrace.base.errors import ForetraceError
from foretrace.base.readable import counted
from foretrace.replay import _native
from foretrace.replay.machine.load import Machine
from foretrace.replay.motifs.lines import Line, parse_line

_MOST_RANKS = 2**24


class Motifs:
    """It has no public parts; `predict` takes it."""

    def __init__(self, lines: Sequence[Line], ranks: int, seed: int = 0, shift: int = 0) -> None:
        self._lines, self._ranks = lines, ranks
        self.path = "; ".join(line.text for line in lines)
        self.key = hashlib.sha256(ascii((self.path, ranks)).encode()).hexdigest()
        self.ops = _native.MotifJob(ranks, seed, shift)
        self._collectives: Counter[str] = Counter()
        self._warnings = []
        for line in lines:
            try:
                active, steps, collective = self.ops.add(line.name, line.values, line.text)
            except ForetraceError as error:
                raise ForetraceError(f"motif {line.text!r}: {error}") from error
            if collective:
                self._collectives[collective] += steps * ranks
            if active < ranks:
                self._warnings.append(
                    f"{line.name} has no place for {counted(ranks - active, 'rank')} of {ranks:,}."
                )

    def on(self, machine: Machine, seed: int) -> "Motifs":
        """With the random choices of this seed, and the traffic that is worst for this machine."""
        shift = machine.spec.network.build().adversarial_shift * machine.spec.node.places
        return Motifs(self._lines, self._ranks, seed, shift)

    def origin(self) -> dict[str, Any]:
        return {"path": self.path, "key": self.key, "motifs": [line.text for line in self._lines]}

    def info(self) -> dict[str, Any]:
        """As a trace's, without the counts of messages, which only a replay finds."""
        return {
            **dict.fromkeys(["command", "processor", "selection", "clock", "memory"]),
            **dict.fromkeys(["duration_s", "compute_s", "gpu_s"], 0.0),
            "creator": "",
            "ranks": self._ranks,
            "collectives": dict(self._collectives),
            "timed": False,
            "warnings": self._warnings,
        }


def open_motifs(lines: str | Iterable[str], ranks: int) -> Motifs:
    """What `foretrace replay --motif LINE --ranks N` runs."""
    if type(ranks) is not int or not 1 <= ranks <= _MOST_RANKS:
        raise ForetraceError(f"motifs run on 1 to {_MOST_RANKS:,} ranks, not {ranks!r}")
    parsed = []
    for text in [lines] if isinstance(lines, str) else lines:
        try:
            parsed.append(parse_line(text))
        except ValueError as error:
            raise ForetraceError(f"motif {text[:200]!r}: {error}") from error
    if not any(parsed):
        raise ForetraceError("there is no motif to run, other than Init and Fini")
    return Motifs([line for line in parsed if line], ranks)
