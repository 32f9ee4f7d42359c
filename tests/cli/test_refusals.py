"""Wrong and huge inputs are refused under a memory cap. benchmarks/refusals.py times them."""

import shlex

import pytest

from benchmarks import refusals
from tests import shell


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    refusals.write_files(folder := tmp_path_factory.mktemp("refusals"))
    return folder


@pytest.mark.parametrize(("command", "words"), refusals.CASES.items())
def test_it_is_refused_and_nothing_is_written(folder, command, words):
    before = set(folder.iterdir())
    done = shell.foretrace(
        *shlex.split(command), status=None, cwd=folder, preexec_fn=refusals.cap_memory
    )
    assert (done.returncode in {1, 2}, done.stdout) == (True, "")
    assert words in done.stderr
    assert set(folder.iterdir()) == before
