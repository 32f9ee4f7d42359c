"""The demo: records the stencil sample, finds its bottleneck, and predicts how it scales."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from foretrace.analysis.scaling import write_scaling_page
from foretrace.base.errors import ForetraceError
from foretrace.base.output import check_replaceable, staged
from foretrace.replay import Plan, Result, Target, load_machine, open_trace
from foretrace.studies.executor import Executor, Progress
from foretrace.studies.repeats import quietly
from foretrace.studies.reporting import Targets, report_content
from foretrace.studies.scaling.curve import Question, scaling_curves
from foretrace.studies.scaling.recording import folder_of
from foretrace.tracer.compiler import compiler_command
from foretrace.tracer.record import record
from foretrace.tracer.toolchain.mpi import Mpi, named_mpi
from foretrace.tracer.toolchain.runtime import runtime_library
from foretrace.tracer.toolchain.tools import run_tool

_SOURCE = "stencil.c"
_MACHINES = ("archer2", "lumi", "fritz")
# The points on a side of the grid, and the ranks. The last run is the one that the report explains.
_RUNS = ((800, 4), (1600, 4), (1200, 9), (2400, 9), (3200, 16))
_STEPS, _LARGE_SIZE, _LARGE_STEPS, _NODES = 20, 24_000, 1000, (1, 4, 16, 64)


class Demo(NamedTuple):
    results: list[Result]
    report: Path
    curves: dict[str, Any]
    """What `foretrace scale --json` prints."""
    curves_page: Path


def _step(text: str) -> None:
    print(f"== {text}", file=sys.stderr, flush=True)


def _launcher(mpi: Mpi, ranks: int) -> list[str]:
    words = [str(mpi.launcher()), "-n", str(ranks)]
    if mpi.family == "openmpi":
        words += ["--oversubscribe", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]
    return words


def run_demo(folder: Path, progress: Progress) -> Demo:
    """Runs the demo in `folder`."""
    mpi = named_mpi(None)
    check_replaceable(folder, "folder of an earlier demo", _SOURCE)
    source, program = folder / _SOURCE, folder / "stencil"
    # An existing copy of the sample is kept, because the user may have edited it.
    if not source.exists():
        sample = resources.files("foretrace.samples").joinpath(_SOURCE).read_bytes()
        with staged(folder) as draft:
            draft.mkdir()
            (draft / _SOURCE).write_bytes(sample)

    _step(f"Compiling {source} with the Foretrace pass")
    flags = ["-O2", *mpi.compile_flags, str(source), "-o", str(program), *mpi.link_flags, "-lm"]
    with ThreadPoolExecutor() as pool:
        # On first use, the recorder library is built in parallel with the LLVM pass.
        recorder = pool.submit(runtime_library, mpi)
        run_tool(compiler_command("clang", flags))
        recorder.result()

    _step(f"Recording {len(_RUNS)} small runs, on up to {_RUNS[-1][1]} ranks")
    recordings = [folder / "series" / folder_of(run) for run in _RUNS]
    for (size, ranks), recording in zip(_RUNS, recordings, strict=True):
        command = [*_launcher(mpi, ranks), str(program), str(size), str(_STEPS)]
        # The model alone times the loops, so the demo says the same on a busy laptop.
        with quietly():
            if status := record(command, recording, force=True, memory="sampled", once=True):
                raise ForetraceError(f"{program} ended with status {status}")

    _step(f"Explaining {recordings[-1]} on {', '.join(_MACHINES)}")
    machines, trace = [*map(load_machine, _MACHINES)], open_trace(recordings[-1])
    report, page = folder / "report.html", folder / "scaling.html"
    content = report_content([trace], [], Targets(machines), "brief", Executor(progress))
    content.write(report, progress)

    _step(f"Scaling a grid of {_LARGE_SIZE:,} points a side to {_NODES[-1]} nodes")
    sized = tuple((size, str(path)) for (size, _), path in zip(_RUNS, recordings, strict=True))
    plan = Plan(sized, target=Target(_LARGE_SIZE, steps=(_STEPS, _LARGE_STEPS)))
    curves = scaling_curves(Question(plan, machines, _NODES), None, progress, _step)
    write_scaling_page(_SOURCE, curves, page, is_weak=False)
    return Demo(content.results, report, curves, page)
