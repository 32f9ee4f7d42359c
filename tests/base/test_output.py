import pytest

from foretrace import ForetraceError
from foretrace.base.output import staged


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
