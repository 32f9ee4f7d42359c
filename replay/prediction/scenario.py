"""Defines the scenario: a job that is placed and timed on a machine, ready to replay."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from foretrace.base.cores import usual_workers
from foretrace.base.errors import ForetraceError
from foretrace.base.progress import current_watch
from foretrace.replay import _native
from foretrace.replay.jobs.job import Job, TracedRanks
from foretrace.replay.jobs.trace import Trace
from foretrace.replay.machine import native
from foretrace.replay.machine.load import Machine
from foretrace.replay.prediction.compute import (
    Compute,
    Tuning,
    busy_threads,
    compute_inputs,
    hardware_threads,
    modelled_traces,
    retime,
    time_compute,
)
from foretrace.replay.prediction.placement.node_aware import check_node_groups
from foretrace.replay.prediction.placement.placement import Placement, place
from foretrace.replay.prediction.self_timed import SelfTimed
from foretrace.replay.prediction.shards import Processes, in_fastest_way, on_processes, unsplit

# On fewer nodes, the exact order of packets is as fast.
_FEWEST_NODES_FOR_WINDOWS = 128
_FEWEST_NODES_A_THREAD, _FEWEST_RANKS_A_THREAD = 64, 4096
_NEGLIGIBLE_DELAY = 0.005


class FreeTime(NamedTuple):
    """Asks a replay to find, along its way, its time with messages that cost nothing."""

    eager_limit: int
    if_unable: Callable[[], object]
    """Is called as soon as the replay knows that it cannot."""


@dataclass(frozen=True)
class Scenario:
    """Holds all inputs of one replay: the job, machine, placement, models and compute times."""

    job: Job
    machine: Machine
    node_of_rank: list[int]
    network: str = "flow"
    seed: int = 0
    model: str = "measured"
    sources: tuple[Machine | None, ...] = ()
    """The source machine of each modelled trace, from which its measured compute is scaled."""
    retimings: tuple[_native.Retiming, ...] = ()
    """The compute intervals that the model gives for each modelled trace."""
    retiming: _native.Retiming | None = None
    """The compute intervals to replay, which come from the model or from a what-if study."""
    send_modes: list[_native.SendMode] = field(default_factory=list)
    """How each call sends its messages, if a what-if study overrides that."""
    member: str | None = None
    """The name of the only workload job to run, while the other jobs' nodes stay idle."""
    is_exact: bool = False
    """Whether the network model must not approximate for speed."""
    tuning: Tuning = field(default_factory=Tuning)
    threads: int = 1
    """The most threads over which a replay is split."""
    processes: Processes | None = None
    """The MPI processes over which a replay is split. All of them must run it."""

    @staticmethod
    def build(
        job: Job,
        machine: Machine,
        network: str,
        compute: str | None,
        source: Machine | None,
        placement: Placement,
        seed: int,
    ) -> tuple["Scenario", Compute]:
        """Places the job's ranks and times their compute intervals.

        Returns the scenario, and the assumptions and warnings of that timing.
        """
        if network not in _native.NETWORK_MODELS:
            raise ForetraceError(
                f"unknown network model {network!r}; choose one of "
                f"{', '.join(_native.NETWORK_MODELS)}"
            )
        job = job.on(machine, seed)
        nodes = place(placement, machine, job, seed)
        regrouped = [
            warning.about(each.label)
            for each in job.traces
            for warning in check_node_groups(each.trace, nodes[each.ranks])
        ]
        if isinstance(job, SelfTimed):
            job, timing = job.prepared(machine, nodes, compute, source)
            own = timing.retimings[0]
            scenario = Scenario(job, machine, nodes, network, seed, timing.model, retiming=own)
            return scenario, replace(timing, retimings=())
        timing = time_compute(job, machine, nodes, compute, source)
        scenario = Scenario(job, machine, nodes, network, seed, timing.model, timing.sources)
        timing = replace(timing, warnings=regrouped + timing.warnings)
        return scenario.with_retimings(timing.retimings), timing

    @property
    def modelled(self) -> list[TracedRanks]:
        """Returns the job's traces whose compute intervals are timed by a compute model."""
        return modelled_traces(self.job, self.model)

    @property
    def uses_memory_trace(self) -> bool:
        if isinstance(self.job, SelfTimed):
            return self.model == "overlap"
        return self.model != "scaled" and bool(self.modelled)

    @property
    def cores(self) -> int | None:
        """The threads that a node runs at once. A memory trace lets a core run several."""
        node, nodes = self.machine.spec.node, self.node_of_rank
        traces = self.modelled if self.uses_memory_trace else []
        busy = [busy_threads(each.trace, nodes[each.ranks]) for each in traces]
        if self.uses_memory_trace and not traces:
            busy = [max(native.ranks_on_node(nodes)) * round(max(self.job.most_threads or [1]))]
        return node.cores and node.cores * hardware_threads(self.machine, max(busy, default=1))

    @property
    def noisy(self) -> list[TracedRanks]:
        """Returns the traces from whose measured times alone the host's noise is taken out."""
        counted = self.modelled if self.uses_memory_trace else []
        return [
            each
            for each in self.job.traces
            if each not in counted and (self.tuning.is_quiet or each.trace.is_crowded)
        ]

    def with_retimings(
        self, retimings: tuple[_native.Retiming, ...], *, keeps_noise: bool = False
    ) -> "Scenario":
        """Returns the scenario with these compute intervals, one set for each modelled trace."""
        own = dict(zip((each.ranks.start for each in self.modelled), retimings, strict=True))
        for each in () if keeps_noise else self.noisy:
            own[each.ranks.start] = each.trace.without_noise(own.get(each.ranks.start))
        return replace(self, retimings=retimings, retiming=self.job.joined(own))

    def tuned(self, **changes: Any) -> "Scenario":
        """Returns the scenario with other fields of its `Tuning`, and its compute timed anew."""
        return replace(self, tuning=replace(self.tuning, **changes)).retimed()

    def retimed(self, *, same_source: bool = True, is_rough: bool = False) -> "Scenario":
        """Returns the scenario after running its compute model again.

        With `same_source`, the earlier times on the source machine are reused. `is_rough` times
        the blocks on fewer runs.
        """
        if isinstance(self.job, SelfTimed):
            own = self.job.retiming(self.machine, self.node_of_rank, is_rough=is_rough)
            return replace(self, retiming=own)
        retimings = []
        for nth, each in enumerate(self.modelled):
            source, nodes = self.sources[nth], self.node_of_rank[each.ranks]
            earlier = self.retimings[nth] if self.retimings and source and same_source else None
            retimings.append(
                retime(
                    each.trace,
                    self.model,
                    self.machine,
                    nodes,
                    source,
                    earlier,
                    tuning=self.tuning,
                    is_rough=is_rough,
                )
            )
        return self.with_retimings(tuple(retimings))

    def _compute_inputs(self) -> list[object]:
        if isinstance(self.job, SelfTimed):
            return [self.job.compute_inputs(self.machine, self.node_of_rank)]
        return [
            compute_inputs(each.trace, self.machine, self.node_of_rank[each.ranks], self.model)
            for each in self.modelled
        ]

    def on(self, machine: Machine, node_of_rank: list[int] | None = None) -> "Scenario":
        """Returns the scenario on another machine or other nodes.

        The compute model runs again only if its inputs have changed.
        """
        moved = replace(self, machine=machine, node_of_rank=node_of_rank or self.node_of_rank)
        return moved if self._compute_inputs() == moved._compute_inputs() else moved.retimed()

    @cached_property
    def crowding(self) -> float | None:
        """The most threads that can run at once on a node, or None if the cores suffice."""
        job, node = self.job, self.machine.spec.node
        if not (cores := self.cores):
            return None
        threads = (
            _native.most_threads(job.ops, self.retiming, has_loads=True)
            if self.retiming and not isinstance(job, SelfTimed)
            else job.most_threads
        )
        if threads is None:
            if node.places <= cores:
                return None
            threads = [1] * job.ranks
        on_node: defaultdict[int, float] = defaultdict(float)
        for number, own in zip(self.node_of_rank, threads, strict=True):
            on_node[number] += own
        most = round(max(on_node.values()), 3)
        return most if most > cores and not self._is_barely_crowded(cores) else None

    def _is_barely_crowded(self, cores: int) -> bool:
        """An MPI library's own threads wake now and then. On a full node, a second of their work
        delays the ranks by at most 1/cores of a second."""
        if self.is_exact or isinstance(self.job, SelfTimed):
            return False
        if max(native.ranks_on_node(self.node_of_rank)) > cores:
            return False
        longest_s, further_s = _native.further_work(self.job.ops, self.retiming)
        return bool(further_s / cores <= _NEGLIGIBLE_DELAY * longest_s)

    def placed(self, placement: Placement) -> "Scenario":
        """Returns the scenario with another placement."""
        return self.on(self.machine, place(placement, self.machine, self.job, self.seed))

    @property
    def _kept_times(self) -> _native.KeptTimes:
        """A call that no model covers keeps its measured time, unless that is mostly the tracing's
        or only counts are to matter."""
        if self.tuning.prices:
            return _native.KeptTimes.NONE
        is_untimed = isinstance(self.job, Trace) and not self.job.is_timed
        return _native.KeptTimes.OF_FILES if is_untimed else _native.KeptTimes.ALL

    def _fabric(self) -> _native.Fabric:
        has_traffic = self.machine.spec.node.memory_traffic
        threads = round(max(self.job.most_threads or [1])) if has_traffic else 1
        nodes = self.node_of_rank + native.storage_nodes(self.machine)
        fabric = native.fabric(self.machine, nodes, self.seed, threads)
        fabric.is_exact = self.is_exact
        if self.network == "packet" and not self.is_exact:
            fabric.has_windows = len(set(self.node_of_rank)) >= _FEWEST_NODES_FOR_WINDOWS
        return fabric

    def best_threads(self) -> int:
        """Returns over how many threads the replay is best split."""
        if self.network == "analytic":
            return max(min(usual_workers(), self.job.ranks // _FEWEST_RANKS_A_THREAD), 1)
        if self.network != "packet":
            return 1
        threads = min(usual_workers(), len(set(self.node_of_rank)) // _FEWEST_NODES_A_THREAD)
        return threads if threads > 1 and self.runs_in_windows() else 1

    def runs_in_windows(self) -> bool:
        return bool(_native.runs_in_windows(self._fabric(), self.network))

    def check_splits(self) -> None:
        """Raises an error for the common reasons why processes cannot share the replay."""
        nodes = len(set(self.node_of_rank))
        if self.network == "flow":
            raise unsplit("flow has no shards", "choose --network analytic or packet")
        if self.network == "packet" and nodes < _FEWEST_NODES_FOR_WINDOWS:
            raise unsplit(
                f"packet needs {_FEWEST_NODES_FOR_WINDOWS} nodes, and the job has {nodes}"
            )
        if threads := self.crowding:
            raise unsplit(
                f"up to {math.ceil(threads):,} threads share a node's {self.cores} cores",
                "lower node.ranks",
            )

    def _replay(
        self, options: _native.ReplayOptions, fabric: _native.Fabric, free: FreeTime | None
    ) -> _native.Outcome:
        ops = self.job.alone(self.member) if self.member else self.job.ops
        costs = native.mpi_costs(self.machine, self.node_of_rank)

        def run(fabric: _native.Fabric, post: _native.Post | None = None) -> _native.Outcome:
            return _native.replay(ops, costs, fabric, self.network, options, current_watch(), post)

        if self.processes:
            return on_processes(run, fabric, self.processes)
        if (threads := min(self.threads, usual_workers())) == 1 and not free:
            return run(fabric)
        if free:
            options.free_eager_limit = free.eager_limit
        others = (self._fabric() for _ in range(1, threads))
        if_unable, has_shards = free.if_unable if free else None, self.network != "flow"
        return in_fastest_way(run, options, fabric, others, if_unable, has_shards=has_shards)

    def run(
        self,
        *,
        transfers: bool = False,
        history: bool = False,
        usage: _native.Usage | None = None,
        follow: _native.Followed | None = None,
        free: FreeTime | None = None,
    ) -> tuple[_native.Outcome, _native.Fabric]:
        """Replays the scenario. The options say what the outcome keeps besides the totals."""
        ops = self.job.alone(self.member) if self.member else self.job.ops
        spec, servers = self.machine.spec, native.storage_nodes(self.machine)
        storage = _native.Storage(len(servers), spec.storage.stripe, spec.storage.latency)
        options = partial(
            _native.ReplayOptions,
            send_modes=self.send_modes,
            storage=storage,
            kept_times=self._kept_times,
        )
        fabric = self._fabric()

        def replay(options: _native.ReplayOptions) -> _native.Outcome:
            watch = current_watch()
            if watch:
                watch(0)
            outcome = self._replay(options, fabric, free)
            if watch:
                watch(1)
            return outcome

        retiming, node = self.retiming, spec.node
        if (cores := self.cores) and self.crowding:
            # This first replay keeps the recorded message order, so that the visits in its history
            # match the job's calls one to one.
            unshared = replay(options(False, True, None, None, retiming, chooses=False))
            retiming = _native.share_cores(
                ops, retiming, unshared, self.node_of_rank, cores, node.compute_scale
            )
        outcome = replay(options(transfers, history, usage, follow, retiming, chooses=True))
        if self.job.repeats != 1:
            outcome.repeat(self.job.repeats)
            if usage:
                usage.repeat(self.job.repeats)
        return outcome, fabric

    def seconds(self) -> float:
        """Replays the scenario, and returns the predicted runtime."""
        return float(self.run()[0].totals()["predicted_s"])
