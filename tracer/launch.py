"""Runs the user's command with the recorder preloaded."""

import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from foretrace.base.errors import ForetraceError


def _preload(library: Path, environment: dict[str, str]) -> None:
    def prepend(variable: str, value: str) -> None:
        environment[variable] = ":".join(filter(None, [value, environment.get(variable)]))

    if " " in str(library):
        # The loader splits LD_PRELOAD at spaces, but not its search path.
        prepend("LD_LIBRARY_PATH", str(library.parent))
        prepend("LD_PRELOAD", library.name)
    else:
        prepend("LD_PRELOAD", str(library))


def launch(
    command: Sequence[str], library: Path, parts: Path, *, events: bool, memory: bool
) -> int:
    """Run the command on our own standard streams. Returns its status as a shell would give it."""
    parts.mkdir(parents=True)
    environment = os.environ | {
        "FORETRACE_PARTS": str(parts.absolute()),
        "FORETRACE_EVENTS": str(int(events)),
        "FORETRACE_MEMORY": str(int(memory)),
    }
    _preload(library, environment)
    try:
        program = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        raise ForetraceError(f"cannot run {command[0]}: {error.strerror}") from error

    # The terminal sends Ctrl-C to the program too. Either way we stay to keep what it recorded.
    handlers = {
        signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN),
        signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: program.terminate()),
    }
    try:
        status = program.wait()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return 128 - status if status < 0 else status
