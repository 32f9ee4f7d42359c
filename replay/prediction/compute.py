"""Chooses how a trace's compute intervals are timed on a machine, and lists the assumptions."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from foretrace.base.errors import ForetraceError
from foretrace.base.notices import Notice
from foretrace.base.readable import duration
from foretrace.replay import _native
from foretrace.replay.cpu.warnings import free_costs, vector_widths
from foretrace.replay.jobs.job import Job, TracedRanks
from foretrace.replay.jobs.trace import Trace
from foretrace.replay.machine.forms import form_costs
from foretrace.replay.machine.load import HOST_ORIGIN, Machine
from foretrace.replay.machine.native import ranks_on_node
from foretrace.replay.machine.processor import barrier_seconds, processor_fields, shared_by_threads
from foretrace.replay.memory.traces import PAGE
from foretrace.replay.prediction.scaled import (
    carrying,
    describes_processor,
    rank_ratios,
    scaled_intervals,
)
from foretrace.replay.prediction.source_machine import (
    is_copy_of,
    is_the_host,
    recorded_on,
    source_among,
    source_warnings,
    timed_on,
)

# A warning is given if the model explains less than this share of the measured compute time,
# because most of the scaled time then belongs to code that was not traced.
_LEAST_EXPLAINED = 0.5
_MOST_MODELLED = 2
_WORTH_SAYING = 0.1
_BLIND_SPOTS: dict[str, str] = _native.COMPUTE_MODELS
COMPUTE_MODELS = ("measured", "scaled", *_BLIND_SPOTS)
_PROCESSOR = {"clock", "turbo", "cpu", "memory", "hbm", "pages"}
_ASSUMED_HOST = "the recording's host (assumed costs; see --source)"
_THREAD_WAITS = (
    "Threads that share loops are taken to wait for each other after each loop nest. Without a "
    "timing run, their other waits, as for locks, count as nothing."
)


@dataclass(frozen=True)
class Tuning:
    """What a study changes in the timing of compute. Blocks go by their identities."""

    remedies: Mapping[_native.Remedy, Collection[int]] = field(default_factory=dict)
    """The blocks that are timed as if they had each remedy."""
    prices: Mapping[int, float] = field(default_factory=dict)
    """The seconds of one execution of each block, in place of the model's."""
    counts_faults: bool = True
    """Whether the memory run's page faults cost time."""
    is_quiet: bool = False
    """Whether the host's noise is taken out even if the ranks had cores."""


@dataclass(frozen=True)
class Compute:
    """Holds a job's compute times on a machine, with the assumptions and warnings behind them."""

    model: str
    assumptions: list[str]
    warnings: list[Notice]
    sources: tuple[Machine | None, ...] = ()
    """The source machine of each modelled trace, from which its measured compute is scaled."""
    retimings: tuple[_native.Retiming, ...] = ()
    source: Machine | None = None
    """The machine given as --source, or else the target if it describes the recording's host."""

    @property
    def unmatched_share(self) -> float | None:
        """Returns the share of measured compute time that has no counterpart in the memory run."""
        unmatched = sum(each.unmatched_s for each in self.retimings)
        return unmatched / (self._measured_s or 1) if self.model in _BLIND_SPOTS else None

    @property
    def explained_share(self) -> float | None:
        """Returns the share of measured compute time that the model accounts for, if it scales."""
        if not any(self.sources) or self.model not in _BLIND_SPOTS:
            return None
        explained = sum(each.explained_s for each in self.retimings)
        return explained / self._measured_s if self._measured_s else 1.0

    @property
    def modelled_share(self) -> float:
        """Returns the model's time on the source machines, over the measured compute time."""
        return sum(each.modelled_s for each in self.retimings) / (self._measured_s or 1)

    @property
    def _measured_s(self) -> float:
        return sum(each.measured_s for each in self.retimings)


def modelled_traces(job: Job, model: str) -> list[TracedRanks]:
    """Returns the job's traces whose compute intervals `model` times anew."""
    if model == "scaled":
        return [each for each in job.traces if timed_on(each.trace)]
    return [each for each in job.traces if each.trace.has_memory and model in _BLIND_SPOTS]


def _missing_keys(machine: Machine) -> str | None:
    node = machine.spec.node
    if not node.caches:
        return "node.caches"
    # Without node.memory a cache miss would be free, so a smaller cache would seem faster.
    return None if node.memory.latency.amount or node.memory.bandwidth.amount else "node.memory"


