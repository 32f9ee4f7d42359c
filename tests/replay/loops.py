"""A plain machine, and a fixture that times a loop on it with the overlap model."""

import pytest

from tests.replay.programs import record_text
from tests.synthetic import predict

# At 1 GHz a cycle is a nanosecond.
MACHINE = """
[node]
cores = 4
clock = "1 GHz"
memory = { latency = "100 ns", bandwidth = "4 GB/s" }
caches = [
  { name = "L1", size = "32 KiB", ways = 8, latency = "4 cycles", bandwidth = "64 B/cycle" },
  { name = "L2", size = "1 MiB", latency = "10 cycles", bandwidth = "16 B/cycle" },
]
"""
ROUNDS = 200_000
LINES = 2**17


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    path = tmp_path_factory.mktemp("machine") / "machine.toml"
    path.write_text(MACHINE)
    return path


@pytest.fixture
def loop(tmp_path, machine):
    """Records `body` as a loop, and gives a function from settings to nanoseconds a round."""

    def record(body, rounds=ROUNDS, before="", flags=("-O1",)):
        text = f"""
        #include <math.h>
        _Alignas(4096) volatile long lines[{LINES}][8];
        volatile double cell = 1, out;
        __attribute__((noinline)) void loop(long n) {{
          double x = cell, y = x; unsigned long at = 0;
          for (long i = 0; i < n; ++i) {{ {body}; }}
          out = x + at;
        }}
        int main(int argc, char** argv) {{ {before}; loop({rounds}L * argc); }}
        """
        recording = record_text(tmp_path, text, *flags)

        def each_round(*settings):
            loops = predict(recording, machine, *settings).table("roofline")
            return loops[loops["function"] == "loop"]["model_s"].sum() / rounds * 1e9

        each_round.recording = recording
        return each_round

    return record


def near(value):
    return pytest.approx(value, rel=0.02)
