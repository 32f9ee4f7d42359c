"""Traces Debian's LAMMPS, Quantum ESPRESSO and HPCC as they are, beside cachegrind.

Each runs on one rank, because cachegrind also counts the misses of MPI's own work.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

from benchmarks import kernels, transports
from benchmarks.cachegrind import cachegrind_command, data_misses
from foretrace import load_machine, open_trace, predict
from foretrace.replay.machine.geometry import Geometry
from foretrace.replay.prediction.misses import count_misses

_CACHE = "32768:8:64"
_LAUNCHER = ("mpirun.openmpi", "-n", "1", "--bind-to", "none")
_SILICON = """&control
 pseudo_dir='/usr/share/espresso/pseudo', outdir='.', disk_io='none'
/
&system
 ibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc={cutoff}
/
&electrons
/
ATOMIC_SPECIES
 Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
 Si 0 0 0
 Si 0.25 0.25 0.25
K_POINTS automatic
 {points} {points} {points} 1 1 1
"""


def espresso(folder: Path, cutoff: int, points: int) -> list[str]:
    """The ground state of silicon, with a cutoff in Ry and `points` cubed k-points."""
    (folder / "silicon.in").write_text(_SILICON.format(cutoff=cutoff, points=points))
    return ["pw.x", "-i", "silicon.in"]


def _programs(folder: Path) -> dict[str, list[str]]:
    return {
        "LAMMPS": transports.lammps(folder, "melt", {"run": "run 500"}),
        "Quantum ESPRESSO": espresso(folder, 50, 4),
        "HPCC": transports.hpcc(folder, Ps=1, Qs=1),
    }


def _row(name: str, program: list[str], source: Path) -> str:
    run, counts = Path("run"), Path("cachegrind.out")
    native = kernels.seconds_of([*_LAUNCHER, *program])
    theirs = kernels.seconds_of(
        [*_LAUNCHER, *cachegrind_command(program, _CACHE, "1048576:16:64", counts)]
    )
    ours = kernels.seconds_of(kernels.record(run, [*_LAUNCHER, *program], "--memory", "sampled"))
    trace = open_trace(run)
    misses = count_misses(trace, Geometry.parse(_CACHE), "simulate") / data_misses(counts)
    summary = predict(trace, load_machine(source), with_range=False).summary
    shares = (1 - (summary["unmatched_share"] or 0), summary["explained_share"] or 0)
    cells = [f"{native:.1f}", f"{ours / theirs:.2f}", f"{100 * (misses - 1):+.1f}"]
    return f"| {name} | {' | '.join([*cells, *(f'{100 * each:.0f}' for each in shares)])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, help="a calibration of this host; by default, new")
    source = parser.parse_args().source
    source = source and source.absolute()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        if not source:
            kernels.run([kernels.FORETRACE, "calibrate", "-o", source := Path("host.toml")])
        programs = _programs(Path())
        # This builds the recorder and the Valgrind tool, if they are not in the cache folder.
        kernels.run(kernels.record(Path("run"), [*_LAUNCHER, "hpcc"], "--memory", "sampled"))
        print(
            "| program | native, s | record / cachegrind | misses, % | paired, % | explained, % |"
        )
        print("| --- |" + " ---: |" * 5)
        for name, program in programs.items():
            print(_row(name, program, source), flush=True)


if __name__ == "__main__":
    main()
