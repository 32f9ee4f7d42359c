"""How MPI libraries choose the algorithm of a collective.

Each has a function from the operation and the number of ranks to its choices, as (bytes, algorithm)
in rising order: the algorithm serves sizes below those bytes. A size is the vector's, or that of
the mean rank's block. Where a library counts elements, they are taken to have 8 bytes.
"""

from collections.abc import Callable

from foretrace.replay.machine.libraries import mpich, openmpi

Rules = Callable[[str, int], list[tuple[float, str]]]

LIBRARIES: dict[str, Rules] = {"mpich": mpich.choices, "openmpi": openmpi.choices}
