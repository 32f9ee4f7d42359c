"""An output is whole or absent, if the disk fills or the command is killed as it writes."""

import resource
import shutil
import signal
import sys

import pytest

from tests import shell

# Python ignores the signal for a file past its limit, and so gets an error as from a full disk.
KILLED_AT_THE_LIMIT = """
import signal
from foretrace.cli.main import main
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
main()
"""
FORMS = ("perfetto", "otf2", "csv", "json", "goal", "simgrid")
COMMANDS = {
    "result": ["replay", "run", "-m", "tinis", "-o"],
    "report": ["report", "run", "-o"],
    "graph": ["machine", "tinis", "--graphml"],
    **{form: ["export", "run", "--format", form, "-m", "tinis", "-o"] for form in FORMS},
}


def _files(folder, *, hidden=True):
    found = (path for path in folder.rglob("*") if hidden or "/." not in str(path))
    return {path: path.is_file() and path.read_bytes() for path in found}


def _limited(size):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    return {"preexec_fn": limit, "env": {"PYTHONDONTWRITEBYTECODE": "1"}}


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_an_output_that_lacks_its_last_byte_does_not_appear(stencil_recording, tmp_path, name):
    (tmp_path / "run").symlink_to(stencil_recording)
    command, out = [*COMMANDS[name], "out"], tmp_path / "out"
    shell.foretrace(*command, cwd=tmp_path)
    largest = max(path.stat().st_size for path in (out, *out.rglob("*")) if path.is_file())
    # These two replace an earlier one, which must stay.
    if name not in {"result", "report"}:
        shutil.rmtree(out) if out.is_dir() else out.unlink()
    before, options = _files(tmp_path), {"cwd": tmp_path, **_limited(largest - 1)}

    said = shell.refusal(*command, **options)
    assert "cannot write" in said
    assert ".partial" not in said
    assert _files(tmp_path) == before
    shell.run(
        sys.executable, "-c", KILLED_AT_THE_LIMIT, *command, status=-signal.SIGXFSZ, **options
    )
    assert _files(tmp_path, hidden=False) == before


def test_an_import_without_room_leaves_a_cache_that_works(stencil_recording, tmp_path):
    options = _limited(500)
    options["env"] |= {"FORETRACE_CACHE": str(tmp_path)}
    assert "cannot write" in shell.refusal("info", stencil_recording, **options)
    assert "ranks" in shell.foretrace("info", stencil_recording, env=options["env"]).stdout


@pytest.mark.parametrize("size", [10, 400, 5000])
def test_a_killed_sweep_goes_on(tmp_path, size):
    command = ["sweep", "--motif", "Barrier", "--ranks", 2, "-m", "tinis"]
    options = {"cwd": tmp_path, "status": None, "timeout": 120, **_limited(size)}
    assert shell.run(sys.executable, "-c", KILLED_AT_THE_LIMIT, *command, **options).returncode
    assert not (tmp_path / "sweep/report.html").exists()
    assert "0 failed" in shell.foretrace(*command, cwd=tmp_path).stderr


def test_a_full_standard_output_is_an_error():
    done = shell.run("sh", "-c", "foretrace machine hopper --json >/dev/full", status=None)
    assert done.returncode
    assert "No space left" in done.stderr
