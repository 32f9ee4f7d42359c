"""Measures memory tracing: its cost beside native runs and cachegrind, its misses beside
cachegrind's, and sampled traces beside exact ones. Times are of whole commands."""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

from benchmarks import kernels
from benchmarks.cachegrind import cachegrind_command, cachegrind_misses
from benchmarks.kernels import FORETRACE, LEVELS, Kernel, record, run, seconds_of
from foretrace import open_trace
from foretrace.replay import Geometry, count_misses

GEOMETRIES = ("32768:8:64", "49152:12:64", "1048576:16:128")
LAST = "33554432:16:64"
SAMPLED_CACHES = (
    *("32KiB:8:64", "256KiB:8:64", "1MiB:16:64", "32MiB:16:64", "64KiB:4:128", "8MiB:16:256"),
    *("256KiB:full:4096", "8MiB:full:4096"),
)
POWERS_OF_TWO = {
    "matmul": (256, 256),
    "transpose": (1024, 4),
    "jacobi": (2048, 2),
    "heat": (128, 4),
}
# More would take over half an hour.
_KERNELS_TRACED = 14


def overhead(chosen: list[Kernel], folder: Path) -> None:
    """Of a build that can be traced, while it is not."""
    ratios = {}
    for kernel in chosen:
        programs = [kernel.build(folder, build) for build in ("pass", "clang")]
        rounds = [[seconds_of([each, *kernel.runs[1]]) for each in programs] for _ in range(15)]
        ours, plain = map(min, zip(*rounds, strict=True))
        ratios[kernel.name] = ours / plain
    print(", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()))
    print(f"Untraced over plain: geometric mean {statistics.geometric_mean(ratios.values()):.3f}.")


def speed(chosen: list[Kernel], folder: Path) -> None:
    """The kernels take turns: one at the sizes of L1 and L3, the next at those of L2 and RAM."""
    print(
        "| kernel | native, s | sampled / native | exact and profile / cachegrind | B a reference |"
    )
    print(f"| --- |{' ---: |' * 4}")
    all_sampled, all_exact = [], []
    for nth, kernel in enumerate(chosen):
        program, plain = kernel.build(folder), kernel.build(folder, "clang")
        rows = []
        for size, passes in kernel.runs[nth % 2 :: 2]:
            # Long enough that starting Python does not dominate.
            longer = [size, 2 * passes]
            native = min(seconds_of([plain, *longer]) for _ in range(2))
            once = ("--once", "--memory")
            sampled = seconds_of(record(folder / "run", [program, *longer], *once, "sampled"))
            exact = seconds_of(record(folder / "run", [program, *longer], *once, "exact"))
            exact += seconds_of([FORETRACE, "reuse", folder / "run"])
            peer = cachegrind_command([plain, *longer], GEOMETRIES[0], LAST, folder / "out")
            references = json.loads(run([FORETRACE, "reuse", folder / "run", "--json"]).stdout)
            stored = (folder / "run/memory/0.0.ftm").stat().st_size / references["references"]
            rows.append((native, sampled / native, exact / seconds_of(peer), stored))
        native, sampled, exact, stored = map(statistics.geometric_mean, zip(*rows, strict=True))
        all_sampled.append(sampled)
        all_exact.append(exact)
        print(
            f"| {kernel.name} | {native:.2f} | {sampled:.1f} | {exact:.2f} | {stored:.2g} |",
            flush=True,
        )
    means = [statistics.geometric_mean(each) for each in (all_sampled, all_exact)]
    print(f"| geometric mean | | {means[0]:.2f} | {means[1]:.2f} | |")


def misses(chosen: list[Kernel], folder: Path) -> None:
    """The same binary runs under both tools."""
    print(f"| misses, % from cachegrind's | {' | '.join(GEOMETRIES)} |\n| --- |{' ---: |' * 3}")
    for kernel in chosen:
        program = kernel.build(folder)
        size, passes = kernel.runs[2]
        for sizes in filter(None, [(size, max(passes // 10, 1)), POWERS_OF_TWO.get(kernel.name)]):
            run(record(folder / "run", [program, *sizes], "--once", "--memory", "exact"))
            trace = open_trace(folder / "run")
            cells = []
            for shape in GEOMETRIES:
                theirs = cachegrind_misses([program, *sizes], shape, LAST, folder / "out")
                ours = count_misses(trace, Geometry.parse(shape), "simulate")
                cells.append(f"{100 * (ours / theirs - 1):+.2f}")
            print(f"| {kernel.name} {sizes[0]} | {' | '.join(cells)} |", flush=True)


def sampling(chosen: list[Kernel], folder: Path) -> None:
    errors: dict[str, list[tuple[float, str]]] = {"sdcm": [], "simulate": []}
    for kernel in chosen:
        program = kernel.build(folder)
        runs = dict(
            zip(LEVELS, [(n, max(passes // 8, 1)) for n, passes in kernel.runs], strict=True)
        )
        if kernel.name in POWERS_OF_TWO:
            runs["2^n"] = (POWERS_OF_TWO[kernel.name][0], 4 * POWERS_OF_TWO[kernel.name][1])
        for level, sizes in runs.items():
            for mode in ("exact", "sampled"):
                run(record(folder / mode, [program, *sizes], "--once", "--memory", mode))
            traces = [open_trace(folder / mode) for mode in ("exact", "sampled")]
            for text in SAMPLED_CACHES:
                cache = Geometry.parse(text)
                # For a fully associative cache, the two methods are one.
                for method in ["sdcm"] if "full" in text else errors:
                    exact, sampled = (
                        count_misses(trace, cache, method)
                        / trace.table("reuse", line=cache.line)["references"].sum()
                        for trace in traces
                    )
                    errors[method].append((abs(sampled - exact), f"{kernel.name} {level} {text}"))
    for method, found in errors.items():
        worst = ", ".join(f"{error:.3f} ({case})" for error, case in sorted(found)[:-4:-1])
        mean = statistics.fmean(error for error, _ in found)
        print(f"{method}: {len(found)} miss ratios, off by {mean:.4f} on average; worst {worst}")


def main() -> None:
    parts = {each.__name__: each for each in (overhead, speed, misses, sampling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help=f"by default, the first {_KERNELS_TRACED}")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name, part in parts.items():
        if options.only in {None, name}:
            with tempfile.TemporaryDirectory() as scratch:
                # An empty cache of profiles, and the tools built before anything is timed.
                os.environ["FORETRACE_CACHE"] = scratch
                program = kernels.KERNELS[0].build(Path(scratch))
                run(record(Path(scratch, "run"), [program, 1, 1]))
                part(
                    kernels.chosen(options.kernels, kernels.KERNELS[:_KERNELS_TRACED]),
                    Path(scratch),
                )
            print()


if __name__ == "__main__":
    main()
