"""Calibrates SimGrid's MPI model to the timings that ours is fitted to, and replays an export.

It gets all that its manual has for this: piecewise overheads of Send, Isend and Recv, piecewise
factors of latency and bandwidth, the protocols' thresholds, Open MPI's choice of collectives,
and a link that both directions share where they do.
"""

import itertools
import re
import subprocess
import tempfile
from pathlib import Path

from foretrace.replay import Trace, export
from foretrace.studies.calibration.timings import Series, Timings

_LATENCY_S, _BYTES_PER_S = 1e-6, 1e9
_PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1"><zone id="host" routing="Full">
  <host id="n0" speed="1Gf"/><host id="n1" speed="1Gf"/>
  <link id="way" bandwidth="{rate}Bps" latency="{latency}s" sharing_policy="{policy}"/>
  <route src="n0" dst="n1"><link_ctn id="way" {direction}/></route>
</zone></platform>
"""


def _lines(series: Series) -> list[tuple[int, float, float]]:
    """Above each size: a fixed time, and a time for each byte. Neither may be negative."""
    found = []
    for (low, at_low), (high, at_high) in itertools.pairwise(sorted(series.items())):
        per_byte = min(max((at_high - at_low) / (high - low), 0), at_high / high)
        found.append((low, at_high - per_byte * high, per_byte))
    return found


def _options(timings: Timings) -> list[str]:
    limit = timings.eager_limit or max(timings.one_way)
    # SimGrid charges the receive's overhead only for a message that was sent detached.
    receive = {size: time * (size <= limit) for size, time in timings.in_receive.items()}
    # Its three parts cannot overlap, so the overheads shrink where they would exceed the whole.
    shares = {
        size: min(time / (timings.in_send[size] + receive[size]), 1)
        for size, time in timings.one_way.items()
    }
    send = {size: share * timings.in_send[size] for size, share in shares.items()}
    receive = {size: share * receive[size] for size, share in shares.items()}
    rest = _lines({n: max(time - send[n] - receive[n], 0) for n, time in timings.one_way.items()})

    def overhead(series: Series) -> str:
        return ";".join(f"{size}:{fixed:.4g}:{each:.4g}" for size, fixed, each in _lines(series))

    latency = ";".join(f"{size}:{max(fixed, 1e-9) / _LATENCY_S:.4g}" for size, fixed, _ in rest)
    rate = ";".join(f"{size}:{1 / max(each, 1e-13) / _BYTES_PER_S:.4g}" for size, _, each in rest)
    return [
        *(f"smpi/{name}:{overhead(send)}" for name in ("os", "ois")),
        f"smpi/or:{overhead(receive)}",
        f"smpi/lat-factor:{latency}",
        f"smpi/bw-factor:{rate}",
        f"smpi/async-small-thresh:{limit + 1}",
        f"smpi/send-is-detached-thresh:{limit + 1}",
        "network/crosstraffic:0",
        "network/TCP-gamma:0",
        "network/weight-S:0",
    ]


def _platform(timings: Timings) -> str:
    largest = max(timings.exchange)
    is_shared = timings.exchange[largest] > 1.5 * timings.one_way[largest]
    return _PLATFORM.format(
        rate=_BYTES_PER_S,
        latency=_LATENCY_S,
        policy="SHARED" if is_shared else "SPLITDUPLEX",
        direction="" if is_shared else 'direction="UP"',
    )


def predict(trace: Trace, timings: Timings) -> float:
    """Seconds, for a trace of two ranks."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        export(trace, "simgrid", folder / "export")
        (folder / "hosts").write_text("n0\nn1\n")
        (folder / "platform.xml").write_text(_platform(timings))
        command = ["smpirun", "-np", "2", "-platform", "platform.xml", "-hostfile", "hosts"]
        command += ["-replay", "export/ranks.txt", "--cfg=surf/precision:1e-12"]
        command += [f"--cfg={option}" for option in _options(timings)]
        # Open MPI's algorithms corrupt its heap in some replays.
        for collectives in ("ompi", "default"):
            words = [*command, f"--cfg=smpi/coll-selector:{collectives}"]
            done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
            if times := re.findall(r"Simulation time (\S+)", done.stderr):
                return float(times[0])
    raise RuntimeError(f"smpirun failed:\n{done.stderr[-2000:]}")
