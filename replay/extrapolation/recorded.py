"""What an extrapolation keeps of each recording: its calls, its partners and its sizes."""

import numpy as np
import pandas as pd

from foretrace.base.call_site import CallSite
from foretrace.replay._native import OpKind
from foretrace.replay.extrapolation.operations import Operations, collectives_named
from foretrace.replay.extrapolation.terms import Point
from foretrace.replay.jobs.trace import Trace
from foretrace.replay.ops.calls import Call, call_list

FOR_EACH_PEER = collectives_named("alltoall", "neighbor")


class CallNumbers:
    """Gives the calls of all recordings the same numbers.

    The callers of a wrapper count as one call, since what a wrapper is may differ between runs.
    """

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, str, str], int] = {}
        self.calls: list[Call] = []

    def of(self, call: Call) -> int:
        function, site, region = call
        number = self._numbers.setdefault((function, site.direct, region), len(self.calls))
        if number == len(self.calls):
            self.calls.append(call)
        elif self.calls[number] != call:
            self.calls[number] = function, CallSite(site.direct), region
        return number


class Recorded:
    """A recording of a series."""

    def __init__(self, size: float, trace: Trace, numbers: CallNumbers) -> None:
        self.trace, self.ranks, self.point = trace, trace.ranks, Point(size, trace.ranks)
        self.calls = np.array([*map(numbers.of, call_list(trace.ops))], dtype="int32")
        ops = self.operations()
        table, self.groups = ops.table, ops.groups
        self.is_rigid = ops.has_two_sides or len(ops.first_ops) - 1 != self.ranks
        """Whether its operations have no meaning for other ranks."""
        starts = table[table["starts_call"] == 1]
        self.intervals = starts[["thread", "call", "compute"]].reset_index(drop=True)
        self.visits = starts.groupby(["thread", "call"]).size().unstack(fill_value=0)
        self.group_calls = table.loc[table["group"] >= 0, ["call", "group"]].drop_duplicates()

        sent = table[ops.of_kind(OpKind.SEND, OpKind.ACCESS)]
        together = ops.collectives
        self.collectives = table["call"][together.index].unique()
        blocks = ops.listed.join(together, on="op")
        blocks = blocks[blocks["collective"].isin(FOR_EACH_PEER)]
        columns = ["call", "group", "rank", "peer"]
        pairs = pd.concat([sent[[*columns, "bytes"]], blocks[[*columns, "bytes"]]])
        pairs = pairs.groupby(columns, as_index=False)[["bytes"]].mean()
        self.pairs = pairs[pairs["rank"] != pairs["peer"]]
        """Who sends to whom in each call, with the mean bytes."""
        others = pd.concat(
            [
                together.drop_duplicates("match").rename(columns={"block": "bytes"}),
                table[ops.of_kind(OpKind.FILE)],
            ]
        )
        columns = ["call", "group", "rank", "peer", "bytes"]
        sized = pd.concat([sent[columns], others.assign(rank=0, peer=0)[columns]])
        self.sizes = sized[sized["bytes"] > 0].value_counts().reset_index()
        """How often each call has each size. Only a message has a `peer` other than its `rank`."""

    def operations(self) -> Operations:
        return Operations(self.trace, self.calls)

    @property
    def threads(self) -> int:
        """The threads of a rank."""
        if self.trace.has_memory:
            return max(map(len, self.trace.memory.files))
        return self.trace.threads_in_a_rank

    def group_size(self, group: int) -> int:
        """Returns the group's number of ranks. Group -1 stands for all ranks."""
        return self.ranks if group < 0 else max(len(self.groups[group]), 1)
