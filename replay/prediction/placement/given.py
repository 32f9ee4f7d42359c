"""Reads and checks placements in which the user gives each rank's node."""

import numbers
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from foretrace.base.errors import ForetraceError
from foretrace.base.input_files import read_text
from foretrace.base.readable import counted
from foretrace.base.versioned import check_version
from foretrace.replay.machine.load import Machine

VERSION = 1
_LARGEST_FILE_MIB, _LONGEST_LINE = 64, 10_000
_COLUMNS = ("rank", "node")
_NUMBER, _WORD = re.compile("[0-9]{1,12}"), re.compile(r"""[^\s,;"']+""")
_COMMENT, _VERSION_LINE = re.compile(r"(^|\s)#.*"), re.compile("version[ =]+([0-9]{1,9})")

Nodes = Sequence[tuple[str, int]]
"""A pair for each rank: where the user gave its node (for error messages), and the node."""


def _lines(path: Path) -> Iterator[tuple[str, str, list[str]]]:
    """Yields FILE:LINE, the text and the words of each line, except blank and version lines."""
    text = read_text(path, "placement", _LARGEST_FILE_MIB)
    for number, (line,) in enumerate(map(re.Match.groups, re.finditer("(.*)\n?", text)), 1):
        if len(line) > _LONGEST_LINE:
            raise ForetraceError(
                f"{path}:{number}: is longer than the limit of {_LONGEST_LINE:,} characters"
            )
        words = _WORD.findall(_COMMENT.sub("", line).lower())
        if version := _VERSION_LINE.fullmatch(" ".join(words)):
            check_version(f"{path}:{number}", "placement", int(version[1]), VERSION)
        elif words:
            yield f"{path}:{number}", line, words


def read_nodes(path: Path, ranks: int) -> Nodes:
    """Reads a placement file.

    Each line is NODE, in rank order, or RANK NODE, in any order. A heading line may name other
    columns.
    """
    found: dict[int, tuple[str, int]] = {}
    columns: list[str] = []
    for place, line, words in _lines(path):
        if not columns and "node" in words:
            columns = words
            continue
        columns = columns or ["rank", "node"][-len(words) :]
        cells = {name: word for name, word in zip(columns, words, strict=False) if name in _COLUMNS}
        is_whole = len(words) == len(columns) and all(map(_NUMBER.fullmatch, cells.values()))
        if not is_whole:
            raise ForetraceError(
                f"{place}: cannot read {line.strip()[:40]!r}; every line must be "
                f"{' '.join(columns).upper()[:80]}, and ranks and nodes are numbers from 0"
            )
        rank = int(cells.get("rank", len(found)))
        if rank in found:
            raise ForetraceError(f"{place}: rank {rank} is already placed, at {found[rank][0]}")
        if len(found) == ranks:
            raise ForetraceError(f"{place}: places more than the run's {counted(ranks, 'rank')}")
        found[rank] = (place, int(cells["node"]))
    if missing := [rank for rank in range(len(found)) if rank not in found]:
        raise ForetraceError(f"{path}: has no line for rank {missing[0]}")
    return [found[rank] for rank in range(len(found))]


def listed_nodes(given: Any) -> Nodes:
    """Reads a placement from a sequence of nodes in rank order, or a mapping of ranks to nodes."""
    if not isinstance(given, Iterable):
        raise ForetraceError(f"a placement is a name, a file or a list of nodes, not {given!r}")
    nodes = dict(given.items() if hasattr(given, "items") else enumerate(given))
    if missing := [rank for rank in range(len(nodes)) if rank not in nodes]:
        raise ForetraceError(f"the placement has no node for rank {missing[0]}")
    return [(f"the placement of rank {rank}", nodes[rank]) for rank in range(len(nodes))]


def checked_nodes(nodes: Nodes, origin: str, machine: Machine, ranks: int) -> list[int]:
    """Returns each rank's node, after checking that the nodes exist and hold their ranks."""
    if len(nodes) != ranks:
        raise ForetraceError(
            f"{origin}: places {counted(len(nodes), 'rank')}, but the run has {ranks:,}"
        )
    last, places = machine.spec.network.build().nodes - 1, machine.spec.node.places
    taken: Counter[int] = Counter()
    for place, node in nodes:
        if not isinstance(node, numbers.Integral) or not 0 <= node <= last:
            raise ForetraceError(f"{place}: {machine.name} has nodes 0 to {last}, not {node!r}")
        taken[node] += 1
        if taken[node] > places:
            raise ForetraceError(
                f"{place}: node {node} is full, with {counted(places, 'rank')} (see node.ranks)"
            )
    return [int(node) for _, node in nodes]
