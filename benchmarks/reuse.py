"""Finds exact reuse distances with `foretrace reuse` and with a balanced tree (reuse_tree.cpp).

Each is a whole process that starts from the same exact memory trace, with nothing cached.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.kernels import FORETRACE, record, run
from benchmarks.turns import ROOT, take_turns
from foretrace import open_trace

# The repeats of each pattern that keep the tree busy for about a minute.
PATTERNS = {"multiply": 10, "triad": 36, "random": 8}
ROUND = ("ours", "ours", "tree", "ours")


def build_tree(folder: Path) -> Path:
    sources = ["benchmarks/reuse_tree.cpp", "replay/memory/memory_reader.cpp"]
    sources += ["replay/memory/program.cpp"]
    flags = ["-std=c++20", "-O2", f"-I{ROOT}", "-lzstd", "-o", folder / "tree"]
    run(["c++", *(ROOT / source for source in sources), *flags])
    return folder / "tree"


def compare(pattern: str, recording: Path, tree: Path, rounds: int) -> None:
    commands: dict[str, list[object]] = {
        "ours": [FORETRACE, "reuse", recording, "--json"],
        "tree": [tree, recording / "memory/0.0.ftm"],
    }
    cache = Path(os.environ["FORETRACE_CACHE"], "traces")
    runs = take_turns(commands, ROUND * rounds, lambda: shutil.rmtree(cache, ignore_errors=True))
    ours, theirs = runs["ours"], runs["tree"]
    bins = {float(key): int(count) for key, count in map(str.split, theirs.output.splitlines())}
    table = open_trace(recording).table("reuse")
    if table.groupby("distance_from")["references"].sum().to_dict() != bins:
        sys.exit(f"{pattern}: the two histograms differ")
    millions = sum(bins.values()) / 1e6
    print(
        f"| {pattern} | {millions:.0f} | {theirs.seconds:.1f} | {ours.seconds:.2f} "
        f"| {millions / ours.seconds:.0f} | {theirs.seconds / ours.seconds:.1f} "
        f"| {theirs.peak_bytes / 1e6:.0f} | {ours.peak_bytes / 1e6:.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PATTERNS)
    parser.add_argument("--scale", type=float, default=1, help="of the number of references")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    print(
        "| references | millions | tree, s | Foretrace, s | millions a second | times the tree "
        f"| tree, MB | Foretrace, MB |\n| --- |{' ---: |' * 7}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tree, program = build_tree(folder), folder / "patterns"
        run([FORETRACE, "cc", "-O2", ROOT / "benchmarks/reuse_patterns.c", "-o", program])
        chosen = [options.only] if options.only else list(PATTERNS)
        for pattern in chosen:
            command = [program, pattern, max(round(PATTERNS[pattern] * options.scale), 1)]
            run(record(folder / pattern, command, "--once", "--memory", "exact"))
        os.environ["FORETRACE_CACHE"] = str(folder / "cache")
        for pattern in chosen:
            compare(pattern, folder / pattern, tree, options.rounds)


if __name__ == "__main__":
    main()
