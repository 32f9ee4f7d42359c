"""Builds the tables of a replay's link usage, and of the ranks and calls that caused it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from foretrace.base.deferred import pd
from foretrace.replay import _native
from foretrace.replay.jobs.job import Job
from foretrace.replay.machine.load import Machine
from foretrace.replay.ops.calls import call_names
from foretrace.replay.prediction.result.summary import Summary
from foretrace.replay.prediction.result.tables import kept


def _all_classes(topology: _native.Topology) -> list[str]:
    return [*(name for name, _ in topology.link_classes), "host", "shared memory", "node limit"]


@dataclass(frozen=True)
class LinkTables:
    """Builds a replay's `links`, `link_loads` and `link_classes` tables on demand."""

    job: Job
    machine: Machine
    fabric: _native.Fabric
    usage: _native.Usage
    summary: Summary

    def by_name(self) -> dict[str, Callable[[], "pd.DataFrame"]]:
        """Returns the function that builds each table, keyed by the table's name."""
        links = kept(self._links)
        classes = partial(self._classes, links)
        return {"links": links, "link_loads": self._loads, "link_classes": classes}

    def _links(self) -> "pd.DataFrame":

        network = self.machine.spec.network
        topology = network.build()
        table = pd.DataFrame(self.usage.links(self.fabric))
        own = table["link"] - topology.link_ids
        host_links = 2 * topology.nodes * self.machine.spec.node.nics
        in_memory = own >= host_links
        endpoints = self.summary["ranks"] + len(self.machine.spec.storage.nodes)
        is_limit = own >= host_links + endpoints
        for end, parity in (("from", 0), ("to", 1)):
            is_node = (own >= 0) & (own % 2 == parity)
            names = table[end].mask(is_node | in_memory, 0).map(network.switch_name).astype(str)
            names = names.mask(is_node, "node " + table[end].astype(str))
            names = names.mask(in_memory, "rank " + table[end].astype(str))
            table[end] = names.mask(is_limit, "node " + table[end].astype(str))
        table["from"] = table["from"].mask(in_memory & ~is_limit, "its node")
        table["class"] = pd.Categorical(_all_classes(topology)).take(table["class"].to_numpy())
        span = max(self.summary["predicted_s"], self.usage.last_event_s)
        table["idle_s"] = (span - table["active_s"] - table["stalled_s"]).clip(lower=0)
        if self.summary["network"] != "packet":
            table["stalled_s"] = float("nan")
        return table

    def _loads(self) -> "pd.DataFrame":

        causes = self.usage.causes()
        table = pd.DataFrame(causes | call_names(self.job.ops, causes.pop("call")))
        jobs = self.job.members or {str(self.job.path): range(self.job.ranks)}
        firsts = pd.Series([*(ranks.start for ranks in jobs.values()), self.summary["ranks"]])
        names = pd.Categorical([*jobs, "storage"])
        table["job"] = names.take(firsts.searchsorted(table["rank"], side="right") - 1)
        table["rank"] = table["rank"].mask(table["rank"] >= self.summary["ranks"], -1)
        keys = ["link", "job", "rank", "function", "site", "region"]
        return table.groupby(keys, observed=True, as_index=False)[["bytes"]].sum()

    def _classes(self, used_links: Callable[[], "pd.DataFrame"]) -> "pd.DataFrame":

        topology = self.machine.spec.network.build()
        names = _all_classes(topology)
        is_limited = math.isfinite(self.machine.spec.node.shared_memory.shared_bandwidth)
        host_links = 2 * topology.nodes * self.machine.spec.node.nics
        counts = [*topology.links_by_class(), host_links, self.summary["ranks"]]
        counts.append(topology.nodes if is_limited else 0)
        table = pd.DataFrame({"links": counts}, index=names).groupby(level=0, sort=False).sum()
        links = used_links().astype({"class": str})
        links["share"] = links["active_s"] / (self.summary["predicted_s"] or 1)
        used = links.groupby("class").agg(
            used=("link", "size"), bytes=("bytes", "sum"), busiest_share=("share", "max")
        )
        table = table.join(used.reindex(table.index, fill_value=0))
        return table[table["links"] > 0].rename_axis("class").reset_index()
