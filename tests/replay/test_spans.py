"""The table `spans`: single spans in a short run, and slices in a long one."""

import numpy as np
import pytest
from hypothesis import given, settings

import foretrace
from foretrace.replay.prediction.result import tables
from tests.replay import runs
from tests.replay.conftest import RING, on_ring
from tests.synthetic import recv, send

HOP = 1000


def test_a_wait_is_named_with_its_partner(write):
    result = on_ring(write([5000, send(1, 100)], [2000, recv(0), 700]), keep_timeline=True)
    spans = result.table("spans").query("rank == 1")
    columns = ["state", "function", "partner_rank", "partner_function"]
    assert spans[columns].to_numpy().tolist() == [
        ["compute", "MPI_Recv", -1, ""],
        ["late sender", "MPI_Recv", 0, "MPI_Send"],
        ["MPI", "MPI_Recv", -1, ""],
        ["compute", "MPI_Finalize", -1, ""],
    ]
    assert (spans["seconds"] * 1e9).tolist() == pytest.approx([2000, 3000, HOP + 100, 700])


@settings(max_examples=30)
@given(runs.programs())
def test_a_ranks_spans_add_up_to_its_times(write, scripts):
    result = on_ring(write(*scripts), keep_timeline=True)
    spans = result.table("spans")
    for row in result.table("ranks").to_dict("records"):
        own = spans[(spans["rank"] == row["rank"]) & (spans["thread"] == row["thread"])]
        assert [0, *own["end_s"]] == [*own["start_s"], result.summary["predicted_s"]]
        waiting = own["seconds"][~own["state"].isin(["compute", "MPI"])].sum()
        assert waiting == pytest.approx(row["waiting_s"], abs=1e-12)


def test_a_slice_has_the_mean_times_of_its_ranks_and_names_the_largest(monkeypatch, tmp_path):
    (jobs := tmp_path / "jobs.txt").write_text(
        "[JOB_NAME] long\n[NID_LIST] 0-4\n[MOTIF] TeaLeaf iterations=9 compute=20us noise=6us\n"
        "[JOB_NAME] short\n[NID_LIST] 5-7\n[MOTIF] Incast iterations=9 compute=5us\n"
    )
    machine = foretrace.load_machine(RING)
    result = foretrace.predict(foretrace.open_workload(jobs), machine, keep_timeline=True)
    single = result.table("spans")
    for name, value in (("_MOST_SINGLE_CALLS", 0), ("_ROWS", 3), ("_CELLS", 3 * 20)):
        monkeypatch.setattr(tables, name, value)
    slices = result.table("spans")

    def part(state):
        return state if state in ("compute", "MPI") else "waiting"

    assert slices.groupby(["rank", "start_s"]).size().max() == 3
    assert slices["start_s"].nunique() == 20
    sizes = {0: 3, 3: 3, 6: 2}
    assert (slices["seconds"] * slices["rank"].map(sizes)).sum() == pytest.approx(
        sum(job["predicted_s"] * job["ranks"] for job in result.summary["jobs"])
    )
    for row in slices.to_dict("records"):
        is_alike = single["state"].astype(str).map(part) == part(row["state"])
        own = single[is_alike & (single["rank"] // 3 * 3 == row["rank"])]
        inside = np.minimum(own["end_s"], row["end_s"]) - np.maximum(own["start_s"], row["start_s"])
        keys = ["state", "function", "partner_function"]
        sums = inside.clip(lower=0).groupby([own[key].astype(str) for key in keys]).sum()
        assert row["seconds"] == pytest.approx(sums.sum() / sizes[row["rank"]])
        assert sums[tuple(row[key] for key in keys)] == pytest.approx(sums.max())
