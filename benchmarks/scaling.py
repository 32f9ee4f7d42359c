"""Sets scaling curves from small recordings beside published runs, and beside large recordings.

--programs is a folder with lulesh2.0, clover_leaf, tea_leaf, CoMD-mpi, pennant and fft2d, built for
Open MPI. docs/accuracy.md says how. Recordings that are already in --recordings are used again.
"""

import argparse
import itertools
import json
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import kernels
from benchmarks.scaling_curves import Curve, fritz_and_swan, held_out
from benchmarks.series_programs import PROGRAMS, Program
from foretrace.studies.correction import FIGURES, Correction

_PARTS = ("published", "held-out", "recorded", "speed")
_MACHINES = ("archer2", "fritz", "lumi")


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


def published(bench: Bench, curves: Iterable[Curve]) -> None:
    print(
        "| curve | points | mean error, % | worst | ideal scaling, % | in range | any three "
        "runs, % | with both ends, % |"
    )
    print("| --- |" + " ---: |" * 7)
    tables = {}
    for curve in curves:
        name, counts = curve.name, ",".join(map(str, sorted(curve.seconds)))
        words = f"{curve.machine} {curve.run} --{curve.unit} {counts}".split()
        found = bench.ask("scale", *bench.series(PROGRAMS[curve.program]), *words)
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
    every = pd.concat(tables)
    print(
        f"\nAll points: {100 * every['error'].abs().mean():.1f} %, and ideal scaling "
        f"{100 * every['ideal_error'].abs().mean():.1f} %. The ranges hold "
        f"{100 * every['holds'].mean():.0f} %, "
        f"with ends {(every['high_s'] / every['low_s']).median():.2f} times apart in the median."
    )
    for name in (each for each in tables if each.startswith("TeaLeaf")):
        for key in ("real_s", "predicted_s"):
            print(f"{name}, {key}:", ", ".join(f"{each:.3g}" for each in tables[name][key]))
    print()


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
    for curve in fritz_and_swan():
        program = PROGRAMS[curve.program]
        if curve.name == "LULESH 30":
            continue
        series = bench.series(program)
        recording_s = sum(
            float(Path(f"{each.partition('=')[2]}.seconds").read_text()) for each in series
        )
        start = time.monotonic()
        bench.ask("scale", *series, *machines, *curve.run.split(), "--nodes", "1,2,4,8,16,32,64")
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
    curves = (partial(published, curves=each()) for each in (fritz_and_swan, held_out))
    parts: list[Callable[[Bench], None]] = [*curves, recorded, speed]
    for name, part in zip(_PARTS, parts, strict=True):
        if name in (options.parts or _PARTS):
            part(Bench(options.programs, options.recordings, options.source))


if __name__ == "__main__":
    main()
