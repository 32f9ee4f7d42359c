"""Replays the same jobs on one thread, on two threads and on two MPI processes."""

import json
import sys

from benchmarks.kernels import FORETRACE
from benchmarks.turns import Runs, scratch_folder

_JOBS = {
    "`packet`: Allreduce of 1 KiB on 32,768 ranks of `hopper`": (
        "Allreduce bytes=1KiB",
        "--ranks=32768 -m hopper --network=packet "
        "--set=mpi.collectives.allreduce=recursive-doubling",
    ),
    "`packet`: a halo step on 156,672 ranks of `hopper`": (
        "Halo3D bytes=512 compute=20us noise=2us",
        "--ranks=156672 -m hopper --network=packet",
    ),
    "`analytic`: 15 halo steps on 114,582 ranks of `astra`": (
        "Halo3D bytes=32KiB compute=1ms noise=12us iterations=15",
        "--ranks=114582 -m astra --network=analytic",
    ),
}
_START = ("PingPong", "--ranks=2 -m hopper")


def _run(line: str, options: str, *before: object, mpi: bool = False) -> Runs:
    """The peak memory is that of the largest process."""
    words = [FORETRACE, "replay", "--motif", line, *options.split(), "--no-range", "--json"]
    runs = Runs()
    runs.add([*before, *words, *["--mpi"] * mpi])
    return runs


def main() -> None:
    print(f"Start-up takes {_run(*_START).peak_bytes / 1e6:.0f} MB.\n")
    print(
        "| run | one thread, s | two threads, speed-up | two processes, speed-up "
        f"| one thread, MB | each process, MB |\n| --- |{' ---: |' * 5}"
    )
    for name, job in _JOBS.items():
        one, two = (_run(*job, "env", f"FORETRACE_WORKERS={count}") for count in (1, 2))
        split = _run(*job, "mpirun", "-n", 2, mpi=True)
        if not json.loads(one.output) == json.loads(two.output) == json.loads(split.output):
            sys.exit(f"{name}: the results differ")
        print(
            f"| {name} | {one.seconds:.1f} | {one.seconds / two.seconds:.2f} "
            f"| {one.seconds / split.seconds:.2f} | {one.peak_bytes / 1e6:.0f} "
            f"| {split.peak_bytes / 1e6:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    with scratch_folder():
        main()
