"""Builds scenarios that take some parts, such as the latency, from one run and the rest from
another."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from foretrace.base.errors import ForetraceError
from foretrace.replay import (
    Machine,
    Network,
    Result,
    Scenario,
    scenario_of,
    with_figure_of,
    with_keys,
    with_keys_of,
)

Taken = frozenset[str]
"""The parts that come from the second run."""
_Owner = Callable[[str], Scenario]

_LOSSES, _OPTIONS, _SOURCE = "losses and link protocol", "network model and seed", "source machine"
_MEMORY_KEYS = {
    "caches": ["node.caches"],
    "memory": [
        f"node.{key}" for key in ("memory", "hbm", "memory_traffic", "sockets", "socket_link")
    ],
    "page faults and TLBs": ["node.pages"],
}
_MESSAGE_KEYS = {
    "storage": ["storage"],
    "latency": ["node.shared_memory.latency"],
    "bandwidth": [
        f"node.shared_memory.{key}" for key in ("bandwidth", "shared_bandwidth", "burst")
    ],
    "NICs": ["node.nics", "node.io_bandwidth", "network.message_gap"],
    "MPI library": ["mpi"],
}


def _network(owner: _Owner) -> Network:
    wired = owner("topology")
    network = wired.machine.spec.network
    for figure in ("latency", "bandwidth"):
        if (other := owner(figure).machine.spec.network) != wired.machine.spec.network:
            network = with_figure_of(network, other, figure)
    other = owner(_LOSSES).machine.spec.network
    if owner(_LOSSES) is wired or network.protocol == other.protocol == "none":
        return network
    for figure in ("loss", "bit_error_rate"):
        network = with_figure_of(network, other, figure)
    return network.model_copy(update={"protocol": other.protocol, "packet": other.packet})


def _sources(scenario: Scenario) -> list[object]:
    return [source and source.spec for source in scenario.sources]


class Mixtures:
    """The scenarios between two results. With no part taken, the mixture is the first result's
    scenario, and with all parts it is the second's."""

    def __init__(self, first: Result, second: Result) -> None:
        old, new = self.old, self.new = scenario_of(first), scenario_of(second)
        has_same_ranks = len(old.node_of_rank) == len(new.node_of_rank)
        self.is_same_job = has_same_ranks and old.job.key == new.job.key
        is_placed_alike = old.machine.spec.node.places == new.machine.spec.node.places and all(
            first.summary[key] == second.summary[key] != "given" for key in ("placement", "seed")
        )
        # The attributes below name the part that something goes with. Every key of the machine
        # that no other part has goes with the processor.
        self.processor = "processor" if old.model == new.model else "compute"
        if has_same_ranks:
            self.nodes = "topology" if is_placed_alike else "placement"
        else:
            self.nodes = "program"
        # One run's placement could overfill the other run's smaller nodes.
        is_placed_anew = self.nodes != "topology" and old.node_of_rank != new.node_of_rank
        self.cores = self.nodes if is_placed_anew else self.processor
        if self.is_same_job:
            has_other_source = old.model == new.model and _sources(old) != _sources(new)
            self.timing = _SOURCE if has_other_source else self.processor
        else:
            self.timing = "program"

    def parts(self) -> list[str]:
        """Returns the parts in which the runs differ. Parts that may need each other are
        neighbours, such as a placement and a topology that has its nodes."""
        node = [*_MEMORY_KEYS, "processor"] if self.processor == "processor" else ["compute"]
        links = ["topology", "storage", "latency", "bandwidth", _LOSSES]
        every = [*node, _SOURCE, "program", "placement", *links, "NICs", "MPI library", _OPTIONS]
        whole, inputs = frozenset(every), self._inputs
        first, second = inputs(frozenset()), inputs(whole)
        return [
            part
            for part in every
            if inputs(frozenset([part])) != first or inputs(whole - {part}) != second
        ]

    def scenario(self, taken: Taken) -> Scenario:
        """Returns a mixture. Raises an error if its parts do not fit together."""
        owner = partial(self._owner, taken)
        machine, nodes = self._machine(owner), owner(self.nodes).node_of_rank
        if max(nodes) >= machine.spec.network.build().nodes:
            raise ForetraceError(f"{machine.origin}: too few nodes")
        timed, options = owner(self.timing), owner(_OPTIONS)
        # A job's random choices follow the seed.
        job = (options if self.is_same_job and self.old.seed != self.new.seed else timed).job
        mixed = replace(
            timed, job=job, network=options.network, seed=options.seed, is_exact=options.is_exact
        )
        if timed is owner(self.processor):
            return mixed.on(machine, nodes)
        return replace(mixed, machine=machine, node_of_rank=nodes).retimed()

    def _owner(self, taken: Taken, part: str) -> Scenario:
        return self.new if part in taken else self.old

    def _machine(self, owner: _Owner) -> Machine:
        machine = own = owner(self.processor).machine
        for part, keys in _MEMORY_KEYS.items() if self.processor == "processor" else ():
            machine = with_keys_of(machine, owner(part).machine, keys)
        if not own.spec.node.clock and machine.spec.node != own.spec.node:
            # The other run's caches and memory may be given in cycles.
            clock = self.old.machine.spec.node.clock or self.new.machine.spec.node.clock
            machine = with_keys(machine, {"node.clock": clock})
        machine = with_keys(machine, {"network": _network(owner)})
        for part, keys in (*_MESSAGE_KEYS.items(), (self.cores, ["node.ranks", "node.cores"])):
            machine = with_keys_of(machine, owner(part).machine, keys)
        return machine

    def _inputs(self, taken: Taken) -> list[object]:
        """Returns what a mixture's time depends on, without running its compute model."""
        owner = partial(self._owner, taken)
        timed, options = owner(self.timing), owner(_OPTIONS)
        return [
            self._machine(owner).spec,
            owner(self.nodes).node_of_rank,
            (timed.job.key, timed.model, _sources(timed)),
            (options.network, options.seed, options.is_exact),
        ]
