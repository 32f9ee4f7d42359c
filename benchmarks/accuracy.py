"""Measures the error of predictions against real runs, over three real transports of one host.

A shared host's speed drifts within minutes. So each round records and times a program over every
transport within seconds, an error is the median of the rounds' own, and the calibration's rounds
lie between them.
"""

import argparse
import itertools
import shutil
import statistics
import sys
from collections.abc import Iterable

from benchmarks import accuracy_cases, simgrid_mpi, transports
from benchmarks.rounds import Calibrated, Observed, Ratios, observe, seconds_on
from benchmarks.transports import TRANSPORTS, launcher
from benchmarks.turns import scratch_folder
from foretrace import open_trace

Round = dict[str, Observed]
"""By transport."""

_CROSSINGS = (("shm", "tcp"), ("shm", "tbf"), ("tcp", "shm"), ("tbf", "shm"))
_ROUNDS_WITH_SIMGRID = 7

Machines = dict[str, Calibrated]
"""By transport."""


def measure(programs: dict[str, list[str]], rounds: int) -> tuple[dict[str, list[Round]], Machines]:
    found: dict[str, list[Round]] = {name: [] for name in programs}
    machines = {way: Calibrated(launcher(way)) for way in TRANSPORTS}
    probed = itertools.cycle(machines.values())
    for nth in range(rounds):
        print(f"round {nth + 1} of {rounds}", file=sys.stderr)
        for name, program in transports.in_round(programs, nth).items():
            next(probed).take_turn()
            turn, own = len(found[name]), {}
            # Each transport gets each place in the order.
            for way in TRANSPORTS[turn % 3 :] + TRANSPORTS[: turn % 3]:
                command = launcher(way) + program
                own[way] = observe(turn, command, command, f"{name}-{way}")
            found[name].append(own)
    return found, machines


def _ours(rounds: list[Round], recorded: str, target: str, machines: Machines) -> Ratios:
    return Ratios(
        seconds_on(each[recorded].recording, machines[target].machine) / each[target].seconds
        for each in rounds
    )


def _simgrid(rounds: list[Round], recorded: str, target: str, machines: Machines) -> Ratios:
    return Ratios(
        simgrid_mpi.predict(open_trace(each[recorded].recording), machines[target].timings)
        / each[target].seconds
        for each in rounds[:: max(len(rounds) // _ROUNDS_WITH_SIMGRID, 1)]
    )


def _verdict(errors: Iterable[Ratios]) -> str:
    sizes = [abs(each.error) for each in errors]
    return f"median {100 * statistics.median(sizes):.1f}, worst {100 * max(sizes):.1f}"


def print_same(found: dict[str, list[Round]], machines: Machines) -> None:
    print("| program | over | measured, ms | spread, % | in MPI, % | error, % |")
    print(f"| --- | --- |{' ---: |' * 4}")
    errors = []
    for name, rounds in found.items():
        for way in TRANSPORTS:
            errors.append(_ours(rounds, way, way, machines))
            measured = Ratios(each[way].seconds for each in rounds)
            in_mpi = statistics.median(each[way].mpi_share() for each in rounds)
            print(
                f"| {name} | {way} | {1e3 * measured.median:,.0f} | ±{100 * measured.spread:.0f} | "
                f"{100 * in_mpi:.0f} | {errors[-1]} |"
            )
    print(f"\nOn the same transport, in %: {_verdict(errors)}.\n")


def print_across(found: dict[str, list[Round]], machines: Machines) -> None:
    names = ("Foretrace", "no change", "SimGrid")
    print(
        f"| error in % | from → to | spread | {' | '.join(names)} |\n| --- | --- |{' ---: |' * 4}"
    )
    rows = []
    for name, rounds in found.items():
        for recorded, target in _CROSSINGS:
            same = Ratios(each[recorded].seconds / each[target].seconds for each in rounds)
            case = (rounds, recorded, target, machines)
            rows.append((_ours(*case), same, _simgrid(*case)))
            spread = Ratios(each[target].seconds for each in rounds).spread
            cells = " | ".join(map(str, rows[-1]))
            print(f"| {name} | {recorded} → {target} | ±{100 * spread:.0f} | {cells} |", flush=True)
    columns = zip(names, zip(*rows, strict=True), strict=True)
    print(f"\nAcross transports, in %: {'; '.join(f'{n} {_verdict(c)}' for n, c in columns)}.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--only", choices=["transports", *accuracy_cases.CASES])
    options = parser.parse_args()
    if missing := [tool for tool in transports.TOOLS if not shutil.which(tool)]:
        sys.exit(f"missing: {', '.join(missing)}; `make benchmark` installs them")
    with scratch_folder() as folder:
        programs = transports.programs(folder)
        if options.only in {None, "transports"}:
            found = measure(programs, options.rounds)
            print_same(*found)
            print_across(*found)
        for name, case in accuracy_cases.CASES.items():
            if options.only in {None, name}:
                case(programs, options.rounds)


if __name__ == "__main__":
    main()
