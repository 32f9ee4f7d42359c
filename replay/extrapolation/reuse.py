"""Stretches a thread's reuse distances for another amount of data.

A distance grows as a power of the rank's data: 0 within a block of fixed size, 1/2 from one row of
a square to the next, 1 from one sweep to the next. This follows Ding and Zhong's reuse signatures.
For each nest and distance, the power is chosen under which the other recordings have the same share
of references at the corresponding distance.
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


def _cells(distances: "pd.Series[float]") -> Numbers:
    return np.asarray(np.rint(np.log2(distances.to_numpy() + 1) * _CELLS_AN_OCTAVE), dtype="int64")


def _density(reuse: pd.DataFrame, nests: int) -> Numbers:
    """Returns each nest's smoothed share of references by logarithmic distance."""
    found, again = np.zeros((nests, _CELLS)), reuse[np.isfinite(reuse["distance"])]
    np.add.at(found, (again["column"].to_numpy(), _cells(again["distance"])), again["references"])
    found /= np.maximum(found.sum(axis=1, keepdims=True), 1)
    return np.asarray(gaussian_filter1d(found, _BLUR * _CELLS_AN_OCTAVE, axis=1))


@dataclass(frozen=True)
class Reuse:
    """One thread's rows of `site`, `column` (its nest), `distance`, `references` and `power`.

    A first touch has an infinite distance. `touched` counts the thread's distinct lines or pages.
    """

    table: pd.DataFrame
    touched: float

    @staticmethod
    def fitted(
        own: pd.DataFrame, touched: float, others: Sequence[tuple[float, pd.DataFrame]], nests: int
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
        return Reuse(own.assign(power=powers), touched)

    def stretched(self, data: float, split: Numbers, work: Numbers) -> pd.DataFrame:
        """Returns the rows for `data` times the data, and `work` times each nest's work.

        More threads `split` each nest's sweeps further. The references still add up as recorded.
        """
        table, nests = self.table, self.table["column"].to_numpy()
        most = self.touched * max(data, 1) * np.maximum(split[nests], 1)
        growth = data ** table["power"] * np.where(table["power"] == 1, split[nests], 1)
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
