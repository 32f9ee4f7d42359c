"""A recorded task farm balances itself on the target."""

import pytest

from foretrace import explain
from tests import shell
from tests.synthetic import predict
from tests.tracer.conftest import PROGRAMS

TASKS = 100
SLOW_LINK = 'network.slowed_links=[{ node = 3, latency = "50 ms" }]'


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    return shell.compile_mpi(PROGRAMS / "farm.c", tmp_path_factory.mktemp("farm"))


@pytest.mark.parametrize("way", ["recv", "probe", "waitany"])
def test_a_worker_behind_a_slow_link_gets_few_tasks(farm, tmp_path, way):
    recording = shell.record(tmp_path / "run", [*shell.mpirun(4), farm, way, TASKS])
    result = predict(recording, "tinis", "node.ranks=1", SLOW_LINK)
    assert result.summary["choices"]["dealt_tasks"] == TASKS
    transfers = result.table("transfers")
    answers = transfers[(transfers["bytes"] == 8) & (transfers["sender"] == 0)]
    dealt = answers["receiver"].value_counts()
    # Each of its answers takes 100 ms with the asking, and the others need that for all tasks.
    work_s = result.table("ranks")["compute_s"].sum()
    assert dealt.sum() == TASKS + 3
    assert dealt[3] <= 2 + work_s / 2 / 0.1
    advice = explain(result, effort="brief").table("findings")["advice"]
    assert not advice.str.contains("Give the other ranks").any()
