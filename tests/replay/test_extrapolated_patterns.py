"""Extrapolated communication, against the same script written for the large run itself."""

import math
import random

import pytest

from foretrace import (
    ForetraceError,
    extrapolate,
    extrapolate_ranks,
    load_machine,
    open_trace,
    predict,
)
from tests.replay.conftest import RING, nanoseconds
from tests.synthetic import On, collective, irecv, isend, received, recv, send, sent, wait

TRAFFIC = ["sender", "receiver", "messages", "bytes"]
SUM = collective("allreduce", 8, 8)


def ring_of(nodes):
    return load_machine(RING, [f"network.shape=[{nodes}]"])


def replayed(job, **options):
    return predict(job, ring_of(job.ranks), **options)


def exchange(peers, size):
    """Sends `size(peer)` bytes to each peer, and receives from each."""
    count = len(peers)
    posts = [*map(irecv, range(count))]
    posts += [isend(count + nth, peer, size(peer)) for nth, peer in enumerate(peers)]
    ends = [received(nth, peer) for nth, peer in enumerate(peers)]
    return [*posts, wait(*ends, *map(sent, range(count, 2 * count)))]


def ring(ranks, size=100, work=0, steps=1):
    def script(rank):
        step = [work, irecv(1), isend(2, (rank + 1) % ranks, size)]
        return [*step, wait(received(1, (rank - 1) % ranks), sent(2))] * steps

    return [script(rank) for rank in range(ranks)]


