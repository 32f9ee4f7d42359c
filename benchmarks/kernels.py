"""The kernels that the memory benchmarks run, each at sizes from the first cache to the memory."""

import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.turns import ROOT

SAMPLES = ROOT / "samples"
FORETRACE = str(Path(sys.executable).with_name("foretrace"))
# Valgrind 3.19 cannot read DWARF 5.
_OLD_DEBUG_FORMAT = ("-gdwarf-4", "-g1")
# The commands for C and for C++.
BUILDS: dict[str, list[tuple[str, ...]]] = {
    "pass": [(FORETRACE, driver, "-O2") for driver in ("cc", "c++")],
    "clang": [(driver, "-O2") for driver in ("clang-19", "clang++-19")],
    "gcc": [(driver, "-O3", "-march=x86-64-v3") for driver in ("gcc", "g++")],
}
# The data takes about 20 KiB, 400 KiB, 8 MiB and 100 MiB or more.
LEVELS = ("L1", "L2", "L3", "RAM")


@dataclass(frozen=True)
class Kernel:
    source: str
    runs: tuple[tuple[int, int], ...]
    """The size and the passes for each level."""

    @property
    def name(self) -> str:
        return Path(self.source).stem

    def build(self, folder: Path, build: str = "pass") -> Path:
        compiler = BUILDS[build][self.source.endswith(".cpp")]
        program = folder / f"{self.name}-{build}"
        run([*compiler, *_OLD_DEBUG_FORMAT, SAMPLES / self.source, "-o", program, "-lm"])
        return program


KERNELS = (
    Kernel("stream.c", ((850, 300000), (17000, 12000), (350000, 500), (10000000, 8))),
    Kernel("matmul.c", ((30, 600000), (130, 24000), (600, 1000), (2100, 30))),
    Kernel("black_scholes.cpp", ((400, 20000), (8500, 1000), (170000, 50), (4000000, 2))),
    Kernel("kernels/chase.c", ((320, 500000), (6400, 8000), (130000, 80), (2000000, 1))),
    Kernel("kernels/sort.c", ((2500, 2000), (50000, 80), (1000000, 3), (12000000, 1))),
    Kernel("kernels/transpose.c", ((36, 400000), (160, 12000), (724, 300), (3000, 5))),
    Kernel("kernels/spmv.c", ((120, 400000), (2400, 16000), (50000, 600), (1500000, 6))),
    Kernel("kernels/jacobi.c", ((36, 600000), (160, 24000), (724, 1000), (4000, 10))),
    Kernel("kernels/heat.c", ((11, 500000), (29, 20000), (80, 700), (250, 10))),
    Kernel("kernels/seidel.c", ((50, 40000), (226, 2000), (1020, 100), (5000, 3))),
    Kernel("kernels/fft.c", ((1024, 30000), (16384, 1200), (262144, 40), (4194304, 1))),
    Kernel("kernels/nbody.c", ((640, 100000), (12800, 5000), (260000, 250), (6000000, 8))),
    Kernel("kernels/histogram.c", ((2500, 80000), (50000, 4000), (1000000, 100), (25000000, 1))),
    Kernel("kernels/particles.c", ((1200, 100000), (24000, 5000), (500000, 200), (10000000, 5))),
    Kernel("kernels/gradient.c", ((640, 200000), (12800, 10000), (260000, 450), (6000000, 8))),
    Kernel("kernels/tridiagonal.c", ((640, 50000), (12800, 2500), (260000, 120), (5000000, 4))),
    Kernel("kernels/lookup.c", ((2500, 3000), (50000, 2000), (1000000, 1200), (16000000, 500))),
    Kernel("kernels/lattice.c", ((16, 1000000), (71, 40000), (324, 1500), (1400, 30))),
    Kernel("kernels/forces.c", ((200, 30000), (4200, 1200), (87000, 60), (1500000, 4))),
    Kernel("kernels/alignment.c", ((70, 20000), (320, 1000), (1450, 50), (6000, 3))),
    Kernel("kernels/breadth.c", ((850, 22000), (17000, 1000), (350000, 30), (5000000, 1))),
)
MORE_KERNELS = (
    Kernel("kernels/convolve.c", ((2500, 80000), (50000, 4000), (1000000, 200), (20000000, 6))),
    Kernel("kernels/paths.c", ((50, 300000), (226, 16000), (1020, 800), (4500, 20))),
    Kernel("kernels/join.c", ((1250, 20000), (25000, 1000), (500000, 30), (7000000, 1))),
    Kernel("kernels/coarsen.c", ((22, 160000), (100, 8000), (458, 400), (2000, 12))),
    Kernel("kernels/radix.c", ((2500, 60000), (50000, 3000), (1000000, 120), (15000000, 4))),
    Kernel("kernels/assemble.c", ((600, 120000), (12800, 6000), (260000, 300), (5000000, 10))),
    Kernel("kernels/rates.c", ((850, 40000), (17000, 2000), (350000, 100), (6000000, 5))),
)
EVERY_KERNEL = KERNELS + MORE_KERNELS


def run(command: Sequence[object]) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr[-2000:]}")
    return done


def seconds_of(command: Sequence[object]) -> float:
    """The whole process, from start to end."""
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def record(folder: Path, command: Sequence[object], *options: str) -> list[object]:
    return [FORETRACE, "record", "-o", folder, "--force", *options, "--", *command]


def chosen(names: Sequence[str], by_default: Sequence[Kernel] = EVERY_KERNEL) -> list[Kernel]:
    if unknown := sorted({*names} - {kernel.name for kernel in EVERY_KERNEL}):
        sys.exit(f"there is no kernel {unknown[0]}")
    return [kernel for kernel in EVERY_KERNEL if kernel.name in names] or [*by_default]
