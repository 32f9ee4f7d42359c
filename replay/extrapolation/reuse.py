"""Stretches a thread's reuse distances for another amount of data.

A distance grows as a power of the rank's data: 0 within a block of fixed size, 1/2 from one row of
a square to the next, 1 from one sweep to the next. This follows Ding and Zhong's reuse signatures.
For each nest and distance, the power is chosen under which the other recordings have the same share
of references at the corresponding distance.

A sweep over a small tile also passes its halo, which grows only as the tile's surface. The
recordings show how much of a sweep that is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d, shift

from foretrace.replay.extrapolation.terms import Numbers

_POWERS = np.array([0, 1 / 3, 1 / 2, 2 / 3, 1])
_CELLS_AN_OCTAVE, _CELLS = 4, 4 * 48
# The sample and the tiles' proportions move a distance by about this many octaves.
_BLUR = 0.4
# Where the recordings cannot tell, the power rises from 0 at this many lines to 1 at this share of
# the data. The last number weighs that guess against the recordings.
_SHORT, _LONG_SHARE, _GUESS_WEIGHT = 4, 1 / 32, 0.7

# A recording shows a halo if its data differs by this factor.
_OTHER_DATA, _MOST_HALO = 1.4, 0.5


def _cells(distances: "pd.Series[float]") -> Numbers:
    return np.asarray(np.rint(np.log2(distances.to_numpy() + 1) * _CELLS_AN_OCTAVE), dtype="int64")


def _density(reuse: pd.DataFrame, nests: int) -> Numbers:
    """Returns each nest's smoothed share of references by logarithmic distance."""
    found, again = np.zeros((nests, _CELLS)), reuse[np.isfinite(reuse["distance"])]
    np.add.at(found, (again["column"].to_numpy(), _cells(again["distance"])), again["references"])
    found /= np.maximum(found.sum(axis=1, keepdims=True), 1)
    return np.asarray(gaussian_filter1d(found, _BLUR * _CELLS_AN_OCTAVE, axis=1))


def _longest(reuse: pd.DataFrame, shares: "pd.Series[float]") -> "pd.Series[float]":
    """Returns, for each nest of `shares`, the distance that this share of its reuses reaches."""
    rows = reuse[np.isfinite(reuse["distance"])].sort_values("distance", ascending=False)
    by_nest = rows.groupby("column")["references"]
    is_reached = by_nest.cumsum() >= rows["column"].map(shares) * by_nest.transform("sum")
    return pd.Series(rows[is_reached].groupby("column")["distance"].first(), dtype=float)


def _halo_shares(
    own: pd.DataFrame, others: Sequence[tuple[float, pd.DataFrame]], surface: float, nests: int
) -> Numbers:
    """Returns each nest's h, such that its sweeps grow as (1 - h) * data + h * data^surface."""
    again = own[np.isfinite(own["distance"])]
    sweeps, every = (
        rows.groupby("column")["references"].sum() for rows in (again[again["power"] == 1], again)
    )
    # The upper quartile stays among the sweeps, though their share differs between recordings.
    shares = sweeps / every[sweeps.index] / 4
    here = _longest(own, shares)
    found = [
        (_longest(table, shares) / here / data - 1) / (data ** (surface - 1) - 1)
        for data, table in others
        if max(data, 1 / data) > _OTHER_DATA
    ]
    if not found:
        return np.zeros(nests)
    middle = pd.concat(found, axis=1).median(axis=1).reindex(range(nests))
    return np.asarray(middle.fillna(0).clip(0, _MOST_HALO))


@dataclass(frozen=True)
class Reuse:
    """One thread's rows of `site`, `column` (its nest), `distance`, `references`, `power` and
    `halo`, which is the share of the distance that grows with the power `surface` instead.

    A first touch has an infinite distance. `touched` counts the thread's distinct lines or pages.
    """

    table: pd.DataFrame
    touched: float
    surface: float

    @staticmethod
    def fitted(
        own: pd.DataFrame,
        touched: float,
        others: Sequence[tuple[float, pd.DataFrame]],
        nests: int,
        surface: float,
    ) -> "Reuse":
        """`others` has each other recording's table, after its data as a multiple of this one's."""
        here = _density(own, nests)
        distances = 2 ** (np.arange(_CELLS) / _CELLS_AN_OCTAVE)
        guess = np.log(distances / _SHORT) / np.log(max(touched * _LONG_SHARE / _SHORT, 2))
        costs = np.zeros((len(_POWERS), nests, _CELLS))
        costs += _GUESS_WEIGHT * abs(_POWERS[:, None, None] - guess.clip(0, 1))
        floor = here / 20 + 1e-9
        for data, table in others:
            there = _density(table, nests)
            for cost, power in zip(costs, _POWERS, strict=True):
                moved = shift(there, (0, -power * np.log2(data) * _CELLS_AN_OCTAVE), order=1)
                cost += abs(np.log((moved + floor) / (here + floor))) / len(others)
        finite = own["distance"].where(np.isfinite(own["distance"]), 0)
        powers = _POWERS[costs.argmin(axis=0)][own["column"], _cells(finite)]
        own = own.assign(power=powers)
        halos = _halo_shares(own, others, surface, nests)[own["column"]]
        return Reuse(own.assign(halo=halos * (powers == 1)), touched, surface)

    def stretched(self, data: float, split: Numbers, work: Numbers) -> pd.DataFrame:
        """Returns the rows for `data` times the data, and `work` times each nest's work.

        More threads `split` each nest's sweeps further. The references still add up as recorded.
        """
        table, nests = self.table, self.table["column"].to_numpy()
        most = self.touched * max(data, 1) * np.maximum(split[nests], 1)
        growth = (1 - table["halo"]) * data ** table["power"] + table["halo"] * data**self.surface
        growth *= np.where(table["power"] == 1, split[nests], 1)
        is_first = np.isinf(table["distance"])
        grown = ((table["distance"] + 1) * growth - 1).clip(0, np.maximum(most, table["distance"]))
        # Only the first of more sweeps touches the data first. The others find it one sweep back.
        firsts = np.minimum(data / np.maximum(work[nests], 1e-9), 1)
        kept = table.assign(
            distance=grown, references=table["references"] * np.where(is_first, firsts, 1)
        )
        again = table.assign(
            distance=self.touched * data * split[nests],
            references=table["references"] * (1 - firsts),
        )
        return pd.concat([kept, again[is_first & (firsts < 1)]], ignore_index=True)
