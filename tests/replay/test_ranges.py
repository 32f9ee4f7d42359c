"""A prediction's range, and its calls, derived by hand. On the ring a byte takes 1 ns."""

import functools
import math

import pytest

from foretrace import ForetraceError, load_machine, load_result, open_motifs, predict as predict_job
from tests import shell, synthetic
from tests.replay.conftest import RING, on_ring
from tests.synthetic import collective, recv, send

HOP = 1000
predict = functools.partial(synthetic.predict, with_range=True)


@pytest.fixture
def message(write):
    return write([4000, send(1, 600).lasting(11)], [recv(0).lasting(4500)])


def _range(result):
    return [1e9 * result.summary[key] for key in ("low_s", "predicted_s", "high_s")]


def _expected(low, predicted, high, communication=(0.66, 2.6)):
    """The range of `message`, whose machine's figures make it take from `low` to `high`."""
    share = 1 - 4000 / predicted
    doubts = [
        [1 + share * (factor - 1) for factor in communication],
        [1 + (1 - share) * (factor - 1) for factor in (0.85, 1.2)],
        [low / predicted, high / predicted],
    ]
    below, above = (math.hypot(*map(math.log, ends)) for ends in zip(*doubts, strict=True))
    return pytest.approx([predicted / math.exp(below), predicted, predicted * math.exp(above)])


def _ring_with(folder, head):
    (folder / "ring.toml").write_text(head + "\n" + RING.read_text())
    return folder / "ring.toml"


@pytest.mark.parametrize("head", ["", 'assumed = ["mpi.eager_limit"]'])
def test_each_models_error_counts_for_its_share_of_the_run(message, tmp_path, head):
    result = predict(message, _ring_with(tmp_path, head))
    assert _range(result) == _expected(*[4000 + HOP + 600] * 3)
    assert "mostly from the MPI model's error" in result.summary["assumptions"][-1]


def test_compute_that_a_motif_states_has_no_range():
    summary = predict_job(open_motifs("Compute compute=1ms", 2), load_machine("hopper")).summary
    assert summary["low_s"] == summary["predicted_s"] == summary["high_s"] == 1e-3


def test_waiting_for_a_slow_rank_is_no_communication(write):
    trace = write([10**6, collective("barrier")], [collective("barrier")])
    summary = predict(trace, RING).summary
    assert summary["high_s"] == pytest.approx(1.2 * summary["predicted_s"], rel=0.001)
    assert "variation of compute" in summary["assumptions"][-1]


def test_compute_from_another_processor_has_a_wide_range(write):
    assert _range(predict(write([1000]), "genoa")) == pytest.approx([500, 1000, 2000])


def test_the_error_is_smaller_at_a_scale_that_was_calibrated(message):
    result = predict(message, RING, "mpi.checked_ranks=2")
    assert _range(result) == _expected(*[4000 + HOP + 600] * 3, communication=(0.75, 1.35))


def _factors(machine, motifs, ranks):
    low, predicted, high = _range(predict_job(open_motifs(motifs, ranks), machine))
    return pytest.approx((low / predicted, high / predicted))


def _measured_on(nodes, *settings):
    factors = "[['8 B', 1.5], ['64 KiB', 1.2]]"
    entry = f"{{collective='allreduce', nodes={nodes}, ranks_per_node=2, factors={factors}}}"
    return load_machine("lumi", ["node.ranks=2", f"mpi.corrections=[{entry}]", *settings])


@pytest.mark.parametrize(
    ("motif", "nodes", "ends"),
    [
        ("Allreduce", 4, (0.8, 1.4)),
        ("Allreduce", 8, (0.78, 1.56)),
        ("Allreduce", 2, (1 / 1.56, 1 / 0.78)),
        ("Allreduce", 64, (0.7, 2.1)),
        ("Allreduce bytes=64KiB", 64, (0.85, 1.7)),
        ("Allreduce", 128, (0.7, 2.3)),
        ("Allreduce", 1, (0.7, 2.3)),
        ("Allreduce bytes=1MiB", 4, (0.45, 2.8)),
        ("Alltoall", 4, (0.7, 2.3)),
        ("Alltoall bytes=64KiB", 4, (0.7, 1.5)),
    ],
)
def test_a_range_widens_with_the_distance_from_what_was_measured(motif, nodes, ends):
    assert _factors(_measured_on(4), motif, 2 * nodes) == ends


def test_a_long_reduction_has_the_widest_range_of_a_preset():
    assert _factors(load_machine("lumi"), "Allreduce bytes=1MiB", 256) == (0.45, 2.8)
    assert _factors(load_machine("lumi"), "Allgather bytes=1MiB", 4) == (0.62, 2.0)


def test_a_guessed_switch_may_be_a_tapered_tree(tmp_path):
    file = tmp_path / "guess.toml"
    file.write_text(
        'assumed = ["network.topology"]\n[network]\ntopology = "fattree"\nshape = "64"\n'
        'host_link = { bandwidth = "1 GB/s" }\n'
    )
    # The 8 nodes of one leaf send to the other leaf, through 2 uplinks.
    assert _factors(load_machine(file), "Stream bytes=1MB", 16) == (0.66, 1.05 * 8 / 2)
    assert _factors(load_machine(file), "Stream bytes=1MB", 8) == (0.66, 2.6)
    assert _factors(load_machine(file, ["network.shape='8,8:2'"]), "Stream", 16) == (0.66, 2.6)


