"""Prints congestion impacts beside Chester's, and rank extrapolation beside a real recording."""

import argparse
import statistics
import subprocess
from functools import partial
from pathlib import Path

from benchmarks.kernels import FORETRACE
from benchmarks.turns import ROOT, scratch_folder
from foretrace import extrapolate_ranks, load_machine, open_trace, open_workload, predict
from foretrace.studies.executor import Executor

# Table 6.7 of the thesis: measured, and by SST.
_TINIS = {
    "Sweep 1": (1.0068, 1.009),
    "Sweep 2": (1.0010, 1.006),
    "TeaLeaf 1": (1.0172, 1.001),
    "TeaLeaf 2": (1.0707, 1.001),
    "AllToAll 2K": (1.0157, 4.889),
    "AllToAll 4K": (1.0587, 4.133),
}


def _impacts(file: Path, network: str, seed: int) -> dict[str, float]:
    workload, machine = open_workload(file), load_machine("tinis")
    result = predict(
        workload, machine, network=network, placement="random", seed=seed, with_range=False
    )
    return {job["name"]: job["congestion_impact"] for job in result.summary["jobs"]}


def tinis(placements: int, iterations: int, network: str) -> None:
    text = (ROOT / "samples/workloads/tinis.txt").read_text()
    file = Path("tinis.txt")
    file.write_text(text.replace("KiB iterations=5", f"KiB iterations={iterations}"))
    runs = Executor().run(
        "", [partial(_impacts, file, network, seed) for seed in range(placements)]
    )
    print(f"| job | measured | SST | ours | its range | difference |\n| --- |{' ---: |' * 5}")
    for name, (measured, sst) in _TINIS.items():
        ours = [run[name] for run in runs]
        median = statistics.median(ours)
        print(
            f"| {name} | {measured:.3f} | {sst:.3f} | {median:.3f} "
            f"| {min(ours):.3f} to {max(ours):.3f} | {median - measured:+.3f} |",
            flush=True,
        )


def _record(ranks: int, side: int) -> str:
    launcher = ["mpirun", "--oversubscribe", "-n", str(ranks), "./stencil", str(side), "100"]
    command = [FORETRACE, "record", "--force", "--clock", "cpu", "-o", f"run{ranks}", "--"]
    subprocess.run([*command, *launcher], check=True, capture_output=True)
    return f"run{ranks}"


def more_ranks(rounds: int) -> None:
    source = ROOT / "samples/stencil.c"
    subprocess.run(["mpicc", "-O2", source, "-o", "stencil", "-lm"], check=True)
    machine = load_machine("hopper")
    print(
        "\n| side | messages and bytes | from 64 ranks, ms | extrapolated | each round's error, % |"
        " of compute alone |"
    )
    print(f"| ---: | --- |{' ---: |' * 4}")
    for side in (480, 1920, 3840):
        pairs = []
        for _ in range(rounds):
            *small, real = (open_trace(_record(ranks, side)) for ranks in (4, 9, 16, 64))
            jobs = real, extrapolate_ranks(small, 64)
            pairs.append([predict(job, machine, with_range=False).summary for job in jobs])
        alike = all(a[key] == b[key] for a, b in pairs for key in ("messages", "bytes"))
        times = [[each["predicted_s"] for each in pair] for pair in pairs]
        medians = (f"{1e3 * statistics.median(column):.1f}" for column in zip(*times, strict=True))
        errors = ", ".join(f"{100 * (ours / real - 1):+.0f}" for real, ours in times)
        compute = ", ".join(f"{100 * (b['compute_s'] / a['compute_s'] - 1):+.0f}" for a, b in pairs)
        print(
            f"| {side:,} | {'equal' if alike else 'differ'} | {' | '.join(medians)} | {errors} |"
            f" {compute} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("tinis", "ranks"))
    parser.add_argument("--placements", type=int, default=20)
    parser.add_argument("--iterations", type=int, default=5, help="of the AllToAll jobs")
    parser.add_argument("--network", choices=("flow", "packet"), default="flow")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with scratch_folder():
        if options.only != "ranks":
            tinis(options.placements, options.iterations, options.network)
        if options.only != "tinis":
            more_ranks(options.rounds)


if __name__ == "__main__":
    main()
