"""Opens reports in real Chromium, with the network off."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
_ALL_DRAWN = """[...document.querySelectorAll('figure')].every((each) => each.closest('[hidden]')
    || each.dataset.drawn === document.documentElement.dataset.theme)"""


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is not installed"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


def wait_for_figures(page):
    page.wait_for_function(_ALL_DRAWN)


@contextmanager
def opened(browser, report, **options):
    """Fails if the page has an error or asks for anything outside."""
    with browser.new_context(offline=True, **options) as context:
        page = context.new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith("http") and faults.append(sent.url))
        page.goto(report.as_uri())
        wait_for_figures(page)
        yield page
        assert faults == []
