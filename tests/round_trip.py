"""Writes a predicted run as OTF2, and replays that."""

import pytest

from foretrace.replay import export_timeline
from tests import shell
from tests.synthetic import predict


def assert_replays_alike(trace, machine, *settings, to=None, window=None, rel=1e-12):
    folder = to or trace.with_name(f"{trace.name}-predicted")
    first = predict(trace, machine, *settings, window=window)
    export_timeline(first, "otf2", folder)
    assert shell.run("otf2-print", "--silent", "-Werror", folder / "traces.otf2").stderr == ""
    second = predict(folder, machine, *settings).summary
    for key in ("predicted_s", "messages", "bytes"):
        assert second[key] == pytest.approx(first.summary[key], rel=rel, abs=0)
    assert second["recorded_s"] == first.summary["predicted_s"]
