"""Repeats the experiment of the paper behind `amm`: its three programs at its sizes, on this host.

The last column is the time of the references alone, if each took just the first cache's latency.
`amm` adds up at least that much, whatever the hit rates and the other costs are.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import kernels
from benchmarks.compute import measure

# Each size, with as many passes or rows as take some hundredths of a second.
_RUNS = {
    "stream.c": [(size, 40_000_000 // size) for size in (10_000, 20_000, 30_000, 40_000)],
    "matmul.c": [(size, 100_000_000 // size**2) for size in (25, 50, 100, 200)],
    "black_scholes.cpp": [(size, 2_000_000 // size) for size in (16, 32, 64, 128)],
}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        runs: list[tuple[str, list[object]]] = []
        for source, sizes in _RUNS.items():
            for level in ("-O0", "-O2"):
                program = Path(scratch, f"{source}{level}")
                driver = "c++" if source.endswith(".cpp") else "cc"
                build = [kernels.FORETRACE, driver, level, kernels.SAMPLES / source]
                kernels.run([*build, "-o", program, "-lm"])
                runs += [(f"{Path(source).stem} {level}", [program, *each]) for each in sizes]
        cases = measure(runs, Path(scratch), rounds=9)
    print("| error in % | `overlap` | `amm` | L1 latencies alone |\n| --- |" + " ---: |" * 3)
    for name in dict.fromkeys(case.name for case in cases):
        own = [case for case in cases if case.name == name]
        errors = ([case.error(model) for case in own] for model in ("overlap", "amm", "latencies"))
        cells = [f"{min(each):+,.0f} to {max(each):+,.0f}" for each in errors]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
