"""Replays a 3D halo exchange with Foretrace and with SimGrid, each as a whole process.

Both get the same operations, the same torus and the same link figures. SimGrid runs its plain
max-min model, with its correction factors off, so the `flow` predictions should agree.
"""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent

# One run of SimGrid takes minutes, which evens out noise; ours take seconds, and need a median.
OUR_RUNS_A_ROUND = 3

MACHINE = """
[network]
topology = "torus"
shape = [{side}, {side}, {side}]
link = {{ latency = "500 ns", bandwidth = "10 GB/s" }}
# SimGrid's torus has no link between a node and its switch.
host_link = {{ latency = "0 ns", bandwidth = "1000 PB/s" }}

[mpi]
eager_limit = "64 KiB"
collectives.allreduce = "recursive-doubling"
"""
PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="torus" prefix="n" suffix="" radical="0-{last}" speed="1Gf" bw="10GBps" lat="500ns"
           sharing_policy="SPLITDUPLEX" topology="TORUS" topo_parameters="{side},{side},{side}"/>
</platform>
"""
SIMGRID_OPTIONS = (
    "smpi/allreduce:rdb",
    "network/model:CM02",
    "network/crosstraffic:0",
    "network/TCP-gamma:0",
    "smpi/async-small-thresh:65536",
    "smpi/send-is-detached-thresh:65536",
)


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    predicted_s: float


def measure(command: list[str], folder: Path, prediction: Callable[[str], float]) -> Run:
    environment = os.environ | {"FORETRACE_CACHE": str(folder / "cache")}
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if child.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{text[-2000:]}")
    return Run(seconds, usage.ru_maxrss * 1024, prediction(text))


def run_foretrace(folder: Path, network: str) -> Run:
    program = str(Path(sys.executable).with_name("foretrace"))
    command = [program, "replay", "otf2", "-m", "torus.toml", "--network", network, "--json"]
    return measure(command, folder, lambda text: json.loads(text[text.index("{") :])["predicted_s"])


def run_simgrid(folder: Path, ranks: int) -> Run:
    command = ["smpirun", "-np", str(ranks), "-platform", "torus.xml", "-hostfile", "hosts"]
    command += ["-replay", "simgrid.txt", *(f"--cfg={option}" for option in SIMGRID_OPTIONS)]
    return measure(
        command, folder, lambda text: float(re.findall(r"Simulation time (\S+)", text)[0])
    )


def prepare(folder: Path, side: int, steps: int) -> None:
    sources = [ROOT / "benchmarks/halo_traces.cpp", ROOT / "tracer/format/definitions_writer.cpp"]
    writer = folder / "halo_traces"
    subprocess.run(
        ["c++", "-std=c++20", "-O2", f"-I{ROOT}", *sources, "-lotf2", "-o", writer], check=True
    )
    subprocess.run([writer, folder, str(side), str(steps)], check=True)
    (folder / "torus.toml").write_text(MACHINE.format(side=side))
    (folder / "torus.xml").write_text(PLATFORM.format(side=side, last=side**3 - 1))
    (folder / "hosts").write_text("".join(f"n{rank}\n" for rank in range(side**3)))


def compare(folder: Path, ranks: int, rounds: int) -> dict[str, list[Run]]:
    runs: dict[str, list[Run]] = {"SimGrid": []}
    for _ in range(rounds):
        runs["SimGrid"].append(run_simgrid(folder, ranks))
        for network in ("flow", "analytic") * OUR_RUNS_A_ROUND:
            shutil.rmtree(folder / "cache", ignore_errors=True)
            for name in (f"{network}, with the import", network):
                runs.setdefault(name, []).append(run_foretrace(folder, network))
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=16, choices=(4, 8, 16, 32), help="of the cube")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if not shutil.which("smpirun"):
        sys.exit("smpirun is missing (Debian, Ubuntu: libsimgrid-dev)")
    ranks = options.side**3
    messages = ranks * options.steps * (6 + int(math.log2(ranks)))
    with tempfile.TemporaryDirectory() as scratch:
        prepare(Path(scratch), options.side, options.steps)
        runs = compare(Path(scratch), ranks, options.rounds)

    medians = {name: statistics.median(run.seconds for run in each) for name, each in runs.items()}
    rows = {
        name: {
            "seconds": medians[name],
            "messages_per_s": messages / medians[name],
            "speedup": medians["SimGrid"] / medians[name],
            "peak_mb": max(run.peak_bytes for run in each) / 1e6,
            "predicted_ms": each[0].predicted_s * 1e3,
        }
        for name, each in runs.items()
    }
    if options.json:
        print(json.dumps(rows, indent=2))
        return
    print(f"{ranks:,} ranks, {messages:,} messages\n")
    print("| replay | seconds | messages a second | times SimGrid | peak MB | predicted ms |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, row in rows.items():
        print("| {} | {:.2f} | {:,.0f} | {:.0f} | {:.0f} | {:.3f} |".format(name, *row.values()))


if __name__ == "__main__":
    main()
