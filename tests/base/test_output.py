import ctypes
import os
import signal
import sys

import pytest

from foretrace import ForetraceError
from foretrace.base.output import staged
from tests import shell


def _write_and_fail(target):
    with staged(target) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "file"
    target.write_text("old")
    with pytest.raises(ForetraceError, match=r"file: cannot write \(No space left"):
        _write_and_fail(target)
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "old")


def test_a_folder_is_replaced_whole(tmp_path):
    for name in ("first", "second"):
        with staged(tmp_path / "folder") as draft:
            draft.mkdir()
            (draft / name).touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["folder", "second"]


def test_a_folder_is_replaced_where_it_cannot_be_swapped(tmp_path, monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", lambda _: None)
    test_a_folder_is_replaced_whole(tmp_path)


def test_sigterm_leaves_no_draft(tmp_path):
    script = """
import pathlib, signal
from foretrace.base.output import staged
with staged(pathlib.Path("file")) as draft:
    draft.write_text("half")
    signal.raise_signal(signal.SIGTERM)
"""
    shell.run(sys.executable, "-c", script, cwd=tmp_path, status=-signal.SIGTERM)
    assert list(tmp_path.iterdir()) == []


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ForetraceError, match="neither a file nor a folder"):
        _write_and_fail(tmp_path / "pipe")
