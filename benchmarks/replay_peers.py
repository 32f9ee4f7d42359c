"""Replays the same traces with Foretrace and with SimGrid or LogGOPSim, each as a whole process."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import workloads
from benchmarks.kernels import FORETRACE
from benchmarks.peer_machines import Shape
from benchmarks.turns import Runs, on_one_core, scratch_folder, take_turns
from foretrace import load_machine, open_trace
from foretrace.replay import export


@dataclass(frozen=True)
class Case:
    workload: str
    shape: Shape
    steps: int

    def __str__(self) -> str:
        return f"{self.workload}, {self.shape.topology} of {self.shape.nodes:,}"

    def write(self) -> None:
        workloads.write(Path.cwd(), self.workload, self.shape.nodes, self.steps)
        self.shape.write(Path.cwd(), shuffled=self.workload == "alltoall")


_TORUS, _SMALL = Shape("torus", (16, 16, 16)), Shape("torus", (4, 4, 4))
BESIDE_SIMGRID = (
    Case("halo", _TORUS, 20),
    Case("halo", Shape("fat tree", (16, 16, 16)), 20),
    Case("wavefront", _TORUS, 512),
    Case("alltoall", Shape("torus", (16, 8, 8)), 2),
    Case(workloads.LAMMPS, _SMALL, 3000),
)
BESIDE_LOGGOPSIM = (
    Case("halo", _TORUS, 540),
    Case("wavefront", _TORUS, 5530),
    Case("alltoall", _TORUS, 40),
    Case(workloads.LAMMPS, _SMALL, 43_200),
)

# The plain max-min model, without correction factors.
_SIMGRID_OPTIONS = (
    "smpi/allreduce:rdb",
    "network/model:CM02",
    "network/crosstraffic:0",
    "network/TCP-gamma:0",
    "smpi/async-small-thresh:65536",
    "smpi/send-is-detached-thresh:65536",
)
# LogGOPSim's times are whole numbers, so its unit here is 0.1 ns, the time of a byte. All its
# messages have one latency.
_TICKS_A_SECOND = 1e10
_LOGGOPSIM_OPTIONS = ("-L", 10_000, "-o", 0, "-g", 0, "-G", 1, "-O", 0, "-S", 65536, "-b")
_ONE_LATENCY = ("network.link.latency=0 ns", "network.host_link.latency=500 ns")


def _replay(network: str, *settings: str) -> list[object]:
    words: list[object] = [FORETRACE, "replay", "otf2", "-m", "machine.toml", "--json"]
    words += ["--network", network, "--placement", "placement"]
    return [*words, *(f"--set={setting}" for setting in settings)]


def _print_row(
    name: object, ours: Runs, one_core: Runs, theirs: list[Runs], their_prediction_s: float
) -> None:
    summary, seconds = json.loads(ours.output), sum(each.seconds for each in theirs)
    print(
        f"| {name} | {summary['transfers'] / 1e6:.1f} | {seconds:.1f} | {ours.seconds:.2f} "
        f"| {seconds / ours.seconds:.1f} | {seconds / one_core.seconds:.1f} "
        f"| {max(each.peak_bytes for each in theirs) / 1e6:,.0f} "
        f"| {ours.peak_bytes / 1e6:.0f} | {their_prediction_s * 1e3:.3f} "
        f"| {summary['predicted_s'] * 1e3:.3f} |",
        flush=True,
    )


def _print_head(peer: str, network: str) -> None:
    print(
        f"\n| `{network}` | messages, millions | {peer}, s | ours, s | ratio | on one core "
        f"| its MB | ours | its prediction, ms | ours |\n| --- |{' ---: |' * 9}"
    )


def beside_simgrid(case: Case, rounds: int) -> tuple[dict[str, Runs], float]:
    """The runs of both tools, and SimGrid's prediction."""
    case.write()
    # The import cache hashes a trace on each opening until its files are two seconds old.
    time.sleep(2.1)
    open_trace("otf2")
    simgrid = f"smpirun -np {case.shape.nodes} -platform platform.xml -hostfile hosts "
    simgrid += f"-replay simgrid.txt --cfg={' --cfg='.join(_SIMGRID_OPTIONS)} 2>&1"
    commands: dict[str, list[object]] = {"ours": _replay("flow"), "theirs": ["sh", "-c", simgrid]}
    commands["one core"] = on_one_core(commands["ours"])
    runs = take_turns(commands, ["ours", "ours", "theirs", "ours", "one core"] * rounds)
    predicted = re.findall(r"Simulation time (\S+)", runs["theirs"].output)[0]
    return runs, float(predicted)


def beside_loggopsim(case: Case, rounds: int, programs: Path) -> None:
    case.write()
    export(open_trace("otf2"), "goal", Path("goal"), load_machine("machine.toml"))
    subprocess.run(["sed", "-i", "/: calc [1-9]/s/$/0/", "goal"], check=True)
    ours = _replay("analytic", *_ONE_LATENCY)
    commands: dict[str, list[object]] = {
        "convert": [programs / "txt2bin", "-i", "goal", "-o", "binary"],
        "theirs": [programs / "LogGOPSim", "-f", "binary", *_LOGGOPSIM_OPTIONS],
        "import": ["sh", "-c", 'FORETRACE_CACHE=$(mktemp -d -p "$PWD") exec "$@"', "sh", *ours],
        "ours": ours,
    }
    commands |= {f"{name}, one core": on_one_core(commands[name]) for name in ("import", "ours")}
    order = ["import", "import, one core", "convert", "ours", "ours", "theirs", "ours"]
    runs = take_turns(commands, [*order, "ours, one core"] * rounds)
    ticks = re.findall(r"(?:finishing time at host|Host) \d+: (\d+)", runs["theirs"].output)
    predicted = max(map(int, ticks)) / _TICKS_A_SECOND
    _print_row(case, runs["ours"], runs["ours, one core"], [runs["theirs"]], predicted)
    both = [runs["convert"], runs["theirs"]]
    _print_row(
        "… with import and conversion", runs["import"], runs["import, one core"], both, predicted
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loggopsim", type=Path, metavar="FOLDER", help="that has txt2bin too")
    parser.add_argument("--peer", choices=("simgrid", "loggopsim"))
    parser.add_argument("--only", metavar="WORKLOAD", default="")
    parser.add_argument("--scale", type=float, default=1, help="of the number of steps")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    programs = options.loggopsim.absolute() if options.loggopsim else None

    def chosen(cases: tuple[Case, ...]) -> list[Case]:
        return [
            replace(case, steps=max(round(case.steps * options.scale), 1))
            for case in cases
            if options.only in str(case)
        ]

    if options.peer != "loggopsim":
        if not shutil.which("smpirun"):
            sys.exit("smpirun is missing (Debian, Ubuntu: libsimgrid-dev)")
        _print_head("SimGrid", "flow")
        for case in chosen(BESIDE_SIMGRID):
            with scratch_folder():
                runs, predicted = beside_simgrid(case, options.rounds)
            _print_row(case, runs["ours"], runs["one core"], [runs["theirs"]], predicted)
    if options.peer == "simgrid":
        return
    if not programs:
        print("LogGOPSim's rows need --loggopsim FOLDER.", file=sys.stderr)
        return
    _print_head("LogGOPSim", "analytic")
    for case in chosen(BESIDE_LOGGOPSIM):
        with scratch_folder():
            beside_loggopsim(case, options.rounds, programs)


if __name__ == "__main__":
    main()
