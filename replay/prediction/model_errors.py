"""The measured errors of the models, as the factors between which nine of ten real times lie.
docs/accuracy.md has the measurements."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from foretrace.replay import _native
from foretrace.replay.jobs.job import TracedRanks
from foretrace.replay.machine.faults import Key
from foretrace.replay.machine.fingerprint import without_settings
from foretrace.replay.machine.load import HOST_ORIGIN, Machine
from foretrace.replay.machine.node import ARM
from foretrace.replay.prediction.scaled import rank_ratios
from foretrace.replay.prediction.scenario import Scenario
from foretrace.replay.prediction.self_timed import SelfTimed
from foretrace.replay.prediction.source_machine import is_the_host


@dataclass(frozen=True)
class Doubt:
    """One uncertainty: the real time is between `low` and `high` times the predicted time."""

    cause: str
    low: float
    high: float

    def on_share(self, share: float) -> "Doubt":
        """Returns the effect on a whole run, if the doubt concerns this share of its time."""
        return Doubt(self.cause, 1 + share * (self.low - 1), 1 + share * (self.high - 1))


class Part(NamedTuple):
    """A doubt, and the share of the communication or of the compute that it concerns."""

    doubt: Doubt
    share: float
    is_measured: bool = False
    """Whether a log gives its time, whatever the machine's true figures are."""


_CHECKED = Doubt("the MPI model's error at a scale that was calibrated", 0.75, 1.35)
_NARROWS = "; a log for `calibrate --benchmark` narrows it"
_UNMEASURED = Doubt(f"the MPI model's error where no collective was measured{_NARROWS}", 0.66, 2.6)
_JOINED = Doubt(
    f"the MPI model's error on a machine that is joined from presets{_NARROWS}", 0.63, 4.5
)
_LONG_REDUCTION = Doubt(
    f"the MPI model's error on long reductions that no log has measured{_NARROWS}", 0.45, 2.8
)
_LONG_EXCHANGE = Doubt(
    f"the MPI model's error on long collectives that no log has measured{_NARROWS}", 0.62, 2.0
)
_FITTED = Doubt("the MPI model's error on traffic that no log has measured", 0.7, 2.3)
_FITTED_LONG = Doubt("the MPI model's error on long collectives that no log has measured", 0.7, 1.5)
# A measured collective's error on up to this many doublings of its nodes, if it is short and if it
# is long. On fewer nodes than were measured, the factors are the reciprocals.
_CORRECTED = {
    0: ((0.8, 1.4), (0.8, 1.4)),
    1: ((0.78, 1.56), (0.8, 1.5)),
    4: ((0.7, 2.1), (0.85, 1.7)),
}
_NOT_FOR_MESSAGES = ("ranks", "compute_scale", "gpu_scale", "cpu", "pages", "power")
_SAME_HOST = Doubt("the variation of compute time between runs", 0.85, 1.2)
_OTHER_PROCESSOR = Doubt(
    "compute times that were recorded on another processor; a memory trace adapts them", 0.5, 2
)
_UNKNOWN_PROCESSOR = replace(
    _OTHER_PROCESSOR,
    cause="compute times that were recorded on another processor; `calibrate --node` describes the "
    "machine's",
)
_OVERLAP = Doubt("the compute model's error", 0.75, 1.35)
_OTHER_INSTRUCTIONS = Doubt(
    "an x86 binary's instructions, which stand in for AArch64's; `foretrace cc` narrows it",
    0.42,
    1.7,
)
# How far the real ratio may lie beyond both ratios of --compute scaled.
_SCALING_MARGIN, _ASSUMED_HOST_MARGIN = 1.3, 1.7
_SCALED_AMM = Doubt("the error of the amm compute model", 0.5, 2)
_AMM_ALONE = Doubt("the error of the amm compute model", 0.04, 1.5)


def _measured_error(basis: _native.Basis, guesses_network: bool) -> Doubt | None:
    """Returns the error of a collective that a log has measured on a similar number of nodes."""
    if basis.doublings is None or (basis.doublings and guesses_network):
        return None
    ends = next((each for most, each in _CORRECTED.items() if abs(basis.doublings) <= most), None)
    if not ends:
        return None
    low, high = ends[basis.is_long]
    cause = "the MPI model's error on collectives that were measured"
    if basis.doublings < 0:
        return Doubt(f"{cause} on more nodes", 1 / high, 1 / low)
    return Doubt(cause + " on fewer nodes" * (basis.doublings > 0), low, high)


def _keeps_logs(key: Key) -> bool:
    """Returns whether the machine's logs still describe it when --set has changed this key."""
    if key[0] == "node":
        return key[1:2] in {(name,) for name in _NOT_FOR_MESSAGES}
    return key[0] == "storage" or key[:2] == ("mpi", "corrections")


