"""clang with the Foretrace pass."""

import os
from collections.abc import Sequence

from foretrace.tracer.toolchain.llvm import find_llvm

_GLIBC_WITH_DLSYM = (2, 34)


def _needs_libdl(arguments: Sequence[str]) -> bool:
    glibc = (os.confstr("CS_GNU_LIBC_VERSION") or "glibc 0").split()[-1]
    has_input = any(not word.startswith("-") for word in arguments)
    return has_input and tuple(map(int, glibc.split(".")[:2])) < _GLIBC_WITH_DLSYM


def _quietly(*flags: str) -> list[str]:
    """A step that does not use the flags, such as linking, must not warn of them."""
    return ["--start-no-unused-arguments", *flags, "--end-no-unused-arguments"]


def compiler_command(driver: str, arguments: Sequence[str]) -> list[str]:
    """The command for `driver`, clang or clang++. The user's own -g flags override ours."""
    llvm = find_llvm()
    return [
        str(llvm.bin_folder / driver),
        *_quietly(f"-fpass-plugin={llvm.plugin()}", "-gline-tables-only"),
        *arguments,
        *(_quietly("-ldl") if _needs_libdl(arguments) else []),
    ]
