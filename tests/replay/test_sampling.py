"""Sampled traces, against exact ones of the same runs."""

import pytest

from foretrace import ForetraceError, open_trace
from foretrace.replay import Geometry, count_misses
from tests import shell
from tests.marks import slow
from tests.replay.programs import record_sample, record_text

BOTH = ("exact", "sampled")


def _ratio(trace, cache, method):
    shape = Geometry.parse(cache)
    references = trace.table("reuse", line=shape.line)["references"].sum()
    return count_misses(trace, shape, method) / references


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        slow("matmul.c", [256]),
        slow("kernels/spmv.c", [150000, 3]),
        slow("kernels/chase.c", [100000, 70]),
        ("kernels/nbody.c", [260000, 20]),
    ],
)
def test_miss_ratios_are_close_to_exact_ones(tmp_path, source, arguments):
    _, exact, sampled = record_sample(tmp_path, source, *arguments, modes=BOTH)
    assert sampled.memory.profile().is_estimate
    for cache in ("48KiB:12:64", "4MiB:16:64", "256KiB:8:128", "2MiB:16:256", "256KiB:64:4096"):
        for method in ("sdcm", "simulate"):
            assert _ratio(sampled, cache, method) == pytest.approx(
                _ratio(exact, cache, method), abs=0.03
            )
    columns = ["block", "executions", "taken"]
    assert sampled.table("blocks")[columns].equals(exact.table("blocks")[columns])
    cold = [shell.foretrace_json("reuse", trace.path)["cold"] for trace in (exact, sampled)]
    assert cold[1] == pytest.approx(cold[0], rel=0.05)


def test_a_short_run_is_kept_whole(tmp_path):
    text = """
    _Alignas(64) volatile long cells[9000];
    int main(void) { for (long i = 0; i < 500000; ++i) cells[i * i % 9000]; }
    """
    exact, sampled = (open_trace(record_text(tmp_path, text, "-O1", mode=mode)) for mode in BOTH)
    assert sampled.table("reuse").equals(exact.table("reuse"))
    assert shell.foretrace_json("reuse", sampled.path)["estimated"] is False
    assert sampled.info()["memory"] == "sampled"
    with pytest.raises(ForetraceError, match="lines of 64, 128 and 256 B"):
        sampled.table("reuse", line=32)
    with pytest.raises(ForetraceError, match="every access needs --memory exact"):
        sampled.accesses()


def test_a_long_stream_of_distinct_lines_finishes_in_bounded_memory_and_size(tmp_path):
    # Reading untouched pages maps one page of zeros, so 3 GiB cost the program no memory.
    text = """
    #include <sys/mman.h>
    int main(void) {
      const long bytes = 3L << 30;
      volatile char* all = mmap(0, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      for (long at = 0; at < bytes; at += 64) all[at];
    }
    """
    program = shell.compile_text(tmp_path, text, "-O1", "-w")
    capped = ["sh", "-c", 'ulimit -d 65536 && exec "$0"', program]
    recording = shell.record(tmp_path / "run", capped, "--memory", "sampled", "--once")
    found = shell.foretrace_json("reuse", recording)
    assert found["references"] == 3 * 2**24
    assert found["cold"] == pytest.approx(3 * 2**24, rel=0.01)
    assert found["profile"][-1]["references"] == pytest.approx(3 * 2**24, rel=0.01)
    assert (recording / "memory/0.0.ftm").stat().st_size < 2**20


def test_the_size_is_bounded_where_nothing_compresses(tmp_path):
    _, trace = record_sample(tmp_path, "kernels/histogram.c", 10**6, 60, modes=["sampled"])
    assert (trace.path / "memory/0.0.ftm").stat().st_size < 18 * 2**20


def test_long_copies_are_counted_exactly(tmp_path):
    text = """
    #include <string.h>
    _Alignas(64) char from[8 << 20], to[8 << 20];
    int main(int argc, char** argv) {
      for (int i = 0; i < 200; ++i) {
        memcpy(to, from, argc * sizeof to);
        asm("" :: "r"(to) : "memory");
      }
    }
    """
    trace = open_trace(record_text(tmp_path, text, "-O1", mode="sampled"))
    assert trace.memory.profile().is_estimate
    assert trace.table("reuse")["references"].sum() == 200 * 2 * 2**17
    assert _ratio(trace, "12MiB:full:64", "sdcm") == pytest.approx(1, abs=0.01)
    assert _ratio(trace, "20MiB:full:64", "sdcm") == pytest.approx(1 / 200, abs=0.001)
