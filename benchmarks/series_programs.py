"""The applications that `benchmarks.scaling` extrapolates, and the runs of each that it records."""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import kernels, transports

Run = tuple[int, int]
"""A size and a number of ranks."""

_CLOVER = """*clover
 state 1 density=0.2 energy=1.0
 state 2 density=1.0 energy=2.5 geometry=rectangle xmin=0.0 xmax=5.0 ymin=0.0 ymax=2.0
 x_cells={size}
 y_cells={size}
 xmin=0.0
 ymin=0.0
 xmax=10.0
 ymax=10.0
 initial_timestep=0.04
 timestep_rise=1.5
 max_timestep=0.04
 end_time=15.5
 end_step=12
*endclover
"""
_TEA = """*tea
state 1 density=100.0 energy=0.0001
state 2 density=0.1 energy=25.0 geometry=rectangle xmin=0.0 xmax=1.0 ymin=1.0 ymax=2.0
state 3 density=0.1 energy=0.1 geometry=rectangle xmin=1.0 xmax=6.0 ymin=1.0 ymax=2.0
state 4 density=0.1 energy=0.1 geometry=rectangle xmin=5.0 xmax=6.0 ymin=1.0 ymax=8.0
state 5 density=0.1 energy=0.1 geometry=rectangle xmin=5.0 xmax=10.0 ymin=7.0 ymax=8.0
x_cells={size}
y_cells={size}
xmin=0.0
ymin=0.0
xmax=10.0
ymax=10.0
initial_timestep=0.004
end_step=10
tl_max_iters=10000
tl_use_cg
tl_eps 1.0e-15
profiler_on
*endtea
"""
_BLAST = """cstop 20
meshtype rect
meshparams {size} {size} 1.0 1.0
subregion 0.0 1.0 0.0 0.025
rinitsub 1.0
einitsub 12.569
bcx 0.0 1.0
bcy 0.0 1.0
ssmin 0.1
q1 0.1
q2 1.0
dtinit 2.5e-6
chunksize 512
"""
_SILICON = """&control
 pseudo_dir='/usr/share/espresso/pseudo', outdir='.', disk_io='none'
/
&system
 ibrav=1, celldm(1)=10.2, nat=8, ntyp=1, ecutwfc={size}
/
&electrons
/
ATOMIC_SPECIES
 Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
 Si 0 0 0
 Si 0 0.5 0.5
 Si 0.5 0 0.5
 Si 0.5 0.5 0
 Si 0.25 0.25 0.25
 Si 0.25 0.75 0.75
 Si 0.75 0.25 0.75
 Si 0.75 0.75 0.25
K_POINTS automatic
 2 2 2 1 1 1
"""
_BOXES = {8: (2, 2, 2), 12: (3, 2, 2), 27: (3, 3, 3), 64: (4, 4, 4), 96: (6, 4, 4)}


def _reading(name: str, deck: str, *command: str) -> Callable[[int, int], list[str]]:
    def prepare(size: int, _ranks: int) -> list[str]:
        Path(name).write_text(deck.format(size=size))
        return list(command)

    return prepare


def _lulesh(size: int, _ranks: int) -> list[str]:
    return f"lulesh2.0 -b 0 -c 0 -s {size} -i 20".split()


def _comd(size: int, ranks: int) -> list[str]:
    x, y, z = _BOXES[ranks]
    return f"CoMD-mpi -i {x} -j {y} -k {z} -x {size} -y {size} -z {size} -N 5 -n 5".split()


def _melt(size: int, _ranks: int) -> list[str]:
    changes = {"region": f"region box block {f'0 {size} ' * 3}", "run": "run 40"}
    return transports.lammps(Path(), "melt", changes)


@dataclass(frozen=True)
class Program:
    name: str
    command: Callable[[int, int], list[str]]
    """Writes the input for a size and ranks into the working folder, and returns the command."""
    series: tuple[Run, ...]
    large: tuple[Run, ...] = ()
    """Runs with at least 8 times the work of any in the series."""
    threads: int = 1

    def recorded(self, run: Run, programs: Path, recordings: Path) -> Path:
        """Returns the run's recording, and makes it if it is missing. The file beside it says how
        many seconds that took."""
        size, ranks = run
        folder = recordings.absolute() / f"{self.name}-{size}-{ranks}"
        if folder.with_name(f"{folder.name}.seconds").exists():
            return folder
        settings = [f"PATH={programs.absolute()}:{os.environ['PATH']}", "OMP_WAIT_POLICY=passive"]
        settings += [f"{name}_NUM_THREADS={self.threads}" for name in ("OMP", "OPENBLAS")]
        launcher = f"mpirun.openmpi --oversubscribe --bind-to none -n {ranks}".split()
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            command = [*launcher, *self.command(size, ranks)]
            options, start = ("--memory", "sampled"), time.monotonic()
            kernels.run(["env", *settings, *kernels.record(folder, command, *options)])
        folder.with_name(f"{folder.name}.seconds").write_text(f"{time.monotonic() - start:.1f}")
        return folder


PROGRAMS = {
    each.name: each
    for each in (
        Program("LULESH", _lulesh, ((24, 1), (12, 8), (18, 8), (24, 8), (16, 27), (24, 27))),
        Program(
            "CloverLeaf",
            _reading("clover.in", _CLOVER, "clover_leaf"),
            ((480, 4), (960, 4), (720, 12), (960, 16), (1200, 24)),
            ((3456, 64), (3840, 96)),
        ),
        Program(
            "TeaLeaf",
            _reading("tea.in", _TEA, "tea_leaf"),
            ((100, 4), (200, 4), (300, 4), (240, 9), (400, 12)),
            threads=2,
        ),
        Program(
            "FFT",
            lambda size, _: ["fft2d", str(size), "4"],
            ((256, 4), (512, 4), (512, 8), (1024, 8), (1024, 16)),
            ((4096, 64), (4096, 128)),
        ),
        Program(
            "PENNANT",
            _reading("blast.pnt", _BLAST, "pennant", "blast.pnt"),
            ((120, 4), (240, 4), (180, 9), (240, 16), (360, 24)),
            ((1024, 64), (1200, 96)),
        ),
        Program(
            "CoMD", _comd, ((16, 8), (20, 8), (20, 12), (18, 27), (24, 27)), ((48, 64), (60, 96))
        ),
        Program(
            "LAMMPS", _melt, ((12, 8), (16, 8), (16, 12), (15, 27), (21, 27)), ((42, 64), (48, 96))
        ),
        Program(
            "pw.x",
            _reading("silicon.in", _SILICON, "pw.x", "-i", "silicon.in"),
            ((15, 4), (30, 4), (20, 8), (20, 16), (30, 24)),
            ((120, 64),),
        ),
    )
}
