"""Runs that span two nodes, and what launchers have to pass on."""

import otf2
import pytest

from foretrace import open_trace
from tests import shell
from tests.tracer.conftest import PROGRAMS, lacks


def test_remote_ranks_are_recorded_and_their_clocks_aligned(mpi, tmp_path):
    program = tmp_path / "other_clock"
    shell.run(f"mpicc.{mpi}", "-rdynamic", PROGRAMS / "other_clock.c", "-o", program)
    command = [*shell.on_two_nodes(2, mpi, tmp_path), program]
    trace = open_trace(shell.record(tmp_path / "run", command))
    assert trace.manifest.rank_nodes == [0, 1]
    assert lacks(trace.info()["warnings"]) == []

    delays = [[], []]
    with otf2.reader.open(str(tmp_path / "run/traces.otf2")) as archive:
        events = [event for _, event in archive.events if hasattr(event, "msg_tag")]
    sent = {event.msg_tag: event.time for event in events if hasattr(event, "receiver")}
    for event in events:
        if hasattr(event, "sender"):
            delays[event.sender].append(event.time - sent[event.msg_tag])
    # Uncorrected, the drift alone would make some messages arrive 10 ms before they were sent.
    assert [len(each) for each in delays] == [10, 10]
    assert min(map(min, delays)) > -2_000_000


@pytest.mark.parametrize(("given", "kept"), [("NONE", ""), ("OWN", "OWN,")])
def test_srun_is_told_to_pass_our_variables_on(endings, tmp_path, given, kept):
    script = f"echo $SLURM_EXPORT_ENV; exec '{endings}' well"
    done = shell.foretrace(
        "record", "-o", tmp_path / "run", "--", "sh", "-c", script, env={"SLURM_EXPORT_ENV": given}
    )
    names = done.stdout.splitlines()[0]
    assert names.startswith(f"{kept}LD_")
    assert {"LD_PRELOAD", "FORETRACE_PARTS", "FORETRACE_EVENTS"} <= set(names.split(","))
