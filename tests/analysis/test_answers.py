"""What a report answers first: the fastest machine, the jobs' impacts, busy pairs, cache sizes."""

from dataclasses import replace

import pytest

import foretrace
from tests import shell
from tests.browser import opened, pixel_counts, plot_area, pointed_at, rows, series, shown
from tests.replay.conftest import RING
from tests.synthetic import collective, predict, recv, send, write_trace

LAPTOP = {"width": 1280, "height": 720}


def test_the_first_screen_names_the_fastest_machine_over_the_ranges(browser, tmp_path):
    # 1 MB takes 1 ms at the ring's 1 GB/s, and 1 µs for the hop.
    trace = foretrace.open_trace(write_trace(tmp_path / "t", [send(1, 10**6)], [recv(0)]))
    slower = ["name=<b>slow", "network.link.bandwidth=0.1 GB/s"]
    machines = [foretrace.load_machine(RING, changes) for changes in (slower, [])]
    results = [foretrace.predict(trace, machine) for machine in machines]
    # A recording with --clock cpu has no slowdown.
    results = [replace(each, summary=each.summary | {"slowdown": None}) for each in results]
    foretrace.write_report(results, tmp_path / "report.html", effort="brief")
    with opened(browser, tmp_path / "report.html", viewport=LAPTOP) as page:
        assert page.inner_text(".ranking h2") == "ring is fastest"
        # The handshake of a long message adds two hops.
        lead = f"It takes 1.003 ms, {10.003 / 1.003:.2f}× as fast as <b>slow (10 ms)."
        assert page.inner_text(".ranking p").startswith(f"{lead} The ranges leave no doubt")
        for selector in (".ranking .plot", ".findings li"):
            box = shown(page, selector).first.bounding_box()
            assert box["y"] + box["height"] < LAPTOP["height"]
        ((bars, dots),) = series(page, "ranking")
        for nth, result in enumerate(reversed(results)):
            drawn = [bars["base"][nth], dots["x"][nth], bars["base"][nth] + bars["x"][nth]]
            ends = [1e3 * result.summary[key] for key in ("low_s", "predicted_s", "high_s")]
            assert drawn == pytest.approx(ends)
        headings = shown(page, "h2").all_inner_texts()
        assert headings[1:3] == ["What to change", "Predictions"]
        assert headings[4].startswith("What this rests on")
        assert "Slowdown" not in page.inner_text("article")
        assert "recorded" not in page.locator(".predictions .plot").text_content()


def test_a_workload_opens_with_its_jobs_and_an_ended_job_does_not_wait(browser, tmp_path):
    (tmp_path / "jobs.txt").write_text(
        "[JOB_NAME] long\n[NID_LIST] 0,1\n[MOTIF] Compute compute=8ms\n"
        "[JOB_NAME] short\n[NID_LIST] 2,3\n[MOTIF] Compute compute=2ms\n"
    )
    printed = shell.foretrace("report", "jobs.txt", "-m", RING, cwd=tmp_path).stdout
    assert printed.splitlines()[1].split()[-6:] == ["100.0", "%", "0.0", "%", "0.0", "%"]
    with opened(browser, tmp_path / "report.html") as page:
        assert shown(page, "h2").first.inner_text() == "Jobs"
        assert "No job is slowed" in page.inner_text(".jobs")
        assert [row[:3] for row in rows(page, ".jobs")] == [
            ["long", "1.000", "8 ms"],
            ["short", "1.000", "2 ms"],
        ]
        assert "100.0 % and waits for 0.0 %" in page.inner_text(".headline")
        assert rows(page, ".predictions")[0][3:6] == ["5 ms", "0 ns", "0 ns"]
        assert [bar["x"] for bar in series(page, "predictions")[0]] == [[5], [0], [0]]
        assert [bar["y"] for bar in series(page, "times")[0]] == [[8, 8, 2, 2], [0] * 4, [0] * 4]
        assert page.locator(".states, .efficiencies").count() == 0
        assert "#009e73" not in pixel_counts(
            page, page.screenshot(clip=plot_area(page, "timeline")[1])
        )
        assert pointed_at(page, rank=3, share=0.5).endswith("The job has ended.")


@pytest.mark.slow
def test_the_job_that_suffers_most_comes_first(browser, tmp_path):
    (tmp_path / "jobs.txt").write_text(
        "[JOB_NAME] apart\n[NID_LIST] 6\n[MOTIF] Compute compute=1ms\n"
        "[JOB_NAME] <i>small\n[NID_LIST] 0,2\n[MOTIF] Incast bytes=1MB\n"
        "[JOB_NAME] large\n[NID_LIST] 1,3\n[MOTIF] Incast bytes=4MB\n"
    )
    wider = RING.read_text().replace("ranks = 1", "ranks = 2").replace('"ring"', '"wider"')
    (tmp_path / "wider.toml").write_text(wider)
    shell.foretrace("report", "jobs.txt", "-m", RING, "-m", "wider.toml", cwd=tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        # The jobs fill their five nodes.
        assert "from 5 to 10 ranks, so they may not do the same work" in page.inner_text(".ranking")
        # Both messages cross from switch 2 to switch 1, at half speed until the small one ends.
        assert "<i>small is slowed most: it takes 1.99×" in shown(page, ".jobs").inner_text()
        assert [row[0] for row in rows(page, ".jobs")] == ["<i>small", "large", "apart"]


def test_the_busiest_pairs_follow_the_matrix(browser, tmp_path):
    everyone = collective("barrier")
    trace = write_trace(
        tmp_path / "t",
        [send(3, 3072), *[recv(1)] * 4, everyone],
        [*[send(0, 256)] * 4, everyone],
        [everyone],
        [recv(0), everyone],
    )
    result = predict(trace, RING, "node.ranks=2")
    foretrace.write_report([result], tmp_path / "report.html", effort="brief")
    with opened(browser, tmp_path / "report.html", viewport=LAPTOP) as page:

        def pairs(*choices):
            for nth, choice in enumerate(choices):
                page.locator(".communication select").nth(nth).select_option(choice)
            return [row[:4] for row in rows(page, ".busiest")]

        assert pairs() == [["0 → 3", "75.0 %", "3 KiB", "1"], ["1 → 0", "25.0 %", "1 KiB", "4"]]
        matrix, table = (
            shown(page, each).first.bounding_box() for each in (".communication figure", ".busiest")
        )
        assert table["y"] == matrix["y"]
        assert [row[:2] for row in pairs("messages")] == [["1 → 0", "80.0 %"], ["0 → 3", "20.0 %"]]
        assert [row[0] for row in pairs("bytes", "by node")] == ["0 → 1", "0 → 0"]
        assert len(pairs("messages", "by rank", "with collectives")) > 2


@pytest.mark.slow
def test_a_loop_stops_missing_when_its_arrays_fit(browser, stencil, tmp_path):
    command = [*shell.mpirun(1), stencil, 254, 4]
    recording = shell.record(tmp_path / "recording", command, "--memory", "exact")
    shell.foretrace("report", recording, "-m", "tinis", "--effort", "brief", cwd=tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        assert shown(page, ".misses th").nth(1).inner_text() == "Stops missing at"
        for table, column in ((".misses", 1), (".loops", 4)):
            row = shown(page, f"{table} tr").filter(has_text="stencil.c:63")
            size = float(row.locator("td").nth(column).get_attribute("data-value"))
            # The sweep reads one array of 256 × 256 doubles and writes another.
            assert size == pytest.approx(2 * 256 * 256 * 8, rel=0.05)
