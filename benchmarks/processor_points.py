"""Published runs on other processors, and the shorter runs that are recorded for them.

Each program brackets the part that its own timer covers with MPI_Pcontrol. docs/accuracy.md says
what else the programs need.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from benchmarks.cluster_points import FOLDER

_HUGE_PAGES = "node.pages.size=2MiB"


@dataclass(frozen=True)
class Run:
    """A run to record. `inputs` are files for its working folder."""

    name: str
    command: tuple[object, ...]
    ranks: int = 1
    threads: int = 1
    inputs: Mapping[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Point:
    group: str
    run: Run
    machine: str
    settings: tuple[str, ...]
    measured_s: float
    """The published time for as much work as the recorded run does."""
    variant: str = ""


_GRIND = re.compile(
    r"-s (\d+) .*?cpu-freq=(\d+).*?MPI tasks += +(\d+).*?\( *([\d.]+) overall", re.DOTALL
)
# A rank takes about 1 KiB for each element.
_MOST_ELEMENTS = 6_000_000
_CLOCKS_GHZ = (1.0, 1.4, 2.6, 3.0)


def lulesh_runs(file: Path) -> Iterator[tuple[int, float, int, float]]:
    for size, kilohertz, ranks, seconds in _GRIND.findall(file.read_text()):
        yield int(size), int(kilohertz) / 1e6, int(ranks), float(seconds)


def fritz(programs: Path) -> Iterator[Point]:
    folder = FOLDER / "fritz-spr" / "lulesh"
    runs = [run for file in sorted(folder.glob("node_size*")) for run in lulesh_runs(file)]
    by_clock = lulesh_runs(folder / "clock_size150_1ranks.txt")
    runs += (run for run in by_clock if run[1] in _CLOCKS_GHZ)
    for size, gigahertz, ranks, seconds in runs:
        if ranks > 27 or ranks * size**3 > _MOST_ELEMENTS:
            continue
        cycles = 20 if size == 30 else 3
        command = (programs / "lulesh", "-q", "-b", 0, "-c", 0, "-s", size, "-i", cycles + 1)
        yield Point(
            "Fritz, LULESH",
            Run(f"lulesh-{size}-{ranks}", command, ranks),
            "sapphire-rapids",
            (f"node.clock={gigahertz}GHz", _HUGE_PAGES),
            seconds * cycles / 300,
            f"{gigahertz} GHz",
        )


# The share of class B's timed operations that each program is built to do. Those of FT and MG
# include some set-up, so theirs come from the counts for each function.
_NPB = {"BT": 2 / 200, "CG": 2 / 75, "EP": 1 / 32, "FT": 0.146, "IS": 1, "LU": 0.016, "MG": 0.219}
_CLOVER = """*clover
 state 1 density=0.2 energy=1.0
 state 2 density=1.0 energy=2.5 geometry=rectangle xmin=0.0 xmax=5.0 ymin=0.0 ymax=0.6
 x_cells=7680
 y_cells=1152
 xmax=10.0
 ymax=3.0
 initial_timestep=0.04
 max_timestep=0.04
 end_step=2
