"""Memory runs that are not the timing run over again: other work, idle threads, untraced ranks."""

import pytest

from foretrace import ForetraceError, load_machine, open_trace
from tests import shell, synthetic

# So slow that the model covers the whole measured time, however fast the host is.
MACHINE = """
[node]
cores = 4
clock = "10 MHz"
memory = { latency = "10 cycles", bandwidth = "8 B/cycle" }
caches = [{ name = "L1", size = "1 MiB", latency = "2 cycles", bandwidth = "8 B/cycle" }]
cpu.operation = { latency = "1 cycles", interval = "1 cycles" }
"""
PROGRAM = """
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static _Thread_local volatile long cells[512];
static void* sweep(void* rounds) {
  for (long round = 0; round < (long)rounds; ++round)
    for (int nth = 0; nth < 512; ++nth) cells[nth] = round;
  return 0;
}
static pthread_spinlock_t lock;
static sem_t done;
// Like the threads of a pool, these stay.
static void* help(void* rounds) { sweep(rounds); sem_post(&done); for (;;) pause(); }
static void* spin(void* unused) { pthread_spin_lock(&lock); return help(0); }
int main(int argc, char** argv) {
  pthread_t other;
  const long rounds = atol(argv[2]);
  MPI_Init(0, 0);
  if (!strcmp(argv[1], "task")) {
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 || argc > 3) {
      MPI_Barrier(MPI_COMM_SELF);
      sweep((void*)rounds);
      MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    }
    return MPI_Finalize();
  }
  if (!strcmp(argv[1], "timed"))
    for (const double from = MPI_Wtime(); MPI_Wtime() - from < atof(argv[3]);) sweep((void*)9);
  MPI_Barrier(MPI_COMM_WORLD);
  sem_init(&done, 0, 0);
  pthread_spin_init(&lock, 0);
  pthread_spin_lock(&lock);
  const int works = !strcmp(argv[1], "threads"), spins = !strcmp(argv[1], "spinning");
  if (works || spins) pthread_create(&other, 0, works ? help : spin, (void*)rounds);
  sweep((void*)rounds);
  pthread_spin_unlock(&lock);
  if (works || spins) sem_wait(&done);
  return MPI_Finalize();
}
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    path = tmp_path_factory.mktemp("machine") / "machine.toml"
    path.write_text(MACHINE)
    return path


def _build(folder, instrumented):
    (source := folder / "program.c").write_text(PROGRAM)
    return shell.compile_mpi(source, folder, instrumented=instrumented)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return _build(tmp_path_factory.mktemp("traced"), instrumented=True)


def _predict(recording, machine, *settings, source=()):
    given = load_machine(machine, source) if open_trace(recording).is_timed else None
    return synthetic.predict(recording, machine, *source, *settings, compute="amm", source=given)


def _seconds(*arguments, **options):
    return _predict(*arguments, **options).summary["predicted_s"]


@pytest.mark.alone
def test_a_loop_that_ends_by_the_clock_is_not_scaled(program, machine, tmp_path):
    recording = shell.record(tmp_path / "run", [program, "timed", 0, 0.7], "--memory", "sampled")
    summary = _predict(recording, machine, "node.clock=5 MHz").summary
    assert summary["predicted_s"] == pytest.approx(0.7, rel=0.03)
    assert "follow the clock" in summary["assumptions"][0]


@pytest.mark.alone
def test_a_binary_follows_the_clock_only_if_its_memory_run_did_less_work(machine, tmp_path):
    """The two runs are 5 % apart, as they may be by chance when a busy host delays the timing run.
    The source's clock decides whether the memory run's work could fill that time."""
    program = _build(tmp_path, instrumented=False)
    recording = shell.record(tmp_path / "run", [program, "timed", 0, 1])
    shell.foretrace("record", "--pair", recording, "--", program, "timed", 0, 1.05)
    slow, fast = (
        _predict(recording, machine, source=[f"node.clock={clock}"]).summary
        for clock in ("1 MHz", "1000 GHz")
    )
    assert "follow the clock" not in slow["assumptions"][0]
    assert "follow the clock" in fast["assumptions"][0]


def test_a_memory_run_that_was_cut_off_gets_a_warning(program, tmp_path):
    recording = shell.record(tmp_path / "run", [program, "plain", 1])
    (recording / "memory-parts").mkdir()
    assert "unfinished-memory-run" in open_trace(recording).info()["warning_codes"]
    shell.foretrace("record", "--pair", recording, "--", program, "plain", 1)
    assert "unfinished-memory-run" not in open_trace(recording).info()["warning_codes"]


def test_work_that_a_memory_run_did_less_of_is_scaled_in_full(program, machine, tmp_path):
    recording = shell.record(tmp_path / "run", [program, "plain", 400_000])
    shell.foretrace("record", "--pair", recording, "--", program, "plain", 100)
    # The memory run's 51,200 stores take under 1 ms by the model, and the timing run has 4,000
    # times as many.
    fast = ["node.clock=1 GHz"]
    same, slower = (
        _seconds(recording, machine, f"node.clock={clock}", source=fast)
        for clock in ("1 GHz", "500 MHz")
    )
    assert slower / same == pytest.approx(2, rel=0.01)


def test_a_task_that_went_elsewhere_in_the_memory_run_is_scaled_too(program, machine, tmp_path):
    command = [*shell.mpirun(2), program, "task", 20_000]
    recording = shell.record(tmp_path / "run", [*command, "for all"])
    shell.foretrace("record", "--pair", recording, "--memory", "sampled", "--", *command)
    same, slower = (_predict(recording, machine, f"node.clock={mhz} MHz") for mhz in (10, 5))
    ratios = slower.table("ranks")["compute_s"] / same.table("ranks")["compute_s"]
    assert list(ratios) == pytest.approx([2, 2], rel=0.05)


@pytest.mark.parametrize("once", [[], ["--once"]], ids=["paired", "once"])
def test_traced_threads_share_a_core(program, machine, tmp_path, once):
    command = [program, "threads", 2000 if once else 100_000]
    recording = shell.record(tmp_path / "run", command, "--memory", "sampled", *once)
    one, two = (_seconds(recording, machine, f"node.cores={cores}") for cores in (1, 2))
    assert one / two == pytest.approx(2, rel=0.01 if once else 0.25)


def test_a_thread_that_only_spins_takes_no_core(program, machine, tmp_path):
    recording = shell.record(
        tmp_path / "run", [program, "spinning", 100_000], "--memory", "sampled"
    )
    one, two = (_seconds(recording, machine, f"node.cores={cores}") for cores in (1, 2))
    assert one == pytest.approx(two, rel=0.01)


@pytest.fixture(scope="module")
def mixed(program, tmp_path_factory):
    plain = _build(tmp_path_factory.mktemp("plain"), instrumented=False)
    return [*shell.mpirun(1), program, "plain", 2000, ":", "-n", 2, plain, "plain", 20_000]


def test_ranks_without_a_memory_trace_are_named_and_scaled_without_one(mixed, machine, tmp_path):
    recording, named = tmp_path / "run", "no memory trace of ranks 1 to 2"
    done = shell.foretrace("record", "-o", recording, "--memory", "sampled", "--", *mixed)
    assert named in done.stderr
    assert named in " ".join(open_trace(recording).info()["warnings"])
    assert "no access of ranks 1 to 2" in shell.foretrace("reuse", recording).stderr
    same, slower = (_predict(recording, machine, f"node.clock={mhz} MHz") for mhz in (10, 5))
    assert named in " ".join(slower.summary["warnings"])
    before, after = (each.table("ranks")["compute_s"] for each in (same, slower))
    assert after[0] > 1.5 * before[0]
    assert list(after[1:]) == pytest.approx(list(2 * before[1:]), rel=0.02)
    assert slower.summary["unmatched_share"] == pytest.approx(
        sum(before[1:]) / sum(before), rel=0.02
    )


def test_without_a_timing_run_such_ranks_cannot_be_replayed(mixed, machine, tmp_path):
    recording = shell.record(tmp_path / "run", mixed, "--memory", "sampled", "--once")
    with pytest.raises(ForetraceError, match="has no memory trace of ranks 1 to 2"):
        _predict(recording, machine)
