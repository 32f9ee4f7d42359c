"""Predicts published runs on other processors from recordings on this host, with the timing run
and without it."""

import argparse
import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks import kernels
from benchmarks.processor_points import Point, Run, fritz, grace, inspect
from benchmarks.turns import ROOT, scratch_folder
from foretrace import Machine, load_machine, open_trace, predict

_WAYS = ("with a timing run", "model alone")


def _record(run: Run, recording: Path) -> None:
    launcher = ["mpirun.openmpi", "--oversubscribe", "--bind-to", "none", "-n", run.ranks]
    threads = {"OMP_NUM_THREADS": str(run.threads)}
    command = kernels.record(recording, [*launcher, *run.command], "--memory", "sampled")
    with scratch_folder() as scratch:
        (folder := scratch / "run").mkdir()
        for name, text in run.inputs.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        words, environment = map(str, command), os.environ | threads
        subprocess.run([*words], cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)


def _rows(point: Point, recordings: Path, source: Machine) -> Iterator[dict[str, object]]:
    print(point.group, point.run.name, point.variant, file=sys.stderr, flush=True)
    if not (recording := recordings / point.run.name).exists():
        _record(point.run, recording)
    trace, machine = open_trace(recording), load_machine(point.machine, point.settings)
    assert trace.manifest
    for way in _WAYS:
        trace.manifest.timed = way == _WAYS[0]
        summary = predict(trace, machine, source=source if trace.is_timed else None).summary
        about = {"group": point.group, "run": point.run.name, "variant": point.variant, "way": way}
        times = {key: summary[key] for key in ("low_s", "predicted_s", "high_s")}
        yield {**about, "measured_s": point.measured_s, **times}


def _print_table(points: pd.DataFrame) -> None:
    points = points.assign(
        error=100 * (points["predicted_s"] / points["measured_s"] - 1),
        holds=points["measured_s"].between(points["low_s"], points["high_s"]),
        width=points["high_s"] / points["low_s"],
    )
    print(
        "| predicted | runs | points | mean error, % | bias, % | worst, % | in the range, % "
        f"| the range's ends apart |\n| --- | --- |{' ---: |' * 6}"
    )
    for way, own in points.groupby("way", sort=False):
        for name, rows in [*own.groupby("group", sort=False), ("**all**", own)]:
            errors = rows["error"]
            print(
                f"| {way} | {name} | {len(rows)} | {errors.abs().mean():.1f} "
                f"| {errors.mean():+.0f} | {max(errors, key=abs):+.0f} "
                f"| {100 * rows['holds'].mean():.0f} | {rows['width'].median():.2f} |"
            )


def _stencil_program(folder: Path) -> Path:
    flags = ["-O3", "-ffast-math", "-march=x86-64-v3"]
    kernels.run(
        ["mpicc.openmpi", *flags, ROOT / "benchmarks/stencils.c", "-o", folder / "stencils"]
    )
    return folder / "stencils"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, required=True, help="a calibration of this host")
    parser.add_argument("--programs", type=Path, help="a folder with LULESH, NPB and the others")
    parser.add_argument("--inspect", type=Path, help="your clone of RRZE-HPC/INSPECT")
    parser.add_argument("--recordings", type=Path, help="a folder that keeps them for the next run")
    parser.add_argument("--only", default="", help="a part of a group's or a run's name")
    parser.add_argument("--points", type=Path, metavar="FILE.csv", help="to list every point")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        kept = (options.recordings or stack.enter_context(scratch_folder())).absolute()
        kept.mkdir(exist_ok=True)
        points: list[Point] = []
        if options.programs:
            points += [*fritz(options.programs.absolute()), *grace(options.programs.absolute())]
        if options.inspect:
            points += inspect(options.inspect, _stencil_program(kept))
        chosen = [each for each in points if options.only in f"{each.group} {each.run.name}"]
        if not chosen:
            parser.error("no run is chosen; give --programs or --inspect")
        source = load_machine(options.source)
        rows = pd.DataFrame(row for each in chosen for row in _rows(each, kept, source))
    if options.points:
        rows.to_csv(options.points, index=False)
    _print_table(rows)


if __name__ == "__main__":
    main()
