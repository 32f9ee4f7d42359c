"""What every page has: contents, an address, kept choices, and layouts for phones and paper."""

import re

import pytest

import foretrace
from tests import shell
from tests.browser import (
    axis_range,
    check_contents,
    check_frame,
    check_tables_fit,
    drag_across,
    opened,
    pixel_counts,
    plot_area,
    rows,
    shown,
    wait_for_figures,
)
from tests.synthetic import Call, enter, leave, predict, recv, send, write_trace

LONG_NAME = f"Kokkos::Impl::ParallelFor<{'ComputeForcesOfAllNeighbouringParticles' * 4}>::execute"
PHONE = {"viewport": {"width": 400, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def two_recordings(tmp_path_factory):
    """Two traces with long names, each on two machines, with energy and packets."""
    folder, results = tmp_path_factory.mktemp("two"), []
    for name, work in (("before", 90_000), ("after", 40_000)):
        late = [
            enter(LONG_NAME),
            work,
            send(1, 6400, name=f"MPI_Send{LONG_NAME}"),
            leave(LONG_NAME),
        ]
        trace = write_trace(folder / name, late, [recv(0).lasting(work), Call("MPI_Wtime"), work])
        settings = ["node.ranks=1", "node.power.idle=100 W"]
        results += [predict(trace, on, *settings, network="packet") for on in ("hopper", "tinis")]
    foretrace.write_report(results, folder / "report.html", effort="brief")
    return folder / "report.html"


def switch(page, button):
    page.get_by_role("button", name=button).first.click()
    wait_for_figures(page)


def top_of(page, anchor):
    return page.locator(anchor).bounding_box()["y"]


def test_the_address_has_the_views_and_the_section(browser, two_recordings):
    def views(page):
        return page.locator("[aria-pressed=true]").all_inner_texts()

    with opened(browser, two_recordings, "#timeline-2&view-2=tinis") as page:
        assert views(page) == ["hopper", "tinis"]
        assert page.inner_text("article + article #timeline-2") == "Timeline tinis"
        assert 0 <= top_of(page, "#timeline-2") < 100
        switch(page, "tinis")
        assert page.url.endswith("#timeline-2&view=tinis&view-2=tinis")
        page.get_by_role("link", name="Energy", exact=True).first.click()
        page.wait_for_function("document.getElementById('energy').getBoundingClientRect().y < 100")
        assert page.url.endswith("#energy&view=tinis&view-2=tinis")
        # The section that is being read stays in place.
        before = top_of(page, "#energy")
        switch(page, "hopper")
        assert top_of(page, "#energy") == pytest.approx(before, abs=1)
        page.go_back()
        page.wait_for_function("document.querySelector('[data-view=\"1\"]').hidden")
        assert views(page) == ["tinis", "tinis"]
        check_contents(page)


def test_zoom_and_choices_survive_a_switch_of_view_or_theme(browser, compared):
    def state(page):
        whole = shown(page, ".timeline figure").first.evaluate(
            "figure => { const { spans } = JSON.parse(figure.querySelector('script').textContent);"
            " return spans.seconds / spans.unit_s; }"
        )
        return {
            "timeline": pytest.approx([end / whole for end in axis_range(page, "timeline")]),
            "ranks": pytest.approx(axis_range(page, "times")),
            "matrix": shown(page, ".communication select").first.input_value(),
            "pairs": shown(page, ".busiest h3").inner_text(),
            "sorted": shown(page, ".calls [aria-sort]").all_inner_texts(),
            "hidden": shown(page, ".times .plot").evaluate("plot => plot.data[0].visible"),
        }

    with opened(browser, compared[1]) as page:
        at_first = state(page)
        drag_across(page, "timeline", 0.25, 0.5)
        drag_across(page, "times", 0.25, 0.75)
        shown(page, ".times .legendtoggle").first.click()
        page.wait_for_function("document.querySelector('.times .plot').data[0].visible")
        shown(page, ".communication select").first.select_option("messages")
        shown(page, ".calls th").first.click()
        chosen = state(page)
        assert chosen["timeline"].expected == pytest.approx([0.25, 0.5], abs=0.01)
        assert [key for key in chosen if chosen[key] == at_first[key]] == []
        for button in ("tinis", "Light or dark", "hopper"):
            switch(page, button)
            now = {key: getattr(each, "expected", each) for key, each in state(page).items()}
            assert now == chosen
            assert rows(page, ".calls") == sorted(rows(page, ".calls"))
        _, box = plot_area(page, "timeline")
        page.mouse.dblclick(box["x"] + 50, box["y"] + 20)
        switch(page, "tinis")
        assert state(page)["timeline"] == [0, 1]


def test_on_a_phone_tables_fit_and_a_swipe_over_a_chart_scrolls(browser, two_recordings):
    with opened(browser, two_recordings, **PHONE) as page:
        check_tables_fit(page, 400)
        assert "Share of the run" in shown(page, ".states td").last.evaluate(
            "cell => getComputedStyle(cell, '::before').content"
        )
        touch = page.context.new_cdp_session(page)

        def swipe(across, up):
            _, box = plot_area(page, "times")
            x, y = box["x"] + box["width"] / 2, box["y"] + 0.9 * box["height"]
            before = page.evaluate("scrollY")
            for nth, kind in enumerate(["touchStart", *["touchMove"] * 5, "touchEnd"]):
                points = [{"x": x + across * nth / 5, "y": y - up * nth / 5}] * (nth < 6)
                touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            return page.evaluate("scrollY") - before

        whole = axis_range(page, "times")
        assert swipe(0, 120) > 50
        assert axis_range(page, "times") == whole
        shown(page, ".times [data-title=Zoom]").first.tap()
        swipe(60, 100)
        assert axis_range(page, "times") != whole


def test_no_column_is_lost_on_a4(browser, two_recordings):
    with opened(browser, two_recordings, color_scheme="dark") as page:
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        # A4 is 210 mm wide, less margins of 14 mm.
        width = int((210 - 2 * 14) / 25.4 * 96)
        page.set_viewport_size({"width": width, "height": 1000})
        assert LONG_NAME[:70] in page.inner_text(".regions")
        check_tables_fit(page, width)
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        size = re.search(rb"/MediaBox \[0 0 (\d+)", page.pdf(format="A4"))
        assert int(size[1]) in (594, 595)


@pytest.mark.slow
def test_a_chart_saved_in_the_dark_has_its_background(browser, compared):
    with opened(browser, compared[1], color_scheme="dark") as page:
        plot, _ = plot_area(page, "timeline")
        plot.hover()
        with page.expect_download() as saved:
            plot.locator("[data-title^=Download]").click()
        counts = pixel_counts(page, saved.value.path().read_bytes())
    assert "clear" not in counts
    # The page's dark background, its light text, and the painted compute.
    assert min(counts["#12171d"], counts["#0072b2"]) > 10_000
    assert counts["#e4e9ee"] > 50


@pytest.mark.slow
def test_a_real_report_fits_a_phone(browser, compared):
    with opened(browser, compared[1], **PHONE) as page:
        check_tables_fit(page, 400)
        check_contents(page)


@pytest.mark.slow
def test_a_sweeps_page_has_contents_and_fits_a_phone(browser, tmp_path):
    jobs, ring = shell.SAMPLES / "workloads/neighbours.txt", shell.SAMPLES / "machines/ring.toml"
    shell.foretrace("sweep", jobs, "-m", ring, "--seeds", 2, "-o", tmp_path / "sweep")
    with opened(browser, tmp_path / "sweep/report.html") as page:
        check_frame(page)