def test_a_guessed_nic_may_be_one_of_two(tmp_path):
    file = tmp_path / "guess.toml"
    file.write_text(
        'assumed = ["node.nics"]\nnode.ranks = 4\n[network]\ntopology = "fattree"\nshape = "64"\n'
        'host_link = { bandwidth = "1 GB/s" }\n'
    )
    assert _factors(load_machine(file), "Stream bytes=1MB", 8) == (1 / 2 / 1.05, 2.6)
    assert _factors(load_machine(file, ["node.nics=1"]), "Stream bytes=1MB", 8) == (0.66, 2.6)


def test_only_a_change_that_concerns_messages_cancels_the_logs():
    assert _factors(_measured_on(4, "node.compute_scale=0.5"), "Allreduce", 8) == (0.8, 1.4)
    changed = predict_job(open_motifs("Allreduce", 8), _measured_on(4, "node.nics=1")).summary
    assert changed["high_s"] == pytest.approx(2.6 * changed["predicted_s"])
    assert "that --set has changed" in changed["assumptions"][-1]


def test_the_promise_needs_contention_and_a_sound_calibration(message, tmp_path):
    job = open_motifs("Allreduce", 8)
    summary = predict_job(job, _measured_on(4), network="analytic").summary
    assert summary["high_s"] == pytest.approx(2.6 * summary["predicted_s"])
    assert "leaves out contention" in summary["assumptions"][-1]
    warned = predict(message, _ring_with(tmp_path, 'warnings = ["The cores were busy."]')).summary
    assert "nine of ten" not in warned["assumptions"][-1]


def test_assumed_figures_are_halved_and_doubled(message, tmp_path):
    result = predict(message, _ring_with(tmp_path, 'assumed = ["network", "mpi.eager_limit"]'))
    assert _range(result) == _expected(*(4000 + (HOP + 600) * factor for factor in (0.5, 1, 2)))


def test_the_largest_doubt_is_named_in_place_of_the_assumed_keys(message, tmp_path):
    machine = _ring_with(tmp_path, 'assumed = ["mpi.poll"]\nspread = { network = 5 }')
    assumptions = predict(message, machine).summary["assumptions"]
    assert "mostly from the assumed and the varying figures of ring" in assumptions[-1]
    assert "mpi.poll" not in " ".join(assumptions)


def test_host_links_are_varied_in_what_they_inherit(message, tmp_path):
    machine = _ring_with(tmp_path, 'assumed = ["network.host_link"]')
    expected = _expected(*(4000 + HOP + time for time in (600, 600, 1200)))
    assert _range(predict(message, machine)) == expected


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ('assumed = ["mpi.overhaed"]', "did you mean overhead"),
        ('spread = { "network.lnk" = 0.3 }', "did you mean link"),
        ('assumed = ["node.caches.latency"]', "caches is a list"),
    ],
)
def test_a_misspelt_entry_is_refused(message, tmp_path, head, cause):
    with pytest.raises(ForetraceError, match=f"ring.toml:1: .*{cause}"):
        predict(message, _ring_with(tmp_path, head))


def test_the_most_specific_entry_counts(message, tmp_path):
    machine = _ring_with(tmp_path, 'spread = { network = 0.5, "network.link.latency" = 0.25 }')
    expected = [4000 + HOP / 1.25 + 600 / 1.5, 4000 + HOP + 600, 4000 + 1.25 * HOP + 1.5 * 600]
    assert _range(predict(message, machine)) == _expected(*expected)


def test_a_figure_that_the_user_sets_is_exact(message, tmp_path):
    machine = _ring_with(tmp_path, 'assumed = ["network"]')
    result = predict(message, machine, "network.link.latency=3 us")
    assert _range(result) == _expected(7000 + 300, 7000 + 600, 7000 + 1200)


def test_the_range_is_printed_and_stored_and_can_be_left_out(message, tmp_path):
    replay = ["replay", message, "-m", _ring_with(tmp_path, 'assumed = ["network"]')]
    assert "4.51 to 8.98 µs" in shell.foretrace(*replay, "-o", tmp_path / "result").stdout
    assert _range(load_result(tmp_path / "result")) == _expected(4800, 5600, 7200)
    assert shell.foretrace_json(*replay, "--no-range")["low_s"] is None


def test_each_call_has_its_measured_and_its_predicted_time(message):
    calls = on_ring(message, "mpi.overhead=70 ns").table("calls").set_index("function")
    times = (1e9 * calls[["measured_s", "predicted_s"]]).round(3)
    assert times.loc["MPI_Send"].tolist() == [11, 70]
    assert times.loc["MPI_Recv"].tolist() == [4500, 4000 + 70 + HOP + 600 + 70]
    assert calls["calls"].tolist() == [1, 1]


def test_a_processor_key_without_a_compute_model_is_an_unused_setting(write):
    summary = predict(write([1000]), "hopper", "node.clock=1 GHz").summary
    assert summary["warning_codes"] == ["unused-setting"]
    assert "node.clock has no effect" in summary["warnings"][0]
