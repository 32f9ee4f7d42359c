"""Tables of what an extrapolated run spends its time on."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foretrace.base import readable
from foretrace.replay import _native
from foretrace.replay.extrapolation.traced import Processor
from foretrace.replay.ops.calls import call_list

if TYPE_CHECKING:
    from foretrace.replay.extrapolation.job import Extrapolation


def nest_names(places: pd.DataFrame) -> list[str]:
    return [
        readable.place(readable.function_name(name, file), file, line)
        for name, file, line in places.itertuples(index=False)
    ]


def parts_table(job: "Extrapolation", outcome: _native.Outcome) -> pd.DataFrame:
    """Returns the mean rank's seconds in each loop nest and in each MPI call, longest first."""
    series, laws, run = job.series, job.series.work_laws, job.template.run
    share = outcome.totals()["compute_s"] / (job.nest_seconds.sum() or 1)
    loops = pd.DataFrame(
        {
            "part": nest_names(series.places),
            "kind": "loop",
            "function": series.places["function"],
            "site": "",
            "law": [
                f"{lead}{' a visit' * each}"
                for lead, each in zip(laws.leads, laws.is_per_visit.tolist(), strict=True)
            ],
            "misfit": laws.misfits,
            "work": job.work.by_nest(np.ones(len(series.places))),
            "seconds": job.nest_seconds * share,
            "is_collective": False,
        }
    )
    names, seconds = call_list(job.ops), pd.Series(outcome.call_seconds(), dtype=float)
    calls = pd.DataFrame(
        {
            "part": [readable.call(function, site) for function, site, _ in names],
            "kind": "call",
            "function": [function for function, *_ in names],
            "site": [site.label for _, site, _ in names],
            "law": "",
            "misfit": 0.0,
            "work": 0.0,
            "seconds": seconds.reindex(range(len(names)), fill_value=0) / job.ranks,
            "is_collective": np.isin(run.calls, run.collectives),
        }
    )
    table = pd.concat([loops, calls]).sort_values("seconds", ascending=False)
    # Nests have the same name where the program has no line numbers.
    kept = dict.fromkeys(table.columns.drop("part"), "first") | {"work": "sum", "seconds": "sum"}
    table = table[table["seconds"] > 0].groupby("part", as_index=False).agg(kept)
    return table.sort_values("seconds", ascending=False, ignore_index=True)


def thread_tables(job: "Extrapolation", processor: Processor) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the busiest thread's reuse distances and its blocks, for the whole run."""
    traced, run, stretch = job.series.traced, job.work.nearest, job.work.stretch
    assert traced
    assert stretch
    more, line = stretch.work * stretch.split, processor.machine.spec.node.caches[0].line
    reuse = traced.rows(run, 0, line, stretch)
    reuse["references"] *= more[reuse["column"]]

    executions, laws = traced.threads(run)[0].executions, job.series.work_laws
    blocks = traced.nests.blocks[run].loc[executions.index].rename_axis("block")
    places = run.trace.table("blocks").set_index("block").loc[blocks.index]
    nests = blocks["column"].to_numpy()
    executions = executions * more[nests]
    seconds = executions * traced.block_costs(run, 0, processor, stretch) * job.costs.factors[nests]
    blocks = places[["function", "file", "line"]].assign(
        executions=executions,
        law=[*map(str, laws.leads[nests])],
        misfit=laws.misfits[nests],
        seconds=seconds,
    )
    return reuse, blocks.reset_index().sort_values("seconds", ascending=False)
