"""Corrects predictions by a few real runs, after Zhang et al.'s multi-fidelity surrogate.

In logarithms, the real time is rho times the predicted time, plus delta. The simplest form has rho
= 1 and a constant delta. rho may also be fitted, or delta be linear in the logarithms of the
inputs, and from ten runs on both. delta may instead be linear in the predicted share of
communication, because the models of compute and of MPI have different errors. The form is chosen
that best predicts each run from the others, and those errors are reported. No trend is continued
beyond the real runs. The constant is a median, because one real run is often disturbed.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm, t as student

Numbers = np.ndarray[Any, Any]

FIGURES = ["predicted_s", "low_s", "high_s", "compute_s"]
_TIME, _SHARE = "the predicted time", "the share of communication"
# Three runs often lie near a line by chance.
_RUNS_FOR_A_TREND, _MANY_RUNS = 4, 10
# A form that no model stands behind must have at most this share of the earlier forms' error.
_CLEARLY_BETTER = 0.8
_TRUSTED_SLOPES = (0.5, 1.5)
# Real runs vary by about this much, as a logarithm, however well a few of them fit.
_LEAST_ERROR = 0.05


def _terms(rows: pd.DataFrame) -> pd.DataFrame:
    found = rows.drop(columns=FIGURES).astype(float).apply(np.log)
    predicted = rows["predicted_s"].astype(float)
    found[_TIME], found[_SHARE] = np.log(predicted), 1 - rows["compute_s"] / predicted
    return found


def _fitted(
    known: Numbers, misses: Numbers, wanted: Numbers, *, continues: bool = False
) -> tuple[Numbers, Numbers]:
    """Returns a linear fit's values at the `wanted` rows, and its slopes. They are NaN if the
    `known` rows are too few."""
    if len(known) <= known.shape[1]:
        return np.full(len(wanted), np.nan), np.full(known.shape[1], np.nan)
    slopes = np.linalg.lstsq(known - known.mean(axis=0), misses - misses.mean(), rcond=1e-6)[0]
    inside = wanted if continues else wanted.clip(known.min(axis=0), known.max(axis=0))
    return np.median(misses - known @ slopes) + inside @ slopes, slopes


class Correction:
    """`runs` has the `FIGURES` that are predicted for each real run, and its positive inputs."""

    def __init__(self, runs: pd.DataFrame, seconds: Sequence[float]) -> None:
        self._runs, self._seconds, self._known = runs, seconds, _terms(runs)
        self._misses = np.log(seconds) - self._known[_TIME].to_numpy()
        inputs = [key for key in runs.columns.drop(FIGURES) if runs[key].nunique() > 1]
        forms = [[_SHARE]] * self._communication_takes_time()
        forms += [inputs, [_TIME]] * (len(runs) >= _RUNS_FOR_A_TREND)
        forms += [[_TIME, *inputs]] * (len(runs) >= _MANY_RUNS)
        self._form: list[str] = []
        least = self._badness([])
        for form in forms:
            badness = self._badness(form)
            if badness + 1e-6 < least * (1 if form == [_SHARE] else _CLEARLY_BETTER):
                self._form, least = form, badness
        self._left_out = self._leaving_out(self._form, continues=False)

    def _communication_takes_time(self) -> bool:
        """Returns false if the runs gain more with the share of communication than they would if
        it were free."""
        shares = self._known[[_SHARE]].to_numpy(float)
        least, most = shares.min(), shares.max()
        slope = _fitted(shares, self._misses, shares)[1][0]
        return bool(np.exp(slope * (most - least)) * (1 - least) >= 1 - most)

    def _badness(self, form: list[str]) -> float:
        """With runs to spare, a form may also show that its trend holds up to the outermost run."""
        ways = {False, len(self._runs) > len(form) + 2}
        return min(float(np.linalg.norm(self._leaving_out(form, continues=way))) for way in ways)

    def _leaving_out(self, form: list[str], *, continues: bool) -> Numbers:
        """Returns the logarithm of each run's prediction from the other runs, over its real
        time."""
        known, each = self._known[form].to_numpy(float), np.arange(len(self._runs))
        found = [
            _fitted(
                known[each != nth], self._misses[each != nth], known[[nth]], continues=continues
            )[0]
            for nth in each
        ]
        return np.asarray(np.concatenate(found) - self._misses)

    def _fit(self, terms: pd.DataFrame) -> tuple[Numbers, Numbers]:
        known, wanted = (each[self._form].to_numpy(float) for each in (self._known, terms))
        return _fitted(known, self._misses, wanted)

    def apply(self, rows: pd.DataFrame) -> list[tuple[float, float, float]]:
        """Returns the corrected time of each row, and the ends of its range.

        A row that was measured gets that time. Among the real runs, the range comes from their
        errors. Within a doubling of any input beyond them, it returns to the width of the
        prediction's own range, if that is wider.
        """
        predicted, low, high = (rows[key].to_numpy(float) for key in FIGURES[:3])
        terms, count = _terms(rows), len(self._runs)
        seconds = predicted * np.exp(self._fit(terms)[0])
        outside = (terms - terms.clip(self._known.min(), self._known.max(), axis="columns")).abs()
        beyond = np.minimum(outside.max(axis=1).to_numpy() / math.log(2), 1)
        typical = math.sqrt((self._left_out**2).mean()) if count > 1 else 0
        spread = student.ppf(0.95, max(count - 1, 1)) * typical
        widths = abs(np.log(np.stack([low, high]) / predicted))
        # Two runs bound nothing, but they need not make the range wider than it was.
        among = np.minimum(spread, np.maximum(widths, norm.ppf(0.95) * typical))
        widths = np.maximum(np.maximum(among, beyond * widths), _LEAST_ERROR)
        for nth, own in enumerate(terms.to_numpy(float)):
            if (is_measured := (self._known.to_numpy(float) == own).all(axis=1)).any():
                misses = self._misses[is_measured]
                seconds[nth] = predicted[nth] * math.exp(misses.mean())
                widths[:, nth] = max(np.ptp(misses), _LEAST_ERROR)
        below, above = seconds * np.exp(widths * [[-1], [1]])
        return [*zip(seconds.tolist(), below.tolist(), above.tolist(), strict=True)]

    def describe(self, runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """Returns the form and the errors. `runs` has the fields that name each real run."""
        slope = 1 + float(self._fit(self._known)[1][0]) if _TIME in self._form else 1.0
        errors = [None if math.isnan(each) else math.expm1(each) for each in self._left_out]
        known = [abs(each) for each in errors if each is not None]
        warnings = ["One real run sets the level, but cannot test the correction."] * (not known)
        if not _TRUSTED_SLOPES[0] <= slope <= _TRUSTED_SLOPES[1]:
            warnings.append(
                f"The real runs follow the predictions only to the power {slope:.2f}, so the two "
                "have different trends. Check that they are of the same program and input."
            )
        times = zip(runs, self._seconds, self._runs["predicted_s"], errors, strict=True)
        return {
            "rho": slope,
            "follows": [key for key in self._form if key != _TIME],
            "error": sum(known) / len(known) if known else None,
            "runs": [
                run | {"seconds": real, "uncorrected_s": own, "left_out_error": error}
                for run, real, own, error in times
            ],
            "warnings": warnings,
        }
