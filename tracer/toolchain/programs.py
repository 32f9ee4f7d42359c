"""The programs that a command names."""

import os
import shutil
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.tracer.toolchain.tools import run_tool


def find_program(word: str) -> Path | None:
    """Launchers also look in the current folder."""
    found = shutil.which(word) or shutil.which(os.path.join(".", word))
    return Path(found) if found else None


def libraries(program: Path) -> str | None:
    """What ldd lists, or None for a script or a static program."""
    try:
        with program.open("rb") as file:
            return run_tool(["ldd", str(program)]) if file.read(4) == b"\x7fELF" else None
    except (OSError, ForetraceError):
        return None
