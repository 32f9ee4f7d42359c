"""Measures the compute models' error, from calibration alone.

The rounds of the calibration and the runs of the kernels take turns, so that both meet the same
spells of a noisy host. A model describes a core that nothing disturbs, so its error is against
each kernel's fastest run; the error against the median is given too.
"""

import argparse
import os
import statistics
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks import kernels
from benchmarks.kernels import LEVELS
from foretrace import load_machine, open_trace, predict
from foretrace.replay import Machine
from foretrace.studies.calibration.machine_file import Calibration
from foretrace.studies.calibration.node import calibrate_node
from foretrace.tracer.probes.library import pinned

MODELS = ("overlap", "amm")


@dataclass(frozen=True)
class Case:
    name: str
    measured: list[float]
    predicted: dict[str, float]

    def error(self, model: str, *, median: bool = False) -> float:
        truth = statistics.median(self.measured) if median else min(self.measured)
        return 100 * (self.predicted[model] / truth - 1)


def calibrated_beside(
    commands: list[list[object]], folder: Path, rounds: int
) -> tuple[Machine, list[list[float]]]:
    """This host's machine, and the seconds of each command in each round."""
    times: dict[int, list[float]] = defaultdict(list)

    def run_all(_round: int) -> None:
        with pinned(min(os.sched_getaffinity(0))):
            for nth, command in enumerate(commands):
                times[nth].append(kernels.seconds_of(command))

    Calibration(calibrate_node(rounds, run_all)).write(folder / "host.toml")
    return load_machine(folder / "host.toml"), list(times.values())


def measure(runs: list[tuple[str, list[object]]], folder: Path, rounds: int) -> list[Case]:
    host, times = calibrated_beside([command for _, command in runs], folder, rounds)
    recordings = [
        kernels.record(folder / str(nth), command, "--memory", "sampled", "--once")
        for nth, (_, command) in enumerate(runs)
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(kernels.run, recordings))
    cases = []
    for nth, ((name, _), measured) in enumerate(zip(runs, times, strict=True)):
        trace = open_trace(folder / str(nth))
        seconds = {
            model: predict(trace, host, compute=model, with_range=False).summary["predicted_s"]
            for model in MODELS
        }
        latency_s = host.spec.node.caches[0].latency.seconds(host.spec.node.clock)
        seconds["latencies"] = latency_s * trace.table("reuse")["references"].sum()
        cases.append(Case(name, measured, seconds))
    return cases


def print_errors(cases: list[Case], sizes: tuple[str, ...]) -> None:
    print(f"| error in %: overlap (amm) | {' | '.join(sizes)} |\n| --- |{' ---: |' * len(sizes)}")
    for name in dict.fromkeys(case.name for case in cases):
        own = [case for case in cases if case.name == name]
        cells = [f"{case.error('overlap'):+.0f} ({case.error('amm'):+,.0f})" for case in own]
        print(f"| {name} | {' | '.join(cells)} |")

    print("\n| model | mean error in % | worst |\n| --- | ---: | ---: |")
    for model, median in (("overlap", False), ("overlap", True), ("amm", False)):
        errors = [abs(case.error(model, median=median)) for case in cases]
        name = f"{model}, against the median run" if median else model
        print(f"| {name} | {statistics.fmean(errors):,.1f} | {max(errors):,.0f} |")
    spread = statistics.fmean(statistics.median(c.measured) / min(c.measured) - 1 for c in cases)
    print(f"\nThe median run was {100 * spread:.0f} % slower than the fastest, on average.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="by default, all")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--build", choices=kernels.BUILDS, default="pass")
    parser.add_argument("--programs", type=Path, help="a folder of programs to run instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        runs: list[tuple[str, list[object]]] = []
        if options.programs:
            runs = [(each.name, [each.absolute()]) for each in sorted(options.programs.iterdir())]
        else:
            for kernel in kernels.chosen(options.kernels):
                program = kernel.build(Path(scratch), options.build)
                runs += [(kernel.name, [program, *sizes]) for sizes in kernel.runs]
        cases = measure(runs, Path(scratch), options.rounds)
    print_errors(cases, ("as built",) if options.programs else LEVELS)


if __name__ == "__main__":
    main()
