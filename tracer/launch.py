"""Runs the user's command, and makes its MPI launcher export our variables to every node."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from foretrace.base.errors import ForetraceError

_GRACE_S = 3


def _joined(separator: str, *items: str | None) -> str:
    return separator.join(filter(None, items))


def preloading(library: Path) -> dict[str, str]:
    """Returns the environment variables that preload `library` ahead of the user's own preloads.

    The library must contain the code of tracer/preload/.
    """
    # The dynamic loader splits LD_PRELOAD at spaces, but does not split LD_LIBRARY_PATH there.
    has_spaces = " " in str(library)
    ours = library.name if has_spaces else str(library)
    first = {
        **({"LD_LIBRARY_PATH": str(library.parent)} if has_spaces else {}),
        "LD_PRELOAD": ours,
        # jsrun overwrites LD_PRELOAD, but honours this variable.
        "OMPI_LD_PRELOAD_PREPEND": ours,
        # AddressSanitizer must accept a library that is loaded before it. Our library asks for that
        # too, but a program's own default options would override the library's.
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    variables = {name: _joined(":", value, os.environ.get(name)) for name, value in first.items()}
    return variables | {"FORETRACE_PRELOAD": ours}


def _passing_on(names: Sequence[str]) -> dict[str, str]:
    """Returns the settings that make a launcher export the variables `names` to every node.

    tracer/preload/launchers.cpp acts on FORETRACE_PASS_ON. Slurm's export lists are extended as
    well, because a site's srun may ignore LD_PRELOAD.
    """
    names = [*names, "FORETRACE_PASS_ON"]
    variables = {"FORETRACE_PASS_ON": ",".join(names)}
    for setting in ("SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"):
        exported = os.environ.get(setting) or "ALL"
        if "ALL" not in exported.upper().split(","):
            kept = None if exported.upper() in {"NONE", "NIL"} else exported
            variables[setting] = _joined(",", kept, *names)
    return variables


def _users_environment() -> dict[str, str]:
    """Returns the environment with the LC_CTYPE that the user had set, if any.

    In the C locale, Python sets LC_CTYPE for itself, which would change what a program prints.
    """
    environment = dict(os.environ)
    if environment.get("LC_CTYPE") in {"C.UTF-8", "C.utf8", "UTF-8"}:
        del environment["LC_CTYPE"]
        for entry in os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0"):
            if entry.startswith("LC_CTYPE="):
                environment["LC_CTYPE"] = entry.partition("=")[2]
    return environment


def launch(
    command: Sequence[str], variables: Mapping[str, str], stdin: IO[bytes] | None = None
) -> int:
    """Runs `command` with the extra environment `variables`, and returns its exit status.

    The command inherits standard input and output. As in a shell, death by signal N gives 128 + N.
    """
    environment = {**_users_environment(), **variables, **_passing_on(list(variables))}
    try:
        program = subprocess.Popen(command, env=environment, stdin=stdin, close_fds=False)
    except OSError as error:
        raise ForetraceError(f"cannot run {command[0]}: {error.strerror}") from error

    # This process outlives Ctrl-C and SIGTERM, to save what the program recorded. The terminal
    # sends Ctrl-C to the program itself. SIGTERM is forwarded only after a grace period: it often
    # reaches all processes anyway, and a second SIGTERM makes mpirun kill its ranks.
    handlers = {
        signal.SIGALRM: signal.signal(signal.SIGALRM, lambda *_: program.terminate()),
        signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN),
        signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: signal.alarm(_GRACE_S)),
    }
    try:
        status = program.wait()
    finally:
        signal.alarm(0)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return 128 - status if status < 0 else status
