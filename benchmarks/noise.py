"""Records programs again and again on busy cores, to see whether findings and the gate repeat.

As many processes as there are cores copy memory in bursts throughout.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import foretrace
from benchmarks import kernels
from benchmarks.recording import MELT
from foretrace.studies.gate.gate import compare_builds

_HOG = """
import random, time
data = bytearray(64 << 20)
while True:
    for _ in range(random.randrange(1, 10)):
        data = data[:]
    time.sleep(random.random() / 20)
"""
_MEMORY, _ONCE = ("--memory", "sampled"), ("--memory", "sampled", "--once")
_LIMIT = 0.005


@contextlib.contextmanager
def busy_cores() -> Iterator[None]:
    hogs = [subprocess.Popen([sys.executable, "-c", _HOG]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def built(name: str, compiler: str, *flags: str) -> str:
    source = Path(__file__).with_name("planted.c")
    kernels.run(
        ["env", f"OMPI_CC={compiler}", "mpicc.openmpi", "-O2", "-g", *flags, source, "-o", name]
    )
    return f"./{name}"


def recorded(name: str, ranks: int, program: Sequence[str], *options: str) -> foretrace.Trace:
    command = ["mpirun.openmpi", "--oversubscribe", "-n", str(ranks), *program]
    kernels.run(kernels.record(Path(name), command, *options))
    return foretrace.open_trace(name)


def has_imbalance(run: foretrace.Trace | foretrace.Result) -> bool:
    found = foretrace.explain(run, effort="brief").table("findings")
    return bool(
        found["kind"].eq("imbalance").any() or found["finding"].str.contains("imbalance,").any()
    )


def imbalances(machine: foretrace.Machine, rounds: int) -> None:
    print("| program | ranks | memory trace | imbalance in the prediction | as recorded |")
    print("| --- | ---: | --- | ---: | ---: |")
    program = built("binary", "cc")
    programs = {"balanced": [program, "0"], "10 % planted": [program, "10"], "LAMMPS melt": MELT}
    for name, words in programs.items():
        for ranks, options in [(4, ())] if words is MELT else [(2, ()), (4, ()), (2, _MEMORY)]:
            found = []
            for _ in range(rounds):
                trace = recorded("run", ranks, words, *options)
                result = foretrace.predict(trace, machine, with_range=False)
                found.append((has_imbalance(result), has_imbalance(trace)))
            counts = " | ".join(f"{sum(each)} of {rounds}" for each in zip(*found, strict=True))
            print(f"| {name} | {ranks} | {'yes' if options else 'no'} | {counts} |", flush=True)


def gate(machine: foretrace.Machine, rounds: int) -> None:
    print("\n| program | largest change by `compare` | by `replay` | more work: change | named |")
    print("| --- | ---: | ---: | ---: | ---: |")
    tracers = {"binary": "cc", "pass": kernels.FORETRACE + "-cc"}
    cases = {
        f"planted.c, {name}": [
            [built(name + more, compiler, f"-DMORE_WORK={more}"), "0", "100"] for more in "03"
        ]
        for name, compiler in tracers.items()
    }
    for name, (program, *others) in (cases | {"LAMMPS melt": [MELT]}).items():
        alike, replayed, slower = [], [], []
        for _ in range(rounds):
            base, new = (recorded(side, 4, program, *_ONCE) for side in ("base", "new"))
            alike.append(abs(compare_builds(base, new, machine, None).change))
            old, now = (foretrace.predict(each, machine, with_range=False) for each in (base, new))
            replayed.append(abs(now.summary["predicted_s"] / old.summary["predicted_s"] - 1))
            for other in others:
                slower.append(
                    compare_builds(base, recorded("new", 4, other, *_ONCE), machine, None)
                )
        named = sum(
            each.exceeds(_LIMIT) and each.causes[0]["function"] == "react" for each in slower
        )
        mean = statistics.mean(each.change for each in slower) if slower else 0
        more = f"{100 * mean:+.2f} % | {named} of {rounds}" if slower else " | "
        print(
            f"| {name} | {100 * max(alike):.2f} % | {100 * max(replayed):.2f} % | {more} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--machine", default="archer2")
    parser.add_argument("--only", choices=["imbalances", "gate"])
    options = parser.parse_args()
    machine = foretrace.load_machine(options.machine)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), busy_cores():
        for part in (imbalances, gate):
            if options.only in {None, part.__name__}:
                part(machine, options.rounds)


if __name__ == "__main__":
    main()
