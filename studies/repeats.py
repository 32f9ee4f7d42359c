"""Runs a user's command several times: without its output, and on the same input."""

import fcntl
import os
import stat
import sys
import tempfile
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from foretrace.base import readable
from foretrace.base.errors import ForetraceError

_ENDS_READ = 2**13


def _printed(log: IO[bytes]) -> str:
    size = log.seek(0, os.SEEK_END)
    log.seek(0)
    head = log.read(_ENDS_READ)
    log.seek(max(size - _ENDS_READ, len(head)))
    lines = (head + log.read()).decode(errors="replace").splitlines()
    return readable.excerpt([line for line in lines if not line.startswith("foretrace: ")])


@contextmanager
def quietly() -> Iterator[None]:
    """What is printed meanwhile is shown only with an error."""
    sys.stdout.flush()
    sys.stderr.flush()
    kept = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with tempfile.TemporaryFile() as log:
        try:
            for descriptor in kept:
                os.dup2(log.fileno(), descriptor)
            yield
        except ForetraceError as error:
            raise ForetraceError(f"{error}\n{_printed(log)}".rstrip()) from error
        finally:
            for descriptor, copy in kept.items():
                os.dup2(copy, descriptor)
                os.close(copy)


@contextmanager
def same_input() -> Iterator[None]:
    """A file on standard input is there for the next run too."""
    position = None
    with suppress(OSError):
        position = os.lseek(0, 0, os.SEEK_CUR)
    yield
    if position is not None:
        os.lseek(0, position, os.SEEK_SET)


def refuse_piped_input() -> None:
    with suppress(OSError):
        is_pipe = stat.S_ISFIFO(os.fstat(0).st_mode)
        if is_pipe and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))):
            raise ForetraceError(
                "only the first run would get the input that is piped in; give it with < FILE"
            )
