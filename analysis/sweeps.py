"""A sweep's designs, which are its points without their seeds, and the best of them."""

import pandas as pd

_AIMS = ["predicted_s", "cost", "energy_j"]


def design_keys(points: pd.DataFrame) -> list[str]:
    """The columns that say what a point is."""
    names = list(points.columns)
    return names[: names.index("seed")]


def _is_on_front(rivals: pd.DataFrame) -> "pd.Series[bool]":
    """Whether no other is as good in all aims, and better in one. An aim that some lack is none."""
    aims = rivals[_AIMS].dropna(axis="columns").to_numpy()
    beaten = [((aims <= own).all(axis=1) & (aims < own).any(axis=1)).any() for own in aims]
    return ~pd.Series(beaten, index=rivals.index, dtype=bool)


def designs(points: pd.DataFrame) -> pd.DataFrame:
    """Medians over the seeds, of points that have been through `with_front`."""
    sound = points[points["error"] == ""].groupby([*design_keys(points), "ranks"], sort=False)
    table = sound[_AIMS].median()
    table["least_s"], table["most_s"] = sound["predicted_s"].min(), sound["predicted_s"].max()
    table["pareto"] = sound["pareto"].max().astype(bool)
    return table.reset_index()


def with_front(points: pd.DataFrame) -> pd.DataFrame:
    """Only the designs of one job on equally many ranks are rivals."""
    keys, found = design_keys(points), designs(points.assign(pareto=False))
    for _, rivals in found.groupby(["job", "ranks"]):
        found.loc[rivals.index, "pareto"] = _is_on_front(rivals)
    front = set(found[found["pareto"]][keys].itertuples(index=False, name=None))
    is_on = [each in front for each in points[keys].itertuples(index=False, name=None)]
    table = points.copy()
    table.insert(len(table.columns) - 2, "pareto", (points["error"] == "") & pd.Series(is_on))
    return table


def telling_keys(points: pd.DataFrame, always: str = "") -> list[str]:
    """Those in which the points differ. A failed point may have no placement."""
    differ = points[design_keys(points)].replace("", None).nunique() > 1
    return [key for key in design_keys(points) if key == always or differ[key]]


def names_of(table: pd.DataFrame, shown: list[str]) -> "pd.Series[str]":
    words = [table[key].astype(str).radd(f"{key}=" if "." in key else "") for key in shown]
    return pd.Series([*map(", ".join, zip(*words, strict=True))], index=table.index, dtype=str)
