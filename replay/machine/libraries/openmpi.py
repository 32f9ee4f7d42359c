"""Open MPI 4.1's choices, from the table in openmpi.toml and from coll/libnbc."""

import tomllib
from functools import cache
from math import inf
from pathlib import Path

from foretrace.replay.machine.libraries.usage import Usage


@cache
def _table() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _non_blocking(operation: str, ranks: int, usage: Usage) -> list[tuple[float, str]]:
    shortest = 8 << (ranks.bit_length() - 1)
    if operation == "allreduce" and ranks >= 4 and usage.commutes and not usage.is_in_place:
        return [(65536, "binomial"), (max(shortest, 65536), "ring"), (inf, "rabenseifner")]
    if operation == "reduce" and ranks > 2 and usage.commutes:
        return [(shortest, "binomial"), (inf, "rabenseifner")]
    by_stem = {
        "barrier": "dissemination",
        "bcast": "linear" if ranks <= 4 else "binomial",
        "allgather": "all-at-once",
        "alltoall": "all-at-once",
        "gather": "linear",
        "scatter": "linear",
        "allreduce": "binomial",
        "reduce": "binomial",
        "scan": "chain",
        "exscan": "chain",
    }
    return [(inf, next(name for stem, name in by_stem.items() if operation.startswith(stem)))]


def choices(operation: str, ranks: int, usage: Usage) -> list[tuple[float, str]]:
    if usage.is_in_place and operation.startswith("alltoall"):
        return [(inf, "both-ways")]
    if not usage.is_blocking:
        return _non_blocking(operation, ranks, usage)
    keeps_order = not usage.commutes and "reduce" in operation
    rows = _table()[f"ordered_{operation}" if keeps_order else operation]
    words = rows[max((least for least in rows if int(least) <= ranks), key=int)].split()
    share = ranks if operation == "reduce_scatter" else 1
    limits = [*(int(word) / share for word in words[1::2]), inf]
    # These two cut the vector into parts, and give way where it has too few elements.
    fallbacks = {
        "ring": (8 * ranks, "recursive-doubling"),
        "rabenseifner": (8 << (ranks.bit_length() - 1), "linear"),
    }
    found = []
    for below, algorithm in zip(limits, words[::2], strict=True):
        if operation in {"allreduce", "reduce"} and algorithm in fallbacks:
            shortest, instead = fallbacks[algorithm]
            found.append((min(shortest, below), instead))
        found.append((below, algorithm))
    return found
