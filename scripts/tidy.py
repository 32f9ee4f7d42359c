"""Runs clang-tidy on each source that has not yet passed as it now is.

Usage: tidy.py FOLDER CHECKS SOURCE...

CHECKS changes the list of .clang-tidy. Headers are checked through the sources that include them.
FOLDER keeps a mark for each pass. A mark is named for all that the outcome depends on, and not for
the checkout, so all clones share it.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import metadata
from pathlib import Path

import nanobind

# Unlike 19, 22 does not search the system's headers, which is most of the work.
TIDY = shutil.which("clang-tidy-22") or "clang-tidy-19"
# The analyzer's deep mode is too slow.
FLAGS = (
    "-I. -DOMPI_SKIP_MPICXX -Wall -Wextra -Wno-missing-field-initializers "
    "-Xclang -analyzer-config -Xclang mode=shallow"
)


def printed(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@cache
def included_by(path: Path) -> list[Path]:
    names = re.findall(r'#\s*include\s+"(.+?)"', path.read_text())
    return [found for name in names for found in (path.parent / name, Path(name)) if found.exists()]


def with_headers(source: Path) -> list[Path]:
    files = [source]
    for path in files:
        files += [header for header in included_by(path) if header not in files]
    return files


def system_flags() -> list[str]:
    folders = [
        *printed("llvm-config-19", "--includedir").split(),
        *printed("mpicc.openmpi", "-showme:incdirs").split(),
        "/usr/include/valgrind",
        nanobind.include_dir(),
        sysconfig.get_path("include"),
    ]
    builtins = printed("clang-19", "-print-resource-dir").strip() + "/include"
    return [f"-idirafter{builtins}", *(f"-isystem{folder}" for folder in folders)]


def main(marks: Path, checks: str, sources: list[Path]) -> int:
    tools = (TIDY, "clang-19", "mpicc.openmpi", "c++")
    versions = [printed(tool, "--version") for tool in tools]
    versions += [metadata.version("nanobind"), sys.version]
    flags = [*FLAGS.split(), *system_flags()]
    shown = printed("mpicc.mpich", "-show").split()
    mpich = [f"-isystem{word[2:]}" for word in shown if word.startswith("-I")]

    def mark_of(source: Path) -> Path:
        files = [Path(__file__), Path(".clang-tidy"), *with_headers(source)]
        inputs = (versions, checks, str(source), [path.read_bytes() for path in files])
        return marks / hashlib.sha256(repr(inputs).encode()).hexdigest()

    def passes(source: Path, mark: Path) -> bool:
        language = ["-std=c++20"] if source.suffix == ".cpp" else []
        # Open MPI 4 declares only MPI 3.1.
        newer = mpich if "// Needs MPI 4." in source.read_text() else []
        command = [
            TIDY,
            "--quiet",
            f"--checks={checks}",
            str(source),
            "--",
            *newer,
            *flags,
            *language,
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        print(f"clang-tidy {source}\n{done.stdout}", end="", flush=True)
        if done.returncode != 0:
            print(done.stderr, end="", file=sys.stderr)
            return False
        mark.touch()
        return True

    marks.mkdir(parents=True, exist_ok=True)
    due = {source: mark for source in sources if not (mark := mark_of(source)).exists()}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(passes, due, due.values())).count(False)
    print(f"clang-tidy: {len(due)} checked, {failed} failed, {len(sources) - len(due)} as before")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], [Path(name) for name in sys.argv[3:]]))
