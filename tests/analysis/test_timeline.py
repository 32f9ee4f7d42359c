"""The report's timeline: what it paints, and what it says under the pointer."""

import pytest

import foretrace
from foretrace.analysis.figures.palette import PART_COLOURS
from foretrace.replay.prediction.result import tables
from tests import shell
from tests.browser import drag_across, opened, pixel_counts, plot_area, pointed_at, series
from tests.marks import slow
from tests.synthetic import recv, send, write_trace

STEPS, STEP = 2000, 10_000


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """In each step of 10 µs, both ranks are in MPI for the last 1 µs, and rank 1 waits for the
    1.4 µs before. So 7 % of the two ranks' time is waiting, and 10 % is in MPI."""
    sender, receiver = [9000, send(1, 8).lasting(1000)], [7600, recv(0).lasting(2400)]
    return write_trace(tmp_path_factory.mktemp("steps") / "t", sender * STEPS, receiver * STEPS)


def painted(page):
    """The shares of compute, MPI and waiting among the timeline's pixels on the screen."""
    _, box = plot_area(page, "timeline")
    page.mouse.move(0, 0)
    page.wait_for_function("[...document.querySelectorAll('.timeline image')].length === 1")
    counts = pixel_counts(page, page.screenshot(clip=box))
    areas = [counts.get(colour.lower(), 0) for colour in PART_COLOURS.values()]
    return [area / sum(areas) for area in areas]


def zoom(page, start_ns, end_ns):
    plot, _ = plot_area(page, "timeline")
    ends = [start_ns / 1e6, end_ns / 1e6]
    plot.evaluate(
        "(plot, ends) => Plotly.relayout(plot, {'xaxis.range': ends}).then(() => 0)", ends
    )


def report(trace, folder):
    foretrace.write_report([foretrace.open_trace(trace)], folder / "report.html")
    return folder / "report.html"


@pytest.mark.parametrize(
    "screen", [{}, slow({"viewport": {"width": 400, "height": 700}, "device_scale_factor": 2})]
)
def test_the_areas_are_true_and_the_calls_are_named_at_every_zoom(browser, trace, tmp_path, screen):
    whole_steps = pytest.approx([0.83, 0.10, 0.07], abs=0.004)
    with opened(browser, report(trace, tmp_path), **screen) as page:
        plot_area(page, "timeline")[0].evaluate(
            "plot => Plotly.restyle(plot, {visible: 'legendonly'}, [3]).then(() => 0)"
        )
        assert painted(page) == whole_steps
        cause = "in MPI_Recv for MPI_Send on rank 0 (late sender)"
        assert cause in pointed_at(page, rank=1, share=0.5)
        drag_across(page, "timeline", 0.2, 0.45)
        assert painted(page) == whole_steps
        for steps in (100, 3):
            zoom(page, 50 * STEP, (50 + steps) * STEP)
            assert painted(page) == whole_steps
        # From 7 to 9 µs into a step, rank 1 waits for 1.4 of the two ranks' 4 µs.
        zoom(page, 50 * STEP + 7000, 50 * STEP + 9000)
        assert painted(page) == pytest.approx([0.65, 0, 0.35], abs=0.004)
        assert pointed_at(page, 1, 0.5) == f"Rank 1, from 507.6 µs | waiting, 1.4 µs {cause}"
        assert pointed_at(page, 0, 0.5) == "Rank 0, from 500 µs | compute, 9 µs before MPI_Send"


def test_a_long_run_has_slices_that_name_their_calls(browser, trace, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_MOST_SINGLE_CALLS", STEPS)
    monkeypatch.setattr(tables, "_CELLS", 2 * STEPS // 4)
    with opened(browser, report(trace, tmp_path)) as page:
        assert "the finest step is 40 µs" in page.inner_text(".timeline")
        zoom(page, 50 * STEP, 51 * STEP)
        assert pointed_at(page, rank=1, share=0.5).split(" | ") == [
            "Rank 1, 40 µs from 480 µs",
            "compute, 76.0 % most of all before MPI_Recv",
            "waiting, 14.0 % most of all in MPI_Recv for MPI_Send on rank 0 (late sender)",
            "in MPI, 10.0 % most of all in MPI_Recv",
        ]


@pytest.mark.parametrize(("ranks", "iterations"), [(200, 3), slow(300, 60)])
def test_the_areas_are_true_for_many_ranks(browser, tmp_path, ranks, iterations):
    motif = f"Halo2D bytes=64KiB compute=100us noise=30us iterations={iterations}"
    options = ["--ranks", ranks, "-m", "hopper", "--network", "analytic", "--no-range"]
    stored = shell.foretrace_json("replay", "--motif", motif, *options, "-o", tmp_path / "result")
    shell.foretrace("report", "result", "--effort", "brief", cwd=tmp_path)
    shares = [stored[f"{part}_s"] / stored["predicted_s"] for part in PART_COLOURS]
    assert (tmp_path / "report.html").stat().st_size < 7e6
    with opened(browser, tmp_path / "report.html") as page:
        assert painted(page) == pytest.approx(shares, abs=0.005)
        said = pointed_at(page, rank=151, share=0.5)
        assert said.startswith("Rank 151," if ranks == 200 else "Ranks 150 to 152,")
        assert motif in said


@pytest.mark.slow
def test_a_ranks_threads_have_a_lane_each(browser, tmp_path):
    second = [recv(1).lasting(9000)]
    trace = write_trace(tmp_path / "t", [10_000], [8000, send(0, 8), 2000], threads={0: second})
    with opened(browser, report(trace, tmp_path)) as page:
        assert pointed_at(page, -0.25, 0.5).startswith("Rank 0, thread 0, from 0 ns | compute")
        assert "thread 1, from 0 ns | waiting, 8 µs in MPI_Recv" in pointed_at(page, 0.25, 0.5)
        assert pointed_at(page, 1, 0.5).startswith("Rank 1, from 0 ns | compute, 8 µs")


@pytest.mark.slow
def test_a_result_of_the_first_release_gets_a_heat_map(browser, tmp_path):
    shell.foretrace("report", shell.ROOT / "tests/formats/1/result", cwd=tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        assert series(page, "timeline")[0][0]["type"] == "heatmap"
        assert "Replay the job again" in page.inner_text(".timeline")
