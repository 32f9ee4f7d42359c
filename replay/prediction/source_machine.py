"""Finds the source machine, which describes a recording's host.

Measured compute times are scaled from the source machine to the target.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from foretrace.base import readable
from foretrace.base.notices import Notice
from foretrace.replay.jobs.trace import Trace
from foretrace.replay.machine.fingerprint import as_calibrated_on
from foretrace.replay.machine.load import Machine, machine_of_host
from foretrace.tracer.format.host import Host

_STALE = (
    "was calibrated on another kind of host than the recording's, or its node has been edited since"
)
_REMEDY = "Give --source the unedited calibration of the recording's host."


def timed_on(trace: Trace) -> Host | None:
    return trace.manifest.host if trace.manifest and trace.manifest.timed else None


def is_the_host(trace: Trace, machine: Machine) -> bool:
    """Returns whether `machine`, apart from any --set, describes the recording's host."""
    if not (trace.manifest and (host := trace.manifest.host)):
        return False
    if machine.origin == "local":
        return host.processor in machine.spec.description
    return as_calibrated_on(host, machine) is not None


def is_copy_of(source: Machine, machine: Machine) -> bool:
    """Returns whether `machine` comes from the file of `source`, by --set or by editing, or has
    the very same node."""
    own, its = machine.spec, source.spec
    labels = ((own.description, its.description), (own.fingerprint, its.fingerprint))
    is_same = machine.text == source.text or own.node == its.node
    return is_same or any(one and one == other for one, other in labels)


def source_among(
    traces: Iterable[Trace], target: Machine, machines: Iterable[Machine]
) -> Machine | None:
    """Returns the first of `machines` that was calibrated on the host of all the recordings.

    Returns None if there is no such machine, or if `target` needs no source machine. Targets that
    are compared must share one source machine, or its error would look like a difference between
    them.
    """
    hosts = [host for each in traces if (host := timed_on(each))]
    if not (hosts and target.spec.node.caches):
        return None
    fits = ([as_calibrated_on(host, each) for host in hosts] for each in machines)
    return next((found[0] for found in fits if all(found)), None)


def recorded_on(trace: Trace, source: Machine | None, target: Machine) -> Machine | None:
    """Returns `source`, or else a machine built from the recording's host; None if not timed."""
    if not (host := timed_on(trace)):
        return None
    if target.origin == "local" and is_the_host(trace, target):
        # `local` lacks the measured figures, which must not count as a difference from the host.
        host = replace(host, measured_clock_hz=0, memory_bytes_per_s=0)
    return source or machine_of_host(host)


def _misfit(host: Host, source: Machine) -> str | None:
    """Returns how `source` differs from the recording's host, or None if it matches.

    The fingerprint decides if there is one, because a system may misreport its cache sizes.
    """
    if source.spec.fingerprint:
        return None if as_calibrated_on(host, source) else _STALE
    sizes = [[each.size for each in caches] for caches in (source.spec.node.caches, host.caches)]
    if not host.caches or sizes[0] == sizes[1]:
        return None
    given, found = (" + ".join(map(readable.size, each)) for each in sizes)
    return f"has caches of {given}, but the recording's host had {found}"


def source_warnings(trace: Trace, target: Machine, source: Machine | None) -> Iterator[Notice]:
    """Yields a warning if the source machine is unused, or does not match the recording's host."""
    host = timed_on(trace)
    if source and not host:
        yield Notice("unused-setting", "--source has no effect without a timing run.")
    elif source and host and (misfit := _misfit(host, source)):
        yield Notice(
            "wrong-source",
            f"The source machine {source.name} {misfit}. That skews all compute times. {_REMEDY}",
        )
    elif host and not source and target.spec.fingerprint:
        yield Notice(
            "wrong-source",
            f"{target.name} {_STALE}. So compute is scaled from assumed costs, whose error "
            f"counts as a difference between the machines. {_REMEDY}",
        )


def scaled_from(summary: Mapping[str, Any]) -> str:
    """Returns the name of the source machine in a result's summary, or "" if compute is unscaled.

    Without a named source machine, the name is "assumed costs".
    """
    return "" if summary.get("explained_share") is None else summary["source"] or "assumed costs"
