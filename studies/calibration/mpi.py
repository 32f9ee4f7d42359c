"""Fits a machine's MPI parameters to a run of the MPI probe, or to OSU or IMB output."""

import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import tomlkit

from foretrace.base.readable import counted
from foretrace.replay import Machine, algorithms, load_machine, machine_from_text, typical_keys
from foretrace.studies.calibration import mpi_keys
from foretrace.studies.calibration.check import COLLECTIVES, Check, Replayer
from foretrace.studies.calibration.entries import Entry, fill, inline, table
from foretrace.studies.calibration.fit import Fit, burst_of, fit_way, simplified
from foretrace.studies.calibration.logs import Layout
from foretrace.studies.calibration.nics import find_gap
from foretrace.studies.calibration.node import NodeCalibration
from foretrace.studies.calibration.node_keys import node_entries
from foretrace.studies.calibration.timings import (
    Series,
    at,
    probed_timings,
    spread_of,
    typical_series,
)
from foretrace.tracer.format.crowding import MOST_WAITING
from foretrace.tracer.mpi_probe.run import Figures, ProbeRun

WAYS = {"inside": "inside a node", "between": "between nodes"}
_LIBRARIES = {
    "openmpi3": r"open mpi v([1-3]|4\.0)\.",
    "openmpi5": r"open mpi v([5-9]|\d\d)\.",
    "cray7": r"cray mpich version [1-7]\.",
    **{name: name for name in ("cray", "intel", "mvapich")},
}
_NOT_PROBED = ("pack_slots", "block_slots")
_OF_PATH = ("overhead", "eager_limit")
_POOR_FIT = 0.25
_NOISY = 0.25
# With more ranks than this, replaying every collective algorithm would take too long.
_MOST_RANKS_TO_SEARCH = 128


@cache
def assumed_keys() -> dict[str, Any]:
    """Returns the keys of the `local` preset, which stand in for parts that were not measured."""
    return load_machine("local").document


def limited(factor: float) -> float:
    """Returns the nearest factor that a correction can have."""
    return min(max(factor, 1 / 16), 16)


