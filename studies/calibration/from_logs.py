"""Describes a machine from benchmark logs. What no log shows gets a typical value, and is listed as
assumed."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

from foretrace.base.errors import ForetraceError
from foretrace.replay import Document, Machine, part_of, typical_keys
from foretrace.studies.calibration.check import Check
from foretrace.studies.calibration.collective_fit import CollectiveFit, points_of
from foretrace.studies.calibration.fit import fit_way
from foretrace.studies.calibration.log_calibration import TYPICAL_OVERHEAD_S, LogCalibration
from foretrace.studies.calibration.logged_timings import path_timings
from foretrace.studies.calibration.logs import Log
from foretrace.studies.calibration.measurements import Measurements, medians, read_measurements
from foretrace.studies.calibration.mpi import WAYS, limited
from foretrace.studies.calibration.nics import MOST_NICS, count_nics, find_gap, typical_gap
from foretrace.studies.calibration.node_keys import TYPICAL_SOCKET_LINK
from foretrace.studies.calibration.remarks import add_remarks
from foretrace.studies.calibration.timings import Series, at
from foretrace.studies.executor import Executor

# The middle of the two-socket presets. It describes no processor, so compute keeps its time.
_TYPICAL_NODE: Document = {
    "assumed": ["node.sockets", "node.socket_link", "node.memory", "node.shared_memory"],
    "spread": {},
    "node": {
        "sockets": 2,
        "socket_link": TYPICAL_SOCKET_LINK,
        "memory": {"domains": 2, "shared_bandwidth": "140 GB/s"},
    },
}
_VERSIONS = ["openmpi", "openmpi3", "openmpi5"]
# The standard deviation of the logarithm of each figure that a collective's log may correct.
_DOUBTS = {
    "mpi.traffic_factor": 0.35,
    "mpi.reduce_slots": 0.7,
    "mpi.block_slots": 0.5,
    "network.message_gap": 1.0,
    "node.shared_memory.latency": 0.5,
}


def _fit_pairs(found: LogCalibration, pairs: Series, count: int | None) -> None:
    """Takes a node's rate of messages and its number of NICs from a log of `count` pairs."""
    between = found.ways["between"]
    total = max(size / seconds for size, seconds in pairs.items())
    nics = count_nics(total, between.wire.bandwidth)
    # Few pairs may all be on the first NIC.
    is_settled = nics > 1 or not count or 2 * count > (found.full_node or 2)
    settled = {"node.nics"} if is_settled else set()
    found.choices["node.nics"] = nics if is_settled else found.choices["node.nics"]
    if small := [seconds for size, seconds in pairs.items() if size / seconds < total / 2]:
        gap = find_gap(at(between.send, 0), statistics.geometric_mean(small), count, nics)
        found.choices["network.message_gap"] = gap.seconds
        settled |= {"network.message_gap"} if gap.is_measured else set()
    found.assumed = [key for key in found.assumed if key not in settled]


def _nics_needed(found: LogCalibration, logged: Measurements) -> int | None:
    """Returns the fewest NICs that can carry the long Alltoalls between nodes, if there are any."""
    rates = [
        layout.ranks_per_node * (layout.ranks - layout.ranks_per_node) * size / seconds
        for (name, layout), repeats in logged.collectives.items()
        for size, seconds in medians(repeats).items()
        if name == "alltoall" and min(layout) > 1 and size >= 2**15
    ]
    if not (rates and (between := found.ways.get("between"))):
        return None
    # One pair of ranks may reach only three quarters of a NIC's bandwidth.
    return min(
        max(math.ceil(statistics.median(rates) / between.wire.bandwidth - 1 / 3), 1), MOST_NICS
    )


def _fit_collectives(
    found: LogCalibration, logged: Measurements, options: dict[str, list[Any]], executor: Executor
) -> None:
    measured = {key: medians(repeats) for key, repeats in logged.collectives.items()}
    if not (points := points_of(measured, logged.of_means)):
        return
    fit = CollectiveFit(lambda choices: found.with_choices(choices).machine(), executor)
    if sample := fit.cheap_sample(points, found.choices):
        doubts = {key: doubt for key, doubt in _DOUBTS.items() if _is_assumed(found, key)}
        found.choices = fit.moved(sample, fit.chosen(sample, found.choices, options), doubts)
    for (name, layout), factors in fit.factors(points, found.choices).items():
        if (usual := statistics.median(factors.values())) != limited(usual):
            raise ForetraceError(
                f"{name} on {layout} took {usual:.2g} times as long as the point-to-point logs "
                "explain; check its layout, and that all logs are from one machine"
            )
        found.corrections[name, layout] = {n: limited(f) for n, f in factors.items()}
        times = {size: measured[name, layout][size] for size in factors}
        modelled = {size: times[size] / factors[size] for size in factors}
        found.checks[f"{name} on {layout} before its correction"] = Check(name, times, modelled)


def _is_assumed(found: LogCalibration, key: str) -> bool:
    return any(f"{key}.".startswith(f"{entry}.") for entry in found.assumed)


