"""The report, in real Chromium with the network off."""

import os
import re
import shutil

import pytest

from foretrace.analysis.source_text import quote
from foretrace.base.call_site import CallSite
from tests import shell
from tests.browser import opened, pointed_at, series, shown, wait_for_figures
from tests.marks import slow
from tests.synthetic import Call, enter, leave, recv, send, write_trace


def test_the_report_shows_the_predictions_the_matrices_and_the_reuse(browser, compared):
    stored, report = compared
    with opened(browser, report) as page:
        assert page.locator("article").count() == 1
        assert page.locator(".predictions td:first-child").all_inner_texts() == ["hopper", "tinis"]
        (bars,) = series(page, "predictions")
        parts = {bar["name"]: bar["x"][0] * stored["recorded_s"] for bar in bars[:3]}
        assert parts == {
            part: pytest.approx(stored[f"{part}_s"]) for part in ("compute", "transfer", "waiting")
        }
        (profile,), curves = series(page, "memory")
        assert sum(profile["y"]) == pytest.approx(100)
        assert [curve["name"] for curve in curves] == ["fully associative", "hopper", "tinis"]
        assert "stencil.c:" in page.locator(".lines td").first.inner_text()
        assert "assumed" in shown(page, ".assumptions").inner_text()
        assert "for (" in shown(page, ".misses .source").first.inner_text()
        assert "remainder" in page.locator(".comparisons table").inner_text()
        assert series(page, "links")[1][0]["type"] == "scatterternary"
        # Rank 0 enters MPI_Allreduce on line 76, and MPI_Irecv on line 52, after computing.
        named = " ".join(pointed_at(page, rank=0, share=nth / 20) for nth in range(1, 20))
        assert re.search(r"before MPI_(Allreduce at stencil.c:76|Irecv at stencil.c:52)", named)


@pytest.mark.slow
def test_every_axis_is_named(browser, compared):
    with opened(browser, compared[1]) as page:
        unnamed = page.evaluate(
            """[...document.querySelectorAll('script[data-choice]')]
                .map((script) => JSON.parse(script.textContent))
                .flatMap(({ data, layout }) => data[0].orientation === 'h'
                    ? [layout.xaxis] : [layout.xaxis, layout.yaxis])
                .filter((axis) => axis && axis.visible !== false && !axis.title.text).length"""
        )
    assert unnamed == 0


@pytest.mark.slow
def test_the_menus_change_the_matrix(browser, compared):
    with opened(browser, compared[1]) as page:

        def matrix(*choices):
            for menu, choice in zip(
                shown(page, ".communication select").all(), choices, strict=True
            ):
                menu.select_option(choice)
            return series(page, "communication")[0][0]["z"]

        # On a 2×2 grid each rank sends 32 doubles to each of two neighbours, 20 times.
        pattern = [[None, 1, 1, None], [1, None, None, 1], [1, None, None, 1], [None, 1, 1, None]]
        for measure, each in (("messages", 20), ("bytes", 20 * 32 * 8)):
            cells = matrix(measure, "by rank", "without collectives")
            assert cells == [[cell and each for cell in row] for row in pattern]
        assert matrix("messages", "by node", "without collectives") == [[40, 40], [40, 40]]
        assert matrix("messages", "by node", "with collectives")[0][1] > 40
        assert matrix("time", "by rank", "with collectives")[0][1] > 0


@pytest.mark.slow
def test_views_and_sorting(browser, compared):
    with opened(browser, compared[1]) as page:
        for label in ("tinis", "as recorded"):
            page.get_by_role("button", name=label).click()
            wait_for_figures(page)
            assert label in shown(page, ".headline dt").first.inner_text().lower()
        assert shown(page, ".sensitivity").count() == shown(page, ".links").count() == 0

        def column():
            cells = shown(page, ".calls td:nth-child(3)")
            return cells.evaluate_all("cells => cells.map(cell => +cell.dataset.value)")

        head, values = shown(page, ".calls th:nth-child(3)"), column()
        head.click()
        assert column() == sorted(values, reverse=True)
        head.press("Enter")
        assert column() == sorted(values) != sorted(values, reverse=True)


