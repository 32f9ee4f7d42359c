"""Measures the error of `foretrace extrapolate` at 16 times the largest recorded work.

Each kernel is recorded at four sizes that fit one cache, and predicted, from calibration alone, at
a size that does not.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks import kernels
from benchmarks.compute import calibrated_beside
from foretrace import extrapolate, open_trace, predict
from foretrace.studies.scaling.extrapolated import describe

# The recorded sizes, the target, and the passes. The largest recorded size has about 400 KiB.
PLANS = {
    "stream": ((5000, 8000, 12000, 17000), 272000, 600),
    "matmul": ((100, 140, 180, 220), 556, None),
    "black_scholes": ((2500, 4000, 6000, 8500), 136000, 50),
    "chase": ((2000, 3000, 4500, 6400), 102400, 100),
    "sort": ((15000, 24000, 36000, 50000), 645000, 4),
    "transpose": ((84, 108, 132, 164), 656, 400),
    "spmv": ((700, 1100, 1600, 2400), 38400, 800),
    "jacobi": ((82, 106, 130, 162), 642, 1200),
    "heat": ((18, 22, 26, 30), 74, 900),
    "seidel": ((120, 150, 190, 226), 900, 120),
    "fft": ((2048, 4096, 8192, 16384), 262144, 40),
    "nbody": ((4000, 6000, 9000, 12800), 204800, 300),
    "histogram": ((15000, 24000, 36000, 50000), 800000, 120),
    "particles": ((7000, 11000, 16000, 24000), 384000, 250),
    "gradient": ((4000, 6000, 9000, 12800), 204800, 600),
    "tridiagonal": ((4000, 6000, 9000, 12800), 204800, 150),
    "lookup": ((15000, 24000, 36000, 50000), 800000, 1200),
    "lattice": ((38, 48, 60, 72), 282, 2000),
    "forces": ((1200, 2000, 3000, 4200), 67200, 80),
    "alignment": ((170, 220, 270, 320), 1280, 60),
    "breadth": ((5000, 8000, 12000, 17000), 272000, 40),
    "convolve": ((15000, 24000, 36000, 50000), 800000, 250),
    "paths": ((120, 150, 190, 226), 904, 1000),
    "join": ((8000, 12000, 18000, 25000), 400000, 40),
    "coarsen": ((52, 68, 84, 100), 400, 500),
    "radix": ((15000, 24000, 36000, 50000), 800000, 160),
    "assemble": ((4000, 6000, 9000, 12800), 204800, 400),
    "rates": ((5000, 8000, 12000, 17000), 272000, 120),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="by default, all")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    chosen = kernels.chosen(options.kernels)
    errors = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        programs = {kernel.name: kernel.build(folder) for kernel in chosen}

        def command(name: str, size: int) -> list[object]:
            return [programs[name], size, PLANS[name][2] or size]

        large = [command(name, PLANS[name][1]) for name in programs]
        host, times = calibrated_beside(large, folder, options.rounds)
        print("| kernel | from | to | measured, ms | predicted | error, % | its estimate |")
        print(f"| --- |{' ---: |' * 6}")
        for name, measured in zip(programs, times, strict=True):
            sizes, target, _ = PLANS[name]
            for size in sizes:
                place = folder / f"run{size}"
                kernels.run(
                    kernels.record(place, command(name, size), "--memory", "sampled", "--once")
                )
            series = [(n, open_trace(folder / f"run{n}")) for n in sizes]
            found = describe(predict(extrapolate(series, size=target), host))
            errors.append(100 * (found["predicted_s"] / min(measured) - 1))
            print(
                f"| {name} | {sizes[-1]:,} | {target:,} | {1e3 * min(measured):.0f} | "
                f"{1e3 * found['predicted_s']:.0f} | {errors[-1]:+.0f} | "
                f"{100 * found['error']:.0f} |",
                flush=True,
            )
    sizes_of = [abs(error) for error in errors]
    print(f"\nMean {statistics.fmean(sizes_of):.1f} %, worst {max(sizes_of):.0f} %.")


if __name__ == "__main__":
    main()
