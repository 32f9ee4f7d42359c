"""Builds the pass and the recorder on idle cores, while `make demo` still installs the package.

It says nothing of a failure, which the demo meets again and explains.
"""

import importlib.util
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_FOLDERS = {"": "foretrace", ".base": "base", ".llvm_pass": "llvm-pass", ".tracer": "tracer"}


def import_from_checkout() -> None:
    for name, folder in _FOLDERS.items():
        path = ROOT / folder / "__init__.py"
        if spec := importlib.util.spec_from_file_location(f"foretrace{name}", path):
            sys.modules[spec.name] = importlib.util.module_from_spec(spec)


def main() -> None:
    os.nice(12)  # not the lowest priority, which would starve on a busy host
    import_from_checkout()
    from foretrace.tracer.toolchain.llvm import find_llvm
    from foretrace.tracer.toolchain.mpi import named_mpi
    from foretrace.tracer.toolchain.runtime import runtime_library

    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: find_llvm().plugin())
        pool.submit(lambda: runtime_library(named_mpi(None)))


if __name__ == "__main__":
    main()
