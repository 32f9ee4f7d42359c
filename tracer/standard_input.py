"""Gives two runs of a program the same standard input."""

import os
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO


class RepeatedInput:
    """Rewinds a file, and keeps a copy of what the first run gets from a pipe."""

    def __init__(self) -> None:
        mode = os.fstat(0).st_mode if os.path.exists("/dev/stdin") else 0
        self._start = os.lseek(0, 0, os.SEEK_CUR) if stat.S_ISREG(mode) else None
        self._is_pipe = stat.S_ISFIFO(mode)
        self._copy: IO[bytes] | None = None

    @contextmanager
    def first(self) -> Iterator[IO[bytes] | None]:
        """Yields the first run's input, or None for this process's own."""
        if not self._is_pipe:
            yield None
            return
        self._copy = tempfile.TemporaryFile()  # noqa: SIM115
        copy = self._copy.fileno()
        command = ["tee", f"/dev/fd/{copy}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, pass_fds=[copy]) as tee:
            try:
                yield tee.stdout
            finally:
                tee.kill()

    def second(self) -> IO[bytes] | None:
        """Returns the second run's input, or None for this process's own."""
        if self._start is not None:
            os.lseek(0, self._start, os.SEEK_SET)
        return self._copy
