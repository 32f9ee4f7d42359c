"""Explanations and reports are the same on a Dask cluster as on this host."""

import json
from functools import partial

import distributed
import pytest

from foretrace import ForetraceError
from foretrace.studies.cluster_executor import ClusterError, executor_for
from tests import shell
from tests.synthetic import collective, write_trace


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def folder(tmp_path):
    """A run whose last rank is slow, and a placement, to be named by relative paths."""
    step = collective("allreduce", 32, 32)
    write_trace(tmp_path / "run", *([90_000 * (1 + rank // 3), step] * 20 for rank in range(4)))
    (tmp_path / "nodes").write_text("0\n5\n9\n20\n")
    return tmp_path


def test_an_explanation(address, folder):
    command = ["replay", "run", "-m", "tinis", "--placement", "nodes", "--explain", "--json"]
    here, there = (
        shell.foretrace(*command, *more, cwd=folder) for more in ([], ["--scheduler", address])
    )
    assert json.loads(there.stdout) == json.loads(here.stdout)
    assert json.loads(there.stdout)["findings"]
    assert there.stderr.count("neither authenticated nor encrypted") == 1


def test_a_report_with_sensitivity_and_a_comparison(address, folder):
    command = ["report", "run", "-m", "tinis", "-m", "orac", "--placement", "nodes", "-o"]
    shell.foretrace(*command, "here.html", cwd=folder)
    shell.foretrace(*command, "there.html", "--scheduler", address, cwd=folder)
    assert (folder / "there.html").read_text() == (folder / "here.html").read_text()


def _refuse():
    raise ForetraceError("no such thing")


def _study(count, executor):
    try:
        executor.run("first", [_refuse])
    except ForetraceError as error:
        base = len(str(error))
    return executor.run("second", [partial(pow, base, nth) for nth in range(count)])


def _run(address, here, there):
    study = partial(_study, there)
    return _study(here, executor_for(study, address, lambda *_: None, lambda _: None))


def test_a_worker_goes_on_after_the_same_error_as_the_client(address):
    assert _run(address, 3, 3) == [1, 13, 169]


def test_a_worker_that_comes_to_other_tasks_gives_no_answer(address):
    with pytest.raises(ClusterError, match="cannot repeat the study: it needs other replays"):
        _run(address, 3, 4)


def test_a_scheduler_that_does_not_answer_leaves_no_report(folder):
    said = shell.refusal("report", "run", "-m", "tinis", "--scheduler", "127.0.0.1:0", cwd=folder)
    assert "TLS needs the cluster's certificates" in said
    assert not (folder / "report.html").exists()
