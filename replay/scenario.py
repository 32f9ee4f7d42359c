"""A job that is placed and timed on a machine, ready for the native core."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from foretrace.replay import _native
from foretrace.replay.cpu.compute import compute_inputs, retime
from foretrace.replay.jobs.described import Described
from foretrace.replay.jobs.workload import Workload
from foretrace.replay.machine import native
from foretrace.replay.machine.load import Machine
from foretrace.replay.sources.trace import Trace


@dataclass(frozen=True)
class Scenario:
    job: Trace | Described
    machine: Machine
    node_of_rank: list[int]
    network: str = "flow"
    seed: int = 0
    model: str = "measured"
    source: Machine | None = None
    """Where measured compute is scaled from."""
    retiming: _native.Retiming | None = None
    reliefs: list[_native.Relief] = field(default_factory=list)
    """By call: whether its messages are buffered, or cost nothing."""

    @property
    def modelled(self) -> Trace | None:
        """The job, if a model times its compute."""
        return (
            self.job if self.model in {"amm", "overlap"} and isinstance(self.job, Trace) else None
        )

    def retimed(self, in_order: Collection[int] = (), *, same_source: bool = True) -> "Scenario":
        if not (trace := self.modelled):
            return replace(self, retiming=None)
        earlier = self.retiming if same_source and self.source else None
        retiming = retime(
            trace, self.model, self.machine, self.node_of_rank, self.source, earlier, in_order
        )
        return replace(self, retiming=retiming)

    def on(self, machine: Machine, node_of_rank: list[int] | None = None) -> "Scenario":
        """Its compute is timed again only if that can differ."""
        moved = replace(self, machine=machine, node_of_rank=node_of_rank or self.node_of_rank)
        if not (trace := self.modelled):
            return moved
        old, new = (
            compute_inputs(trace, each.machine, each.node_of_rank, self.model)
            for each in (self, moved)
        )
        return moved if old == new else moved.retimed()

    def crowding(self) -> float | None:
        """The most threads that can run at once on one node, if those outnumber its cores."""
        job, node = self.job, self.machine.spec.node
        if not node.cores:
            return None
        if self.retiming or (isinstance(job, Workload) and any(e.trace for e in job.entries)):
            threads = _native.most_threads(job.ops, self.retiming, has_loads=True)
        elif isinstance(job, Trace):
            threads = job.most_threads
        elif node.places > node.cores:
            threads = [1] * len(self.node_of_rank)
        else:
            return None
        on_node: defaultdict[int, float] = defaultdict(float)
        for number, own in zip(self.node_of_rank, threads, strict=True):
            on_node[number] += own
        most = round(max(on_node.values()), 3)
        return most if most > node.cores else None

    def run(
        self,
        *,
        transfers: bool = False,
        history: bool = False,
        usage: _native.Usage | None = None,
        ops: _native.Ops | None = None,
    ) -> tuple[_native.Outcome, _native.Fabric]:
        """`ops` takes the place of the job's."""
        ops, retiming, node = ops or self.job.ops, self.retiming, self.machine.spec.node
        if node.cores and self.crowding():
            # In the recorded order, so that its visits are the job's calls.
            unshared, _ = self._replay(ops, retiming, history=True, chooses=False)
            retiming = _native.share_cores(
                ops, retiming, unshared, self.node_of_rank, node.cores, node.compute_scale
            )
        return self._replay(ops, retiming, transfers=transfers, history=history, usage=usage)

    def _replay(
        self,
        ops: _native.Ops,
        retiming: _native.Retiming | None,
        *,
        transfers: bool = False,
        history: bool = False,
        usage: _native.Usage | None = None,
        chooses: bool = True,
    ) -> tuple[_native.Outcome, _native.Fabric]:
        given, servers = self.machine.spec.storage, native.storage_nodes(self.machine)
        storage = _native.Storage(len(servers), given.stripe, given.latency)
        costs = native.mpi_costs(self.machine)
        costs.reliefs = self.reliefs
        fabric = native.fabric(self.machine, self.node_of_rank + servers, self.seed)
        outcome = _native.replay(
            ops,
            retiming,
            costs,
            fabric,
            self.network,
            transfers,
            history,
            usage,
            storage,
            chooses,
        )
        return outcome, fabric

    def seconds(self) -> float:
        return float(self.run()[0].totals()["predicted_s"])