def _pairing_warnings(timing: Compute) -> Iterator[Notice]:
    unmatched, explained = timing.unmatched_share, timing.explained_share
    if unmatched:
        yield Notice(
            "unpaired-compute",
            f"{100 * unmatched:.3g} % of the compute time has no counterpart in the memory "
            f"run, and {'counts as nothing' if explained is None else 'is scaled as without one'}.",
        )
    if explained is None:
        yield Notice(
            "untraced-compute",
            "Time in system calls, and in libraries and other code not traced, counts as nothing.",
        )
    elif explained < _LEAST_EXPLAINED:
        yield Notice(
            "untraced-compute",
            f"The traced code explains only {100 * explained:.0f} % of the measured compute "
            "time. The rest went to libraries, system calls, sleep or costs that the model "
            "lacks. The model scales up to twice its own time of each interval, and work beyond "
            "that is scaled as without a memory trace.",
        )
    elif timing.model == "overlap" and timing.modelled_share > _MOST_MODELLED:
        yield Notice(
            "slow-model",
            f"The model takes {timing.modelled_share:.1f} times the measured compute time on the "
            "source machine, so it does not describe this run well. Check that machine's figures, "
            "and that both runs did the same work.",
        )


def _rebuilds(trace: Trace, machine: Machine, source: Machine | None) -> bool:
    """Returns whether code from the pass is timed as if it were built for the machine.

    On the recording's host, and on an edited copy of it, the code stays as it was built, unless
    the vectors are changed.
    """
    width = machine.spec.node.cpu.vector_size
    is_copy = source is not None and is_copy_of(source, machine)
    is_edited = source is not None and is_copy and width != source.spec.node.cpu.vector_size
    is_set = machine is not source and ("node", "cpu", "vector_size") in machine.set_keys
    return bool(width) and (is_set or is_edited or not (is_copy or is_the_host(trace, machine)))


