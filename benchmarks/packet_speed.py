"""Moves packets of one flit across a 16×16 mesh, in BookSim2 and with the packet model.

Each is a whole process, under uniform traffic at 0.15 of a node's bandwidth. booksim.py has the
two set-ups.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from benchmarks import booksim
from benchmarks.kernels import FORETRACE
from benchmarks.turns import on_one_core, scratch_folder, take_turns

_LOAD, _SIDE = 0.15, 16
_ONE_CORE = "… on one core"


def compare(program: Path, cycles: int, rounds: int) -> None:
    # BookSim2 is fastest with its default allocator.
    case = booksim.Case("mesh", "uniform", 4, "islip", _SIDE)
    periods = f"sample_period = {cycles // 2}; warmup_periods = 1; max_samples = 2;"
    Path("booksim").write_text(f"{case.configuration(_LOAD)} {periods} warmup_thres = 1.0;")
    Path("machine.toml").write_text(case.machine_text())
    line = f"Uniform bytes=1 interval={1 / _LOAD:.4f}ns iterations={round(cycles * _LOAD)}"
    replay = ["replay", "--motif", line, "--ranks", _SIDE**2, "-m", "machine.toml", "--json"]
    commands: dict[str, list[object]] = {
        # It ends with a status of 255 when all went well.
        "BookSim2": ["sh", "-c", '"$0" booksim; true', program],
        "`packet`": [FORETRACE, *replay, "--network", "packet"],
    }
    commands[_ONE_CORE] = on_one_core(commands["`packet`"])
    runs = take_turns(
        commands, ["`packet`", "`packet`", "BookSim2", "`packet`", _ONE_CORE] * rounds
    )

    def theirs(name: str) -> float:
        return float(re.findall(rf"{name} ([\d.]+)", runs["BookSim2"].output)[-1])

    # Its hops count routers, which are one more than the links between them.
    packets = theirs("Time taken is") * _SIDE**2 * theirs("Injected packet rate average =")
    hops = {
        "BookSim2": packets * (theirs("Hops average =") - 1),
        **{name: json.loads(runs[name].output)["hops"] for name in ("`packet`", _ONE_CORE)},
    }
    rates = {name: hops[name] / own.seconds for name, own in runs.items()}
    print("| model | packet-hops, millions | seconds | millions a second | ratio | peak MB |")
    print(f"| --- |{' ---: |' * 5}")
    for name, own in runs.items():
        print(
            f"| {name} | {hops[name] / 1e6:.1f} | {own.seconds:.1f} | {rates[name] / 1e6:.2f} "
            f"| {rates[name] / rates['BookSim2']:.1f} | {own.peak_bytes / 1e6:.0f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--booksim", type=Path, metavar="PROGRAM", help="which no system packages")
    parser.add_argument("--cycles", type=int, default=60_000)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    if not options.booksim:
        print("BookSim2's rows need --booksim PROGRAM.", file=sys.stderr)
        return
    program = options.booksim.absolute()
    with scratch_folder():
        compare(program, options.cycles, options.rounds)


if __name__ == "__main__":
    main()