@dataclass
class MpiCalibration:
    """The fitted MPI and network parameters, with the errors of the fit."""

    origin: str
    ranks_per_node: int
    ways: dict[str, Fit]
    """The fit of each measured path: "inside" a node, "between" nodes, or both."""
    keys: list[Entry] = field(default_factory=list)
    """The entries of [mpi] that apply to both paths."""
    algorithms: dict[str, str] = field(default_factory=dict)
    """The best-fitting algorithm of each collective for which the library's default fits badly."""
    assumed: list[str] = field(default_factory=list)
    spread: dict[str, float] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    """Problems that make predictions wrong. Every prediction for the machine repeats them."""
    corrections: dict[tuple[str, Layout], Series] = field(default_factory=dict)
    """The measured over the modelled time of collectives, by size."""
    has_traffic: bool = False
    """Whether the node's memory limits its messages, beyond what the measurements show."""
    notes: list[str] = field(default_factory=list)
    """Advice for the person who calibrates. Predictions do not repeat it."""

    host: NodeCalibration | None = None
    """The measured node, on which the collectives are fitted."""
    cores: int | None = None
    message_gap: float = 0.0

    def __post_init__(self) -> None:
        inside, between = self.ways.get("inside"), self.ways.get("between")
        if inside:
            keys = ["node.shared_memory", self.table("inside")]
            self.spread |= dict.fromkeys(keys, inside.timings.spread)
        else:
            self.assumed += ["node.shared_memory", "mpi.inside_node"]
        if between:
            self.spread |= dict.fromkeys(["network", "mpi"], between.timings.spread)
        self.assumed.append("network.topology" if between else "network")

    def table(self, way: str) -> str:
        """Returns the name of the TOML table that holds a path's MPI parameters."""
        return "mpi.inside_node" if way == "inside" and "between" in self.ways else "mpi"

    def node_keys(self) -> Iterator[Entry]:
        """Yields the entries that the MPI fit adds to [node]."""
        if between := self.ways.get("between"):
            yield "ranks", self.ranks_per_node
            yield "nics", between.wire.nics
        if self.has_traffic:
            yield "memory_traffic", True
        if inside := self.ways.get("inside"):
            yield from mpi_keys.shared_memory(inside)
        else:
            yield "shared_memory", inline(assumed_keys()["node"]["shared_memory"])

    def tables(self, **algorithms: str) -> Iterator[Entry]:
        """Yields [network] and [mpi]. `algorithms` overrides the algorithms of collectives."""
        between, inside = self.ways.get("between"), self.ways.get("inside")
        usual = between or self.ways["inside"]
        gap = [("message_gap", mpi_keys.time_text(self.message_gap))] * bool(between)
        yield "network", table([*mpi_keys.network(usual, is_measured=bool(between)), *gap])
        entries = [*mpi_keys.transport(usual), *self.keys]
        if chosen := self.algorithms | algorithms:
            entries.append(("collectives", inline(chosen)))
        if between:
            guessed = [each for each in assumed_keys()["mpi"].items() if each[0] in _OF_PATH]
            own = mpi_keys.transport(inside) if inside else guessed
            entries.append(("inside_node", table(own)))
        yield "mpi", table([*entries, *mpi_keys.corrections(self.corrections)])

    def machine(self, **algorithms: str) -> Machine:
        """Returns the machine as fitted so far, with room for any placement."""
        node = table(node_entries(self.host, self.cores, self.node_keys()))
        entries = [("node", node), *self.tables(**algorithms)]
        text = fill(tomlkit.document(), entries).as_string()
        return machine_from_text(text, "the fitted machine", ["node.ranks=65536"])

    def pair(self, way: str) -> Replayer:
        """Returns a Replayer for two ranks that communicate over the given path."""
        return Replayer(self.machine(), [0, int(way == "between")])

    def add_checks(self, way: str, checks: Iterator[Check]) -> None:
        suffix = f" {WAYS[way]}" if len(self.ways) > 1 else ""
        self.checks |= {check.pattern + suffix: check for check in checks}

    def warn_of_fit(self) -> None:
        """Adds a warning about patterns that fit poorly, and a note about each noisy path."""
        poor = [
            f"{name} by {100 * check.median:,.0f} %"
            for name, check in self.checks.items()
            if check.median > _POOR_FIT
        ]
        if poor:
            self.warnings.append(
                f"The fitted model differs from the measurements: {', '.join(poor)}. Predicted "
                "times of such messages may be off by as much."
            )
        self.notes += (
            f"Message times {WAYS[way]} vary by {100 * fit.timings.spread:.0f} % between "
            "repeats, so the ranges of predictions will be wide."
            for way, fit in self.ways.items()
            if fit.timings.spread > _NOISY
        )


def _fit_collectives(found: MpiCalibration, world: Figures, nodes: list[int]) -> None:
    def check(name: str, **algorithms: str) -> Check:
        return Replayer(found.machine(**algorithms), nodes).collective(name, world)

    names = [name for name in COLLECTIVES if any(typical_series(world, name).values())]
    for name in names if 2 < len(nodes) <= _MOST_RANKS_TO_SEARCH else []:
        if (usual := check(name).median) > _POOR_FIT:
            tried = algorithms()[name]
            error, best = min((check(name, **{name: each}).median, each) for each in tried)
            found.algorithms |= {name: best} if error < usual / 2 else {}
    # Bcast is left out: its ranks do not wait for each other, so their overheads overlap.
    smallest = [(each := check(name), min(each.measured)) for name in names if name != "bcast"]
    left = statistics.median([c.measured[n] - c.predicted[n] for c, n in smallest] or [0.0])
    found.keys.append(("collective_overhead", mpi_keys.time_text(left)))
    found.checks |= {name: check(name) for name in names}
    # With two ranks a collective is an exchange, which the messages' own costs already describe.
    if len(nodes) > 2:
        layout = Layout(len(set(nodes)), found.ranks_per_node)
        for name in names:
            errors = found.checks[name].errors.items()
            factors = {size: limited(1 / (1 + error)) for size, error in errors if error > -1}
            found.corrections |= {(name, layout): factors} if factors and name != "bcast" else {}


