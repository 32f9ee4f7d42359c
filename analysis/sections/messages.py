"""The report's sections on messages and on link load."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from foretrace.analysis import communication, link_map
from foretrace.analysis.figures import communication as figures, links as link_figures
from foretrace.analysis.links import busiest_links
from foretrace.analysis.sections.answer import Section
from foretrace.replay import Result, Trace

_LINKS_SHOWN, _LINKS_DRAWN, _PAIRS_SHOWN = 5, 800, 10
_MEASURES = {"bytes": "bytes", "messages": "messages", "time": "transfer_s"}


def _matrices(
    own: pd.DataFrame, pairs: pd.DataFrame, ranks: int, placed: pd.DataFrame | None
) -> Section:
    """Returns a matrix and a list of the busiest pairs for each choice of the menus."""
    kinds = {"without collectives": own} if len(own) else {}
    kinds |= {"with collectives": pairs} if len(pairs) > len(own) else {}
    found: Section = {"matrices": {}, "busiest": {}}

    def add(
        party: str, kind: str, cells: Callable[[str], pd.DataFrame], ends: pd.DataFrame
    ) -> None:
        busiest = communication.busiest_pairs(ends, _PAIRS_SHOWN)
        for name, measure in _MEASURES.items():
            if measure in busiest:
                choice = (name, f"by {party}", kind)
                found["matrices"][choice] = figures.matrix(cells(measure), measure, party)
                found["busiest"][choice] = busiest[measure].to_dict("records")

    for kind, table in kinds.items():
        add("rank", kind, partial(communication.matrix, table, ranks), table)
        if placed is not None and placed["node"].nunique() > 1:
            cells = partial(communication.node_matrix, table, placed)
            add("node", kind, cells, communication.between_nodes(table, placed))
    return found


def messages(run: Trace | Result, ranks: int) -> Section | None:
    """Returns the section with the communication matrices, message sizes and hop counts."""
    has_pairs = "pairs" in run.table_names
    pairs = run.table("pairs" if has_pairs else "traffic")
    pairs = pairs[pairs["operation"] != "storage"] if has_pairs else pairs
    if pairs.empty:
        return None
    is_step = ~pairs["operation"].isin(["send", "one_sided"]) if has_pairs else pairs["bytes"] < 0
    kinds = {"messages": pairs[~is_step], "steps of collectives": pairs[is_step]}
    kinds = {name: table for name, table in kinds.items() if len(table)}
    sizes = {name: communication.message_sizes(table) for name, table in kinds.items()}
    drawn = {"Message sizes": figures.message_sizes(sizes)}
    if has_pairs and pairs["transfer_s"].any():
        drawn["Transfer time by size"] = figures.transfer_times(sizes)
        drawn["Data rate by size"] = figures.data_rates(sizes)
    if has_pairs and pairs["hops"].max() > 0:
        counts = {name: communication.hop_counts(table) for name, table in kinds.items()}
        drawn["Hops"] = figures.hops(counts)
    placed = run.table("ranks") if isinstance(run, Result) else None
    return {
        **_matrices(pairs[~is_step], pairs, ranks, placed),
        "ranks_per_cell": communication.ranks_per_cell(ranks),
        "figures": drawn,
    }


def links(result: Result) -> Section | None:
    """Returns the section on the load of the network's links."""
    summary = result.summary
    if "links" not in result.tables or not summary["transfers"]:
        return None
    table = result.table("links")
    cables = link_map.between_switches(table)
    cables = cables[cables["bytes"] > 0].assign(
        active=cables["active_s"] / (summary["predicted_s"] or 1)
    )
    drawn = {}
    if len(cables):
        places = link_map.switch_places(table, result.machine.get("info", {}))
        caption = "Load on the links between switches"
        if len(cables) > _LINKS_DRAWN:
            caption += f": the busiest {_LINKS_DRAWN} of {len(cables):,} in use"
        busiest = cables.nlargest(_LINKS_DRAWN, ["active", "bytes"])
        drawn[caption] = link_figures.load_map(busiest, places)
    if summary["network"] == "packet" and len(ports := table.dropna(subset="stalled_s")):
        drawn["How each used port spends its time"] = link_figures.ternary(ports)
    return {
        "classes": result.table("link_classes").to_dict("records"),
        "links": busiest_links(result, _LINKS_SHOWN, table).to_dict("records"),
        "figures": drawn,
    }
