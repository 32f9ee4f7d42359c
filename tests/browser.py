"""Opens reports in real Chromium, with the network off."""

import base64
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
_ALL_DRAWN = """[...document.querySelectorAll('figure')].every((each) => each.closest('[hidden]')
    || each.dataset.drawn === document.documentElement.dataset.theme)"""
_COUNT_PIXELS = """async (png) => {
    const bytes = Uint8Array.from(atob(png), (letter) => letter.charCodeAt(0));
    const image = await createImageBitmap(new Blob([bytes]));
    const canvas = new OffscreenCanvas(image.width, image.height).getContext('2d');
    canvas.drawImage(image, 0, 0);
    const { data } = canvas.getImageData(0, 0, image.width, image.height), counts = {};
    for (let at = 0; at < data.length; at += 4) {
        const rgb = data[at] << 16 | data[at + 1] << 8 | data[at + 2];
        const key = data[at + 3] === 255 ? `#${rgb.toString(16).padStart(6, '0')}` : 'clear';
        counts[key] = (counts[key] ?? 0) + 1;
    }
    return counts;
}"""


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is not installed"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


def wait_for_figures(page):
    page.wait_for_function(_ALL_DRAWN)


@contextmanager
def opened(browser, report, address="", **options):
    """Fails if the page has an error or asks for anything outside."""
    with browser.new_context(offline=True, **options) as context:
        page = context.new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith("http") and faults.append(sent.url))
        page.goto(report.as_uri() + address)
        wait_for_figures(page)
        yield page
        assert faults == []


def shown(page, selector):
    return page.locator(f"{selector} >> visible=true")


def series(page, section):
    return shown(page, f".{section} .plot").evaluate_all("plots => plots.map(plot => plot.data)")


def rows(page, selector):
    """The cells' texts of the visible table rows inside the selector."""
    return [row.split("\t") for row in shown(page, f"{selector} tbody tr").all_inner_texts()]


def plot_area(page, section):
    """Scrolls to a section's first figure, and returns it and the box between its axes."""
    plot = shown(page, f".{section} .plot").first
    plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    return plot, plot.locator(".nsewdrag").bounding_box()


def axis_range(page, section):
    return shown(page, f".{section} .plot").first.evaluate("plot => plot.layout.xaxis.range")


def drag_across(page, section, start, end):
    """Zooms a figure in to the part between two shares of its width."""
    _, box = plot_area(page, section)
    page.mouse.move(box["x"] + start * box["width"], box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()


def pointed_at(page, rank, share):
    """What the timeline says of a rank, at a share of its width."""
    plot, box = plot_area(page, "timeline")
    bottom, top = plot.evaluate("plot => plot.layout.yaxis.range")
    y = box["y"] + (rank - top) / (bottom - top) * box["height"]
    page.mouse.move(box["x"] + share * box["width"], y)
    return " | ".join(shown(page, ".tip p").all_inner_texts())


def pixel_counts(page, png):
    """How often each colour is in a PNG image, by its hex code or as "clear"."""
    return page.evaluate(_COUNT_PIXELS, base64.b64encode(png).decode())


def check_contents(page):
    """Each visible heading is in the contents, whose links lead to them in order."""
    found, headings = page.evaluate(
        """() => [
            [...document.querySelectorAll('.contents a.h2')].map((link) => [
                ...document.querySelectorAll('h2')].indexOf(
                    document.getElementById(decodeURIComponent(link.hash.slice(1).split('&')[0])))),
            [...document.querySelectorAll('h2')].flatMap((each, n) => each.offsetParent ? [n] : []),
        ]"""
    )
    assert found == headings != []


def check_tables_fit(page, width):
    """Every cell's text, and every figure, lies within the first `width` pixels."""
    page.wait_for_function(f"document.documentElement.scrollWidth <= {width}")
    rights = shown(page, ":is(td, .plot > *)").evaluate_all(
        "parts => parts.map((part) => part.getBoundingClientRect().left + part.scrollWidth)"
    )
    assert 0 < max(rights) <= width


def check_frame(page):
    """What every kind of page has: contents, and tables that fit a phone."""
    check_contents(page)
    page.set_viewport_size({"width": 400, "height": 700})
    check_tables_fit(page, 400)
