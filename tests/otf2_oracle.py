"""Reads an archive with the PyPI otf2 package, which shares no code with our importer."""

import re
from collections import defaultdict

import otf2

from tests import shell

_RECORDS = ("Mpi", "NonBlocking", "Rma", "Io")


def calls_by_rank(recording):
    """For each rank, its MPI calls as (name, records), the main thread's first."""
    threads = defaultdict(list)
    with otf2.reader.open(str(recording / "traces.otf2")) as archive:
        for location, event in archive.events:
            calls = threads[int(location.group.name.split()[-1]), location.name]
            kind = type(event).__name__
            if kind == "Enter":
                calls.append((event.region.name, []))
            elif kind.startswith(_RECORDS):
                calls[-1][1].append(event)
    ranks = defaultdict(list)
    for (rank, _), calls in sorted(threads.items()):
        ranks[rank] += calls
    return ranks


def records(calls, *kinds):
    return [event for _, events in calls for event in events if type(event).__name__ in kinds]


def call_sites(recording):
    """Each call as (rank, function, site), by otf2-print: the package fails on an InterComm."""
    text = shell.run("otf2-print", recording / "traces.otf2").stdout
    return re.findall(r'(?m)^ENTER +(\d+) .*"(\w+)".*\n.*"foretrace:call_site"[^"]*"(.*?)"', text)


def assert_otf2_print_is_content(recording):
    for options in (["--show-all"], ["--silent"]):
        done = shell.run("otf2-print", "--warnings-as-errors", *options, recording / "traces.otf2")
        assert done.stderr == ""
        assert "INVALID" not in done.stdout
