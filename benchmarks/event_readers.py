"""Reads an archive of point-to-point and collective calls into a DataFrame, in one of two ways.

Usage: python benchmarks/event_readers.py foretrace|otf2 ANCHOR [--digest]. It prints the number of
rows, and with --digest a hash of every cell, whatever the order of the ranks' rows.
"""

import resource
import sys
from array import array
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_NO_ROOT = 0xFFFFFFFF


def with_foretrace(anchor: str) -> "pd.DataFrame":
    import foretrace

    return foretrace.read_events(anchor)


def _fields(kind: str, event: Any) -> tuple[int, int, int, int, int]:
    """Peer, tag, bytes, communicator and request. The one communicator is the world."""
    request = getattr(event, "request_id", -1)
    if kind in {"MpiIsend", "MpiSend", "MpiIrecv", "MpiRecv"}:
        peer = event.receiver if kind.endswith("end") else event.sender
        return peer, event.msg_tag, event.msg_length, event.communicator._ref, request
    if kind == "MpiCollectiveEnd":
        root = -1 if event.root == _NO_ROOT else event.root
        return root, -1, event.size_sent, event.communicator._ref, request
    return -1, -1, -1, -1, request


def with_otf2(anchor: str) -> "pd.DataFrame":
    import numpy as np
    import otf2
    import pandas as pd

    # The package opens the files of all locations at once.
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    cells = array("q")
    kinds: dict[str, int] = {}
    names: dict[str, int] = {}
    with otf2.reader.open(anchor) as archive:
        ticks_per_second = archive.timer_resolution
        ranks = {each: (rank, [-1]) for rank, each in enumerate(archive.definitions.locations)}
        for location, event in archive.events:
            rank, regions = ranks[location]
            kind = type(event).__name__
            if kind == "Enter":
                regions.append(names.setdefault(event.region.name, len(names)))
            region = regions.pop() if kind == "Leave" else regions[-1]
            code = kinds.setdefault(kind, len(kinds))
            cells.extend((rank, 0, event.time, code, region, *_fields(kind, event)))
    columns = ["rank", "thread", "time_s", "event", "region"]
    columns += ["peer", "tag", "bytes", "communicator", "request"]
    table = pd.DataFrame(np.asarray(cells).reshape(-1, len(columns)), columns=columns, copy=False)
    table["time_s"] = (table["time_s"] - table["time_s"].min()) / ticks_per_second
    for column, codes in (("event", kinds), ("region", names)):
        table[column] = pd.Categorical.from_codes(table[column].to_numpy(), pd.Index(list(codes)))
    return table


def digest(table: "pd.DataFrame") -> int:
    import pandas as pd

    wide = table.astype(dict.fromkeys(table.select_dtypes("int32"), "int64"))
    return int(pd.util.hash_pandas_object(wide, index=False).sum())


if __name__ == "__main__":
    events = {"foretrace": with_foretrace, "otf2": with_otf2}[sys.argv[1]](sys.argv[2])
    print(len(events), *([digest(events)] if "--digest" in sys.argv else []))
