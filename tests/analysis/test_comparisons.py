"""The report's section on where a difference comes from, in real Chromium."""

import pytest

from foretrace import write_report
from tests.browser import chromium, opened
from tests.replay.conftest import on_ring
from tests.synthetic import recv, send


def test_the_parts_lead_up_to_the_difference(write, tmp_path):
    trace = write([send(3, 0)], [], [], [recv(0)])
    # Three hops of 1 µs become one of 2 µs.
    results = [on_ring(trace), on_ring(trace, "network.link.latency=2 us", "network.shape=[4]")]
    write_report(results, tmp_path / "report.html", effort="brief")
    with chromium() as browser, opened(browser, tmp_path / "report.html") as page:
        assert page.inner_text(".comparisons h3").endswith(": −1 µs")
        cells = " ".join(page.locator(".comparisons td").all_inner_texts())
        assert cells == "topology −3 µs latency +2 µs remainder 0 Together −1 µs"
        (bars,) = page.locator(".comparisons .plot").evaluate("(plot) => plot.data")
        assert bars["y"] == ["topology", "latency", "together"]
        assert [*bars["base"], *bars["x"]] == pytest.approx([0, -3, 0, -3, 2, -1])
