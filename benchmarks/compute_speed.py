"""Times first replays of memory traces, with their ranges, beside the smallest one."""

import argparse
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from benchmarks import kernels
from benchmarks.turns import ROOT, scratch_folder, take_turns

_THREADS = ROOT.parent / "shared/faults/threads.c"
_CLOVER = """*clover
 state 1 density=0.2 energy=1.0
 state 2 density=1.0 energy=2.5 geometry=rectangle xmin=0.0 xmax=5.0 ymin=0.0 ymax=2.0
 x_cells=960
 y_cells=960
 xmax=10.0
 ymax=10.0
 initial_timestep=0.04
 max_timestep=0.04
 end_step=87
*endclover
"""


def _built(source: Path, *flags: str) -> Path:
    mpi = [
        kernels.run(["mpicc.openmpi", f"--showme:{part}"]).stdout for part in ("compile", "link")
    ]
    program = Path(source.stem).absolute()
    kernels.run(
        [kernels.FORETRACE, "cc", "-O2", *flags, source, *" ".join(mpi).split(), "-o", program]
    )
    return program


def _on(ranks: int, program: Path) -> list[object]:
    return ["mpirun.openmpi", "--oversubscribe", "--bind-to", "none", "-n", ranks, program]


def _commands(cloverleaf: Path | None) -> dict[str, Sequence[object]]:
    triad = _built(ROOT / "benchmarks/triad.c")
    commands: dict[str, Sequence[object]] = {
        "smallest": [_built(kernels.SAMPLES / "stream.c"), 100, 1],
        **{f"triad on {ranks} ranks": _on(ranks, triad) for ranks in (4, 64, 96)},
    }
    if _THREADS.exists():
        commands["threads.c on 2 × 2 threads"] = _on(2, _built(_THREADS, "-fopenmp"))
    if cloverleaf:
        Path("clover.in").write_text(_CLOVER)
        commands["CloverLeaf on 4 ranks"] = ["env", "OMP_NUM_THREADS=1", *_on(4, cloverleaf)]
    return commands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cloverleaf", type=Path, help="your build of CloverLeaf_ref")
    cloverleaf = parser.parse_args().cloverleaf
    cloverleaf = cloverleaf and cloverleaf.absolute()
    os.environ["OMP_NUM_THREADS"] = "2"
    with scratch_folder() as scratch:
        replays = {}
        for nth, (name, command) in enumerate(_commands(cloverleaf).items()):
            kernels.run(kernels.record(scratch / str(nth), command, "--memory", "sampled"))
            replays[name] = [kernels.FORETRACE, "replay", scratch / str(nth), "-m", "genoa"]
        os.environ["FORETRACE_CACHE"] = str(cache := scratch / "cache")
        runs = take_turns(replays, [*replays] * 5, lambda: shutil.rmtree(cache, ignore_errors=True))
    print("| first replay | seconds | of the smallest |\n| --- | ---: | ---: |")
    for name, each in runs.items():
        print(f"| {name} | {each.seconds:.2f} | {each.seconds / runs['smallest'].seconds:.1f} |")


if __name__ == "__main__":
    main()
