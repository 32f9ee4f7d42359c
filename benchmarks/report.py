"""Builds reports on large runs, each as a whole process from an empty cache, and opens them."""

import argparse
import os
import shutil
import statistics
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks import workloads
from benchmarks.kernels import FORETRACE
from benchmarks.peer_machines import Shape
from benchmarks.turns import Runs, scratch_folder

_MANY_RANKS = ["--motif", "Halo3D bytes=8KiB compute=1ms iterations=3", "--ranks", "100000"]
_CASES = {
    "4,096 ranks, as recorded": ["otf2"],
    "4,096 ranks, with `-m`": ["otf2", "-m", "machine.toml"],
    "4,096 ranks, of a stored result": ["on-torus"],
    "100,000 ranks, of a stored result": ["on-hopper"],
}
# Each has 14 calls of 2 events, and 20 records.
_STEPS = 51


def _seconds_to_open(browser: Browser, report: Path) -> tuple[float, float, float]:
    """Until the text is on the screen, until the first figure is, and until all is drawn."""
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(report.as_uri())
        page.wait_for_function(
            "[...document.querySelectorAll('figure')]"
            ".every((each) => each.dataset.drawn || each.closest('[hidden]'))"
        )
        text, started, drawn = page.evaluate(
            "[performance.getEntriesByName('first-contentful-paint')[0].startTime,"
            " performance.getEntriesByType('navigation')[0].domInteractive, performance.now()]"
        )
        return text / 1e3, started / 1e3, drawn / 1e3


def _row(browser: Browser, folder: Path, arguments: list[str], rounds: int) -> str:
    builds, openings = Runs(), []
    for _ in range(rounds):
        # The marks stay, because a stored result needs one to open its trace.
        for path in folder.glob("cache/traces/*"):
            if path.suffix != ".given":
                path.unlink()
        builds.add([FORETRACE, "report", *arguments])
        if "There are no findings" in (folder / "report.html").read_text():
            raise SystemExit(f"the report of {arguments[0]} is not explained")
        openings.append(_seconds_to_open(browser, folder / "report.html"))
    opening = " | ".join(f"{statistics.median(each):.1f}" for each in zip(*openings, strict=True))
    return (
        f"{builds.seconds:.1f} | "
        f"{builds.peak_bytes / 1e6:,.0f} | "
        f"{(folder / 'report.html').stat().st_size / 1e6:.1f} | {opening}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with scratch_folder() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        os.environ["FORETRACE_CACHE"] = str(folder / "cache")
        workloads.write(folder, "halo", 4096, _STEPS)
        Shape("torus", (16, 16, 16)).write(folder)
        for job in (
            ["otf2", "-m", "machine.toml", "-o", "on-torus"],
            [
                *_MANY_RANKS,
                "-m",
                "hopper",
                "--network",
                "analytic",
                "--no-range",
                "-o",
                "on-hopper",
            ],
        ):
            Runs().add([FORETRACE, "replay", *job])
        print("| report | build, s | peak MB | page, MB | text, s | first figure, s | all, s |")
        print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
        for name, arguments in _CASES.items():
            print(f"| {name} | {_row(browser, folder, arguments, rounds)} |", flush=True)


if __name__ == "__main__":
    main()
