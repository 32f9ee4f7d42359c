"""Sweeps, in local processes and on a real Dask cluster on loopback."""

import json
import os
import re
import signal
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd
import pytest

from foretrace import ForetraceError
from foretrace.base import readable
from foretrace.studies.sweep.reading import read_sweep
from tests import shell
from tests.browser import chromium, opened
from tests.replay.conftest import RING

LARGE = """
jobs = [{ motifs = ["Uniform iterations=60 interval=1us"], ranks = 64 }]
machines = ["hopper", "tinis"]
placements = ["linear", "random"]
seeds = 5
set.node.ranks = 1
[vary]
network.link.latency = ["1 ns", "10 ns", "100 ns", "1 us", "no time"]
"mpi.overhead" = ["0 ns", "1 us"]
"""


def points_in(folder):
    return len([*(folder / "points").glob("*.json")])


def wait_until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start(stack, *command):
    process = subprocess.Popen(
        [*map(str, command)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE if command[0] == "foretrace" else subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    )
    stack.enter_context(process)
    stack.callback(process.kill)
    return process


def end_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def is_greeted(port, certificate_and_key):
    """Dask sends its greeting to whoever it admits."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if certificate_and_key:
        context.load_cert_chain(*certificate_and_key)
    with (
        socket.create_connection(("127.0.0.1", port), timeout=60) as plain,
        suppress(ssl.SSLError, ConnectionError),
        context.wrap_socket(plain) as connection,
    ):
        return bool(connection.recv(1))
    return False


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """The file of 200 points, and the table of an undisturbed local run."""
    folder = tmp_path_factory.mktemp("large")
    (folder / "sweep.toml").write_text(LARGE)
    shell.foretrace("sweep", folder / "sweep.toml", "-o", folder / "whole")
    table = pd.read_csv(folder / "whole" / "points.csv")
    assert (len(table), table["error"].notna().sum()) == (200, 40)
    assert table["predicted_s"].nunique() > 50
    return folder / "sweep.toml", (folder / "whole" / "points.csv").read_text()


@pytest.mark.slow
def test_a_local_sweep_survives_a_killed_worker_and_an_interruption(large, tmp_path):
    file, table = large
    with ExitStack() as stack:
        first = start(
            stack, "env", "FORETRACE_WORKERS=2", "foretrace", "sweep", file, "-o", tmp_path
        )
        wait_until(lambda: points_in(tmp_path) > 5)
        workers = Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text().split()
        os.kill(int(workers[0]), signal.SIGKILL)
        wait_until(lambda: points_in(tmp_path) > 40)
        os.killpg(first.pid, signal.SIGINT)
        assert first.wait() != 0
    kept = points_in(tmp_path)
    said = shell.foretrace("sweep", file, "-o", tmp_path).stderr
    assert f"200 points: {kept} kept from before, 40 failed" in said
    assert kept < 160
    assert (tmp_path / "points.csv").read_text() == table


@pytest.mark.slow
def test_dask_gives_the_same_table_when_interrupted_and_with_a_worker_killed(large, tmp_path):
    (file, table), out, card = large, tmp_path / "out", tmp_path / "scheduler.json"
    with ExitStack() as stack:
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        start(stack, "dask", "scheduler", *local, "--port", 0, "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        own = ["--no-nanny", "--nthreads", 1, "--local-directory", tmp_path]
        workers = [start(stack, "dask", "worker", address, *local, *own) for _ in range(2)]
        command = ["foretrace", "sweep", file, "-o", out, "--scheduler", address]
        first = start(stack, *command)
        wait_until(lambda: points_in(out) > 20)
        first.send_signal(signal.SIGINT)
        assert "Traceback" not in first.communicate()[1]
        kept, second = points_in(out), start(stack, *command)
        wait_until(lambda: points_in(out) > kept + 10)
        workers[0].kill()
        assert points_in(out) < 160
        said = second.communicate()[1]
    assert f"200 points: {kept} kept from before, 40 failed" in said
    assert "neither authenticated nor encrypted" in said
    assert (out / "points.csv").read_text() == table


@pytest.mark.slow
def test_a_sweep_that_waits_for_workers_ends_with_its_scheduler(tmp_path):
    card = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        scheduler = start(stack, "dask", "scheduler", *local, "--port", 0, "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        options = ["-o", tmp_path / "out", "--scheduler", json.loads(card.read_text())["address"]]
        sweep = start(
            stack, "foretrace", "sweep", "--motif", "Barrier", "--ranks", 2, "-m", RING, *options
        )
        assert any("has no workers" in line for line in sweep.stderr)
        scheduler.kill()
        said = sweep.stderr.read()
        assert sweep.wait() == 1
    assert "must stay up" in said
    assert "Traceback" not in said


def test_an_address_alone_means_tls(tmp_path):
    sweep = ["sweep", "--motif", "Barrier", "--ranks", 2, "-m", RING, "-o", tmp_path]
    said = shell.refusal(*sweep, "--scheduler", "127.0.0.1:0")
    assert "TLS needs the cluster's certificates" in said


@pytest.mark.slow
def test_the_documented_recipe_admits_only_its_own_key_and_waits_for_its_workers(tmp_path):
    text = (shell.ROOT / "docs" / "sweeps.md").read_text(encoding="utf-8")
    recipe = text.partition("```python\n")[2].partition("```")[0]
    recipe, changes = re.subn(r"cores=16,\s+processes=16", "cores=1, interface='lo'", recipe)
    assert changes == 1
    (tmp_path / "recipe.py").write_text(recipe.replace("jobs=4", "jobs=1"))
    (tmp_path / "study.toml").write_text(
        'jobs = [{ motifs = ["Barrier"], ranks = 2 }]\nmachines = ["tinis"]'
    )
    # The job stays in the queue until the test runs it.
    for name, script in {"sbatch": 'cp "$1" draft && mv draft job; echo 1', "scancel": ""}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    log, job = tmp_path / "log", tmp_path / "job"
    settings = [f"--chdir={tmp_path}", f"HOME={tmp_path}", f"PATH={tmp_path}:{os.environ['PATH']}"]
    with ExitStack() as stack:
        user = start(stack, "env", *settings, "sh", "-c", "exec python recipe.py 2> log")
        stack.callback(end_group, user)
        wait_until(lambda: job.exists() and "has no workers" in log.read_text())
        (port,) = re.findall(r" tls://127\.0\.0\.1:(\d+) ", job.read_text())
        assert not is_greeted(int(port), None)
        assert is_greeted(int(port), re.findall(r"--tls-(?:cert|key) (\S+)", job.read_text()))
        stack.callback(end_group, start(stack, "env", *settings, "bash", job))
        assert user.wait(timeout=300) == 0, log.read_text()
    assert pd.read_csv(tmp_path / "sweep" / "points.csv")["predicted_s"][0] > 0
    assert log.read_text().count("has no workers") == 1
    assert "neither authenticated" not in log.read_text()


def test_costs_and_the_front(tmp_path):
    options = ["--motif", "PingPong bytes=1000 peer=2", "--ranks", 3, "-m", RING, "-o", tmp_path]
    options += [
        "--vary",
        "network.topology=['mesh', 'torus']",
        "--vary",
        "network.shape=[[2], [3], [4]]",
    ]
    points = shell.foretrace_json("sweep", *options)["points"]
    assert [point["cost"] for point in points] == pytest.approx(
        [None, 3 + 5 * 0.02, 4 + 7 * 0.02, None, 3 + 6 * 0.02, 4 + 8 * 0.02]
    )
    assert [point["predicted_s"] for point in points] == [None, 6e-6, 6e-6, None, 4e-6, 6e-6]
    assert [point["pareto"] for point in points] == [False, True, False, False, True, False]
    assert "too few nodes" in points[0]["error"]


@pytest.mark.slow
def test_the_report_has_the_designs_the_boxes_and_the_failures(tmp_path):
    (jobs := tmp_path / "jobs").write_text(
        "[JOB_NAME] =<i>a\n[NID_LIST] 0-2\n[MOTIF] Alltoall bytes=9kB\n"
        "[JOB_NAME] b\n[NID_LIST] 3-5\n[MOTIF] Alltoall bytes=9kB\n"
    )
    options = ["--placement", "linear", "--placement", "random", "--placement", "xyz", "--seeds", 4]
    options += ["--set", "node.power.idle=10 W", "-o", tmp_path / "out"]
    shell.foretrace("sweep", jobs, "-m", RING, *options)
    assert pd.read_csv(tmp_path / "out" / "jobs.csv")["name"].tolist() == ["'=<i>a", "b"] * 8
    with chromium() as browser, opened(browser, tmp_path / "out" / "report.html") as page:
        assert page.locator(".designs .barlayer .point").count() == 2
        first = pd.read_csv(tmp_path / "out" / "points.csv").query("placement == 'linear'").iloc[0]
        assert readable.span(first["low_s"], first["high_s"]) in page.inner_text(".designs table")
        assert page.locator(".impacts .plot .box").count() == 4
        assert page.locator(".impacts td").first.inner_text() == "=<i>a"
        assert "4 points: ring.toml, xyz" in page.locator(".failures li").inner_text()


def test_the_radix_study_has_its_machines():
    points = [*read_sweep(shell.SAMPLES / "sweeps" / "radix.toml", {}).points()]
    assert len(points) == 3 * 5 * 2 * 2 * 2
    assert all(point.machine().info()["nodes"] >= point.job.ranks for point in points[:60:2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LARGE.replace("seeds", "seed"), ":5: seed: unknown key; did you mean seeds"),
        (LARGE.replace("5", "50000"), ":5: seeds: 2,000,000 points are over the limit"),
        (LARGE.replace("ranks = 64", "rank = 64"), ":2: jobs.0.rank: unknown key; did you mean"),
        (LARGE.replace('"tinis"', '"../x"'), ": not a valid sweep file: '../x' must be in"),
        (LARGE.replace('"tinis"', '"hopper"'), ":3: machines: has two of one name"),
        (LARGE.replace("node.ranks", "mpi.overhead"), ": set: mpi.overhead may be in only one of"),
        (LARGE.replace('"tinis"', '"tinnis"'), ":3: machines.1: .*tinnis"),
        (LARGE.replace("interval", "intervl"), ":2: jobs.0: motif .*did you mean interval"),
        (LARGE.replace("latency", "latancy"), ":8: vary.network.link.latancy: .*mean latency"),
        (LARGE.replace('["0 ns", "1 us"]', "[]"), r"(:\d)?: vary.mpi.overhead: is empty"),
        (LARGE + 'network.graph = ["/a"]', ": not a valid sweep file: network.graph cannot"),
        (LARGE + '"network[graph]" = ["/a"]', ": not a valid sweep file: network.graph cannot"),
        (
            LARGE.replace("network.link.latency", "mpi.gap") + '" network" = [{graph = "/a"}]',
            ": not a valid sweep file: network.graph cannot",
        ),
    ],
)
def test_a_fault_in_the_file_is_named(tmp_path, text, cause):
    (tmp_path / "sweep.toml").write_text(text)
    with pytest.raises(ForetraceError, match=f"sweep.toml{cause}"):
        read_sweep(tmp_path / "sweep.toml", {})


def test_another_folder_is_not_overwritten(tmp_path):
    (tmp_path / "points.csv").write_text("mine")
    said = shell.refusal("sweep", "--motif", "Barrier", "--ranks", 2, "-m", RING, "-o", tmp_path)
    assert "is not a sweep" in said
    assert (tmp_path / "points.csv").read_text() == "mine"
