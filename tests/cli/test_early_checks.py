"""A mistake is found before the replays. These would take years."""

import pytest

from tests import shell

ENDLESS = ["--motif", "Halo2D bytes=4KiB iterations=1000000000", "--ranks", 128]


@pytest.mark.parametrize("command", ["replay", "report"])
def test_an_output_inside_a_file(tmp_path, command):
    (tmp_path / "notes").write_text("kept")
    arguments = [command, *ENDLESS, "-m", "hopper", "-o", "notes/deeper/out"]
    errors = shell.foretrace(*arguments, cwd=tmp_path, status=1).stderr
    assert "notes/deeper/out: cannot write" in errors
    assert "notes is not a folder" in errors


@pytest.mark.parametrize(
    ("options", "cause"),
    [("-m orac", "too few nodes"), ("-m tinis --placement xyz", "xyz")],
)
def test_a_later_machine_that_cannot_take_the_job(tmp_path, options, cause):
    arguments = ["report", *ENDLESS, "--set", "node.ranks=1", "-m", "hopper", *options.split()]
    assert cause in shell.foretrace(*arguments, cwd=tmp_path, status=1).stderr
