"""Finds the functions and source lines of code addresses.

The addr2line tools read a file's debug information, a separate debug file that it names by its
build id or by a debug link, and otherwise its symbol tables.
"""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from foretrace.base.errors import ForetraceError
from foretrace.tracer.format.code_profile import Place, Places
from foretrace.tracer.format.parts import Address
from foretrace.tracer.toolchain.tools import run_tool

_PER_RUN = 5000  # addresses on one addr2line command line
# GNU addr2line is the last choice: version 2.40 can report a header's line number with the name of
# the main file.
ADDR2LINE = ("llvm-addr2line-19", "llvm-addr2line", "eu-addr2line", "addr2line")


def _places(answer: str, *, trusts_symbols: bool) -> Iterator[Place]:
    rows = answer.splitlines()
    for function, place in zip(rows[::2], rows[1::2], strict=False):
        name = "" if function.startswith("?") else function.partition(" inlined at ")[0]
        if found := re.match(r"([^?].*?):([1-9]\d*)", place):
            yield Place(name, found[1], int(found[2]))
        elif name and trusts_symbols:
            yield Place(name)


def _look_up(path: str, addresses: list[int]) -> Places:
    tool = next(filter(shutil.which, ADDR2LINE), ADDR2LINE[-1])
    # Only LLVM's function names are reliable. The other addr2line tools name the nearest symbol
    # even if the address lies beyond the end of that symbol.
    trusts_symbols = tool.startswith("llvm")
    found = {}
    for chunk in (addresses[at : at + _PER_RUN] for at in range(0, len(addresses), _PER_RUN)):
        try:
            # These are return addresses, and the call instruction precedes each.
            asked = [hex(max(at - 1, 0)) for at in chunk]
            answers = run_tool([tool, "-a", "-f", "-i", "-C", "-e", path, *asked])
        except ForetraceError:
            break
        for at, answer in zip(chunk, re.split(r"(?m)^0x[\da-f]+\n", answers)[1:], strict=False):
            found[path, at] = [*_places(answer, trusts_symbols=trusts_symbols)]
    return found


def places_of(addresses: Iterable[Address]) -> Places:
    """Returns what is known of each address: its function, then those that it is inlined into."""
    by_file: defaultdict[str, list[int]] = defaultdict(list)
    for path, address in sorted(set(addresses)):
        by_file[path].append(address)
    with ThreadPoolExecutor() as pool:
        answers = pool.map(_look_up, by_file.keys(), by_file.values())
        return {address: places for each in answers for address, places in each.items()}
