"""What a library's choice of algorithm depends on, apart from sizes."""

from typing import NamedTuple


class Usage(NamedTuple):
    """In the order of replay/mpi/collectives/planner.h. A persistent call does not block."""

    is_blocking: bool = True
    is_in_place: bool = False
    # Of a reduction's operation.
    is_built_in: bool = True
    commutes: bool = True
