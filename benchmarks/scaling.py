"""Sets scaling curves from small recordings beside published runs, and beside large recordings.

--programs is a folder with lulesh2.0, clover_leaf, tea_leaf, CoMD-mpi, pennant and fft2d, built for
Open MPI. docs/accuracy.md says how. Recordings that are already in --recordings are used again.
"""

import argparse
import itertools
import json
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import kernels
from benchmarks.cluster_points import FOLDER
from benchmarks.processor_points import lulesh_runs
from benchmarks.series_programs import PROGRAMS, Program
from foretrace.studies.correction import FIGURES, Correction

_SWAN_NODES = (1, 2, 4, 8, 16, 32)
_PARTS = ("published", "recorded", "speed")
_MACHINES = ("archer2", "fritz", "lumi")


@dataclass(frozen=True)
class Curve:
    program: str
    options: str
    seconds: dict[int, float]
    """By nodes or ranks, whichever `options` ends with."""


def _published() -> Iterator[tuple[str, Curve]]:
    for size in (30, 60):
        files = sorted((FOLDER / "fritz-spr/lulesh").glob(f"cluster_size{size}*"))
        times = {ranks: seconds for file in files for *_, ranks, seconds in lulesh_runs(file)}
        yield (
            f"LULESH {size}",
            Curve("LULESH", f"-m fritz --size {size} --steps 20:300 --ranks", times),
        )
    # From UoB-HPC/benchmarks.
    clover = dict(zip(_SWAN_NODES, (9572, 4808, 2433, 1220, 623.4, 314.5), strict=True))
    yield "CloverLeaf", Curve("CloverLeaf", "-m swan --size 15360 --steps 12:2955 --nodes", clover)
    tea = dict(zip(_SWAN_NODES, (549.9, 266.1, 106.4, 17.05, 9.056, 6.729), strict=True))
    yield "TeaLeaf", Curve("TeaLeaf", "-m swan --size 4000 --nodes", tea)


@dataclass(frozen=True)
class Bench:
    programs: Path
    recordings: Path
    source: Path

    def series(self, program: Program) -> list[str]:
        return [
            f"{run[0]}={program.recorded(run, self.programs, self.recordings)}"
            for run in program.series
        ]

    def ask(self, *words: object) -> Any:
        return json.loads(
            kernels.run([kernels.FORETRACE, *words, "--source", self.source, "--json"]).stdout
        )


def _corrected(table: pd.DataFrame) -> dict[bool, list[float]]:
    """Returns the mean error of the other points for each choice of three measured points, by
    whether the three include the first and the last."""
    inputs, errors = table[[*FIGURES, "ranks"]], {True: list[float](), False: list[float]()}
    for given in itertools.combinations(table.index, 3):
        correction = Correction(inputs.loc[[*given]], table["real_s"][[*given]].tolist())
        others = table.drop([*given])
        found = [seconds for seconds, *_ in correction.apply(inputs.loc[others.index])]
        spans = given[0] == 0 and given[-1] == len(table) - 1
        errors[spans].append(float((found / others["real_s"] - 1).abs().mean()))
    return errors


def published(bench: Bench) -> None:
    print(
        "| curve | points | mean error, % | worst | ideal scaling, % | in range | any three "
        "runs, % | with both ends, % |"
    )
    print("| --- |" + " ---: |" * 7)
    tables = {}
    for name, curve in _published():
        counts = ",".join(map(str, sorted(curve.seconds)))
        found = bench.ask(
            "scale", *bench.series(PROGRAMS[curve.program]), *curve.options.split(), counts
        )
        table = pd.DataFrame(found["points"]).assign(
            real_s=[s for _, s in sorted(curve.seconds.items())]
        )
        ideal = (
            table["real_s"][0]
            * table["efficiency"]
            * table["predicted_s"]
            / table["predicted_s"][0]
        )
        tables[name] = table = table.assign(
            error=table["predicted_s"] / table["real_s"] - 1,
            ideal_error=ideal / table["real_s"] - 1,
            holds=table["real_s"].between(table["low_s"], table["high_s"]),
        )
        errors, corrected = 100 * table["error"].abs(), _corrected(table)
        print(
            f"| {name} | {len(table)} | {errors.mean():.1f} | "
            f"{100 * max(table['error'], key=abs):+.0f} | "
            f"{100 * table['ideal_error'].abs().mean():.1f} | {table['holds'].sum()} | "
            f"{100 * statistics.fmean(corrected[True] + corrected[False]):.1f} | "
            f"{100 * statistics.fmean(corrected[True]):.1f} |",
            flush=True,
        )
    every, tea = pd.concat(tables), tables["TeaLeaf"]["predicted_s"]
    print(
        f"\nAll points: {100 * every['error'].abs().mean():.1f} %, and ideal scaling "
        f"{100 * every['ideal_error'].abs().mean():.1f} %. The ranges hold "
        f"{100 * every['holds'].mean():.0f} %, "
        f"with ends {(every['high_s'] / every['low_s']).median():.2f} times apart in the median."
    )
    print("TeaLeaf:", ", ".join(f"{each:.3g}" for each in tea), "s.")
    print(
        "Its doublings gain",
        ", ".join(f"{each:.1f}" for each in (tea.shift() / tea)[1:]),
        "times.\n",
    )


def recorded(bench: Bench) -> None:
    print("| program | size | ranks | replay of its recording, ms | error, % | range, as factors |")
    print("| --- |" + " ---: |" * 5)
    for program in PROGRAMS.values():
        for size, ranks in program.large:
            folder = program.recorded((size, ranks), bench.programs, bench.recordings)
            real = bench.ask("replay", folder, "-m", "fritz")["predicted_s"]
            ours = bench.ask(
                "extrapolate", *bench.series(program), "--to", size, "--ranks", ranks, "-m", "fritz"
            )
            print(
                f"| {program.name} | {size:,} | {ranks} | {1e3 * real:.0f} | "
                f"{100 * (ours['predicted_s'] / real - 1):+.1f} | "
                f"{ours['low_s'] / real:.2f} to {ours['high_s'] / real:.2f} |",
                flush=True,
            )
    print()


def speed(bench: Bench) -> None:
    print("| series | recording, s | 21 points, s | ratio |\n| --- | ---: | ---: | ---: |")
    machines = [word for name in _MACHINES for word in ("-m", name)]
    for name, curve in _published():
        program = PROGRAMS[curve.program]
        if name == "LULESH 30":
            continue
        series = bench.series(program)
        recording_s = sum(
            float(Path(f"{each.partition('=')[2]}.seconds").read_text()) for each in series
        )
        start = time.monotonic()
        bench.ask(
            "scale", *series, *machines, *curve.options.split()[2:-1], "--nodes", "1,2,4,8,16,32,64"
        )
        took_s = time.monotonic() - start
        print(
            f"| {program.name} | {recording_s:.0f} | {took_s:.0f} | {took_s / recording_s:.2f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(_PARTS)}; by default, all")
    for option in ("--programs", "--recordings"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--source", type=Path, required=True, help="a calibration of this host")
    options = parser.parse_args()
    options.recordings.mkdir(parents=True, exist_ok=True)
    for name, part in zip(_PARTS, (published, recorded, speed), strict=True):
        if name in (options.parts or _PARTS):
            part(Bench(options.programs, options.recordings, options.source))


if __name__ == "__main__":
    main()
