"""A stream's operations as rows of whole numbers. replay/ops/op.h says what each field means."""

from collections.abc import Iterator
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from foretrace.replay import _native

if TYPE_CHECKING:
    import numpy as np


class Kind(IntEnum):
    PAUSE = 0
    SEND = 1
    RECEIVE = 2
    WAIT = 3
    COLLECTIVE = 4


class Completion(IntEnum):
    IN_CALL = 0
    NEVER = 1
    IN_STREAM = 2


class Op(NamedTuple):
    """In the order of replay/bindings/jobs.cpp. Times are picoseconds."""

    kind: int = Kind.PAUSE
    call: int = 0
    starts_call: int = True
    blocks: int = True
    completion: int = Completion.IN_CALL
    slot: int = 0
    communicator: int = 0
    peer: int = 0
    tag: int = 0
    sequence: int = 0
    position: int = 0
    bytes: int = 0
    fetched: int = 0
    mode: int = 0
    collective: int = 0
    is_file: int = False
    is_probe: int = False
    is_control: int = False
    has_peers: int = False
    chance: int = 0
    polls: int = 0
    compute: int = 0
    pause: int = 0
    is_in_place: int = False
    reduction: int = 0


_RECORD = [(name, "int64") for name in Op._fields]


def streams_of(reader: _native.Reader) -> Iterator[tuple[int, "np.ndarray[Any, Any]"]]:
    """Each stream's rank, and its operations as records with the fields of Op."""
    for stream in range(reader.streams):
        rank, numbers = reader.rows(stream)
        yield rank, numbers.view(_RECORD)


def add_rank(listing: _native.Listing, ops: "list[Op] | np.ndarray[Any, Any]") -> None:
    import numpy as np

    numbers = np.array(ops, dtype="int64") if isinstance(ops, list) else ops.view("int64")
    listing.add_rank(numbers.reshape(-1, len(Op._fields)))
