"""Cuts a recording into segments that can be repeated or left out.

A marker is a call that all ranks make equally often and in the same order. The run is cut after
each visit of a marker, unless a message, a request, a collective or a lock is open across that cut.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foretrace.replay import _native
from foretrace.replay._native import OpKind
from foretrace.replay.extrapolation.operations import Operations
from foretrace.replay.extrapolation.recorded import Recorded
from foretrace.replay.extrapolation.terms import Numbers

_RELEASES = (2, 4)


def _markers(run: Recorded, ops: Operations) -> Numbers:
    """Returns the markers in the order of their visits."""
    alike = run.visits.columns[run.visits.min() == run.visits.max()]
    collectives = ops["call"][ops.of_kind(OpKind.COLLECTIVE)]
    for calls in () if run.is_rigid else (alike, alike.intersection(collectives.tolist())):
        visits = run.intervals["call"][run.intervals["call"].isin(calls)].to_numpy()
        by_rank = visits.reshape(run.ranks, -1)
        if (by_rank == by_rank[0]).all():
            return np.asarray(by_rank[0])
    return np.zeros(0, dtype="int64")


def _spans(ops: Operations, pieces: "pd.Series[int]") -> pd.DataFrame:
    """Returns the first and the last piece of everything that must not be cut."""
    found = [
        pieces[each.index].groupby(each["match"]).agg(["min", "max"])
        for each in (ops.messages, ops.collectives)
    ]
    table = ops.table
    requests = table[table["completion"] == _native.Completion.IN_THREAD]
    locks = table[ops.of_kind(OpKind.LOCK)]
    for own, keys, closes in (
        (requests, ["slot"], requests["kind"] == OpKind.WAIT),
        (locks, ["communicator", "peer"], locks["step"].isin(_RELEASES)),
    ):
        opened = pieces[own.index].groupby([own[key] for key in ("thread", *keys)]).shift()
        found.append(pd.DataFrame({"min": opened, "max": pieces[own.index]})[closes].dropna())
    return pd.concat(found).astype("int64")


class Loop(NamedTuple):
    segments: slice
    steps: int
    marker: int


class Cuts:
    def __init__(self, run: Recorded, ops: Operations) -> None:
        self.markers = _markers(run, ops)
        starts = ops["starts_call"] == 1
        is_marker = pd.Series(starts & np.isin(ops["call"], self.markers))
        pieces = is_marker.groupby(ops["thread"]).cumsum() - np.isin(ops["call"], self.markers)
        spans, count = _spans(ops, pieces), int(pieces.max()) + 1
        begun, ended = (np.bincount(spans[end], minlength=count) for end in ("min", "max"))
        is_clear = np.cumsum(begun - ended) == 0
        segment_of_piece = np.cumsum(is_clear) - is_clear
        self.of_op = segment_of_piece[pieces]
        self.of_interval = self.of_op[starts]
        self.of_marker = segment_of_piece[: len(self.markers)]
        self.count = int(segment_of_piece[-1]) + 1

    def sums(self, values: Numbers | None = None) -> Numbers:
        """Returns each segment's sum of a value that every operation has."""
        return np.bincount(self.of_op, values, self.count)

    def mean(self, by_segment: Numbers) -> float:
        """Returns the mean over all operations of a value that every segment has."""
        return float(np.average(by_segment, weights=self.sums() + 1e-9))

    def _period(self, starts: Numbers, most: int) -> int:
        """Returns the most steps, up to `most`, that hold a whole number of each rarer event, such
        as a sum every tenth step. `starts` has the segment of each step."""
        gaps = []
        for call in np.unique(self.markers):
            steps = np.unique(np.searchsorted(starts, self.of_marker[self.markers == call]))
            gaps.append(np.diff(steps).max(initial=1))
        lengths = np.arange(most, 0, -1)
        return int(lengths[(lengths[:, None] % np.array(gaps) == 0).sum(axis=1).argmax()])

    def steps(self, recorded: int) -> Loop | None:
        """Returns a part of the loop over `recorded` steps.

        The rarest marker that each step visits marks the steps. Its visits beyond those of the
        steps may be at either end of the run, and the first step is seldom typical.
        """
        calls, counts = np.unique(self.markers, return_counts=True)
        for nth in np.argsort(counts, kind="stable"):
            visits = self.of_marker[self.markers == calls[nth]]
            each = max(len(visits) // recorded, 1)
            spare = max(len(visits) - each * recorded, 0)
            starts = visits[spare : len(visits) - spare : each]
            if len(visits) < recorded - 1 or len(np.unique(starts)) < max(len(starts), 2):
                continue
            whole = self._period(starts, len(starts) - 1 - (len(starts) > 4))
            return Loop(slice(starts[-1 - whole] + 1, starts[-1] + 1), whole, int(calls[nth]))
        return None