def hardware_threads(machine: Machine, busy: int) -> int:
    """Returns how many of each core's hardware threads work on a node that runs `busy` threads."""
    node = machine.spec.node
    return min(-(-busy // (node.cores or busy)), node.cpu.threads)


def busy_threads(trace: Trace, node_of_rank: list[int]) -> int:
    return max(ranks_on_node(node_of_rank)) * max(map(len, trace.memory.files))


def modelled_processor(
    trace: Trace, machine: Machine, busy: int, footprint: int, source: Machine | None
) -> dict[str, Any]:
    """Returns the fields of a node that runs `busy` threads of the trace on `footprint` bytes."""
    node = machine.spec.node.with_busy_cores(busy)
    fields = processor_fields(node, footprint)
    fields["rebuilds"] = _rebuilds(trace, machine, source)
    if max(map(len, trace.memory.files)) > 1:
        fields["barrier_s"] = barrier_seconds(node)
    if cores := trace.memory.cores:
        given = {str(key[2]) for key in machine.set_keys if key[:2] == ("node", "cpu") and key[2:]}
        fields["forms"] = form_costs(node.cpu, node.clock, cores, given)
    threads = hardware_threads(machine, busy)
    return shared_by_threads(fields, threads) if threads > 1 else fields


def compute_inputs(
    trace: Trace,
    machine: Machine,
    node_of_rank: list[int],
    model: str,
    source: Machine | None = None,
) -> tuple[dict[str, Any], int, list[int]]:
    """Returns everything that a compute model takes from the machine and the placement.

    The values are the processor's fields, the cache-line size, and the ranks on each rank's node.
    """
    node = machine.spec.node
    if missing := _missing_keys(machine):
        otherwise = "; `replay --compute measured` does not need it" if trace.is_timed else ""
        raise ForetraceError(
            f"{machine.origin}: the {model} model needs {missing}. `foretrace machine hopper "
            f"--toml` shows an example{otherwise}."
        )
    sharing = ranks_on_node(node_of_rank)
    if model == "scaled":
        return processor_fields(node.with_busy_cores(max(sharing)), 0), 0, sharing
    busy, footprint = busy_threads(trace, node_of_rank), trace.node_footprint(node_of_rank) or 0
    return modelled_processor(trace, machine, busy, footprint, source), node.caches[0].line, sharing


def compute_host(
    trace: Trace,
    machine: Machine,
    node_of_rank: list[int],
    model: str,
    source: Machine | None = None,
    *,
    shares: bool = False,
) -> _native.ComputeHost:
    """Returns the native input of a compute model: the processor and the trace's profiles.

    With `shares`, like threads are modelled once.
    """
    fields, line, sharing = compute_inputs(trace, machine, node_of_rank, model, source)
    has_pages = machine.spec.node.pages.tlbs and model == "overlap"
    pages = trace.memory.profile(PAGE, shares=shares) if has_pages else None
    lines = trace.memory.profile(line, shares=shares)
    return _native.ComputeHost(fields, lines, pages, sharing, trace.memory.studies(lines))


def model_warnings(
    trace: Trace, model: str, target: Machine, source: Machine | None
) -> list[Notice]:
    """Returns warnings about gaps in the memory trace, missing costs and vector widths."""
    line = target.spec.node.caches[0].line
    mix = trace.memory.profile(line, shares=True).mix()
    # A binary's own width says nothing on its own host, and the pass's code is timed as rebuilt.
    has_other_vectors = model == "overlap" and trace.memory.cores and not is_the_host(trace, target)
    warnings = [
        *trace.memory.warnings(line, shares=True),
        *free_costs(target, model, mix),
        *(free_costs(source, model, mix) if source else []),
        *(vector_widths(target, mix) if has_other_vectors else []),
    ]
    return list(dict.fromkeys(warnings))


def retime(
    trace: Trace,
    model: str,
    target: Machine,
    node_of_rank: list[int],
    source: Machine | None,
    earlier: _native.Retiming | None = None,
    *,
    tuning: Tuning | None = None,
    is_rough: bool = False,
) -> _native.Retiming:
    """Times the trace's compute intervals on `target` with a compute model.

    `earlier` is a previous result for the same source machine, which is then not modelled again.
    """
    if model == "scaled":
        return scaled_intervals(trace, source, target, node_of_rank)
    manifest, tuning = trace.manifest, tuning or Tuning()
    on_target = compute_host(trace, target, node_of_rank, model, source, shares=True)
    on_source = None
    on_target.remedies = {remedy: set(blocks) for remedy, blocks in tuning.remedies.items()}
    on_target.prices, on_target.is_rough = dict(tuning.prices), is_rough
    on_target.counts_faults = tuning.counts_faults
    if manifest and source:
        on_source = compute_host(trace, source, manifest.rank_nodes, model, source, shares=True)
        on_source.counts_faults = on_target.counts_faults = not manifest.counts_faults
        on_source.is_rough = is_rough
    fields = carrying(trace, source, target, node_of_rank, model) | {"is_quiet": tuning.is_quiet}
    carried = _native.Carrying(fields)
    callees = manifest.memory_callees if manifest else {}
    return _native.retime(trace.ops, model, on_target, on_source, carried, callees, earlier)


def _scaled(trace: Trace, target: Machine, node_of_rank: list[int], source: Machine) -> Compute:
    core, memory = ratios = max(rank_ratios(trace, source, target, node_of_rank))
    assumption = (
        f"Without a memory trace, the program's work is multiplied by {ratios.estimate:.2f} from "
        f"{source.name if source.origin != HOST_ORIGIN else _ASSUMED_HOST} to {target.name}: by "
        f"{core:.2f} if the core bounds it, and by {memory:.2f} if the memory does. Page faults, "
        "system time and sleep go by their own costs."
    )
    retiming = retime(trace, "scaled", target, node_of_rank, source)
    return Compute("scaled", [assumption], [], (source,), (retiming,))


def _as_built(trace: Trace, target: Machine, source: Machine | None) -> str | None:
    """Returns a sentence on how the traced code is fitted to the target's instructions."""
    cpu = target.spec.node.cpu
    if not (cores := trace.memory.cores):
        width = f"Loops are timed as if they were built for {target.name}'s vectors and FMAs."
        return width if _rebuilds(trace, target, source) else None
    if cpu.model in cores.cores:
        return f"The binary's instructions have the ports of LLVM {cores.llvm}'s {cpu.model}."
    return "The binary's instructions are timed by their kind alone."


def _modelled(
    trace: Trace, model: str, target: Machine, node_of_rank: list[int], source: Machine | None
) -> Compute:
    if not trace.is_timed:
        trace.memory.require_all_ranks("Record with --tracer valgrind, or omit --once")
    on_source = recorded_on(trace, source, target)
    if source and on_source and (missing := _missing_keys(source)):
        raise ForetraceError(
            f"{source.origin}: a source machine needs {missing}; `foretrace calibrate` measures it"
        )
    if model == "scaled" and on_source:
        timing = _scaled(trace, target, node_of_rank, on_source)
        timing.warnings.extend(source_warnings(trace, target, source))
        return timing
    assumption = f"Compute time comes from the {model} model alone."
    if on_source:
        name = source.name if source else _ASSUMED_HOST
        assumption = (
            f"Measured compute is scaled by the {model} model, from {name} to {target.name}."
        )
    retiming = retime(trace, model, target, node_of_rank, on_source)
    assumption = f"{assumption} {_BLIND_SPOTS[model]}"
    if model == "overlap" and (built := _as_built(trace, target, on_source)):
        assumption += f" {built}"
    if abs(share := retiming.unshared_share) > _WORTH_SAYING:
        assumption += (
            f" The recording's host was {'slower' if share > 0 else 'faster'} than its model, "
            f"which is mostly put down to that host. If {target.name} is alike, compute takes "
            f"{100 * abs(share):.0f} % {'more' if share > 0 else 'less'}. The range covers that."
        )
    if retiming.clock_bound_s:
        assumption += (
            " Intervals that lasted as long in the memory run as in the timing run are taken to "
            "follow the clock (wait for a deadline), so they keep their measured time: "
            f"{duration(retiming.clock_bound_s / len(node_of_rank))} per rank on average."
        )
    timing = Compute(model, [assumption], [], (on_source,), (retiming,))
    timing.warnings.extend(source_warnings(trace, target, source))
    timing.warnings.extend(model_warnings(trace, model, target, source))
    timing.warnings.extend(_pairing_warnings(timing))
    if not on_source and max(map(len, trace.memory.files)) > 1:
        timing.warnings.append(Notice("thread-waits-missing", _THREAD_WAITS))
    return timing


def _wants_scaling(job: Job, target: Machine) -> bool:
    if "compute_scale" in target.spec.node.model_fields_set or not describes_processor(target):
        return False
    is_changed = any(
        key[0] == "node" and key[1] in _PROCESSOR for key in target.set_keys if key[1:]
    )
    return any(
        is_changed or not is_the_host(each.trace, target) for each in modelled_traces(job, "scaled")
    )


def _choose_model(job: Job, target: Machine, model: str | None, source: Machine | None) -> str:
    if model not in {None, *COMPUTE_MODELS}:
        raise ForetraceError(
            f"unknown compute model {model!r}; choose one of {', '.join(COMPUTE_MODELS)}"
        )
    traces = [each.trace for each in job.traces]
    if model == "scaled" and not modelled_traces(job, model):
        raise ForetraceError(
            "--compute scaled needs the host of the run, which only a timed recording of "
            "`foretrace record` has"
        )
    if model == "scaled" and not describes_processor(target):
        raise ForetraceError(
            f"{target.origin}: --compute scaled needs node.clock, node.caches and "
            "node.memory.bandwidth"
        )
    if not traces and (source or model in _BLIND_SPOTS):
        raise ForetraceError(
            "only a recording has a memory trace, so --compute and --source do not apply"
        )
    with_memory = [trace for trace in traces if trace.has_memory]
    if model in _BLIND_SPOTS and not with_memory:
        _ = traces[0].memory  # raises the error that explains the missing memory trace
    if model is None and any(target.spec.node.caches or not each.is_timed for each in with_memory):
        return "overlap"
    return model or ("scaled" if _wants_scaling(job, target) else "measured")


def time_compute(
    job: Job, target: Machine, node_of_rank: list[int], model: str | None, source: Machine | None
) -> Compute:
    """Times the compute intervals of all the job's traces on `target`.

    If `model` is None, the model is `overlap` or else `scaled`, where the traces and the machine
    allow it.
    """
    model = _choose_model(job, target, model, source)
    if not (traces := modelled_traces(job, model)):
        for each in job.traces:
            each.trace.require_timed()
        unused = Notice("unused-setting", "--source has no effect on measured compute intervals.")
        assumptions = [job.compute_assumption(target)]
        return Compute(job.compute_origin, assumptions, [unused] if source else [], source=source)
    source = source or source_among(job.recordings, target, [target])
    timed = [
        (each.label, _modelled(each.trace, model, target, node_of_rank[each.ranks], source))
        for each in traces
    ]
    others = [job.compute_assumption(target)] if job.members else []
    return Compute(
        model,
        [label + text for label, own in timed for text in own.assumptions] + others,
        [each.about(label) for label, own in timed for each in own.warnings],
        tuple(own.sources[0] for _, own in timed),
        tuple(own.retimings[0] for _, own in timed),
        source,
    )
