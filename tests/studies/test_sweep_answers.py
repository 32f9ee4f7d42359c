"""What a sweep concludes, in the terminal and on its page in real Chromium."""

import itertools
import json
import re
import shutil

import pandas as pd
import pytest

from tests import shell
from tests.browser import chromium, opened, wait_for_figures
from tests.replay.conftest import RING

SLOW = "=<i>`slow`"
# A ping-pong between two nodes takes 2 × (latency + 1 µs). The machine with the cheapest network
# has the dearest run, and the one with the dearest network has the cheapest run.
MACHINES = {
    "fast": {"latency": 1, "shape": 64, "watts": 100, "price": 9},
    "small": {"latency": 2, "shape": 4, "watts": 200, "price": 18},
    SLOW: {"latency": 4, "shape": 128, "watts": 20, "price": 1.8},
    "broken": {"latency": 1, "shape": 1, "watts": 1, "price": 0},
}
PING_PONG = ["--motif", "PingPong bytes=1000", "--ranks", 2]
BOXES = "(all) => all.map((each) => each.getBoundingClientRect().toJSON())"


def sweep_file(folder, *, with_prices):
    shutil.copy(RING, folder)
    lines = ['jobs = [{ motifs = ["PingPong bytes=1000"], ranks = 2 }]']
    for name, own in MACHINES.items():
        lines += ["[[machines]]", f"name = {json.dumps(name)}", 'base = "ring.toml"']
        lines += [f"price = {own['price']}"] * with_prices
        lines += [f'set.network.link.latency = "{own["latency"]} us"']
        lines += [f"set.network.shape = [{own['shape']}]"]
        lines += [f'set.node.power.idle = "{own["watts"]} W"']
    (folder / "sweep.toml").write_text("\n".join(lines))
    return folder / "sweep.toml"


def said_by(*arguments):
    return " ".join(shell.foretrace("sweep", *arguments).stdout.split())


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    """The sweep's folder, and what it printed."""
    folder = tmp_path_factory.mktemp("priced")
    return folder / "out", said_by(sweep_file(folder, with_prices=True), "-o", folder / "out")


def test_a_run_costs_its_node_hours_at_its_machines_price(priced):
    points = pd.read_csv(priced[0] / "points.csv")
    hours = [2 * 2 * (own["latency"] + 1) * 1e-6 / 3600 for own in MACHINES.values()][:3]
    assert points["node_hours"][:3].tolist() == pytest.approx(hours, rel=1e-9, abs=0)
    assert points["price"][:3].tolist() == pytest.approx([2e-8, 6e-8, 1e-8], rel=1e-9, abs=0)
    assert points.loc[3, ["node_hours", "price"]].isna().all()
    assert points["cost"].idxmin() == 1


def test_the_page_and_the_terminal_recommend_by_the_price_alone(priced, browser):
    folder, said = priced
    with opened(browser, folder / "report.html") as page:
        verdicts = page.locator(".verdicts li").all_inner_texts()
        assert [re.sub(" Their ranges.*", "", each) for each in verdicts] == [
            f"Recommended, as the cheapest run: “{SLOW}”, at 1e-08 for a run of 10 µs. "
            "Next is “fast”, which costs 2.0 times as much.",
            "Fastest: “fast”, at 4 µs. Next is “small”, which takes 50.0 % more time.",
            f"Least energy: “{SLOW}”, at 400 µJ in 10 µs. "
            "Next is “fast”, which uses 2.0 times as much energy.",
        ]
        assert all(each in said for each in verdicts)
        assert "Pareto" not in page.inner_text(".designs") + said
        assert page.locator(".designs select:visible option").all_inner_texts() == [
            "price",
            "energy",
        ]
        for text in (page.inner_text(".columns"), said):
            assert "counts 1 for each switch, 0.02 for each cable and 0 for each node" in text
        assert re.search("too few nodes.*\n1 point: broken", page.inner_text(".failures li"))
        assert page.locator("article i").count() == 0


