"""Runs the user's command, and has its launcher pass our variables on to every node."""

import os
import signal
import subprocess
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from foretrace.base.cache_folder import cache_folder
from foretrace.base.errors import ForetraceError
from foretrace.base.output import staged

_GRACE_S = 3
_OPEN_MPI_TUNING = "OMPI_MCA_mca_base_envar_file_prefix"
_OPEN_MPI_LIST = "OMPI_MCA_mca_base_env_list"


def _joined(separator: str, *items: str | None) -> str:
    return separator.join(filter(None, items))


def preloading(library: Path) -> dict[str, str]:
    # The loader splits LD_PRELOAD at spaces, but not its search path.
    first = (
        {"LD_LIBRARY_PATH": str(library.parent), "LD_PRELOAD": library.name}
        if " " in str(library)
        else {"LD_PRELOAD": str(library)}
    )
    return {name: _joined(":", value, os.environ.get(name)) for name, value in first.items()}


def _passing_on(names: Sequence[str]) -> dict[str, str]:
    """MPICH's launcher passes on all variables. So does srun, unless it was told otherwise."""
    if _OPEN_MPI_LIST in os.environ:
        delimiter = os.environ.get(f"{_OPEN_MPI_LIST}_delimiter", ";")
        variables = {_OPEN_MPI_LIST: _joined(delimiter, os.environ[_OPEN_MPI_LIST], *names)}
    else:
        # Unlike that list, a tuning file can be combined with the user's own -x.
        text = "".join(f"-x {name}\n" for name in names)
        tuning = cache_folder("builds") / f"exports-{zlib.crc32(text.encode()):08x}.conf"
        if not tuning.exists():
            with staged(tuning) as draft:
                draft.write_text(text)
        variables = {_OPEN_MPI_TUNING: _joined(",", str(tuning), os.environ.get(_OPEN_MPI_TUNING))}
    exported = os.environ.get("SLURM_EXPORT_ENV", "ALL")
    if exported.split(",")[0].upper() != "ALL":
        kept = None if exported.upper() == "NONE" else exported
        variables["SLURM_EXPORT_ENV"] = _joined(",", kept, *names)
    return variables


def launch(command: Sequence[str], variables: Mapping[str, str]) -> int:
    """Run the command on our own standard streams. Returns its status as a shell would give it."""
    environment = {**os.environ, **variables, **_passing_on(list(variables))}
    try:
        program = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        raise ForetraceError(f"cannot run {command[0]}: {error.strerror}") from error

    # The terminal sends Ctrl-C to the program too. Either way we stay to keep what it recorded.
    # SIGTERM often goes to all processes too, and a second one makes mpirun kill its ranks.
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