def _fit_nics(found: MpiCalibration, between: Fit) -> None:
    timings, nics = between.timings, between.wire.nics
    pairs, _ = timings.all_pairs or (1, 0.0)
    gap = find_gap(at(timings.stream, 0), timings.all_pairs_stream / pairs, pairs, nics)
    found.message_gap = gap.seconds
    found.assumed += ["network.message_gap"] * (not gap.is_measured)
    found.assumed += ["node.nics"] * (pairs == 1)


def _probe_warnings(run: ProbeRun, found: MpiCalibration) -> Iterator[str]:
    if (waited := run.teams["world"]["waited_for_cpu"][0][0]) > MOST_WAITING:
        yield (
            f"A rank of the MPI probe waited for a CPU for {100 * waited:.0f} % of its time, so "
            "the measured times are too long. Calibrate with a free core for each rank."
        )
    if (between := found.ways.get("between")) and burst_of(between.timings):
        yield (
            "The link between the nodes lets short bursts exceed its sustained bandwidth. The "
            "model's links do not, so single messages are predicted too slow."
        )


def library_of(version: str, family: str) -> str:
    """Returns the value of mpi.library for what MPI_Get_library_version says."""
    named = (name for name, pattern in _LIBRARIES.items() if re.search(pattern, version.lower()))
    return next(named, "openmpi" if family == "openmpi" else "mpich")


def fit_probe(
    run: ProbeRun, library: str | None = None, host: NodeCalibration | None = None
) -> MpiCalibration:
    """Fits the MPI parameters to a run of the MPI probe, and checks the fit by replaying it."""
    library = library or library_of(run.library, run.family)
    numbers = {node: nth for nth, node in enumerate(dict.fromkeys(run.nodes))}
    nodes, world = [numbers[node] for node in run.nodes], run.teams["world"]
    first = {
        "between" if nodes[partner] else "inside": seconds
        for partner, seconds in typical_series(world, "first_exchange").items()
    }
    ways = {
        way: fit_way(probed_timings(run.teams[way], first.get(way, 0)), inside_node=way == "inside")
        for way in WAYS
        if way in run.teams
    }
    origin = f"{run.library}, measured with {len(nodes)} ranks on {counted(len(numbers), 'node')}"
    found = MpiCalibration(origin, max(map(nodes.count, numbers.values())), ways)
    found.host, found.cores = host, run.cores
    if between := ways.get("between"):
        _fit_nics(found, between)
    copying, reducing = (typical_series(world, name) for name in ("copy", "reduce"))
    poll = max(at(typical_series(run.teams[way], "poll"), 0) for way in ways)
    found.keys += [
        "A rank's local costs: copying a block, reducing a block, and an unsuccessful MPI_Test.",
        mpi_keys.curve("copying", simplified(copying, {n: 3 * t for n, t in copying.items()})),
        mpi_keys.curve("reducing", simplified(reducing, {n: 3 * t for n, t in copying.items()})),
        ("poll", mpi_keys.time_text(poll)),
        ("library", library),
        *((key, typical_keys(library)[key]) for key in _NOT_PROBED),
        ("checked_ranks", len(nodes)),
    ]
    found.assumed += [f"mpi.{key}" for key in _NOT_PROBED]
    if host and host.sockets > 1:
        found.keys.append(("binding", typical_keys(library).get("binding", "compact")))
        found.assumed.append("mpi.binding")
    # With a rank on every core, the measured messages have shown what the node's memory allows.
    found.has_traffic = found.ranks_per_node < (run.cores or 0)
    found.spread |= dict.fromkeys(["mpi.copying", "mpi.reducing"], spread_of(world, "copy"))
    _fit_collectives(found, world, nodes)
    collectives, found.checks = found.checks, {}
    for way in ways:
        found.add_checks(way, found.pair(way).probed_pair(run.teams[way]))
    found.checks |= collectives
    found.warnings += _probe_warnings(run, found)
    found.warn_of_fit()
    return found
