"""Prepares the recording whose operations an extrapolation copies."""

from itertools import pairwise

import numpy as np
import pandas as pd

from foretrace.replay import _native
from foretrace.replay._native import OpKind, Reach
from foretrace.replay.extrapolation.operations import Operations, collectives_named, numbered
from foretrace.replay.extrapolation.pattern import Pattern
from foretrace.replay.extrapolation.recorded import FOR_EACH_PEER, Recorded
from foretrace.replay.extrapolation.segments import Cuts
from foretrace.replay.extrapolation.sizes import Sizes, crossed_axes
from foretrace.replay.extrapolation.terms import Numbers, Term


def _hashes(**columns: object) -> Numbers:
    return pd.util.hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy()


class Template:
    def __init__(self, run: Recorded, pattern: Pattern, tile: Term) -> None:
        ops, self.run, self.grid = run.operations(), run, pattern.grids[run]
        self.cuts = cuts = Cuts(run, ops)
        reach = self._reach(ops, pattern)
        tags = self._tags(ops, reach)
        self.manners = self._manners(ops, reach, tags)
        """By rank and peer, a hash of the messages between them in the rank's order."""
        sized = ops.table[["call", "group", "rank", "peer", "bytes"]].astype({"bytes": float})
        together = ops.collectives
        sized.loc[together.index, "call"] = together["call"]
        sized.loc[together.index, "bytes"] = together["block"]
        sized["peer"] = sized["peer"].where(ops.of_kind(OpKind.SEND, OpKind.ACCESS), sized["rank"])
        sized["axes"] = crossed_axes(pattern, run, sized)
        self.sizes = Sizes(pattern, run, sized, tile)
        rules = np.stack([reach, tags, self.sizes.of_op, np.rint(sized["bytes"])], axis=1)
        self.segments = _native.Segments(run.trace.ops)
        for first, end in pairwise(ops.first_ops):
            starts = np.searchsorted(cuts.of_op[first:end], np.arange(cuts.count))
            self.segments.add(rules[first:end].astype("int64"), starts)

        self.volumes = cuts.sums(sized["bytes"].to_numpy())
        volume = np.rint(np.log2(self.volumes + 1))
        self.kinds = numbered(cuts.sums(_hashes(call=ops["call"]) % 2**24), volume)
        """Segments of one kind make the same calls, with about the same bytes."""
        is_collective = ops.of_kind(OpKind.COLLECTIVE)
        is_dense = np.isin(ops["collective"], collectives_named("alltoall", "allgather"))
        is_fan = (reach == Reach.ALL) & ~is_collective
        self._counts = [
            cuts.sums(each) / run.ranks for each in (None, is_collective, is_dense, is_fan)
        ]
        visits = ops.collectives.assign(segment=cuts.of_op[ops.collectives.index])
        self.collectives = visits.groupby(["collective", "segment"], as_index=False).size()
        self.calls = pd.DataFrame({"segment": cuts.of_op, "call": ops["call"]}).drop_duplicates()

    def effort(self, ranks: int) -> Numbers:
        """Returns about how many operations and transfers each segment has on so many ranks."""
        each = (1, np.log2(ranks), ranks / 2, 2 * ranks / self.run.ranks)
        return np.asarray(ranks * np.dot(each, self._counts))

    def _reach(self, ops: Operations, pattern: Pattern) -> Numbers:
        reach, messages, together = np.zeros(len(ops.table), "int64"), ops.messages, ops.collectives
        is_fan = messages["sends"] & messages["call"].isin(pattern.fans)
        is_fan &= messages["rank"] != messages["peer"]
        reach[messages.index[is_fan.groupby(messages["match"]).transform("any")]] = Reach.ALL
        is_sparse = together["collective"].isin(FOR_EACH_PEER) & ~together["call"].isin(
            pattern.fans
        )
        reach[together.index[~is_sparse]] = Reach.ALL
        is_scatter = together["collective"].isin(collectives_named("scatterv"))
        reach[together.index[is_scatter]] = Reach.EVEN
        return reach

    def _tags(self, ops: Operations, reach: Numbers) -> Numbers:
        """Returns tags that say nothing of the ranks, so that other pairs of ranks can use them.

        They tell the directions apart, because two directions may come to reach the same rank.
        """
        messages, tags = ops.messages, np.zeros(len(ops.table), "int64")
        envelope = ["sender", "receiver", "communicator", "tag"]
        messages = messages.assign(fan=reach[messages.index])
        messages = messages.sort_values("sends", ascending=False, kind="stable")
        channels = messages[[*envelope, "fan"]].drop_duplicates()
        order = channels.groupby(["sender", "receiver", "fan"]).cumcount().to_numpy()
        steps = self.grid.steps(channels["sender"], channels["receiver"]).T if self.grid else ()
        channels["new"] = numbered(order, channels["fan"].to_numpy(), *steps)
        tags[messages.index] = messages.merge(channels, "left", [*envelope, "fan"])["new"]
        return tags

    def _manners(self, ops: Operations, reach: Numbers, tags: Numbers) -> Numbers:
        blocks = ops.listed.assign(rank=ops["rank"][ops.listed["op"]]).set_index("op")
        own = pd.concat([ops.messages[["rank", "peer"]], blocks[["rank", "peer"]]])
        own = own[reach[own.index] == Reach.ONE]
        hashes = _hashes(
            order=own.groupby(["rank", "peer"]).cumcount().to_numpy(),
            kind=ops["kind"][own.index],
            tag=tags[own.index],
            segment=self.cuts.of_op[own.index],
        )
        found = np.zeros((self.run.ranks, self.run.ranks), "uint64")
        np.add.at(found, (own["rank"].to_numpy(), own["peer"].to_numpy()), hashes)
        return found
