import json

import pandas as pd
import pytest

from foretrace import ForetraceError, load_result
from tests.replay.conftest import on_ring
from tests.synthetic import predict, recv, send


def test_a_stored_result_opens_whole(stencil_recording, tmp_path):
    result = predict(stencil_recording, "tinis", "node.ranks=1")
    result.save(tmp_path / "result")
    stored = load_result(tmp_path / "result")
    assert stored.summary == result.summary
    assert stored.machine["file"]["node"]["ranks"] == 1
    for name in ("ranks", "transfers", "traffic", "blocks", "reuse", "caches"):
        pd.testing.assert_frame_equal(stored.table(name), result.table(name))


def test_the_parts_add_up_and_a_replay_repeats_exactly(stencil_recording, network):
    first, second = (predict(stencil_recording, "hopper", network=network) for _ in range(2))
    assert first.summary == second.summary
    parts = first.table("ranks")[["compute_s", "transfer_s", "waiting_s"]]
    assert (parts >= 0).all(axis=None)
    assert list(parts.sum(axis=1)) == pytest.approx([first.summary["predicted_s"]] * 4)


def test_saving_replaces_only_a_result(write, tmp_path):
    result = on_ring(write([send(1, 8)], [recv(0)]))
    folder = tmp_path / "result"
    result.save(folder)
    result.save(folder)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(ForetraceError, match=r"also holds notes\.txt"):
        result.save(folder)
    with pytest.raises(ForetraceError, match="exists and is not a result"):
        result.save(tmp_path)
    assert (folder / "notes.txt").read_text() == "mine"
    # A table's name, but not one of this result's.
    (folder / "notes.txt").rename(folder / "reuse.parquet")
    with pytest.raises(ForetraceError, match=r"also holds reuse\.parquet"):
        result.save(folder)


def test_a_newer_or_damaged_result_is_refused(write, tmp_path):
    on_ring(write([5])).save(tmp_path / "result")
    manifest = tmp_path / "result/result.json"
    content = json.loads(manifest.read_text())
    for change, message in [({"version": 2}, "result format 2"), ({"tables": ["../x"]}, "damaged")]:
        manifest.write_text(json.dumps(content | change))
        with pytest.raises(ForetraceError, match=message):
            load_result(tmp_path / "result")
