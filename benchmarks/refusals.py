"""Times the refusal of wrong and huge inputs under a memory cap, beside the smallest replay."""

import argparse
import resource
import shlex
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks.kernels import FORETRACE, SAMPLES
from benchmarks.turns import scratch_folder

MEMORY_CAP = 2 * 10**9
_JOB = "[JOB_NAME] a\n[NID_LIST] {}\n[MOTIF] {}\n"
_SWEEP = 'jobs = [{{ motifs = ["Barrier"], ranks = {} }}]\nmachines = ["hopper"]\n{}\n'
_FILES = {
    "nodes.txt": _JOB.format("0-16777215", "Barrier"),
    "ranks.txt": _JOB.format("0-1", "Barrier") + "[RANKS] 999999999",
    "nan.txt": _JOB.format("0-1", "Compute compute=nan"),
    "grid.toml": _SWEEP.format(
        2, "[vary]\n" + "".join(f"a{n} = [1, 2, 3, 4]\n" for n in range(40))
    ),
    "seeds.toml": _SWEEP.format(2, "seeds = 1000000000000"),
    "none.toml": _SWEEP.format(0, ""),
    "cost.toml": _SWEEP.format(2, "cost.switch = nan"),
    "large.toml": "#" * 2**21,
    "deep.toml": "a = " + "[" * 100_000,
    "negative.map": "0\n-1\n",
    "long.map": "0\n" * 10_000_000,
}
GOOD = "replay --motif Barrier --ranks 2 -m hopper"
# Each with a word of its message.
CASES = {
    f"{GOOD} --set 'network.link.bandwidth=0 GB/s'": "network.link.bandwidth",
    f"{GOOD} --set 'network.link.latency=-1 us'": "network.link.latency",
    f"{GOOD} --set 'mpi.overhead=1e999 s'": "mpi.overhead",
    f"{GOOD} --set node.compute_scale=nan": "node.compute_scale",
    f"{GOOD} --set 'node.caches.L1.size=1 PiB'": "2^28 lines",
    f"{GOOD} --set network.shape=[99999,99999,99999]": "limit",
    f"{GOOD} --placement negative.map": "negative.map:2",
    f"{GOOD} --placement long.map": "long.map:3",
    f"{GOOD} --placement /dev/zero": "limit",
    f"{GOOD} --seed -1": "--seed",
    "machine tinis --set network.shape=9999,9999:9999,9999:9999": "limit",
    "machine slingshot --set network.shape=[1,100000,1,2]": "limit",
    "machine hopper --set network.graph=/dev/zero": "limit",
    "machine large.toml": "limit",
    "machine deep.toml": "limit",
    "replay --motif Barrier --ranks 0 -m hopper": "--ranks",
    "replay --motif Barrier --ranks 99999999999999999999 -m hopper": "ranks",
    "replay --motif Alltoall --ranks 16777216 -m hopper": "too few nodes",
    "replay --motif 'Halo3D shuffled=1' --ranks 16777216 -m hopper": "too few nodes",
    "replay --motif Allgatherv --ranks 16777216 -m hopper": "too few nodes",
    "replay --motif 'Halo3D pex=1073741824 pey=1073741824' --ranks 8 -m hopper": "ranks",
    "replay --motif 'PingPong bytes=1e99' --ranks 2 -m hopper": "bytes",
    "replay --motif 'PingPong iterations=0' --ranks 2 -m hopper": "iterations",
    "replay --motif 'PingPong iterations=99999999999' --ranks 2 -m hopper": "iterations",
    "replay --motif 'Compute compute=10000s iterations=1000000000' --ranks 2 -m hopper": "13 days",
    f"replay {shlex.quote(str(SAMPLES / 'cannon.py'))} --ranks 16777216 -m hopper": "limit",
    "replay nodes.txt -m hopper": "nodes.txt:2",
    "replay ranks.txt -m hopper": "ranks.txt:4",
    "replay nan.txt -m hopper": "nan.txt:3",
    "report nan.txt -m hopper": "nan.txt:3",
    "stress nan.txt -- mpirun": "nan.txt:3",
    "sweep grid.toml": "limit",
    "sweep seeds.toml": "seeds",
    "sweep none.toml": "ranks",
    "sweep cost.toml": "cost.switch",
    "reuse run --cache 1PiB:8:64": "--cache",
    "reuse run --cache 32K:0:64": "--cache",
    "info run --window nan:": "--window",
    "extrapolate 1=a 2=b 3=c --to inf": "--to",
    "calibrate --rounds 0": "--rounds",
    "validate --runs 1000000 -- true": "--runs",
}


def write_files(folder: Path) -> None:
    for name, text in _FILES.items():
        (folder / name).write_text(text)


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


def _seconds(case: str) -> float:
    command = [str(FORETRACE), *shlex.split(case)]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap_memory)
    seconds = time.perf_counter() - start
    if bool(done.returncode) != (case in CASES) or CASES.get(case, "") not in done.stderr:
        raise SystemExit(f"{case}: {done.stderr}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, cases = parser.parse_args().rounds, [GOOD, *CASES]
    with scratch_folder() as folder:
        write_files(folder)
        runs = [[_seconds(case) for case in cases] for _ in range(rounds)]
    good, *times = map(statistics.median, zip(*runs, strict=True))
    slowest = sorted(zip(times, CASES, strict=True), reverse=True)[:5]
    print("| command | seconds | times the first |\n| --- | ---: | ---: |")
    median = statistics.median(times), f"the median of {len(times)} refusals"
    for seconds, case in [(good, GOOD), median, *slowest]:
        print(f"| {case} | {seconds:.2f} | {seconds / good:.2f} |")


if __name__ == "__main__":
    main()
