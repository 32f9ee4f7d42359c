"""How MPI libraries choose the algorithm of a collective.

Each has a function from the operation, the number of ranks and the usage to its choices, as
(bytes, algorithm) in rising order: the algorithm serves sizes below those bytes. A size is the
vector's, or that of the mean rank's block. Where a library counts elements, they are taken to have
8 bytes.
"""

from collections.abc import Callable

from foretrace.replay.machine.libraries import mpich, openmpi
from foretrace.replay.machine.libraries.usage import Usage

__all__ = ["LIBRARIES", "Rules", "Usage"]

# As the native core calls it, with the fields of a Usage.
Rules = Callable[[str, int, list[bool]], list[tuple[float, str]]]

LIBRARIES = {"mpich": mpich.choices, "openmpi": openmpi.choices}