def plane(side, rows, columns, steps=4):
    """A halo exchange on tiles of a square, with a sum every second step."""

    def script(rank):
        row, column = divmod(rank, columns)
        sizes = {
            down * columns + across: 8 * side // (rows if down == row else columns)
            for down, across in (
                (row, column - 1),
                (row, column + 1),
                (row - 1, column),
                (row + 1, column),
            )
            if 0 <= down < rows and 0 <= across < columns
        }
        step = [side**2 // (rows * columns), *exchange([*sizes], sizes.get)]
        return [50_000, collective("barrier"), *[*step, *step, SUM] * (steps // 2)]

    return [script(rank) for rank in range(rows * columns)]


@pytest.fixture
def series(write):
    return lambda runs: [(size, open_trace(write(*scripts))) for size, scripts in runs]


@pytest.fixture
def grown(write):
    def to(ranks, program, counts=(3, 4, 6)):
        traces = [open_trace(write(*program(count))) for count in counts]
        return predict(extrapolate_ranks(traces, ranks), ring_of(ranks))

    return to


@pytest.fixture
def real(write):
    return lambda scripts: predict(open_trace(write(*scripts)), ring_of(len(scripts)))


@pytest.fixture
def planes(series):
    shapes = ((240, 2, 2), (480, 2, 2), (360, 3, 3), (480, 3, 4))
    return lambda steps=4: series((each[0], plane(*each, steps)) for each in shapes)


def test_bytes_and_compute_follow_their_laws(grown):
    result = grown(24, lambda n: ring(n, 2400 // n, 2000 + 12_000 // n), (3, 4, 6, 12))
    assert (result.summary["messages"], result.summary["bytes"]) == (24, 2400)
    assert nanoseconds(result) == pytest.approx(2000 + 500 + 1000 + 100)


def test_noise_is_not_taken_for_a_serial_part_but_widens_the_range(grown):
    noisy = {3: 0.95, 4: 1.05, 6: 1.02}
    clean, result = (
        grown(240, lambda n, own=each: ring(n, work=round(24_000_000 * own.get(n, 1) / n))).summary
        for each in ({}, noisy)
    )
    assert result["compute_s"] == pytest.approx(100e-6, rel=0.03)
    assert result["high_s"] > 1.1 * clean["high_s"]


@pytest.mark.parametrize(("rows", "columns"), [(6, 8), (2, 11), (2, 3), (1, 2), (1, 1)])
def test_size_and_ranks_change_together_on_the_grid_that_the_program_chooses(
    planes, real, rows, columns
):
    """MPI_Dims_create would put the longer axis first."""
    ours = replayed(extrapolate(planes(), size=2640, ranks=rows * columns))
    theirs = real(plane(2640, rows, columns))
    assert ours.table("traffic")[TRAFFIC].equals(theirs.table("traffic")[TRAFFIC])
    assert nanoseconds(ours) == pytest.approx(nanoseconds(theirs), rel=0.01)


def test_a_stated_grid_is_used(planes, real):
    ours = replayed(extrapolate(planes(), size=2640, ranks=48, grid=(12, 4)))
    assert ours.table("traffic")[TRAFFIC].equals(real(plane(2640, 12, 4)).table("traffic")[TRAFFIC])


def test_more_steps_repeat_the_loop_and_its_rarer_events_but_not_the_set_up(planes, real):
    job = extrapolate(planes(8), size=480, ranks=16, steps=(8, 80))
    ours, theirs = replayed(job), real(plane(480, 4, 4, 80))
    assert job.info()["collectives"] == {"barrier": 16, "allreduce": 16 * 40}
    assert ours.summary["messages"] == theirs.summary["messages"]
    assert nanoseconds(ours) == pytest.approx(nanoseconds(theirs), rel=0.005)


def test_a_sample_of_a_long_run_is_within_a_percent_of_the_whole(planes):
    job = extrapolate(planes(8), size=960, ranks=64, steps=(8, 4000))
    short, whole = (
        replayed(job, exact=each, with_range=False, keep_links=True) for each in (False, True)
    )
    assert "A sample of the steps" in " ".join(short.summary["assumptions"])
    assert "A sample of the steps" not in " ".join(whole.summary["assumptions"])
    for key in ("predicted_s", "compute_s", "messages", "bytes", "hops"):
        assert short.summary[key] == pytest.approx(whole.summary[key], rel=0.01)
    for table in ("traffic", "links"):
        assert short.table(table)["bytes"].sum() == pytest.approx(
            whole.table(table)["bytes"].sum(), rel=0.01
        )


def test_iterations_that_grow_with_the_size_or_the_ranks(series, grown):
    solves = series((n, ring(4, 8 * n, 10 * n, steps=n // 10)) for n in (40, 60, 80))
    found = replayed(extrapolate(solves, size=400))
    assert nanoseconds(found) == pytest.approx(40 * (4000 + 1000 + 3200), rel=0.01)
    assert grown(36, lambda n: ring(n, steps=n)).summary["messages"] == 36 * 36


def test_a_master_stays_one_rank(grown, real):
    def gather(ranks):
        master = [*(send(rank, 80) for rank in range(1, ranks)), *map(recv, range(1, ranks))]
        return [master, *([recv(0), 1000, send(0, 8)] for _ in range(1, ranks))]

    ours, theirs = grown(100, gather, (5, 9, 16)), real(gather(100))
    assert ours.table("traffic")[TRAFFIC].equals(theirs.table("traffic")[TRAFFIC])


def test_messages_to_all_others_grow_in_number(grown):
    def transpose(ranks):
        peers = [[each for each in range(ranks) if each != rank] for rank in range(ranks)]
        return [exchange(own, lambda _: 2**20 // ranks**2) for own in peers]

    traffic = grown(64, transpose, (4, 8, 16)).table("traffic")
    assert len(traffic) == pytest.approx(64 * 63, rel=0.05)
    assert {*traffic["bytes"]} == {256}


def test_rows_and_columns_become_those_of_the_larger_grid(grown, real):
    def multiply(ranks):
        side = math.isqrt(ranks)
        size = 14400 // side

        def script(rank):
            row = On(tuple(range(rank - rank % side, rank - rank % side + side)))
            column = On(tuple(range(rank % side, ranks, side)))
            return [collective("allreduce", size, size, on=each) for each in (row, column)] * side

        return [script(rank) for rank in range(ranks)]

    ours, theirs = grown(64, multiply, (4, 9, 16)), real(multiply(64))
    for key in ("transfers", "hops"):
        assert ours.summary[key] == theirs.summary[key]


def test_an_irregular_mesh_keeps_its_statistics_and_gets_a_wider_range(grown):
    def mesh(ranks):
        order = random.Random(ranks).sample(range(ranks), ranks)

        def script(rank):
            peers = sorted(order[(order.index(rank) + step) % ranks] for step in (-2, -1, 1, 2))
            return [2000 if rank % 2 else 1000, *exchange(peers, lambda _: 4000), SUM] * 3

        return [script(rank) for rank in range(ranks)]

    result = grown(200, mesh, (10, 14, 20))
    traffic, summary = result.table("traffic"), result.summary
    assert {*traffic["sender"].value_counts()} == {4}
    assert (abs(traffic["sender"] - traffic["receiver"]) >= 20).mean() > 0.3
    assert {*(1e9 * result.table("ranks")["compute_s"]).round()} == {3000, 6000}
    assert "follow no grid" in " ".join(summary["assumptions"])
    assert summary["low_s"] < 0.55 * summary["predicted_s"]


@pytest.mark.parametrize("ranks", [3, 7, 64, 101])
def test_ranks_that_take_turns_to_send_do_not_deadlock(grown, ranks):
    """Inner ranks are not alike here: with two even ranks side by side, both would send first."""

    def line(count):
        def script(rank):
            peers = [each for each in (rank - 1, rank + 1) if 0 <= each < count]
            sends = [send(each, 8, name="MPI_Ssend") for each in peers]
            return [*sends, *map(recv, peers)] if rank % 2 else [*map(recv, peers), *sends]

        return [script(rank) for rank in range(count)]

    assert ranks <= grown(ranks, line, (3, 4, 5)).summary["messages"] <= 2 * (ranks - 1)


def test_a_stated_law_replaces_the_fitted_one(series):
    runs = series((n, ring(4, work=100 * n**2)) for n in (10, 11, 12))
    fitted, stated = (
        replayed(extrapolate(runs, size=120, laws=each)).summary["compute_s"]
        for each in ({}, {"": "n^3"})
    )
    assert fitted == pytest.approx(100e-9 * 120**2)
    assert stated > 2 * fitted


@pytest.mark.parametrize(
    ("points", "target", "cause"),
    [
        ([(1, 3), (1, 4), (1, 6)], {"size": 2}, "all have one size. Record two other sizes"),
        ([(1, 4), (2, 4), (3, 4)], {"ranks": 8}, "all have 4 ranks. Record two other rank counts"),
        ([(3, 3), (4, 4), (6, 6)], {"ranks": 60}, "together. Also record 6 on 3 ranks"),
        ([(1, 4)], {"ranks": 8}, "needs 2 to 64 recordings"),
        ([(1, 3), (1, 4)], {"threads": 2}, "does not show which loops the threads share"),
        ([(1, 3), (1, 4)], {"ranks": 8, "grid": (2, 4)}, "form a 4 grid"),
        ([(1, 3), (1, 4)], {"steps": (5, 2)}, "cannot be fewer"),
        ([(1, 3), (1, 4)], {"laws": {"": "n+p"}}, "'n\\+p' is not a law"),
        ([(1, 3), (1, 4)], {"laws": {"solve": "n"}}, "no loop nest is at solve"),
    ],
)
def test_what_has_no_basis_is_refused_with_what_to_record(series, points, target, cause):
    runs = series((size, ring(ranks, size)) for size, ranks in points)
    with pytest.raises(ForetraceError, match=cause):
        extrapolate(runs, **target)


def test_a_weak_series_predicts_along_its_own_line(series):
    runs = series((100 * n, ring(n, work=5000)) for n in (3, 4, 6))
    assert nanoseconds(replayed(extrapolate(runs, size=6000, ranks=60))) > 5000 + 1000


def test_the_blocks_of_a_transpose_shrink_with_the_row(series, real):
    """The rows have 2, 3 and 3 ranks, which no power of the ranks describes."""

    def transpose(size, rows, columns):
        def script(rank):
            row = On(tuple(range(rank - rank % columns, rank - rank % columns + columns)))
            column = On(tuple(range(rank % columns, rows * columns, columns)))
            own = size**2 // (rows * columns)
            return [collective("alltoall", own, own, on=row), collective("barrier", on=column)]

        return [script(rank) for rank in range(rows * columns)]

    shapes = ((72, 2, 2), (144, 2, 2), (108, 3, 3), (144, 4, 3))
    runs = series((each[0], transpose(*each)) for each in shapes)
    ours, theirs = replayed(extrapolate(runs, size=512, ranks=64)), real(transpose(512, 8, 8))
    assert ours.summary["hop_bytes"] == theirs.summary["hop_bytes"] > 0


def test_steps_can_state_the_limit_of_a_solver(series):
    solves = series((n, ring(4, work=10 * n, steps=n // 4)) for n in (40, 60, 80))
    free, limited = (
        replayed(extrapolate(solves, size=400, steps=each)).summary for each in (None, (20, 30))
    )
    assert (free["messages"], limited["messages"]) == (4 * 100, 4 * 30)
    assert limited["compute_s"] == pytest.approx(30 * 4000e-9, rel=0.01)
    assert "times the iterations of" in " ".join(free["assumptions"])
