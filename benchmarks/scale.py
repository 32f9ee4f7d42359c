"""Replays whole supercomputers, and shows how time and memory grow with the length of a run."""

import argparse
import json

from benchmarks.kernels import FORETRACE
from benchmarks.peer_machines import Shape
from benchmarks.turns import Runs, scratch_folder, take_turns

_HALO = "Halo3D bytes=8KiB compute=1ms noise=12us periodic=true iterations={}"


def _replay(line: str, ranks: int, machine: str, network: str, *settings: str) -> list[object]:
    words: list[object] = [FORETRACE, "replay", "--motif", line, "--ranks", ranks, "-m", machine]
    return [*words, "--network", network, "--no-range", "--json", *(f"--set={x}" for x in settings)]


def _allreduce(size: str, algorithm: str) -> list[object]:
    setting = f"mpi.collectives.allreduce={algorithm}"
    return _replay(f"Allreduce bytes={size}", 156_672, "hopper", "packet", setting)


_LARGEST = {
    "`hopper`, `packet`: Allreduce of 1 KiB, recursive doubling": _allreduce(
        "1KiB", "recursive-doubling"
    ),
    "`hopper`, `packet`: Allreduce of 4 KiB, binomial trees": _allreduce("4KiB", "binomial"),
    "`astra`, `analytic`: an iteration of Sweep3D": _replay(
        "Sweep3D compute=785us noise=50us pex=338 pey=339", 114_582, "astra", "analytic"
    ),
    "a torus, `flow`: ten halo steps": _replay(_HALO.format(10), 10**6, "machine.toml", "flow"),
}
# With an overhead, a sender cannot outrun the network.
_SMALLER = ("network.shape=[16,16,16]", "mpi.overhead=200 ns")
# Each with the smaller of its two counts.
_GROWING = {
    "halo steps on 4,096 ranks, `analytic`": (_HALO, 4096, "analytic", 50),
    "halo steps on 4,096 ranks, `flow`": (_HALO, 4096, "flow", 20),
    "eager messages that nothing answers, `flow`": ("Stream iterations={}", 2, "flow", 500_000),
    "receives that one rank has outstanding, `flow`": (
        "Uniform iterations={0} window={0}",
        2,
        "flow",
        100_000,
    ),
}


def largest(only: str) -> None:
    print("| run | ranks | messages, millions | seconds | peak MB | predicted, ms |")
    print(f"| --- |{' ---: |' * 5}")
    for name, command in _LARGEST.items():
        if only not in name:
            continue
        runs = Runs()
        runs.add(command)
        summary = json.loads(runs.output)
        print(
            f"| {name} | {summary['ranks']:,} | {summary['transfers'] / 1e6:.1f} "
            f"| {runs.seconds:.0f} | {runs.peak_bytes / 1e6:,.0f} "
            f"| {summary['predicted_s'] * 1e3:,.3f} |",
            flush=True,
        )


def growth(only: str) -> None:
    print("\n| ten times the | from | seconds | times | peak MB | times |")
    print(f"| --- |{' ---: |' * 5}")
    for name, (line, ranks, network, count) in _GROWING.items():
        if only not in name:
            continue
        commands = {
            size: _replay(line.format(times * count), ranks, "machine.toml", network, *_SMALLER)
            for size, times in (("short", 1), ("long", 10))
        }
        short, long = take_turns(commands, ["short", "long", "short"]).values()
        print(
            f"| {name} | {count:,} | {short.seconds:.2f} | {long.seconds / short.seconds:.1f} "
            f"| {short.peak_bytes / 1e6:.0f} | {long.peak_bytes / short.peak_bytes:.2f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", metavar="TEXT", default="", help="the rows that have it")
    only = parser.parse_args().only
    with scratch_folder() as folder:
        Shape("torus", (100, 100, 100)).write(folder)
        largest(only)
        growth(only)


if __name__ == "__main__":
    main()
