"""Prepares a memory run under Valgrind, and describes its machine code afterwards."""

import json
import mmap
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from foretrace.base.errors import ForetraceError
from foretrace.tracer.format.cores import CODE_FILE, CORES, CORES_FILE, write_cores
from foretrace.tracer.format.parts import Part
from foretrace.tracer.toolchain.programs import find_program, programs_in_scripts
from foretrace.tracer.toolchain.tools import run_tool
from foretrace.tracer.toolchain.valgrind import decoder, emulator_folder

Tracer = Literal["pass", "valgrind"]
_INSTRUMENTED = b"foretrace_register_module_v"
_UNKNOWN_BYTES = re.compile(r"unhandled instruction bytes: (0x\w+(?: 0x\w+){0,5})")
_EVEX = "0x62 "


def _is_instrumented(program: Path) -> bool:
    with (
        suppress(OSError, ValueError),
        program.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return content.find(_INSTRUMENTED) >= 0
    return False


@dataclass(frozen=True)
class Emulation:
    """Whether and how a command's memory run uses Valgrind."""

    variables: dict[str, str]
    """The recorder's settings. There are none if only instrumented code is traced."""
    obstacle: str = ""
    """Why Valgrind cannot be used, although the command may need it."""

    @staticmethod
    def of(command: Sequence[str], tracer: Tracer | None) -> "Emulation":
        named = [path.absolute() for path in map(find_program, command) if path]
        programs = [*named, *programs_in_scripts(command)]
        if tracer == "pass" or (not tracer and any(map(_is_instrumented, programs))):
            return Emulation({})
        try:
            folder, _ = emulator_folder(), decoder()
        except ForetraceError as error:
            if tracer:
                raise
            return Emulation({}, str(error))
        return Emulation(
            {
                "FORETRACE_EMULATOR": str(folder),
                "FORETRACE_EMULATE_ALL": str(int(tracer == "valgrind")),
                "FORETRACE_NAMED": ":".join(map(str, named)),
            }
        )


def emulation_fault(parts: Path) -> str | None:
    """Returns what Valgrind has logged as the reason why a process could not go on."""
    for log in sorted(parts.glob("valgrind-*.log")):
        text = log.read_text(encoding="utf-8", errors="replace")
        if found := _UNKNOWN_BYTES.search(text):
            what = "AVX-512" if found[1].startswith(_EVEX) else f"an instruction ({found[1]})"
            return (
                f"the program uses {what}, which Valgrind lacks. Build it with `foretrace cc`, "
                "`c++` or `fc`, or with -march=x86-64-v3"
            )
        if found := re.search(r"(?m)^.*(impossible|Assertion|out of memory|valgrind:).*", text):
            return f"Valgrind stopped: {found[0].strip()}"
    return None


def describe_code(ranks: Sequence[Part], folder: Path) -> None:
    """Writes the files that describe the ranks' machine code into `folder`."""
    listing = ranks[0].folder / "listing"
    listing.write_bytes(b"".join(os.fsencode(part.folder / "blocks") + b"\0" for part in ranks))
    output = (folder / CODE_FILE).absolute()
    tables = run_tool([str(decoder()), str(output), ",".join(CORES), str(listing)])
    write_cores(folder / CORES_FILE, json.loads(tables))
