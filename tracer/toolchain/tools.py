"""Runs the programs of a toolchain."""

import shlex
import subprocess
from collections.abc import Sequence

from foretrace.base.errors import ForetraceError

_SHOWN_LINES = 15


def run_tool(command: Sequence[str]) -> str:
    """The command's standard output."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise ForetraceError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        said = "\n".join((done.stderr or done.stdout).splitlines()[:_SHOWN_LINES])
        raise ForetraceError(f"{shlex.join(command)} failed:\n{said}")
    return done.stdout
