"""Reads the output of the OSU and IMB benchmarks, as they print it or as a CSV table."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from foretrace.base.errors import ForetraceError, located
from foretrace.base.input_files import read_text
from foretrace.studies.calibration.logs import SERIES, Table

_LARGEST_FILE_MIB = 16
_TITLE = re.compile(r"#\s*(?:osu\s+(?:mpi(\S*)\s+)?(.+?)\s+test\b|benchmarking\s+(\S+))")
_PROGRAM = re.compile(
    rf"(?<![a-z])({'|'.join(name for name in SERIES if ' ' not in name)})(?![a-z])"
)
_COUNTS = re.compile(r"#processes\s*=\s*(\d{1,9})|(\d{1,9}) additional process|pairs:\s*(\d{1,9})")
# Matches the rank labels, timestamps and quotation marks that launchers, logs and mails put
# before each line.
_PREFIX = re.compile(r"^\s*(\[[\d,]+\](<stdout>:)?|\d+:\s|\d\d:\d\d:\d\d\s|>[>\s]*)")
# Matches a job script's line that gives the number of nodes.
_NODES = re.compile(r"\W*(?:number of |slurm_job_num_|slurm_n)?nodes\s*[=:]\s*(\d{1,9})\W*")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mk]")


def _obstacle(variant: str) -> str:
    if variant.startswith("_"):
        return "one-sided communication"
    return "messages in GPU memory" if variant.startswith("-") else ""


def _printed_tables(path: Path, lines: list[str]) -> Iterator[Table]:
    table, nodes = None, None
    for number, whole in enumerate(lines, 1):
        line, place = _PREFIX.sub("", _COLOUR.sub("", whole[:400])).strip(), f"{path}:{number}"
        if title := _TITLE.match(line):
            obstacle = _obstacle(title[1] or "")
            yield (table := Table(title[2] or title[3], place, nodes=nodes, obstacle=obstacle))
        elif stated := _NODES.fullmatch(line):
            nodes = int(stated[1])
        elif table is None:
            continue
        elif line.startswith("#") and (count := _COUNTS.search(line)):
            table.processes = int(count[1] or 2 * int(count[3] or 0)) or table.processes
            table.idle = int(count[2] or table.idle)
        elif re.match(r"#\s*send buffer on host.*receive buffer on host", line):
            table.obstacle = ""
        elif re.match(r"#\s*(size|bytes|repetitions|avg)\b", line) and not table.rows:
            line = re.sub(r"\b(min|max)\s+", r"\1-", re.sub(r"\bavg\s+|#", "", line))
            table.columns = re.sub(r"\s+\(", "(", line).split()
        elif re.match(r"\d+(\.\d+)?(\s|$)", line) and table.columns:
            table.rows.append((place, line.split()))


def _csv_column(heading: str) -> str:
    """Returns the name that OSU prints for the column of a CSV file with this heading."""
    words = set(re.findall(r"[^\W\d_]+", heading))
    if words & {"us", "µs", "μs", "usec", "microseconds"} and "min" not in words:
        return "max-latency(us)" if "max" in words else "latency(us)"
    if words & {"mb", "mbytes"} and words & {"s", "sec"}:
        return "mb/s"
    if words & {"nodes", "nnodes"} and not words & {"per", "ranks"}:
        return "nodes"
    return "size" if words & {"size", "bytes"} else heading


def _csv_heading(line: str) -> tuple[str, list[str]]:
    """Returns the delimiter and the columns of a line that may be a CSV file's heading."""
    delimiter = max(",;\t", key=line.count)
    cells = next(csv.reader([line], delimiter=delimiter), [])
    return delimiter, [*map(_csv_column, cells)] if len(cells) > 1 else []


def _csv_tables(path: Path, text: str) -> list[Table]:
    """Reads a table with a column of sizes, as one Table for each number of nodes in it. Its
    benchmark is named above it, or by the file."""
    lines = text.lower().split("\n")
    headings = ((nth, *_csv_heading(line)) for nth, line in enumerate(lines[:50]))
    if not (heading := next((each for each in headings if "size" in each[2]), None)):
        return []
    first, delimiter, columns = heading
    if re.search(r"Mb(?!yte)|[Mm]bit", text.split("\n")[first]):
        raise ForetraceError(
            f"{path}:{first + 1}: Mb means megabits; give the bandwidth in megabytes, as MB/s"
        )
    context = " ".join([path.stem.lower(), *lines[:first]])
    names = _PROGRAM.findall(context)
    # "osu_allreduce latency" is a collective, and "osu_bibw bandwidth" goes both ways.
    names = [name for name in names if name not in {"latency", "bandwidth"}] or names
    if len({SERIES[name] for name in names}) != 1:
        raise ForetraceError(
            f"{path}: does not say which one benchmark it holds; put the benchmark's name, such as "
            "osu_allreduce, into the file's name or a line above the table"
        )
    obstacle = _obstacle("_") if re.search(r"(?<![a-z])(put|get|acc)(?![a-z])", context) else ""
    place, size = f"{path}:{first + 1}", columns.index("size")
    tables: dict[int | None, Table] = {}
    for number, cells in enumerate(csv.reader(lines[first + 1 :], delimiter=delimiter), first + 2):
        cells = [cell.strip().replace(",", "." if delimiter == ";" else ",") for cell in cells]
        if any(cells):
            stated = dict(zip(columns, cells, strict=False)).get("nodes", "").removesuffix(".0")
            nodes = int(stated) if re.fullmatch(r"\d{1,9}", stated) else None
            if nodes not in tables:
                tables[nodes] = Table(names[0], place, nodes=nodes, obstacle=obstacle, is_csv=True)
                tables[nodes].columns = ["size", *columns]
            tables[nodes].rows.append((f"{path}:{number}", [*cells[size : size + 1], *cells]))
    if not tables:
        raise ForetraceError(f"{place}: the table has no rows")
    return [*tables.values()]


def read_tables(path: Path) -> list[Table]:
    """Returns the benchmarks' tables in a file."""
    text = read_text(path, "benchmark's output", _LARGEST_FILE_MIB)
    with located(str(path), csv.Error):
        if tables := [*_printed_tables(path, text.lower().split("\n"))] or _csv_tables(path, text):
            return tables
    raise ForetraceError(
        f"{path}: contains no title line of an OSU or IMB benchmark, and no CSV heading with a "
        "column of sizes" + "; unpack it first" * (path.suffix in {".gz", ".zip", ".tgz"})
    )
