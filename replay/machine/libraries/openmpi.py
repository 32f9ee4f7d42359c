"""Open MPI 4.1's choices, from the table in openmpi.toml."""

import tomllib
from functools import cache
from math import inf
from pathlib import Path


@cache
def _table() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def choices(operation: str, ranks: int) -> list[tuple[float, str]]:
    rows = _table()[operation]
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
