"""Commands under a locale that has only ASCII."""

import pytest

from foretrace.cli.main import main
from tests import shell
from tests.replay.conftest import RING
from tests.synthetic import enter, leave, recv, send

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def trace(write):
    return write([enter("größe"), 5000, send(1, 8), leave("größe")], [recv(0)])


@pytest.mark.parametrize("encoding", ["", pytest.param("latin-1", marks=pytest.mark.slow)])
def test_a_table_and_an_error_are_printed_as_under_any_locale(trace, tmp_path, encoding):
    strict = ASCII | {"PYTHONIOENCODING": encoding}
    assert "6.008 µs" in shell.foretrace("replay", trace, "-m", RING, env=strict).stdout
    assert "größe" in shell.foretrace("info", trace, env=strict).stdout
    (tmp_path / "bad.toml").write_text(RING.read_text() + '"−" = 1', encoding="utf-8")
    assert "−" in shell.refusal("machine", tmp_path / "bad.toml", env=strict)


def test_files_are_read_and_written_as_under_any_locale(trace, tmp_path):
    machine = tmp_path / "ring.toml"
    machine.write_text(RING.read_text().replace('"1 us"', '"1 µs"'), encoding="utf-8")
    done = shell.foretrace("sweep", trace, "-m", machine, "-o", tmp_path / "ü", env=ASCII)
    assert "6.008 µs" in done.stdout
    assert done.stdout.endswith("ü/report.html\n")
    shell.foretrace("export", trace, "--format", "simgrid", "-o", tmp_path / "ö", env=ASCII)
    assert "ö/1.txt" in (tmp_path / "ö/ranks.txt").read_text(encoding="utf-8")
    shell.foretrace("export", trace, "--format", "csv", "-o", tmp_path / "csv", env=ASCII)
    assert "größe" in (tmp_path / "csv/regions.csv").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("name", main.commands)
def test_a_commands_help_is_printed(name):
    done = shell.foretrace(name, "--help", env=ASCII | {"PYTHONIOENCODING": "latin-1"})
    assert f"foretrace {name}" in done.stdout
