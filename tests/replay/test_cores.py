"""Work on several cores gives what it gives on one."""

import os
import threading
from contextlib import contextmanager

import pytest

from foretrace import ForetraceError, load_machine, open_motifs, open_trace, open_workload, predict
from foretrace.base.progress import watched_by
from tests import shell
from tests.synthetic import Call, collective, enter, leave, recv, send, write_trace


@contextmanager
def _on_one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _varied_trace(folder, ranks=12):
    """Each rank brings calls, regions and omissions of its own, and later ranks start earlier."""

    def script(rank):
        ring = [send((rank + 1) % ranks, 100 * rank, tag=3), recv((rank - 1) % ranks, tag=3)]
        own = [enter(f"part {rank % 5}"), 700, *ring, leave(f"part {rank % 5}")]
        rest = [Call("MPI_Comm_spawn", []), collective("allreduce", 8 * ranks, 8 * ranks)]
        return [*own * 200, *rest, send(0, 8, tag=rank + 9)]

    starts = {rank: 50 * (ranks - rank) for rank in range(ranks)}
    return write_trace(folder, *map(script, range(ranks)), starts=starts)


def _imported(trace, cache, monkeypatch):
    monkeypatch.setenv("FORETRACE_CACHE", str(cache))
    open_trace(trace)
    (path,) = cache.rglob("*.ops")
    return path.read_bytes()


def test_an_import_writes_the_same_bytes_on_any_number_of_cores(tmp_path, monkeypatch):
    trace = _varied_trace(tmp_path / "trace")
    with _on_one_core():
        alone = _imported(trace, tmp_path / "alone", monkeypatch)
    for nth in range(5):
        assert _imported(trace, tmp_path / str(nth), monkeypatch) == alone


def test_of_several_damaged_ranks_the_first_is_named(tmp_path):
    work = [send(0, 8), 100] * 3000
    trace = write_trace(tmp_path, [100], [*work, send(77, 8)], [send(88, 8)], [send(99, 8)])
    with pytest.raises(ForetraceError, match="of rank 1: peer 77"):
        open_trace(trace)


@pytest.mark.parametrize("machine", ["samples/machines/ring.toml", "hopper"])
def test_replays_side_by_side_give_the_summary_of_replays_in_turn(machine, monkeypatch):
    job, summaries = open_workload(shell.SAMPLES / "workloads/neighbours.txt"), []
    for workers in ("1", "4"):
        monkeypatch.setenv("FORETRACE_WORKERS", workers)
        summaries.append(predict(job, load_machine(machine)).summary)
    assert summaries[0] == summaries[1]
    assert summaries[0]["low_s"] < summaries[0]["predicted_s"]
    assert summaries[0]["jobs"][0]["alone_s"] > 0


def test_the_replays_beside_a_stopped_one_stop_too(monkeypatch):
    def stop(share):
        if share > 0:
            raise KeyboardInterrupt

    monkeypatch.setenv("FORETRACE_WORKERS", "4")
    endless, threads = (
        open_motifs("Halo2D compute=1us iterations=1000000000", 16),
        threading.active_count(),
    )
    with pytest.raises(KeyboardInterrupt), watched_by(stop):
        predict(endless, load_machine("hopper"))
    assert threading.active_count() == threads


def test_noise_is_taken_out_alike_on_any_number_of_cores(tmp_path):
    def script(rank):
        steps = (
            (1000 + 37 * (step * (rank + 2) % 11), collective(name))
            for step in range(300)
            for name in ("barrier", "allreduce", "allgather")
        )
        return [each for step in steps for each in step]

    job = open_trace(write_trace(tmp_path, *map(script, range(4))))
    noisy = predict(job, load_machine("tinis"), with_range=False).scenario
    with _on_one_core():
        alone_s = noisy.tuned(is_quiet=True).seconds()
    assert noisy.tuned(is_quiet=True).seconds() == alone_s < noisy.seconds()
