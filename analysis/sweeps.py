"""Groups a sweep's points into designs, and finds the Pareto front.

A design is the set of points that differ only in their seed.
"""

import pandas as pd

_AIMS = ["predicted_s", "cost", "energy_j"]


def design_keys(points: pd.DataFrame) -> list[str]:
    """Returns the columns that identify a design, which are the columns before `seed`."""
    names = list(points.columns)
    return names[: names.index("seed")]


def is_on_front(rivals: pd.DataFrame, columns: list[str]) -> "pd.Series[bool]":
    """Returns whether each design is on the Pareto front of these columns.

    A column is ignored if any design has no value for it.
    """
    aims = rivals[columns].dropna(axis="columns").to_numpy()
    dominated = [((aims <= own).all(axis=1) & (aims < own).any(axis=1)).any() for own in aims]
    return ~pd.Series(dominated, index=rivals.index, dtype=bool)


def designs(points: pd.DataFrame) -> pd.DataFrame:
    """Returns each design's medians over its seeds. `points` must come from `with_front`."""
    sound = points[points["error"] == ""].groupby([*design_keys(points), "ranks"], sort=False)
    table = sound[[*_AIMS, "low_s", "high_s", "node_hours", "price"]].median()
    table["least_s"], table["most_s"] = sound["predicted_s"].min(), sound["predicted_s"].max()
    table["pareto"] = sound["pareto"].max().astype(bool)
    return table.reset_index()


def with_front(points: pd.DataFrame) -> pd.DataFrame:
    """Returns `points` with a `pareto` column added.

    A design competes only with designs of the same job and rank count.
    """
    keys, found = design_keys(points), designs(points.assign(pareto=False))
    for _, rivals in found.groupby(["job", "ranks"]):
        found.loc[rivals.index, "pareto"] = is_on_front(rivals, _AIMS)
    front = set(found[found["pareto"]][keys].itertuples(index=False, name=None))
    is_on = [each in front for each in points[keys].itertuples(index=False, name=None)]
    table = points.copy()
    table.insert(len(table.columns) - 2, "pareto", (points["error"] == "") & pd.Series(is_on))
    return table


def differing_keys(points: pd.DataFrame, always: str = "") -> list[str]:
    """Returns the design columns in which the points differ, and the column `always`.

    Empty values are ignored, because a failed point may have no placement.
    """
    differ = points[design_keys(points)].replace("", None).nunique() > 1
    return [key for key in design_keys(points) if key == always or differ[key]]


def names_of(table: pd.DataFrame, shown: list[str], *, with_keys: bool = True) -> "pd.Series[str]":
    """Returns a name for each row, made of its values in the columns `shown`."""
    words = [
        table[key]
        .astype(str)
        .radd(f"{key}=" if with_keys and "." in key else "")
        .where(table[key] != "", "")
        for key in shown
    ]
    names = [", ".join(filter(None, own)) for own in zip(*words, strict=True)]
    return pd.Series(names, index=table.index, dtype=str)
