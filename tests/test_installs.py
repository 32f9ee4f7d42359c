"""Each way to install works outside the checkout, without root, and in paths with spaces."""

import os
import pwd
import shutil
import tempfile
from pathlib import Path

import pytest

from tests import shell

pytestmark = pytest.mark.slow
# Root's own Python may be closed to other users.
PYTHON = "/usr/bin/python3"
LOADED = """
import foretrace.replay._native, foretrace.tracer.format._native
print(open("/proc/self/maps").read())
"""


class Stranger:
    def __init__(self, home):
        self.home = home
        self.user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())

    def own(self, folder):
        shell.run("chown", "-R", f"{self.user.pw_uid}:{self.user.pw_gid}", folder)
        return folder

    def run(self, *command, path=os.defpath, **options):
        ids = {"user": self.user.pw_uid, "group": self.user.pw_gid, "extra_groups": []}
        options |= ids if os.getuid() == 0 else {}
        unset = [f"--unset={name}" for name in ("FORETRACE_CACHE", "PYTHONPATH", "XDG_CACHE_HOME")]
        variables = [f"HOME={self.home}", f"PATH={path}"]
        options.setdefault("cwd", self.home)
        return shell.run("/usr/bin/env", *unset, *variables, *command, timeout=1800, **options)

    def install(self, name, package):
        """Returns the environment's folder of programs."""
        self.run(PYTHON, "-m", "venv", name)
        self.run(self.home / name / "bin/pip", "install", "--quiet", package)
        return self.home / name / "bin"


@pytest.fixture(scope="module")
def stranger():
    with tempfile.TemporaryDirectory(prefix="a home ") as home:
        user = Stranger(Path(home))
        user.own(user.home)
        yield user


@pytest.fixture(scope="module")
def repository(stranger):
    """With the checkout's files as they are now."""
    folder = stranger.home / "a clone"
    listed = shell.run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=shell.ROOT).stdout
    for name in listed.split("\0"):
        if (shell.ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(shell.ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    stranger.own(folder)
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        stranger.run("git", *words, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def packages(stranger, repository):
    programs = stranger.install("a builder", "build")
    stranger.run(programs / "python", "-m", "build", "--outdir", "packages", repository)
    return stranger.home / "packages"


@pytest.fixture(scope="module")
def wheel_programs(stranger, packages):
    return stranger.install("from a wheel", *packages.glob("*.whl"))


def _runs_the_demo(stranger, programs):
    assert "archer2" in stranger.run(programs / "foretrace", "demo", cwd=programs.parent).stdout
    assert (programs.parent / "foretrace-demo/report.html").stat().st_size > 10**6


def test_a_wheel(stranger, wheel_programs):
    _runs_the_demo(stranger, wheel_programs)


def test_a_source_package(stranger, packages):
    _runs_the_demo(stranger, stranger.install("from a source", *packages.glob("*.tar.gz")))


def test_a_repository(stranger, repository):
    _runs_the_demo(stranger, stranger.install("from git", f"git+{repository.as_uri()}"))


def test_a_wheel_replays_and_reports_with_no_tool_and_its_own_libotf2(
    stranger, repository, wheel_programs
):
    mapped = stranger.run(wheel_programs / "python", "-c", LOADED).stdout.splitlines()
    ours = [line for line in mapped if any(map(line.count, ("otf2", "open-trace", "libzstd")))]
    assert ours
    assert [line for line in ours if "/foretrace/libraries/" not in line] == []
    assert len(list(wheel_programs.parent.glob("**/foretrace/libraries/*.LICENSE"))) == 2
    recording = repository / "tests/formats/1/exact"
    for words in (["replay", recording, "-m", "genoa", "-o", "result"], ["report", "result"]):
        assert "genoa" in stranger.run("foretrace", *words, path=wheel_programs).stdout
