"""The accuracy benchmark's cases beyond a change of transport."""

import statistics
from pathlib import Path

from benchmarks import kernels, transports
from benchmarks.rounds import Calibrated, Observed, Ratios, observe, seconds_on, timed
from benchmarks.transports import launcher
from foretrace import extrapolate, open_trace, predict
from foretrace.replay import Machine
from foretrace.studies.calibration.machine_file import Calibration
from foretrace.studies.calibration.node import calibrate_node

Programs = dict[str, list[str]]

# Four ranks share two cores here, so the rate is low enough for the cores to keep up.
_BOTTLENECK = "100mbit"
_SMALL_SIDES, _LARGE_SIDE, _STEPS = (130, 170, 210, 250), 3000, 300


def _measured(rounds: list[Observed]) -> str:
    seconds = Ratios(each.seconds for each in rounds)
    return f"{1e3 * seconds.median:,.0f} | ±{100 * seconds.spread:.0f}"


def _error(rounds: list[Observed], machine: Machine, network: str = "flow") -> Ratios:
    return Ratios(seconds_on(each.recording, machine, network) / each.seconds for each in rounds)


def _interleaved(
    programs: Programs, rounds: int, probed: list[str], target: list[str], source: list[str]
) -> tuple[dict[str, list[Observed]], Machine]:
    """The source's ranks share cores."""
    found: dict[str, list[Observed]] = {name: [] for name in programs}
    calibrated = Calibrated(probed)
    for nth in range(rounds):
        calibrated.take_turn()
        for name, program in transports.in_round(programs, nth).items():
            found[name].append(
                observe(nth, target + program, source + program, name, cpu_clock=True)
            )
    return found, calibrated.machine


def one_core(programs: Programs, rounds: int) -> None:
    two, one = launcher("shm"), launcher("shm", cores=1)
    found, machine = _interleaved(programs, max(rounds // 3, 1), two, two, one)
    print("| from one core to two | measured, ms | spread, % | error, % | no change |")
    print(f"| --- |{' ---: |' * 4}")
    for name, own in found.items():
        same = Ratios(open_trace(x.recording).info()["duration_s"] / x.seconds for x in own)
        print(f"| {name} | {_measured(own)} | {_error(own, machine)} | {same} |")
    print(flush=True)


def contention(programs: Programs, rounds: int) -> None:
    """Calibrated with two ranks, and recorded on shared memory."""
    steps = {"stencil": ["512", "400"], "fft2d": ["256", "10"], "wavefront": ["32", "100", "2"]}
    chosen = {name: [programs[name][0], *words] for name, words in steps.items()}
    pair, four = (launcher("tbf", ranks, rate=_BOTTLENECK) for ranks in (2, 4))
    found, machine = _interleaved(chosen, max(rounds // 4, 1), pair, four, launcher("shm", 4))
    print("| four ranks, one bottleneck | measured, ms | spread, % | `flow`, % | `analytic` |")
    print(f"| --- |{' ---: |' * 4}")
    for name, own in found.items():
        errors = " | ".join(str(_error(own, machine, model)) for model in ("flow", "analytic"))
        print(f"| {name} | {_measured(own)} | {errors} |")
    print(flush=True)


def whole_chain(_programs: Programs, rounds: int) -> None:
    source = kernels.SAMPLES / "stencil.c"
    compiler = f"OMPI_CC={kernels.FORETRACE}-cc"
    kernels.run(["env", compiler, "mpicc.openmpi", "-O2", "-g", source, "-o", "traced", "-lm"])

    def stencil(transport: str, side: int) -> list[str]:
        return [*launcher(transport), "./traced", str(side), str(_STEPS)]

    measured, series, tcp = [], [], Calibrated(launcher("tcp"))

    def take_turn(nth: int) -> None:
        measured.append(timed(stencil("tcp", _LARGE_SIDE)))
        tcp.take_turn()
        folders = {side: Path(f"chain-{nth}-{side}") for side in _SMALL_SIDES}
        for side, folder in folders.items():
            kernels.run(kernels.record(folder, stencil("shm", side), "--memory", "sampled"))
        series.append([(side, open_trace(folder)) for side, folder in folders.items()])

    node = calibrate_node(max(rounds // 4, 1), take_turn)
    host = Calibration(node, tcp.fit).machine()
    predicted = statistics.median(
        predict(extrapolate(each, size=_LARGE_SIDE), host, source=host).summary["predicted_s"]
        for each in series
    )
    truth = Ratios(measured)
    print(
        f"The whole chain, from sides of up to {_SMALL_SIDES[-1]} on shm to {_LARGE_SIDE:,} on "
        f"tcp: {1e3 * predicted:,.0f} ms for a measured {1e3 * truth.median:,.0f} ms "
        f"±{100 * truth.spread:.0f} %, an error of {100 * (predicted / truth.median - 1):+.1f} %."
    )


CASES = {"one-core": one_core, "contention": contention, "chain": whole_chain}
