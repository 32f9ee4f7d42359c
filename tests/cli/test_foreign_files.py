"""A file from a stranger cannot run code, or lead to other files of the user's."""

import json
import os
import shutil

import pytest

from tests import shell
from tests.formats import FIRST
from tests.replay.conftest import RING

SECRET = "the user's own words"


@pytest.fixture
def given(tmp_path):
    (tmp_path / "secret").write_text(SECRET)
    yield shutil.copytree(FIRST, tmp_path / "given")
    assert (tmp_path / "secret").read_text() == SECRET


def _link(path, target):
    if path.exists():
        path.rename(path.with_name("replaced"))
    path.symlink_to(target)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("info exact", "exact/recording.json"),
        ("info exact", "exact/traces.def"),
        ("info exact", "exact/traces"),
        ("info exact", "exact/traces/1.evt"),
        ("reuse exact", "exact/memory/0.0.ftm"),
        ("report result", "result/ranks.parquet"),
        ("info unfinished", "unfinished/lock"),
        ("info unfinished", "unfinished/memory"),
        ("info unfinished", "unfinished/parts"),
        ("sweep sweep.toml", "sweep/points.csv"),
    ],
)
def test_a_link_out_of_a_folder_is_refused(given, command, name):
    _link(given / name, given.parent / "secret")
    said = shell.refusal(*command.split(), cwd=given)
    assert f"{name}: is a " in said
    assert SECRET not in said


def test_a_pipe_in_a_trace_is_not_waited_for(given):
    (given / "exact/traces/1.evt").unlink()
    os.mkfifo(given / "exact/traces/1.evt")
    assert "1.evt: not a regular file" in shell.refusal("info", given / "exact")


def test_a_part_cannot_name_a_file(given):
    with next(given.glob("unfinished/parts/*/definitions.jsonl")).open("a") as log:
        log.write('{"stream": "../../../../secret"}\n')
    assert "damaged" in shell.refusal("info", given / "unfinished")


@pytest.mark.parametrize("key", ["workload", "location"])
def test_a_result_leads_only_to_what_the_user_has_named(given, key):
    content = json.loads((manifest := given / "result/result.json").read_text())
    content["trace"][key] = str(given.parent / "secret")
    manifest.write_text(json.dumps(content))
    said = shell.refusal("export", given / "result", "--format", "perfetto", "-o", given / "out")
    assert "only once you have named it yourself" in said


@pytest.mark.parametrize("name", ["../secret", "/etc/passwd", "link"])
def test_a_file_names_only_what_is_in_its_folder(given, name):
    _link(given / "link", given.parent / "secret")
    files = {
        "replay": f"[JOB_NAME] a\n[NID_LIST] 0\n[TRACE] {name}",
        "machine": f'network.graph = "{name}"',
        "sweep": f'jobs = [{{ path = "{name}" }}]\nmachines = ["hopper"]',
    }
    for command, text in files.items():
        (file := given / f"{command}.toml").write_text(text)
        machine = ["-m", RING] * (command == "replay")
        assert "must be in this file's folder" in shell.refusal(command, file, *machine)


def test_a_workload_or_a_sweep_runs_no_skeleton(given):
    (given / "code.py").write_text("open('ran', 'w')")
    (given / "a.txt").write_text("[JOB_NAME] a\n[NID_LIST] 0\n[TRACE] code.py")
    (given / "a.toml").write_text('jobs = [{ path = "code.py", ranks = 2 }]\nmachines = ["hopper"]')
    for command in (["replay", "a.txt", "-m", RING], ["sweep", "a.toml"]):
        assert "code.py" in shell.refusal(*command, cwd=given)
    assert not (given / "ran").exists()
