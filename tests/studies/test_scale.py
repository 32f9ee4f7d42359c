"""From a command with placeholders to a scaling curve, with real recordings of the stencil."""

import json
import shutil

import pytest
from distributed import LocalCluster

from foretrace import load_machine, load_result
from tests import browser, public, shell

# Four ranks share a node's memory bandwidth, and each has a cache of 256 KiB.
MACHINE = """
name = "small"
[node]
cores = 4
clock = "2 GHz"
memory = { size = "1 GiB", latency = "50 ns", bandwidth = "4 GB/s", shared_bandwidth = "4 GB/s" }
caches = [{ size = "256 KiB", latency = "4 cycles" }]
cpu.width = 4
power = { idle = "50 W", active = "100 W" }
[network]
topology = "fattree"
shape = "128"
host_link = { latency = "1 us", bandwidth = "10 GB/s" }
"""


@pytest.fixture(scope="module")
def folder(stencil, tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")
    (folder / "small.toml").write_text(MACHINE)
    shell.foretrace(*_series(folder, stencil))
    return folder


def _series(folder, stencil, steps=20):
    runs = ("-o", folder / "runs", "--sizes", "120,180,240", "--ranks", "4,6,9")
    return ("series", *runs, "--", *shell.mpirun("{ranks}"), stencil, "{size}", steps)


def _scale(folder, *more):
    return ("scale", folder / "runs", "-m", folder / "small.toml", *more)


@pytest.fixture(scope="module")
def strong(folder):
    more = ("--nodes", "1,4,16,64", "--size", 960, "--steps", "20:200", "--price", 2)
    return shell.foretrace_json(*_scale(folder, *more, "-o", folder / "curve.html"))


def test_a_series_is_resumed_and_never_overwritten(folder, stencil):
    names = {each.name for each in (folder / "runs").iterdir()}
    assert names == {"120-on-4", "180-on-4", "240-on-4", "180-on-6", "240-on-9"}
    assert "keeping 5 of 5 runs" in shell.foretrace(*_series(folder, stencil)).stderr
    assert "with another command" in shell.refusal(*_series(folder, stencil, 30))


def test_suggested_runs_reach_the_tile_of_the_target():
    found = shell.foretrace_json("series", "--for", "9600:4800", "--axes", 2)
    public.check_json("series", found)
    # 12 ranks have the target's tile at 9600 * (12 / 4800)^(1/2).
    assert found["runs"][-1] == {"size": 480, "ranks": 12}
    assert {each["ranks"] for each in found["runs"]} == {1, 4, 9, 12}


def test_an_input_file_is_written_for_each_run_and_removed(stencil, tmp_path):
    (tmp_path / "deck.txt").write_text("{size} {px}{py} {other}")
    script = f'cat deck >> seen; echo >> seen; exec {stencil} "$(cut -d" " -f1 deck)" 2'
    words = ("series", "-o", "runs", "--sizes", "8,16", "--ranks", 1, "--no-memory")
    words += ("--input", "deck=deck.txt", "--", *shell.mpirun(1), "sh", "-c", script)
    shell.foretrace(*words, cwd=tmp_path)
    assert (tmp_path / "seen").read_text() == "8 11 {other}\n16 11 {other}\n"
    assert not (tmp_path / "deck").exists()
    (tmp_path / "deck").write_text("mine")
    assert "would overwrite it" in shell.refusal(*words, cwd=tmp_path)


def test_a_curve_gains_more_than_its_nodes_where_a_tile_comes_to_fit_the_cache(strong):
    """A rank has two arrays: 900 KiB of them on 4 nodes, and 225 KiB on 16."""
    public.check_json("scale", strong)
    one, four, sixteen, _ = points = strong["points"]
    assert [each["ranks"] for each in points] == [4, 16, 64, 256]
    assert four["efficiency"] == pytest.approx(1, abs=0.1)
    assert sixteen["compute_s"] < four["compute_s"] / 8
    assert one["price"] == pytest.approx(2 * one["predicted_s"] / 3600)
    assert 50 < one["energy_j"] / one["predicted_s"] <= 100
    assert all(each["low_s"] < each["predicted_s"] < each["high_s"] for each in points)
    reasons = {each["kind"]: each for each in strong["parts"][::-1]}
    assert "fit a cache, from 64 ranks" in reasons["loop"]["why"]
    assert reasons["call"]["stops_at_nodes"] in {16, 64}


def test_the_page_draws_the_curve_and_says_what_limits_it(folder, strong):
    with browser.chromium() as chromium, browser.opened(chromium, folder / "curve.html") as page:
        assert page.locator(".curves tbody tr").count() == len(strong["points"])
        assert "stops scaling at" in page.inner_text(".limits")
        assert page.locator(".curves .scatterlayer .point").count() == 4
        browser.check_frame(page)


def test_a_weak_curve_keeps_the_tile(folder):
    found = shell.foretrace_json(*_scale(folder, "--nodes", "1,4,64", "--size", 24000, "--weak"))
    assert [each["size"] for each in found["points"]] == [24000, 48000, 192000]
    assert found["points"][-1]["efficiency"] == pytest.approx(1, abs=0.1)
    # Two arrays of doubles take 8.6 GiB, and each rank needs some MiB besides.
    assert found["machines"][0]["fewest_nodes"] in {9, 10}
    assert found["points"][0]["fits_memory"] is False


def test_real_runs_correct_a_curve(folder, strong):
    first, *_, last = times = [each["predicted_s"] for each in strong["points"]]
    (folder / "real.csv").write_text(f"nodes,seconds\n1,{1.5 * first}\n64,{1.5 * last}")
    more = (
        "--nodes",
        "4,16",
        "--size",
        960,
        "--steps",
        "20:200",
        "--measured",
        folder / "real.csv",
    )
    found = shell.foretrace_json(*_scale(folder, *more))
    assert [each["predicted_s"] / 1.5 for each in found["points"]] == pytest.approx(times[1:3])
    assert found["corrections"][0]["error"] == pytest.approx(0, abs=1e-6)


def test_real_runs_of_another_layout_do_not_correct_a_curve(folder, tmp_path):
    runs = tmp_path / "runs.csv"
    words = _scale(folder, "--nodes", 1, "--measured", runs)
    runs.write_text("nodes,threads,steps,seconds\n1,1,40,7\n1,2,40,3\n1,1,80,14")
    found = shell.foretrace_json(*words, "--steps", "20:40")
    assert found["points"][0]["predicted_s"] == pytest.approx(7)
    assert sum("is left out" in each for each in found["warnings"]) == 2
    assert found["assumptions"][0] == "Each run has 40 steps."
    assert "runs.csv:2: the run has 40 steps" in shell.refusal(*words)
    runs.write_text("nodes,ranks,seconds\n4,8,7")
    assert "has 8 ranks on 4 nodes, but the curve has 4 on each" in shell.refusal(*words)


def test_an_extrapolation_is_a_job_like_any_other(folder, tmp_path):
    shutil.copytree(folder / "runs", tmp_path / "runs")
    job, machine = tmp_path / "large.extrapolation", ("-m", folder / "small.toml")
    words = ("extrapolate", tmp_path / "runs", "--to", 480, "--ranks", 16, *machine)
    found = shell.foretrace_json(*words, "--save", job, "-o", tmp_path / "result")
    public.check_json("extrapolate --ranks", found)
    assert {"findings", "parts"} <= {*load_result(tmp_path / "result").table_names}
    assert shell.foretrace_json("replay", job, *machine)["predicted_s"] == found["predicted_s"]
    shell.foretrace("report", tmp_path / "result", "-o", tmp_path / "report.html")
    assert "n^2 / p" in (tmp_path / "report.html").read_text()
    clocks = ("--vary", 'node.clock=["2 GHz", "4 GHz"]', "-o", tmp_path / "sweep")
    slow, fast = shell.foretrace_json("sweep", job, *machine, *clocks)["points"]
    assert fast["compute_s"] < slow["compute_s"] == found["compute_s"]
    shell.foretrace("export", job, *machine, "--format", "otf2", "-o", tmp_path / "otf2")
    assert (
        shell.foretrace_json("info", tmp_path / "otf2")["messages"] == found["messages"] == 20 * 48
    )
    shell.foretrace("export", job, *machine, "--format", "goal", "-o", tmp_path / "run.goal")
    assert "calc" in (tmp_path / "run.goal").read_text()


@pytest.mark.slow
def test_the_stencil_on_64_ranks_is_like_a_real_run(folder, stencil, tmp_path):
    real = shell.record(
        tmp_path / "real", [*shell.mpirun(64), stencil, 1920, 40], "--memory", "sampled", "--once"
    )
    machine = ("-m", folder / "small.toml")
    theirs = shell.foretrace_json("replay", real, *machine)
    ours = shell.foretrace_json(
        "extrapolate", folder / "runs", "--to", 1920, "--ranks", 64, "--steps", "20:40", *machine
    )
    for key in ("messages", "bytes", "transfers", "hops"):
        assert ours[key] == pytest.approx(theirs[key], rel=0.001)
    assert ours["low_s"] < theirs["predicted_s"] < ours["high_s"]


@pytest.mark.slow
def test_threads_share_a_ranks_loops_and_its_node(tmp_path, monkeypatch):
    text = """
    #include <stdlib.h>
    volatile double sum;
    int main(int argc, char** argv) {
      const long n = atol(argv[1]);
      double own = 0;
    #pragma omp parallel for reduction(+ : own)
      for (long i = 1; i < 4 * n; ++i) own += 1.0 / i;
      for (long i = 1; i < n; ++i) own += 1.0 / i;
      sum = own;
    }
    """
    program = shell.compile_text(tmp_path, text, "-O1", "-fopenmp")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    runs = [
        f"{n}={shell.record(tmp_path / str(n), [program, n], '--memory', 'sampled', '--once')}"
        for n in (100_000, 200_000, 400_000)
    ]

    def seconds(threads, *more):
        words = ("extrapolate", *runs, "--threads", threads, "-m", "sapphire-rapids", *more)
        return shell.foretrace_json(*words)["compute_s"]

    assert seconds(8) / seconds(2) == pytest.approx((4 / 8 + 1) / (4 / 2 + 1), rel=0.05)
    # A file's ranks for each node, as from a calibration, leave each thread its core.
    (full := tmp_path / "full.toml").write_text('base = "swan"\nnode.ranks = 44')
    assert [load_machine(full, own).places_for(2) for own in ([], ["node.ranks=44"])] == [22, 44]
    # The region has two barriers, each of three rounds of two latencies.
    assert seconds(8, "--set", "node.shared_memory.latency=1 s") == pytest.approx(12, rel=0.01)


@pytest.mark.slow
def test_dask_gives_the_same_curve(folder, strong):
    more = ("--nodes", "1,4,16,64", "--size", 960, "--steps", "20:200", "--price", 2, "--json")
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        words = (
            "scale",
            "runs",
            "-m",
            "small.toml",
            *more,
            "--scheduler",
            cluster.scheduler_address,
        )
        assert json.loads(shell.foretrace(*words, cwd=folder).stdout)["points"] == strong["points"]
