"""The multi-level simulator, against a plain twin and against cachegrind."""

from collections import OrderedDict

import numpy as np
import pytest

from benchmarks.cachegrind import cachegrind_misses
from foretrace import ForetraceError, open_trace
from foretrace.replay import Geometry, count_misses
from tests import shell
from tests.replay.programs import record_sample, record_text

MACHINE = """
[node]
cores = 4
caches = [
  { size = "2 KiB", ways = 2 },
  { size = "12 KiB", ways = 4 },
  { size = "64 KiB", ways = 8, shared_by = 4 },
]
pages.tlbs = [{ entries = 4 }, { entries = 64 }]
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    path = tmp_path_factory.mktemp("machine") / "machine.toml"
    path.write_text(MACHINE)
    return path


class Twin:
    """Each set is an ordered dict of lines, which says whether each is dirty."""

    def __init__(self, shapes):
        self.levels = [([OrderedDict() for _ in range(sets)], ways) for sets, ways in shapes]
        self.misses, self.write_backs = [0] * len(shapes), [0] * len(shapes)

    def touch(self, line, stores):
        for level, (sets, ways) in enumerate(self.levels):
            held = sets[line % len(sets)]
            hit = line in held
            held[line] = held.pop(line, False) or (stores and level == 0)
            if hit:
                return
            self.misses[level] += 1
            if len(held) > ways:
                self.evict(level, *held.popitem(last=False))

    def evict(self, level, line, dirty):
        while dirty:
            self.write_backs[level] += 1
            if (level := level + 1) == len(self.levels):
                return
            sets = self.levels[level][0]
            if line in (held := sets[line % len(sets)]):
                held[line], dirty = True, False

    def flush(self):
        for level, (sets, _) in enumerate(self.levels):
            for line, dirty in [item for held in sets for item in held.items()]:
                self.evict(level, line, dirty)


@pytest.mark.parametrize("ways", [(2, 4, 8), (2, 96, 8), (32, 192, 256)])
def test_misses_and_write_backs_equal_a_plain_twins(tmp_path, machine, ways):
    _, trace = record_sample(tmp_path, "kernels/spmv.c", 700, 3)
    twin = Twin([(lines // each, each) for lines, each in zip((32, 192, 1024), ways, strict=True)])
    for part in trace.accesses():
        for at, size, stores in zip(
            *(part[k].tolist() for k in ("address", "bytes", "is_store")), strict=True
        ):
            for line in range(at // 64, (at + size - 1) // 64 + 1):
                twin.touch(line, stores)
    twin.flush()
    settings = [f"--set=node.caches.L{nth + 1}.ways={each}" for nth, each in enumerate(ways)]
    command = ["reuse", trace.path, "-m", machine, *settings, "--method", "simulate"]
    levels = shell.foretrace_json(*command)["levels"]
    assert [level["misses"] for level in levels] == twin.misses
    assert [level["write_backs"] for level in levels] == twin.write_backs


@pytest.mark.parametrize(
    ("source", "arguments"),
    [("matmul.c", [256, 40]), ("kernels/fft.c", [16384, 2]), ("kernels/spmv.c", [20000, 2])],
)
def test_misses_are_within_two_percent_of_cachegrinds(tmp_path, monkeypatch, source, arguments):
    program, trace = record_sample(tmp_path, source, *arguments)
    monkeypatch.delenv("LD_PRELOAD", raising=False)
    for shape in ("32768:8:64", "49152:12:64", "131072:4:128"):
        theirs = cachegrind_misses([program, *arguments], shape, "8388608:16:128", tmp_path / "out")
        ours = count_misses(trace, Geometry.parse(shape), "simulate")
        assert ours == pytest.approx(theirs, rel=0.02)


# Two functions, which sweep 100 pages twice and 2 pages once.
SWEEPS = """
_Alignas(4096) volatile char large[100 * 4096], small[2 * 4096];
__attribute__((noinline)) void twice(int n) {
  for (int at = 0; at < 2 * n; at += 64) large[at % n];
}
__attribute__((noinline)) void once(int n) { for (int at = 0; at < n; at += 64) small[at] = 1; }
int main(int argc, char** argv) { twice(argc * sizeof large); once(argc * sizeof small); }
"""


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    return record_text(tmp_path_factory.mktemp("sweeps"), SWEEPS, "-O1")


@pytest.mark.parametrize("by", ["function", "loop", "block"])
def test_figures_by_group(sweeps, by):
    groups = shell.foretrace_json("reuse", sweeps, "--by", by, "--cache", "1M:full:64")["groups"]
    figures = [
        [g[key] for key in ("function", "references", "first_touches", "misses")] for g in groups
    ]
    assert figures == [["twice", 12800, 6400, [6400]], ["once", 128, 128, [128]]]
    assert groups[0]["profile"][-2] == {"distance": "< 512 KiB", "references": 6400}
    assert "twice" in shell.foretrace("reuse", sweeps, "--by", by).stdout


def test_ranks_add_up_to_the_program_and_share_a_cache(stencil_recording, machine):
    found = shell.foretrace_json("reuse", stencil_recording, "--by", "rank", "-m", machine)
    assert [group["rank"] for group in found["groups"]] == [0, 1, 2, 3]
    assert sum(group["references"] for group in found["groups"]) == found["references"]
    # A rank's 18 KiB fit the last cache, but not a quarter of it.
    alone = shell.foretrace_json(
        "reuse", stencil_recording, "-m", machine, "--set", "node.caches.L3.shared_by=1"
    )
    assert found["levels"][2]["sharers"] == 4
    assert found["levels"][2]["misses"] > 5 * alone["levels"][2]["misses"]


def test_a_tlb_misses_beyond_its_reach(sweeps, machine):
    def tlbs(*settings):
        found = shell.foretrace_json("reuse", sweeps, "-m", machine, *settings)["tlbs"]
        return [(tlb["reach"], tlb["misses"]) for tlb in found]

    assert tlbs() == [(16384, 202), (262144, 202)]
    assert tlbs("--set", "node.pages.tlbs.1.entries=128")[1] == (524288, 102)


def test_every_access_can_be_streamed_and_regular_ones_take_little_room(tmp_path):
    text = """
    volatile double cells[1000];
    int main(int argc, char** argv) {
      for (int i = 0; i < argc * 1000000; ++i) cells[i % 1000] = i;
    }
    """
    recording = record_text(tmp_path, text, "-O1")
    parts = list(open_trace(recording).accesses())
    addresses = np.concatenate([part["address"] for part in parts])
    assert len(parts) > 1
    assert np.array_equal(addresses - addresses[0], np.arange(10**6) % 1000 * 8)
    assert (recording / "memory/0.0.ftm").stat().st_size < 0.1 * 10**6
    with pytest.raises(ForetraceError, match="has no thread 1 of rank 0"):
        open_trace(recording).accesses(thread=1)
