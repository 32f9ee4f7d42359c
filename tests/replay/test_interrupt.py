"""Ctrl-C stops the native loops.

Python runs a signal's handler during a native call only if the call asks for that, and otherwise
once, after its end. So a handler that runs several times was run from inside.
"""

import itertools
import signal
from contextlib import contextmanager

import pytest

from foretrace import load_machine, open_motifs, open_trace, predict
from foretrace.replay import _native, export, export_timeline
from foretrace.replay.machine import native
from tests import shell
from tests.replay.conftest import RING

pytestmark = pytest.mark.slow
# Each of two ranks computes a little and swaps a number, 400,000 times.
PROGRAM = """
#include <mpi.h>
volatile int work[8];
int main(void) {
  int rank, got;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 400000; ++step) {
    for (int nth = 0; nth < 8; ++nth) work[nth] = step;
    MPI_Sendrecv(&step, 1, MPI_INT, 1 - rank, 0, &got, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}
"""


@contextmanager
def _signals():
    """The fourth that is handled is Ctrl-C."""
    handled = itertools.count(1)

    def handle(*_):
        # In one step, because the next signal can interrupt this handler.
        if next(handled) == 4:
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def _assert_stops(call, *arguments):
    with pytest.raises(KeyboardInterrupt), _signals():
        call(*arguments)


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    (folder / "swap.c").write_text(PROGRAM)
    program = shell.compile_mpi(folder / "swap.c", folder, instrumented=True)
    command = [*shell.mpirun(2), "--mca", "mpi_yield_when_idle", 1, program]
    return open_trace(shell.record(folder / "run", command, "--memory", "exact"))


@pytest.fixture(scope="module")
def outcome(trace):
    return _native.as_recorded(trace.ops)


def test_importing_and_opening(trace, tmp_path):
    files, whole = [str(trace.recording.anchor)], _native.Selection(None, None, "")
    arguments = "OTF2", files, whole, f"{tmp_path}/ops"
    _assert_stops(_native.import_trace, *arguments)
    _native.import_trace(*arguments)
    _assert_stops(_native.OpFile, arguments[-1])


def test_reading_events(trace):
    _assert_stops(_native.EventTable(str(trace.recording.anchor)).take)


def test_going_through_a_trace(trace):
    _assert_stops(trace.ops.traffic)
    _assert_stops(_native.as_recorded, trace.ops)
    groups = [0] * len(trace.ops.call_totals()["calls"])
    _assert_stops(_native.Phases, trace.ops, None, groups)
    _assert_stops(_native.Phases(trace.ops, None, groups).spreads, 1.0)


@pytest.mark.parametrize("table", ["transfers", "pairs", "timeline", "waits", "critical_path"])
def test_tables_of_a_history(outcome, table):
    _assert_stops(getattr(outcome, table))


def test_rasters(outcome):
    _assert_stops(outcome.raster, 2, 1, 100)
    _assert_stops(outcome.slices, [], 1, 100)


def test_profiles_and_caches(trace, tmp_path):
    _assert_stops(_native.build_profile, trace.memory.files, 64, False, f"{tmp_path}/profile")
    profile = trace.memory.profile()
    _assert_stops(profile.intervals)
    for simulates in (False, True):
        _assert_stops(profile.misses, [(2**20, 1024, 1)], [1, 1], simulates)


def test_placing():
    machine = load_machine(RING, ["network.shape=[8,8,8]"])
    job = open_motifs(["Halo3D"], 512).on(machine, 0)
    fabric = native.fabric(machine, list(range(512)), 0)
    _assert_stops(
        _native.optimize_placement, job.ops, native.mpi_costs(machine), fabric, 1, False, 0
    )


def _interrupt(monkeypatch, name):
    """For a native function whose arguments are hard to make."""
    function = getattr(_native, name)

    def interrupted(*arguments):
        with _signals():
            return function(*arguments)

    monkeypatch.setattr(_native, name, interrupted)


@pytest.mark.parametrize("model", ["amm", "overlap"])
def test_retiming(trace, monkeypatch, model):
    _interrupt(monkeypatch, "retime")
    with pytest.raises(KeyboardInterrupt):
        predict(trace, load_machine("genoa"), compute=model)


@pytest.mark.parametrize("form", ["goal", "simgrid", "perfetto", "otf2"])
def test_an_export_stops_and_leaves_nothing(trace, monkeypatch, tmp_path, form):
    write = export if form in {"goal", "simgrid"} else export_timeline
    _interrupt(monkeypatch, write.__name__)
    with pytest.raises(KeyboardInterrupt):
        write(trace, form, tmp_path / "out", load_machine(RING))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("line", ["Alltoall bytes=8KiB", "Halo3D iterations=300"])
def test_replaying(monkeypatch, network, line):
    _interrupt(monkeypatch, "replay")
    settings = ["network.shape=[8,8,8]", "mpi.collectives.alltoall=all-at-once"]
    with pytest.raises(KeyboardInterrupt):
        predict(open_motifs(line, 512), load_machine(RING, settings), network=network)
