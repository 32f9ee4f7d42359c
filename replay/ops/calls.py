"""Tables that name the calls of a job."""

from typing import Any

from foretrace.base.call_site import CallSite
from foretrace.base.deferred import np, pd
from foretrace.replay import _native

Call = tuple[str, CallSite, str]


def _named(names: list[str], numbers: Any) -> "pd.Categorical[str]":

    # Decoding invalid text can make names equal, so Categorical.from_codes would not do.
    return pd.Categorical([*names, ""]).take(numbers)


def call_names(ops: _native.Ops, calls: Any) -> dict[str, "pd.Categorical[str]"]:
    """Returns the `function`, `site` and `region` columns for an array of call numbers.

    The call number -1 gives empty names.
    """

    return {
        key: _named(names, np.append(numbers, -1)[calls])
        for key, (names, numbers) in ops.call_names().items()
    }


def call_sites(ops: _native.Ops) -> list[CallSite]:
    """Returns the site of each of the job's calls."""
    return [CallSite(*fields) for fields in ops.sites()]


def call_list(ops: _native.Ops) -> list[Call]:
    """Returns the function, the site and the region of each of the job's calls."""
    functions, _, regions = (
        [texts[nth] for nth in numbers] for texts, numbers in ops.call_names().values()
    )
    return [*zip(functions, call_sites(ops), regions, strict=True)]


def call_totals(ops: _native.OpFile) -> "pd.DataFrame":
    """Returns a table with a row for each call: its names, and its totals over all ranks."""

    totals = ops.call_totals()
    return pd.DataFrame(call_names(ops, np.arange(len(totals["calls"]))) | totals)


def traffic_table(ops: _native.Ops, repeats: float = 1) -> "pd.DataFrame":
    """Returns the point-to-point traffic by sender, receiver, size class and region."""

    traffic = ops.traffic()
    for key in ("messages", "bytes") * (repeats != 1):
        traffic[key] = np.rint(traffic[key] * repeats).astype("int64")
    regions, _ = ops.call_names()["region"]
    return pd.DataFrame(traffic | {"region": _named(regions, traffic["region"])})
