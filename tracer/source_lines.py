"""Finds the source lines of calls in code that has debugging information but not our labels."""

import re
import shutil
from collections import defaultdict
from collections.abc import Sequence

from foretrace.base.errors import ForetraceError
from foretrace.tracer.format.parts import Address, Part
from foretrace.tracer.toolchain.tools import run_tool

_A_BATCH = 1000
# GNU's comes last: version 2.40 can give a line of a header with the name of the main file.
ADDR2LINE = ("llvm-addr2line-19", "llvm-addr2line", "eu-addr2line", "addr2line")


def source_lines(ranks: Sequence[Part]) -> dict[Address, str]:
    """For each call site: `file:line`, or else the function that it is in, if known."""
    addresses: defaultdict[str, set[int]] = defaultdict(set)
    for part in ranks:
        for path, address in filter(None, map(part.address_of, part.sites)):
            addresses[path].add(address)
    tool = next(filter(shutil.which, ADDR2LINE), ADDR2LINE[-1])
    lines = {}
    for path, sites in addresses.items():
        known = sorted(sites)
        for batch in (known[at : at + _A_BATCH] for at in range(0, len(known), _A_BATCH)):
            try:
                # The call is the instruction before the address that it returns to.
                answers = run_tool([tool, "-f", "-C", "-e", path, *(hex(at - 1) for at in batch)])
            except ForetraceError:
                break
            rows = answers.splitlines()
            for address, function, place in zip(batch, rows[::2], rows[1::2], strict=False):
                if found := re.match(r"[^?].*?:[1-9]\d*", place):
                    lines[path, address] = found[0]
                # The others give the nearest symbol, even if the address is beyond its end.
                elif tool.startswith("llvm") and not function.startswith("?"):
                    lines[path, address] = re.sub(r"(?<=[\w>])\(.*", "", function)
    return lines
