"""The packet model, by hand on a ring with 1000 ns a hop and 1 ns a byte."""

import pytest

from foretrace import load_machine, open_motifs, predict
from tests.replay.conftest import RING, ends, nanoseconds, on_ring
from tests.replay.networks import run, shaped
from tests.synthetic import recv, send

HOP = 1000
PACKETS = "network.packet.payload=100 B"


def one_way(size, hops, *settings, network="packet"):
    return run(f"Stream bytes={size}", 2, PACKETS, *settings, network=network, placement=[0, hops])


@pytest.fixture(autouse=True, params=[0, 128], ids=["in windows", "as usual"])
def _fewest_nodes_for_windows(request, monkeypatch):
    name = "foretrace.replay.prediction.scenario._FEWEST_NODES_FOR_WINDOWS"
    monkeypatch.setattr(name, request.param)


def link(result, start, end):
    return result.table("links").set_index(["from", "to"]).loc[start, end]


def test_by_cut_through_a_message_pays_for_its_bytes_once():
    assert nanoseconds(one_way(1000, 3)) == 3 * HOP + 1000
    assert nanoseconds(one_way(0, 3)) == 3 * HOP


@pytest.mark.parametrize("network", ["analytic", "flow", "packet"])
def test_by_store_and_forward_each_further_link_takes_a_packet(network):
    switching = "network.packet.switching=store-and-forward"
    assert nanoseconds(one_way(1000, 3, switching, network=network)) == 3 * HOP + 1000 + 4 * 100


def test_a_packet_does_not_overtake_its_tail_on_a_faster_link():
    slow_start = 'network.slowed_links=[{node=0, bandwidth="0.1 GB/s"}]'
    assert nanoseconds(one_way(100, 2, slow_start)) == 2 * HOP + 1000


@pytest.mark.parametrize("network", ["analytic", "flow", "packet"])
def test_each_packet_has_a_header(network):
    result = one_way(1000, 1, "network.packet.header=20 B", network=network)
    assert nanoseconds(result) == HOP + 10 * (100 + 20)


def test_acknowledgements_use_the_way_back_and_host_links_may_be_spared():
    gemini = 'network.packet={header="20 B", acknowledgement="9 B", host_headers=false}'
    result = one_way(1000, 1, gemini)
    assert link(result, "switch 1", "switch 0")["active_s"] == pytest.approx(10 * 9e-9)
    assert link(result, "switch 0", "switch 1")["active_s"] == pytest.approx(10 * 120e-9)
    assert link(result, "node 0", "switch 0")["active_s"] == pytest.approx(10 * 100e-9)


def test_a_small_buffer_waits_for_its_credit():
    result = one_way(1000, 1, "network.packet.buffer=100 B")
    round_trip = HOP + 100 + HOP
    assert nanoseconds(result) == 9 * round_trip + HOP + 100
    port = link(result, "switch 0", "switch 1")
    times = [port[f"{state}_s"] * 1e9 for state in ("active", "stalled", "idle")]
    assert times == pytest.approx([10 * 100, 9 * 2 * HOP, HOP])
    assert any("round trip" in note for note in result.summary["assumptions"])


def test_two_messages_take_turns_on_a_link(write):
    trace = write([send(2, 60000)], [HOP, send(3, 60000)], [recv(0)], [recv(1)])
    shared = 2 * 60000
    assert ends(on_ring(trace, PACKETS, network="packet"))[2:] == pytest.approx(
        [2 * HOP + shared, 3 * HOP + shared], abs=100
    )


def test_back_pressure_slows_a_message_that_only_shares_a_buffer(write):
    # 0 → 2 crawls into node 2, and fills the buffer at switch 2 that 1 → 3 must pass.
    trace = write([send(2, 10**6)], [10**5, send(3, 10**5)], [recv(0)], [recv(1)])
    slow = 'network.slowed_links=[{node=2, bandwidth="0.1 GB/s"}]'

    def seconds_a_byte(network, *settings):
        result = on_ring(trace, *shaped("mesh", [8]), PACKETS, slow, *settings, network=network)
        return (ends(result)[3] - 10**5 - 3 * 2 * HOP) / 10**5

    assert seconds_a_byte("packet") == pytest.approx(10, rel=0.05)
    assert seconds_a_byte("flow") == pytest.approx(1 / 0.9, rel=0.05)


def test_fifo_queues_block_at_their_head_and_virtual_output_queues_do_not():
    def throughput(queueing):
        own = (*shaped("fattree", "64"), PACKETS, f"network.packet.queueing={queueing}")
        line = "Uniform bytes=100 iterations=2000 interval=100 window=2000"
        return (
            2000
            * 100
            / nanoseconds(run(line, 64, *own, "network.packet.buffer=10 kB", network="packet"))
        )

    # Karol, Hluchyj and Morgan's limit for a large switch.
    assert throughput("fifo") == pytest.approx(2 - 2**0.5, rel=0.05)
    assert throughput("virtual-output") > 0.9


def test_a_rendezvous_send_ends_when_its_last_byte_has_left():
    assert ends(one_way(10**5, 2)) == [2 * 2 * HOP + 10**5, 3 * 2 * HOP + 10**5]


def test_messages_inside_a_node_share_memory_and_those_that_leave_its_link():
    settings = ("node.ranks=4", "node.shared_memory.bandwidth=2 GB/s", PACKETS)
    assert nanoseconds(run("Stream bytes=1000", 4, *settings, network="packet")) == 1000 / 2
    assert nanoseconds(run("Stream bytes=1000", 8, *settings, network="packet")) == HOP + 4 * 1000


@pytest.mark.parametrize("routing", ["hashed", "adaptive"])
@pytest.mark.parametrize("network", ["analytic", "flow", "packet"])
def test_a_message_spreads_over_parallel_links(network, routing):
    settings = ("network.parallel_links=[2]", "network.host_link.bandwidth=4 GB/s")
    size = 60000
    spread = one_way(size, 1, *settings, f"network.routing={routing}", network=network)
    assert nanoseconds(spread) == pytest.approx(HOP + size / 2, abs=100)
    assert nanoseconds(one_way(size, 1, *settings, network=network)) == HOP + size


@pytest.mark.parametrize("queueing", ["virtual-output", "fifo"])
@pytest.mark.parametrize(
    "line",
    [
        "Uniform bytes=2000 interval=20us iterations=30",
        "Uniform bytes=8 interval=1us iterations=60",
    ],
    ids=["links", "turns at the NICs"],
)
def test_on_many_nodes_each_rank_ends_when_it_does_with_the_exact_method(queueing, line):
    settings = [
        "network.shape=[8,4,4]",
        "network.host_link={latency='300 ns', bandwidth='2 GB/s'}",
        f"network.packet={{payload='500 B', buffer='4 kB', queueing='{queueing}'}}",
        "network.message_gap=400 ns",
        "node.ranks=2",
    ]
    job, machine = open_motifs(line, 256), load_machine(RING, settings)
    usual, exact = (predict(job, machine, network="packet", exact=exact) for exact in (False, True))
    assert usual.scenario.runs_in_windows()
    assert ends(usual) == pytest.approx(ends(exact), rel=0.01)
