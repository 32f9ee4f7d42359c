"""Builds a new result's tables. Each is built on demand, because pandas is slow to import."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from foretrace.base.deferred import np, pd
from foretrace.replay import _native
from foretrace.replay.jobs.job import Job, Tables
from foretrace.replay.ops.calls import call_names

_ROWS, _CELLS, _MOST_SLICES = 128, 64_000, 4000
_OPERATIONS = ["send", *_native.COLLECTIVES, "one_sided", "storage"]
_MOST_SINGLE_CALLS = 100_000
_KINDS = {
    "operation": _OPERATIONS,
    "kind": _native.WAITS,
    "activity": _native.ACTIVITIES,
    "state": ["compute", "MPI", *_native.WAITS],
}


def kept(build: Callable[[], "pd.DataFrame"]) -> Callable[[], "pd.DataFrame"]:
    """Caches a table that sums over all events and is requested often. Each call gets a copy."""
    built = cache(build)
    return lambda: built().copy()


def _named(job: Job, columns: dict[str, Any]) -> "pd.DataFrame":
    """Returns the columns as a table, with names in place of the numeric ids of calls and kinds."""

    table: dict[str, Any] = {}
    for key, values in columns.items():
        if key in _KINDS:
            table[key] = pd.Categorical.from_codes(values, pd.Index(_KINDS[key]))
        elif key == "call":
            table |= call_names(job.ops, values)
        elif key == "partner":
            names = call_names(job.ops, values)
            table |= {f"partner_{field}": names[field] for field in ("function", "site")}
        else:
            table[key] = values
    return pd.DataFrame(table, copy=False)


def _ranks(outcome: _native.Outcome, node_of_rank: list[int]) -> "pd.DataFrame":

    table = pd.DataFrame(outcome.thread_times())
    table.insert(2, "node", pd.Series(node_of_rank).to_numpy()[table["rank"]])
    return table


def run_tables(job: Job, outcome: _native.Outcome, node_of_rank: list[int]) -> Tables:
    """Returns builders of the tables that every result has: `ranks`, and the job's own tables."""
    return {"ranks": partial(_ranks, outcome, node_of_rank), **job.result_tables(outcome)}


def transfer_tables(job: Job, outcome: _native.Outcome, *, has_hops: bool) -> Tables:
    """Returns builders of the tables `transfers` and `pairs`. Storage nodes appear as rank -1."""

    def table(columns: Callable[[], dict[str, Any]]) -> "pd.DataFrame":
        found = _named(job, columns())
        ends = found[["sender", "receiver"]]
        if (is_storage := ends >= job.ranks).any(axis=None):
            found[["sender", "receiver"]] = ends.mask(is_storage, -1)
            found.loc[is_storage.any(axis="columns"), "operation"] = "storage"
        return found if has_hops else found.assign(hops=float("nan"))

    return {
        "transfers": partial(table, outcome.transfers),
        "pairs": kept(partial(table, outcome.pairs)),
    }


def _activity(outcome: _native.Outcome, ranks: int) -> "pd.DataFrame":

    step = -(-ranks // _ROWS)
    firsts = np.arange(0, ranks, step)
    slices = min(_CELLS // len(firsts), _MOST_SLICES)
    starts = np.arange(slices) * (outcome.totals()["predicted_s"] / slices)
    cells = {"rank": firsts.repeat(slices), "start_s": np.tile(starts, len(firsts))}
    return pd.DataFrame(cells | outcome.raster(ranks, step, slices))


def _spans(job: Job, outcome: _native.Outcome) -> "pd.DataFrame":
    first_ranks = [ranks.start for ranks in job.members.values()]
    if outcome.visits() <= _MOST_SINGLE_CALLS:
        return _named(job, outcome.spans(first_ranks))
    step = -(-job.ranks // _ROWS)
    return _named(job, outcome.slices(first_ranks, step, _CELLS // -(-job.ranks // step)))


def log_table(outcome: _native.Outcome) -> "pd.DataFrame":
    """Returns the debug log of the followed rank or messages, in order of time."""

    table = pd.DataFrame(outcome.debug_log(), columns=["time_s", "event"])
    return table.sort_values("time_s", kind="stable", ignore_index=True)


def history_tables(job: Job, outcome: _native.Outcome) -> Tables:
    """Returns builders of the tables that need the replay's history of calls and waits."""
    return {
        "timeline": lambda: _named(job, outcome.timeline()),
        "waits": kept(lambda: _named(job, outcome.waits())),
        "critical_path": kept(lambda: _named(job, outcome.critical_path())),
        "activity": partial(_activity, outcome, job.ranks),
        "spans": partial(_spans, job, outcome),
    }
