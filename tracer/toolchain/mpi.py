"""Works out which MPI a command uses, and how to compile against it."""

import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from foretrace.base.errors import ForetraceError
from foretrace.tracer.toolchain.programs import find_program, libraries, programs_in_scripts
from foretrace.tracer.toolchain.tools import run_tool

# MPIs with one binary interface are a family: how its library is named, and what its mpi.h defines.
_FAMILIES = {
    "openmpi": (re.compile(r"\blibmpi\.so\.[2-9]0\b"), "OPEN_MPI"),
    "mpich": (re.compile(r"\blibmpich\.so|\blibmpi\.so\.12\b"), "MPICH"),
}
_LAUNCHER = re.compile(r"(?:mpirun|mpiexec|orterun)(\.\w+)?")
_NEEDS = "Debian, Ubuntu: libopenmpi-dev or libmpich-dev"
C_INTERFACE_ONLY = ("-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX")


@dataclass(frozen=True)
class Mpi:
    family: str
    mpicc: Path
    header: Path
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...]

    def declarations(self) -> str:
        """The text of mpi.h, and of the headers beside it that hold some of its functions."""
        headers = (self.header.with_name(name) for name in ("mpi.h", "mpi_proto.h", "mpio.h"))
        return "".join(path.read_text(errors="replace") for path in headers if path.exists())

    def launcher(self) -> Path:
        # Open MPI takes its prefix from this path, and refuses the "/" of /bin/mpiexec.
        return self.mpicc.parent.resolve() / self.mpicc.name.replace("mpicc", "mpiexec")


def _describe(name: str) -> Mpi | None:
    if not (mpicc := shutil.which(name)):
        return None
    try:
        words = shlex.split(run_tool([mpicc, "-show"]))[1:]
    except ForetraceError:
        return None
    includes = [word for word in words if word.startswith("-I")]
    header = next((path for word in includes if (path := Path(word[2:], "mpi.h")).exists()), None)
    if header is None:
        return None
    text = header.read_text(errors="replace")
    families = (
        family
        for family, (_, macro) in _FAMILIES.items()
        if re.search(rf"#\s*define\s+{macro}\b", text)
    )
    linking = [word for word in words if not word.startswith("-I")]
    return Mpi(next(families, "other"), Path(mpicc), header, tuple(includes), tuple(linking))


def _installed(launchers: Sequence[Path]) -> Iterator[Mpi]:
    """The MPIs on this system, the launchers' own first."""
    names = []
    for launcher in launchers:
        suffix = launcher.suffix.replace(".hydra", ".mpich")
        names += [str(launcher.with_name(f"mpicc{ending}")) for ending in (suffix, "")]
    names += ["mpicc", *(f"mpicc.{family}" for family in _FAMILIES)]
    return (mpi for name in dict.fromkeys(names) if (mpi := _describe(name)))


def named_mpi(name: str | None) -> Mpi:
    """The MPI of a family or of an mpicc; the system's default for None."""
    if name is None or name.lower() in _FAMILIES:
        found = next(
            (mpi for mpi in _installed([]) if not name or mpi.family == name.lower()), None
        )
        if found is None:
            raise ForetraceError(f"found no mpicc of {name or 'any MPI'} on PATH ({_NEEDS})")
        return found
    if found := _describe(name):
        return found
    raise ForetraceError(f"--mpi {name}: give {', '.join(_FAMILIES)}, or the path of an mpicc")


def _linked_family(programs: Sequence[Path]) -> tuple[Path, str] | None:
    for program in reversed([each for each in programs if not _LAUNCHER.fullmatch(each.name)]):
        linked = libraries(program) or ""
        for family, (library, _) in _FAMILIES.items():
            if library.search(linked):
                return program, family
    return None


def mpi_programs(command: Sequence[str]) -> list[str]:
    """The words that name a program linked with MPI."""
    return [word for word in command if (path := find_program(word)) and _linked_family([path])]


def chosen_mpi(name: str, command: Sequence[str]) -> Mpi:
    """The named MPI. Its recorder would crash a program of another."""
    mpi = named_mpi(name)
    linked = _linked_family([path for word in command if (path := find_program(word))])
    if linked and mpi.family in _FAMILIES and linked[1] != mpi.family:
        raise ForetraceError(f"--mpi {name}: {linked[0]} uses {linked[1]}")
    return mpi


def infer_mpi(command: Sequence[str]) -> Mpi | None:
    """The MPI that the command's program links, or else its launcher's, or else the default."""
    programs = [path for word in command if (path := find_program(word))]
    linked = _linked_family(programs)
    if not linked:
        programs += programs_in_scripts(command)
        linked = _linked_family(programs)
    launchers = [program for program in programs if _LAUNCHER.fullmatch(program.name)]
    if not linked:
        return next(_installed(launchers), None)
    for mpi in _installed(launchers):
        if mpi.family == linked[1]:
            return mpi
    raise ForetraceError(
        f"{linked[0]} uses {linked[1]}, whose mpicc is not on PATH ({_NEEDS}). "
        "--mpi names one that is elsewhere."
    )


def mpi_of(command: Sequence[str], name: str | None) -> Mpi | None:
    """The one that --mpi names, or else the command's own."""
    return chosen_mpi(name, command) if name else infer_mpi(command)
