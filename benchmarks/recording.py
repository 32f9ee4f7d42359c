"""Measures what recording costs: for a call beside EZTrace, in LAMMPS, and in memory.

Each program times its own loop, which includes writing the events but not starting the tools.
Runs with and without a recorder take turns.
"""

import argparse
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.eztrace import eztrace_command
from benchmarks.kernels import FORETRACE

PATTERNS = {
    "blocking": "Send, Recv",
    "non-blocking": "Irecv, Isend, Waitall",
    "all": "Allreduce",
    "deep": "Allreduce, ten frames deep",
}
MELT = ["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"]
# Enter, Leave, and the collective's begin and end.
EVENTS_AN_ALLREDUCE = 4


def run(tool: str, ranks: int, program: Sequence[str], folder: Path) -> str:
    recorder = [FORETRACE, "record", "-o", "run", "--"]
    launcher = ["mpirun.openmpi", "-n", str(ranks)]
    command = {
        "none": [*launcher, *program],
        "Foretrace": [*recorder, *launcher, *program],
        "EZTrace": [*launcher, *eztrace_command(), *program],
    }[tool]
    for trace in [*folder.glob("run"), *folder.glob("*_trace")]:
        shutil.rmtree(trace)
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def calls(tool: str, pattern: str, rounds: int, folder: Path) -> tuple[float, int]:
    output = run(tool, 1, ["./calls", pattern, str(rounds)], folder)
    nanoseconds, kibibytes = re.findall(r"result (\S+) (\d+)", output)[0]
    return float(nanoseconds), int(kibibytes)


def cost_of_a_call(folder: Path, repeats: int, rounds: int) -> None:
    print("| calls | ns alone | EZTrace adds | Foretrace adds | ratio |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for pattern, names in PATTERNS.items():
        tools = ("none", "EZTrace", "Foretrace")
        runs = [[calls(tool, pattern, rounds, folder)[0] for tool in tools] for _ in range(repeats)]
        alone, theirs, ours = map(statistics.median, zip(*runs, strict=True))
        added = (
            f"{theirs - alone:.0f} | {ours - alone:.0f} | {(ours - alone) / (theirs - alone):.2f}"
        )
        print(f"| {names} | {alone:.0f} | {added} |")


def cost_in_lammps(folder: Path, pairs: int) -> None:
    def seconds(tool: str) -> float:
        return float(re.findall(r"Loop time of (\S+)", run(tool, 2, MELT, folder))[0])

    orders = [("none", "Foretrace"), ("Foretrace", "none")]
    times = [{tool: seconds(tool) for tool in orders[pair % 2]} for pair in range(pairs)]
    added = [100 * (each["Foretrace"] / each["none"] - 1) for each in times]
    draw = random.Random(1)
    resampled = sorted(statistics.median(draw.choices(added, k=pairs)) for _ in range(1000))
    alone = statistics.median(each["none"] for each in times)
    print(
        f"\nLAMMPS melt on 2 ranks: {alone * 1e3:.0f} ms alone. Recording adds "
        f"{statistics.median(added):+.2f} % (median of {pairs} pairs; 95 % interval "
        f"{resampled[25]:+.2f} to {resampled[974]:+.2f})."
    )


def memory(folder: Path, most_events: int) -> None:
    print("\n| events | peak MiB alone | recorded | MB on disk |\n| ---: | ---: | ---: | ---: |")
    for events in (most_events // 10**4, most_events // 100, most_events):
        rounds = events // EVENTS_AN_ALLREDUCE
        alone, ours = (
            calls(tool, "all", rounds, folder)[1] / 1024 for tool in ("none", "Foretrace")
        )
        written = (folder / "run/traces/0.evt").stat().st_size / 1e6
        print(f"| {events:,} | {alone:.1f} | {ours:.1f} | {written:,.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9, help="of each pattern of calls")
    parser.add_argument("--rounds", type=int, default=10**6, help="of a pattern in each run")
    parser.add_argument("--pairs", type=int, default=150, help="of LAMMPS runs")
    parser.add_argument("--events", type=int, default=10**8, help="in the longest run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = Path(__file__).with_name("calls.c")
        subprocess.run(["mpicc.openmpi", "-O2", source, "-o", folder / "calls"], check=True)
        cost_of_a_call(folder, options.repeats, options.rounds)
        cost_in_lammps(folder, options.pairs)
        memory(folder, options.events)


if __name__ == "__main__":
    main()
