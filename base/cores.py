"""Says how many replays may run at once on this host."""

import os

from foretrace.base.errors import ForetraceError

WORKERS = "FORETRACE_WORKERS"
_MOST_WORKERS = 16


def usual_workers() -> int:
    """Returns FORETRACE_WORKERS, or one for each core up to 16."""
    given = os.environ.get(WORKERS, "")
    if given and not (given.isascii() and given.isdigit() and int(given[:9]) > 0):
        raise ForetraceError(f"{WORKERS} must be a whole number of at least 1, not {given!r}")
    return int(given[:9]) if given else min(len(os.sched_getaffinity(0)), _MOST_WORKERS)