*endclover
"""
_TEA = """*tea
state 1 density=100.0 energy=0.0001
state 2 density=0.1 energy=25.0 geometry=rectangle xmin=0.0 xmax=1.0 ymin=1.0 ymax=2.0
x_cells=2000
y_cells=2000
xmax=10.0
ymax=10.0
initial_timestep=0.004
end_step=1
max_iters=20
use_cg
eps 1.0e-15
use_c_kernels
*endtea
"""
# The CG iterations of tea_bm_5e_2.in, as counted in a whole run.
_TEA_ITERATIONS = 20_534
_NEUTRAL = """source xpos=0.45 ypos=0.45 width=0.1 height=0.1
problem_0 density=1.0e-30 energy=1.0 xpos=0.0 ypos=0.0 width=1.0 height=1.0
nparticles 2880
initial_energy 1.0e6
dt 1.0e-7
nx 4000
ny 4000
iterations 1
visit_dump 0
"""
_NEUTRAL_DOMAIN = "width 1.0\nheight 1.0\ndepth 1.0\nmax_dt 1.0e-2\nsim_end 10.0\n"


def grace(programs: Path) -> Iterator[Point]:
    folder = FOLDER / "grace"

    def points(
        group: str,
        command: tuple[object, ...],
        share: float,
        seconds: Mapping[int, float],
        inputs: Mapping[str, str] | None = None,
    ) -> Iterator[Point]:
        for threads, time in seconds.items():
            if threads in {1, 16, 72} and not pd.isna(time):
                whole = (programs / str(command[0]), *command[1:])
                run = Run(f"{command[0]}-{threads}", whole, 1, threads, inputs or {})
                yield Point(f"Grace, {group}", run, "grace", (), time * share)

    for kernel, _, one, full in pd.read_csv(folder / "npb.csv").to_numpy():
        yield from points("NPB", (kernel.lower(),), _NPB[kernel], {1: one, 72: full})
    group = "mini-applications"
    clover, tea = (
        dict(pd.read_csv(folder / f"{name}.csv").to_numpy(object))
        for name in ("cloverleaf", "tealeaf")
    )
    yield from points(group, ("cloverleaf",), 0.3 * 2 / 87, clover, {"clover.in": _CLOVER})
    yield from points(group, ("tealeaf",), 20 / _TEA_ITERATIONS, tea, {"tea.in": _TEA})
    table = pd.read_csv(folder / "four-processors.csv").query("arch == 'grace'")
    ends = {row[1]: {1: row[4], 72: row[5]} for row in table.to_numpy()}
    bude = ("minibude", "--deck", programs / "bm1", "-p", 32, "-n", 4608, "-i", 1)
    yield from points(group, bude, 4608 / 65536 / 100, ends["minibude"])
    files = {"stream.params": _NEUTRAL, "../arch.params": _NEUTRAL_DOMAIN}
    files |= {path.name: path.read_text() for path in programs.glob("*.cs")}
    files["problems/neutral.tests"] = ""
    yield from points(group, ("neutral", "stream.params"), 2880 / 1e6, ends["neutral"], files)


# Each stencil's radius, and its folder in INSPECT.
_STENCILS = {
    "star1": (1, "r1/homogeneous/star/constant"),
    "star2": (2, "r2/homogeneous/star/constant"),
    "star3": (3, "r3/homogeneous/star/constant"),
    "box": (1, "r1/heterogeneous/box/constant"),
    "variable": (1, "r1/heterogeneous/star/variable"),
}
_EDGES = (30, 60, 100, 200, 300)
# The presets of the same cores, at INSPECT's fixed clocks, with the L3 of one NUMA domain. Where a
# preset is of another chip or mode, the bandwidths of L3 and the memory are those of the `load`
# benchmark in INSPECT's machine file.
_INSPECTED = {
    "HaswellEP_E5-2695v3_CoD": ("Haswell", "haswell-2s", "2.3GHz", "17920KiB", (27.88, 12.79)),
    "BroadwellEP_E5-2697_CoD": ("Broadwell", "broadwell-2s", "2.3GHz", "23040KiB", (28.75,)),
    "SkylakeSP_Gold-6148": ("Skylake", "cascadelake-2s", "2.4GHz", "28160KiB", (24.42, 14.32)),
}


def inspect(clone: Path, program: Path) -> Iterator[Point]:
    for own, (core, preset, clock, cache, loads) in _INSPECTED.items():
        settings = ["node.turbo=[]", f"node.clock={clock}", f"node.caches.L3.size={cache}"]
        for level, rate in zip(("caches.L3", "memory"), loads, strict=False):
            settings.append(f"node.{level}.bandwidth={rate}GB/s")
        for name, (radius, folder) in _STENCILS.items():
            file = clone / "stencils/3D" / folder / "double" / own / "results.csv"
            if not file.exists():
                continue
            rates = pd.read_csv(file, index_col="N^3")["Benchmark MLUPs"]
            for edge in _EDGES:
                updates = (edge - 2 * radius) ** 3
                sweeps = max(50_000_000 // updates, 2)
                run = Run(f"{name}-{edge}", (program, name, edge, sweeps))
                seconds = sweeps * updates / rates[edge] / 1e6
                yield Point(f"{core}, stencils", run, preset, (*settings, _HUGE_PAGES), seconds)
