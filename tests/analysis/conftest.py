import pytest

from tests import shell
from tests.browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def compared(stencil_recording, tmp_path_factory):
    """A stored result on hopper and a report of it, of tinis and of the recorded run."""
    folder = tmp_path_factory.mktemp("compared")
    options = [
        "-m",
        "hopper",
        "--set",
        "node.ranks=2",
        "--network",
        "packet",
        "--placement",
        "random",
    ]
    stored = shell.foretrace_json("replay", stencil_recording, *options, "-o", folder / "result")
    inputs = [stencil_recording, folder / "result"]
    shell.foretrace("report", *inputs, "-m", "tinis", "-o", folder / "report.html", cwd=shell.ROOT)
    return stored, folder / "report.html"