@pytest.mark.slow
def test_dark_narrow_and_printed(browser, compared):
    def ink(page):
        wait_for_figures(page)
        return page.locator(".plot").first.evaluate("plot => plot.layout.font.color")

    with opened(
        browser, compared[1], color_scheme="dark", viewport={"width": 375, "height": 700}
    ) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert ink(page) == "#e4e9ee"
        assert page.pdf().startswith(b"%PDF")
        assert ink(page) == "#e4e9ee"
        page.get_by_role("button", name="Light or dark").click()
        assert ink(page) == "#1c2733"


def test_it_opens_with_the_answer_and_has_no_empty_section(browser, tmp_path):
    trace = write_trace(tmp_path / "trace", [90_000, send(1, 8)], [recv(0).lasting(90_100), 90_000])
    printed = shell.foretrace("report", trace, "-m", "tinis", cwd=tmp_path).stdout
    assert "1. late sender, MPI_Send: saves 90 µs" in printed
    with opened(browser, tmp_path / "report.html") as page:
        assert shown(page, "h2").all_inner_texts()[:3] == [
            "What to change",
            "What this rests on tinis",
            "Slowdown",
        ]
        assert "Late sender MPI_Send saves 90 µs" in shown(page, ".findings h3").first.inner_text()
        shares = shown(page, ".contributors td:nth-child(2)").evaluate_all(
            "cells => cells.map((cell) => Number(cell.dataset.value))"
        )
        assert sum(shares) == pytest.approx(1)
        assert page.locator(".memory, .regions, .misses, .comparisons").count() == 0


