import os

import pytest

from foretrace.replay import _native
from tests import synthetic
from tests.shell import ROOT, SAMPLES

RING = SAMPLES / "machines" / "ring.toml"
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the outside traces are absent")

assert ("FORETRACE_TEST_SANITIZED" in os.environ) == ("build/sanitize/" in _native.__file__)


@pytest.fixture(params=["analytic", "flow", "packet"])
def network(request):
    return request.param


def on_ring(trace, *settings, network="flow", **selection):
    """Eight nodes in a ring, 1000 ns a hop and 1 ns a byte."""
    return synthetic.predict(trace, RING, *settings, network=network, **selection)


def nanoseconds(result):
    return round(result.summary["predicted_s"] * 1e9, 3)


def ends(result):
    return [round(end * 1e9, 3) for end in result.table("ranks")["end_s"]]
