"""A long replay shows how far it is."""

import pytest

from foretrace import load_machine, open_motifs, open_trace, predict
from foretrace.base.progress import watched_by
from foretrace.cli import terminal
from tests.synthetic import sendrecv, write_trace


def _shares(job, *settings):
    shares = []
    with watched_by(shares.append):
        predict(job, load_machine("tinis", settings), network="analytic", with_range=False)
    return shares


@pytest.mark.parametrize("line", ["Halo2D bytes=1MB iterations=200", "Alltoall bytes=1MB"])
def test_the_share_grows_with_the_work_even_inside_one_call(line):
    """The replay reports after equal amounts of work."""
    shares = _shares(open_motifs(line, 1024), "mpi.collectives.alltoall=pairwise")
    assert len(shares) > 20
    evenly = [nth / (len(shares) - 1) for nth in range(len(shares))]
    assert shares == pytest.approx(evenly, abs=0.15)
    assert (shares[0], shares[-1]) == (0, 1)


def test_the_share_of_a_trace_is_that_of_its_operations(tmp_path):
    """The first report comes after 65,536 of its 80,000 sends and receives."""
    trace = write_trace(tmp_path, *([sendrecv(1 - rank, 8, 1 - rank)] * 20_000 for rank in (0, 1)))
    assert _shares(open_trace(trace)) == pytest.approx([0, 65_536 / 80_000, 1], abs=0.03)


def _shown(monkeypatch, capsys, reports):
    meter = terminal.ReplayMeter()
    for seconds, share in reports:
        monkeypatch.setattr(terminal.time, "monotonic", lambda now=seconds: now)
        meter(share)
    return capsys.readouterr().err.splitlines()


def test_a_log_gets_the_share_and_the_rest_after_two_seconds(monkeypatch, capsys):
    reports = [(50, 0), (51.9, 0.005), (53, 0.01), (54, 0.02), (290, 0.8), (350, 1)]
    assert _shown(monkeypatch, capsys, reports) == [
        "foretrace: replaying: 1 % after 3 s, about 5 min left",
        "foretrace: replaying: 80 % after 4 min, about 60 s left",
    ]


def test_many_short_replays_show_nothing(monkeypatch, capsys):
    reports = [(start + share, share) for start in range(9) for share in (0, 0.5, 1)]
    assert _shown(monkeypatch, capsys, reports) == []


def test_what_the_ranks_post_at_their_start_does_not_set_the_pace(monkeypatch, capsys):
    """A tenth takes 10 s, so the last four tenths take 40 s."""
    reports = [(0, 0), (0.5, 0.5), (2.5, 0.5), (10.5, 0.6), (11, 1), (12, 0), (15, 0.5)]
    assert _shown(monkeypatch, capsys, reports) == [
        "foretrace: replaying: 50 % after 2 s",
        "foretrace: replaying: 60 % after 10 s, about 40 s left",
        "foretrace: a further replay: 50 % after 3 s, about 3 s left",
    ]
