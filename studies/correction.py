"""Corrects predictions by a few real runs, after Zhang et al.'s multi-fidelity surrogate.

In logarithms, the real time is ρ times the predicted time, plus δ. The simplest form has ρ = 1 and a
constant δ. ρ may also be fitted, or δ be linear in the logarithms of the inputs, and from ten runs on
both. The form is chosen that best predicts each run from the others, and those errors are reported.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student

Numbers = np.ndarray[Any, Any]

_TIMES = ["predicted_s", "low_s", "high_s"]
_MANY_RUNS = 10
# A form with more terms must have at most this share of a simpler form's error.
_CLEARLY_BETTER = 0.8
_TRUSTED_SLOPES = (0.5, 1.5)
# Real runs vary by about this much, as a logarithm, however well a few of them fit.
_LEAST_ERROR = 0.05


class Correction:
    """`runs` has each real run's prediction with its range, and then its inputs, all positive."""

    def __init__(self, runs: pd.DataFrame, seconds: Sequence[float]) -> None:
        self._runs, self._real = runs, np.log(seconds)
        inputs = [key for key in runs.columns.difference(_TIMES) if runs[key].nunique() > 1]
        forms = [
            [],
            ["predicted_s"],
            inputs,
            *[["predicted_s", *inputs]] * (len(runs) >= _MANY_RUNS),
        ]
        self._terms: list[str] = []
        self._left_out = self._leaving_out([])
        for terms in forms[1:]:
            errors = self._leaving_out(terms)
            if np.linalg.norm(errors) < _CLEARLY_BETTER * np.linalg.norm(self._left_out):
                self._terms, self._left_out = terms, errors
        self._factors = self._fit(self._terms, np.ones(len(runs), bool))

    def _basis(self, rows: pd.DataFrame, terms: list[str]) -> Numbers:
        return np.column_stack([np.ones(len(rows)), np.log(rows[terms].to_numpy(float))])

    def _misses(self) -> Numbers:
        return np.asarray(self._real - np.log(self._runs["predicted_s"].to_numpy(float)))

    def _fit(self, terms: list[str], used: Numbers) -> Numbers:
        basis = self._basis(self._runs, terms)[used]
        factors, _, rank, _ = np.linalg.lstsq(basis, self._misses()[used], rcond=1e-6)
        return np.asarray(factors if rank > len(terms) else np.full(len(terms) + 1, np.nan))

    def _leaving_out(self, terms: list[str]) -> Numbers:
        """Returns the logarithm of each run's prediction from the other runs, over its real time."""
        basis, each = self._basis(self._runs, terms), np.arange(len(self._runs))
        return np.asarray(
            [basis[nth] @ self._fit(terms, each != nth) for nth in each] - self._misses()
        )

    def apply(self, rows: pd.DataFrame) -> list[tuple[float, float, float]]:
        """Returns the corrected time of each row, and the ends of its range.

        Among the real runs, the range comes from their errors. Over two doublings beyond them, it
        returns to the width of the prediction's own range, if that is wider.
        """
        predicted, low, high = (rows[key].to_numpy(float) for key in _TIMES)
        keys = self._runs.columns.difference(_TIMES)
        bounds = self._runs.min(), self._runs.max()
        # A trend of the errors is not continued beyond the real runs.
        inside = rows.clip(*bounds, axis="columns")
        seconds = predicted * np.exp(self._basis(inside, self._terms) @ self._factors)
        beyond = np.minimum(
            abs(np.log2(rows[keys] / inside[keys]).to_numpy(float)).sum(axis=1) / 2, 1
        )
        count = len(self._runs)
        if count == 1:
            error, beyond = _LEAST_ERROR, np.minimum(2 * beyond, 1)
        else:
            error = max(
                student.ppf(0.95, count - 1) * math.sqrt((self._left_out**2).mean()), _LEAST_ERROR
            )
        widths = (np.maximum(error, beyond * abs(np.log(end / predicted))) for end in (low, high))
        below, above = map(np.exp, widths)
        return [
            *zip(
                seconds.tolist(),
                (seconds / below).tolist(),
                (seconds * above).tolist(),
                strict=True,
            )
        ]

    def describe(self, runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """Returns the form and the errors. `runs` has the fields that name each real run."""
        slope = 1 + float(self._factors[1]) if "predicted_s" in self._terms else 1.0
        errors = [None if math.isnan(each) else math.expm1(each) for each in self._left_out]
        known = [abs(each) for each in errors if each is not None]
        warnings = ["One real run sets the level, but cannot test the correction."] * (not known)
        if not _TRUSTED_SLOPES[0] <= slope <= _TRUSTED_SLOPES[1]:
            warnings.append(
                f"The real runs follow the predictions only to the power {slope:.2f}, so the two "
                "have different trends. Check that they are of the same program and input."
            )
        times = zip(runs, np.exp(self._real), self._runs["predicted_s"], errors, strict=True)
        return {
            "rho": slope,
            "follows": [key for key in self._terms if key != "predicted_s"],
            "error": sum(known) / len(known) if known else None,
            "runs": [
                run
                | {"seconds": float(f"{real:.12g}"), "uncorrected_s": own, "left_out_error": error}
                for run, real, own, error in times
            ],
            "warnings": warnings,
        }