@pytest.mark.parametrize("width", [400, 1200])
def test_the_points_have_labels_that_stay_apart(priced, browser, width):
    with opened(
        browser, priced[0] / "report.html", viewport={"width": width, "height": 800}
    ) as page:
        for aim in ("price", "energy"):
            page.select_option(".designs select:visible", aim)
            wait_for_figures(page)
            labels = page.locator(".designs .textpoint text")
            assert sorted(labels.all_text_contents()) == ["1. fast", "2. small", f"3. {SLOW}"]
            assert_apart(labels.evaluate_all(BOXES), width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        price = page.locator(".designs td", has_text="1e-08").bounding_box()
        assert price["x"] + price["width"] <= width


def assert_apart(boxes, width):
    assert all(0 <= box["left"] < box["right"] <= width for box in boxes)
    for one, other in itertools.combinations(boxes, 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
        assert min(across, down) <= 1


def test_without_prices_no_machine_is_recommended_and_prices_need_no_new_replay(tmp_path):
    sweep = [sweep_file(tmp_path, with_prices=False), "-o", tmp_path / "out"]
    said = said_by(*sweep)
    assert "No machine is recommended: There is no price for “fast”, “small” and" in said
    assert "Recommended" not in said
    assert "Cheapest network" not in said
    done = shell.foretrace("sweep", *sweep, "--price", "fast=9", "--price", "small=3")
    assert "3 kept from before" in done.stderr
    said = " ".join(done.stdout.split())
    assert "cheapest run: “small”, at 1e-08" in said
    assert f"Not compared by price: There is no price for “{SLOW}”." in said


def test_the_ranges_say_whether_the_order_is_certain(tmp_path):
    for name, latency in (("near", "1.01 us"), ("far", "100 us")):
        text = RING.read_text().replace('"1 us"', f'"{latency}"')
        (tmp_path / f"{name}.toml").write_text(text)
    options = [*PING_PONG, "-m", RING, "-o", tmp_path / "out", "--price", 900]
    assert "ranges overlap, so the order is not" in said_by(*options, "-m", tmp_path / "near.toml")
    said = said_by(*options, "-m", tmp_path / "far.toml", "--price", "far=0.9")
    # Two nodes for 202 µs at 0.9 an hour, against two for 4 µs at 900.
    assert "“far.toml”, at 1.01e-07 for a run of 202 µs" in said
    assert "costs 19.8 times as much. Their ranges do not overlap." in said


def test_networks_are_chosen_by_their_cost_and_every_row_is_shown(tmp_path, browser):
    sizes, latencies = range(3, 21), '["1 us", "1.05 us"]'
    varied = ["--vary", f"network.shape={[[size] for size in reversed(sizes)]}"]
    varied += ["--vary", f"network.link.latency={latencies}"]
    said = said_by(*PING_PONG, "-m", RING, "-o", tmp_path, *varied)
    names = [f"network.shape=[{size}], network.link.latency=1" for size in sizes]
    assert [said.count(f". ring.toml, {name}") for name in names] == [2] * len(sizes)
    # Three switches, and six cables with those to the nodes.
    best = f"best time: “ring.toml, {names[0]} us”, at a network cost of {3 + 6 * 0.02:g}."
    assert best in said
    assert "and 14 more. Next is" in said
    with opened(browser, tmp_path / "report.html", viewport={"width": 400, "height": 800}) as page:
        assert best in page.inner_text(".verdicts")
        rows = page.locator(".designs tbody tr")
        assert rows.count() == 2 * len(sizes)
        assert rows.filter(has_text="yes").count() == 1
        assert_apart(page.locator(".designs .textpoint text").evaluate_all(BOXES), 400)


@pytest.mark.parametrize(
    ("price", "status", "cause"),
    [
        ("rong=1", 1, "--price rong=…: the machines are ring.toml"),
        ("-1", 2, "'--price': give each machine one number"),
    ],
)
def test_a_bad_price_is_refused_before_any_replay(tmp_path, price, status, cause):
    options = [*PING_PONG, "-m", RING, "-o", tmp_path / "out", f"--price={price}"]
    assert cause in shell.refusal("sweep", *options, status=status)
    assert not (tmp_path / "out").exists()