def _start(
    logs: Sequence[Log], logged: Measurements, node: Machine | None, library: str
) -> LogCalibration:
    """Returns the calibration from the logs between two ranks alone."""
    usual = typical_keys(library)
    read = {
        way: path_timings(path, (usual["inside_node"] if way == "inside" else usual)["eager_limit"])
        for way, path in sorted(logged.paths.items(), reverse=True)
    }
    if not read:
        raise ForetraceError(
            f"{', '.join(str(log.path) for log in logs)}: a fit needs the output of osu_latency or "
            "of IMB's PingPong as well"
        )
    ways = {
        way: fit_way(timings, inside_node=way == "inside") for way, (timings, _) in read.items()
    }
    given = part_of(node.document, ["node"]) if node else _TYPICAL_NODE
    names = ", ".join(dict.fromkeys(log.path.name for log in logs))
    ranks_per_node = logged.ranks_per_node or (0 if node else 1)
    found = LogCalibration(f"Fitted to {names}", ranks_per_node, ways, node=given.get("node", {}))
    # Processors of one kind come with different numbers of cores. Twice as many ranks are threads.
    if (cores := found.node.get("cores")) and cores < ranks_per_node < 2 * cores:
        found.node = found.node | {"cores": ranks_per_node}
        found.notes.append(
            f"The logs ran {ranks_per_node} ranks on a node, so the node gets that many cores in "
            f"place of {cores}."
        )
    inherited = [
        key for key in given["assumed"] if "inside" not in ways or "shared_memory" not in key
    ]
    typical = [f"mpi.{key}" for key in usual if key not in {"inside_node", "staging"}]
    found.assumed += [*inherited, *typical, "mpi.traffic_factor", "network.message_gap"]
    found.spread |= given["spread"]
    found.assumed += ["node.nics"] * ("nics" not in found.node)
    found.assumed += ["node.ranks"] * (not node and not logged.ranks_per_node)
    found.assumed += ["mpi.overhead", "mpi.staging"] * ("between" not in ways)
    between = ways.get("between")
    overhead_s = at(between.send, 0) if between else TYPICAL_OVERHEAD_S
    channel = node.spec.node.shared_memory if node else None
    found.choices = {
        "mpi.library": library,
        "mpi.traffic_factor": 1.0,
        **{f"mpi.{key}": usual[key] for key in ("reduce_slots", "block_slots")},
        "mpi.binding": usual.get("binding", "compact"),
        "network.message_gap": typical_gap(overhead_s),
        "node.nics": node.spec.node.nics if node else 1,
        "node.shared_memory.latency": (channel and channel.latency) or 200e-9,
    }
    for way, (timings, warnings) in read.items():
        keys = ["eager_limit", "progress", *["overhead", "receive_overhead"] * (not timings.stream)]
        found.assumed += [f"{found.table(way)}.{each}" for each in keys]
        found.add_checks(way, found.pair(way).printed_pair(timings))
        found.warnings += (f"{WAYS[way].capitalize()}: {warning}" for warning in warnings)
    found.warn_of_fit()
    return found


def _inherit(found: LogCalibration, node: Machine) -> None:
    """Takes from the given machine what else no log has measured: its network, and the warnings
    about its messages inside a node."""
    if "inside" not in found.ways:
        found.warnings += node.spec.warnings
    if {"network", "network.topology"} & {*node.spec.assumed}:
        return
    found.assumed = [key for key in found.assumed if key != "node.nics" or key in node.spec.assumed]
    if "between" in found.ways:
        found.notes.append(
            f"The network is one switch with the logs' figures, and not that of {node.name}."
        )
        return
    given = part_of(node.document, ["network"])
    found.network = given["network"]
    found.assumed = [key for key in found.assumed if not key.startswith("network")]
    found.assumed += given["assumed"]
    found.choices["network.message_gap"] = node.spec.network.message_gap


def fit_logs(
    logs: Sequence[Log], node: Machine | None, library: str | None, executor: Executor
) -> LogCalibration:
    """Fits a machine to benchmark logs. `node` and `library` say what the logs cannot."""
    logged = read_measurements(logs)
    if node and "library" in node.spec.mpi.model_fields_set and "mpi" not in node.spec.assumed:
        library = library or node.spec.mpi.library
    found = _start(logs, logged, node, library or "mpich")
    found.assumed += ["mpi.library", "mpi.binding"] * (library is None)
    found.assumed = [*dict.fromkeys(found.assumed)]
    if node:
        _inherit(found, node)
    if logged.pairs and "between" in found.ways:
        _fit_pairs(found, medians(logged.pairs), logged.pair_count)
    elif logged.pairs:
        logged.ignored.append("osu_mbw_mr, without a ping-pong between nodes")
    options: dict[str, list[Any]] = {"mpi.binding": ["compact", "cyclic"]}
    if library in {None, "openmpi"}:
        options["mpi.library"] = _VERSIONS + ["cray", "mvapich"] * (library is None)
    elif library == "cray":
        options["mpi.library"] = ["cray", "cray7"]
    if "node.nics" in found.assumed and (nics := _nics_needed(found, logged)):
        found.choices["node.nics"] = nics
        found.assumed.remove("node.nics")
    elif "node.nics" in found.assumed:
        options["node.nics"] = [1, 2, 4]
    _fit_collectives(found, logged, options, executor)
    add_remarks(found, logged)
    return found