@pytest.mark.parametrize(
    "name", ["</script><b>x</b>{{7*7}}", *map(slow, ["operator<<", "=cmd()", "<!--<script>%{x}"])]
)
def test_a_result_is_enough_and_names_stay_text(browser, tmp_path, name):
    call = Call(f"MPI_File_read{name}").lasting(50)
    trace = write_trace(tmp_path / "<i>trace", [5, enter(name), call, leave(name)])
    shell.foretrace(
        "replay", trace, "-m", "tinis", "--set", f"name={name}", "-o", tmp_path / "result"
    )
    shutil.rmtree(trace)
    shell.foretrace("report", tmp_path / "result", cwd=tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        assert page.locator("h1").inner_text().endswith("<i>trace")
        for table in ("predictions", "regions"):
            assert page.locator(f".{table} td").first.inner_text() == name
        assert page.locator(".calls td").first.inner_text() == call.name
        assert name in page.locator(".ytick text").all_text_contents()
        assert f"in {call.name}" in pointed_at(page, rank=0, share=0.5)
        assert "no longer there" in page.locator(".assumptions").inner_text()
        assert page.locator("article b, article i").count() == 0


@pytest.mark.slow
def test_a_class_of_links_that_is_never_used_is_shown_idle(browser, tmp_path):
    trace = write_trace(tmp_path / "trace", [send(1, 6400)], [recv(0)])
    settings = ["--set", "node.ranks=1", "--set", "network.nodes_per_switch=1"]
    shell.foretrace("report", trace, "-m", "hopper", *settings, cwd=tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        rows = [row.split("\t") for row in page.locator(".links tr").all_inner_texts()]
    by_name = {row[0]: row[1:] for row in rows}
    assert by_name["dimension 0"][:3] == [f"{2 * 17 * 8 * 24:,}", "1", "6.25 KiB"]
    assert by_name["dimension 1"][-1] == "idle"
    assert by_name["switch 0 → switch 1"][-2:] == ["0 (100.0 %)", "MPI_Send (100.0 %)"]


@pytest.mark.slow
@pytest.mark.parametrize("machine", ["tinis", "cori", shell.SAMPLES / "machines/dgx1.toml"])
def test_the_load_is_drawn_on_each_kind_of_topology(browser, tmp_path, machine):
    motif = ["--motif", "Alltoall bytes=4KiB", "--ranks", 8, "--placement", "random"]
    shell.foretrace("replay", *motif, "-m", machine, "--set", "node.ranks=1", "-o", tmp_path / "r")
    shell.foretrace("report", tmp_path / "r", "--effort", "brief", cwd=tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        *_, switches = series(page, "links")[0]
    assert len({*zip(switches["x"], switches["y"], strict=True)}) == len(switches["x"]) > 2


@pytest.mark.slow
def test_many_ranks_are_drawn_in_groups(browser, tmp_path):
    motif = ["--motif", "Halo2D bytes=1KiB compute=10us iterations=2", "--ranks", 1024]
    shell.foretrace("replay", *motif, "-m", "hopper", "--no-range", "-o", tmp_path / "result")
    shell.foretrace("report", tmp_path / "result", "--effort", "brief", cwd=tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        assert len(series(page, "communication")[0][0]["z"]) == 128


@pytest.mark.slow
def test_regions_are_listed_with_their_messages(browser, tmp_path):
    name = "solve<b>"
    script = [900, enter(name), 3000, send(0, 64).lasting(1000), leave(name), recv(0)]
    shell.foretrace(
        "report", write_trace(tmp_path / "trace", script), "--region", name, cwd=tmp_path
    )
    with opened(browser, tmp_path / "report.html") as page:
        assert f"Only region {name}" in page.locator("header").inner_text()
        cells = page.locator(".regions td").all_inner_texts()
        assert cells == [name, "1", "4 µs", "25.0 %", "0", "0 B"]
    shell.foretrace("report", tmp_path / "trace", cwd=tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        assert page.locator(".regions td").all_inner_texts()[-2:] == ["1", "64 B"]


def test_only_unchanged_source_files_are_quoted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.c", "secret.txt"):
        (tmp_path / name).write_bytes(b"\xef\xbb\xbfone\r\n\ttwo\r\n")
        os.utime(tmp_path / name, (100, 100))
    (tmp_path / "link.c").symlink_to("secret.txt")
    assert quote(CallSite("", f"{tmp_path}/a.c", 2), 100, after=0) == [
        (1, "one", False),
        (2, "    two", True),
    ]
    for name, line, written_s in [
        ("a.c", 2, 99),
        ("a.c", 9, 100),
        ("secret.txt", 1, 100),
        ("link.c", 1, 100),
    ]:
        assert quote(CallSite("", f"{tmp_path}/{name}", line), written_s) == []
    monkeypatch.chdir(shell.SAMPLES)
    assert quote(CallSite("", f"{tmp_path}/a.c", 2), 100) == []


def test_a_moved_trace_is_a_warning_unless_it_is_given(tmp_path):
    trace = write_trace(tmp_path / "trace", [90_000, send(1, 8)], [recv(0), 90_000])
    shell.foretrace("replay", trace, "-m", "tinis", "-o", tmp_path / "result")
    trace.rename(tmp_path / "moved")
    assert "no longer there" in shell.foretrace("report", "result", cwd=tmp_path).stderr
    assert "late sender" in shell.foretrace("report", "result", "moved", cwd=tmp_path).stdout


def test_two_traces_are_compared_by_name(tmp_path):
    for name, work in (("before", 900), ("after", 400)):
        write_trace(tmp_path / name, [work])
    printed = shell.foretrace("report", "before", "after", "-m", "tinis", cwd=tmp_path).stdout
    assert "From before on tinis to after on tinis: −500 ns (program −500 ns" in printed


def test_a_report_replaces_only_a_report(tmp_path):
    trace = write_trace(tmp_path / "trace", [5])
    for _ in range(2):
        shell.foretrace("report", trace, "-o", tmp_path / "report.html")
    assert "is not a report" in shell.refusal("report", trace, "-o", trace / "traces.def")
