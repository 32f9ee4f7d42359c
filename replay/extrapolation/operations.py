"""A recording's operations as columns, with the collectives' calls and the messages matched."""

from functools import cached_property

import numpy as np
import pandas as pd

from foretrace.base.errors import ForetraceError, located
from foretrace.replay import _native
from foretrace.replay._native import OpKind
from foretrace.replay.extrapolation.terms import Numbers
from foretrace.replay.jobs.trace import Trace

_FIELDS = [
    "kind",
    "call",
    "starts_call",
    "completion",
    "slot",
    "communicator",
    "peer",
    "target",
    "window",
    "step",
    "tag",
    "sequence",
    "is_probe",
    "collective",
    "has_peers",
    "bytes",
    "fetched",
    "compute",
]
_WIDE = {"bytes", "fetched", "compute", "tag"}
_MOST_OPS = 2**24


def numbered(*columns: Numbers) -> Numbers:
    """Numbers the distinct rows of the columns, in the order of their first appearance."""
    found = np.zeros(len(columns[0]), dtype="int64")
    for column in columns:
        codes, distinct = pd.factorize(column)
        found = pd.factorize(found * len(distinct) + codes)[0]
    return np.asarray(found, dtype="int64")


def collectives_named(*prefixes: str) -> list[int]:
    return [nth for nth, name in enumerate(_native.COLLECTIVES) if name.startswith(prefixes)]


class Operations:
    """`table` has the operations of all threads in order. Its `call` indexes the series' calls."""

    def __init__(self, trace: Trace, calls: Numbers) -> None:
        self.trace, reader = trace, trace.ops.read()
        types = {name: "int64" if name in _WIDE else "int32" for name in _FIELDS}
        tables: list[pd.DataFrame] = []
        for thread in range(reader.threads):
            with located(trace.path):
                rank, numbers = reader.rows(thread, _FIELDS)
            own = pd.DataFrame(numbers.reshape(-1, len(_FIELDS)), columns=_FIELDS).astype(types)
            tables.append(own.assign(thread=np.int32(thread), rank=np.int32(rank)))
            if sum(map(len, tables)) > _MOST_OPS:
                raise ForetraceError(f"{trace.path}: has over 2^24 operations; record fewer steps")
        self.table = table = pd.concat(tables, ignore_index=True)
        self.first_ops = np.cumsum([0, *map(len, tables)])
        table["call"] = calls[table["call"]]
        table["peer"] += table.pop("target")
        table["communicator"] += table.pop("window")
        table["bytes"] += table.pop("fetched")
        self.groups, communicators = _native.groups_of(trace.ops)
        self.has_two_sides = bool(communicators["first_side"].any())
        has_group = self.of_kind(OpKind.SEND, OpKind.RECEIVE, OpKind.COLLECTIVE, OpKind.LOCK)
        group_of = np.append(communicators["group"], -1)
        table["group"] = group_of[np.where(has_group, table["communicator"], -1)]

    def __getitem__(self, column: str) -> Numbers:
        return self.table[column].to_numpy()

    def of_kind(self, *kinds: OpKind) -> Numbers:
        return np.isin(self["kind"], kinds)

    @cached_property
    def messages(self) -> pd.DataFrame:
        """The sends, receives and probes. Those that match have the same `match`."""
        own = self.table[self.of_kind(OpKind.SEND, OpKind.RECEIVE)]
        sends = (own["kind"] == OpKind.SEND).to_numpy()
        ends = {
            "sender": np.where(sends, own["rank"], own["peer"]),
            "receiver": np.where(sends, own["peer"], own["rank"]),
        }
        envelope = (own[name].to_numpy() for name in ("communicator", "tag", "sequence"))
        kept = own[["rank", "peer", "call", "communicator", "tag"]]
        return kept.assign(**ends, sends=sends, match=numbered(*ends.values(), *envelope))

    @cached_property
    def listed(self) -> pd.DataFrame:
        """The blocks of collectives with a size for each peer. `op` indexes `table`."""
        blocks = pd.DataFrame(_native.listed_blocks(self.trace.ops))
        return blocks.assign(op=blocks["op"] + self.first_ops[blocks.pop("thread")])

    @cached_property
    def collectives(self) -> pd.DataFrame:
        """The collective operations. Those of one `match` get one `call`, and their mean
        `block`."""
        own = self.table[self.of_kind(OpKind.COLLECTIVE)]
        is_alone = np.array([not members for members in self.groups], dtype=bool)[own["group"]]
        keys = own["communicator"].to_numpy(), own["sequence"].to_numpy(), own["rank"] * is_alone
        match = numbered(*map(np.asarray, keys))
        listed = self.listed.groupby("op")["bytes"].mean().reindex(own.index)
        blocks = listed.fillna(own["bytes"]).replace(0, np.nan).groupby(match).transform("mean")
        calls = own["call"].groupby(match).transform("min")
        return own[["rank", "collective", "group"]].assign(
            match=match, call=calls, block=blocks.fillna(0)
        )