def communication_errors(
    scenario: Scenario, outcome: _native.Outcome, ranks_per_node: int
) -> list[Part]:
    """Returns the errors of the MPI and network models, by what has been measured of the machine.
    Their shares add up to 1."""
    machine = scenario.machine
    spec = machine.spec
    # Only a calibration gives the delay until the data leaves, and each measured two ranks.
    checked = spec.mpi.checked_ranks or 2 * (spec.mpi.departure is not None)
    guesses_network = "network" in spec.assumed and len(set(scenario.node_of_rank)) > 1
    guesses_node = "mpi.inside_node" in spec.assumed and ranks_per_node > 1
    if scenario.job.ranks <= checked and not (guesses_network or guesses_node):
        return [Part(_CHECKED, 1.0)]
    if machine.is_joined and not spec.mpi.corrections:
        return [Part(_JOINED, 1.0)]
    is_changed = any(not _keeps_logs(key) for key in machine.set_keys)
    # The logs were fitted in the flow network, and say little while the library is a guess.
    has_logs = spec.mpi.corrections and not is_changed and scenario.network != "analytic"
    is_fitted = has_logs and not guesses_network and "mpi.library" not in spec.assumed
    usual, long = (_FITTED, _FITTED_LONG) if is_fitted else (_UNMEASURED, _LONG_EXCHANGE)
    parts, total_s = [], sum(outcome.call_seconds()) or 1
    for basis, seconds in outcome.collective_seconds():
        if has_logs and (doubt := _measured_error(basis, guesses_network)):
            parts.append(Part(doubt, seconds / total_s, is_measured=True))
        elif basis.is_long:
            parts.append(Part(_LONG_REDUCTION if basis.reduces else long, seconds / total_s))
    parts.append(Part(usual, max(1 - sum(part.share for part in parts), 0)))
    if spec.mpi.corrections and is_changed:
        cause = "the MPI model's error on a machine that --set has changed from the measured one"
        return [part._replace(doubt=replace(part.doubt, cause=cause)) for part in parts]
    return parts


def _scaling_error(scenario: Scenario, traced: TracedRanks) -> Doubt:
    """Returns a doubt that spans the ratio of the cores and that of the memories."""
    source = scenario.sources[scenario.modelled.index(traced)]
    assert source
    nodes = scenario.node_of_rank[traced.ranks]
    ratios = max(rank_ratios(traced.trace, source, scenario.machine, nodes))
    margin = _ASSUMED_HOST_MARGIN if source.origin == HOST_ORIGIN else _SCALING_MARGIN
    return replace(
        _OTHER_PROCESSOR,
        low=min(ratios) / ratios.estimate / margin,
        high=max(ratios) / ratios.estimate * margin,
    )


def _changes_node(machine: Machine) -> bool:
    """Returns whether --set gives the node, apart from its ranks, other values than its file."""
    if not any(key[0] == "node" and key[1:] != ("ranks",) for key in machine.set_keys):
        return False
    if not (plain := without_settings(machine)):
        return True
    return machine.spec.node.model_copy(update={"ranks": plain.spec.node.ranks}) != plain.spec.node


def _compute_error(scenario: Scenario, traced: TracedRanks) -> Doubt:
    machine = scenario.machine
    if traced not in scenario.modelled:
        is_real = machine.spec.node.caches or machine.spec.mpi.typical
        is_other = is_real and machine.spec.node.compute_scale == 1
        if not is_other or is_the_host(traced.trace, machine):
            return _SAME_HOST
        return _OTHER_PROCESSOR if machine.spec.node.caches else _UNKNOWN_PROCESSOR
    if scenario.model == "scaled":
        return _scaling_error(scenario, traced)
    if traced.trace.is_timed and is_the_host(traced.trace, machine) and not _changes_node(machine):
        return _SAME_HOST
    if scenario.model == "amm":
        return _SCALED_AMM if traced.trace.is_timed else _AMM_ALONE
    is_foreign = traced.trace.memory.cores and machine.spec.node.cpu.model == ARM
    usual = _OTHER_INSTRUCTIONS if is_foreign else _OVERLAP
    retimings = scenario.retimings
    whole = 1 + (retimings[scenario.modelled.index(traced)].unshared_share if retimings else 0)
    return replace(usual, low=min(usual.low, whole), high=max(usual.high, whole))


def compute_errors(scenario: Scenario) -> Iterator[Part]:
    """Yields the error of the compute times. Those that a motif or a skeleton states have none."""
    job = scenario.job
    if doubts := [_compute_error(scenario, traced) for traced in job.traces]:
        yield Part(max(doubts, key=lambda doubt: doubt.high / doubt.low), 1.0)
    if isinstance(job, SelfTimed):
        # On its own host too, a larger run needs the model for the caches that it outgrows.
        least = _OVERLAP if scenario.uses_memory_trace else _SAME_HOST
        doubts = [least, *(each.doubt for each in compute_errors(job.anchor))]
        widest = max(doubts, key=lambda doubt: doubt.high / doubt.low)
        low, high = min(widest.low, job.unapplied), max(widest.high, job.unapplied)
        yield Part(replace(widest, low=low, high=high), 1.0)
        yield Part(_fit_doubt("compute", job.compute_error), 1.0)


def _fit_doubt(what: str, error: float) -> Doubt:
    cause = f"the fit of {what} to the recordings; larger recordings narrow it"
    return Doubt(cause, math.exp(-error), math.exp(error))


def traffic_errors(scenario: Scenario) -> Iterator[Doubt]:
    """Yields the error of the messages themselves, if they were fitted and not recorded."""
    if isinstance(scenario.job, SelfTimed):
        yield _fit_doubt("the communication", scenario.job.traffic_error)
