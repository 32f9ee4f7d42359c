"""Reads a 3D halo exchange's OTF2 events into a DataFrame, with `foretrace.read_events` and with
the PyPI otf2 package, each as a whole process. Both make the same columns."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import workloads
from benchmarks.turns import take_turns

READERS = Path(__file__).with_name("event_readers.py")
TITLES = {"otf2": "PyPI `otf2`", "foretrace": "`foretrace.read_events`"}
# One run of the peer takes a minute, which evens out noise.
ROUND = ("foretrace",) * 3 + ("otf2",) + ("foretrace",) * 2


def commands(folder: Path, side: int, steps: int, *options: str) -> dict[str, list[object]]:
    workloads.write(folder, "halo", side**3, steps)
    # -P, because the benchmarks' modules must not hide the library's.
    python = [sys.executable, "-P", READERS]
    return {name: [*python, name, folder / "otf2/traces.otf2", *options] for name in TITLES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=16, help="of the cube of ranks")
    parser.add_argument("--steps", type=int, default=46)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        checks = take_turns(commands(Path(scratch, "small"), 4, 10, "--digest"), list(TITLES))
        large = commands(Path(scratch, "large"), options.side, options.steps)
        runs = take_turns(large, ROUND * options.rounds)
    if any(each["otf2"].output != each["foretrace"].output for each in (checks, runs)):
        sys.exit("the two readers' tables differ")
    events = int(runs["otf2"].output)
    print(f"{events:,} events of {options.side**3:,} ranks\n")
    print("| reader | seconds | events a second | times `otf2` | peak MB |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, own in runs.items():
        print(
            f"| {TITLES[name]} | {own.seconds:.2f} | {events / own.seconds:,.0f} "
            f"| {runs['otf2'].seconds / own.seconds:.0f} | {own.peak_bytes / 1e6:.0f} |"
        )


if __name__ == "__main__":
    main()
