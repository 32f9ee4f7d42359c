"""The memory, the sockets and the NICs of a node limit its messages. Times are derived by hand."""

import functools
from random import Random

import pytest

from foretrace import ForetraceError, load_machine, open_motifs, predict
from foretrace.replay import preset_names
from foretrace.replay.machine.processor import levels
from tests.replay.conftest import RING, ends, nanoseconds, on_ring
from tests.synthetic import collective, recv, send

HOP, MEGA = 1000, 10**6
# Two sockets of four cores. A core copies a byte in 0.2 ns in the cache, and in 0.5 ns from memory.
# A domain moves a byte in 0.25 ns, and a message of 1 MB is far beyond the caches.
NODE = (
    "node={ranks=8, cores=8, sockets=2, memory_traffic=true}",
    "node.shared_memory={latency='100 ns', bandwidth='10 GB/s'}",
    "node.memory={domains=2, latency='100 ns', bandwidth='4 GB/s', shared_bandwidth='4 GB/s'}",
    "node.caches=[{size='64 KiB', shared_by=4, bandwidth='10 GB/s'}]",
    "mpi.eager_limit=1 GB",
)


def pairs(write, partner_of, size, ranks=8, before=()):
    scripts = [[] for _ in range(ranks)]
    for sender, receiver in partner_of.items():
        scripts[sender] += [*before, send(receiver, size)]
        scripts[receiver].append(recv(sender))
    return write(*scripts)


def test_a_message_in_the_cache_has_the_channels_bandwidth(write, network):
    result = on_ring(pairs(write, {0: 1}, 2000), *NODE, network=network)
    assert nanoseconds(result) == 100 + 0.1 * 2000


def test_newly_written_data_moves_at_the_caches_rate(write):
    result = on_ring(pairs(write, {0: 1}, 2000, before=[50]), *NODE)
    assert nanoseconds(result) == 50 + 100 + 0.2 * 2000


def test_beyond_the_caches_a_byte_crosses_the_memory_three_times(write, network):
    result = on_ring(pairs(write, {0: 1}, MEGA), *NODE, network=network)
    assert nanoseconds(result) == 100 + 3 * 0.25 * MEGA


def test_one_core_is_slower_than_a_fast_memory(write):
    result = on_ring(pairs(write, {0: 1}, MEGA), *NODE, "node.memory.shared_bandwidth=1 TB/s")
    assert nanoseconds(result) == 100 + 0.5 * MEGA


@pytest.mark.parametrize(("model", "sharing"), [("analytic", 1), ("flow", 2), ("packet", 2)])
def test_the_ranks_of_a_domain_share_its_bandwidth(write, model, sharing):
    result = on_ring(pairs(write, {0: 1, 2: 3, 4: 5}, MEGA), *NODE, network=model)
    assert [ends(result)[rank] for rank in (1, 3, 5)] == [
        100 + share * 0.75 * MEGA for share in (sharing, sharing, 1)
    ]


def test_a_short_message_does_not_queue_behind_a_long_one(write):
    trace = write([send(1, 100 * MEGA)], [recv(0)], [send(3, MEGA)], [recv(2)])
    assert ends(on_ring(trace, *NODE))[1::2] == [100 + 101 * 0.75 * MEGA, 100 + 2 * 0.75 * MEGA]


def test_ranks_share_their_caches_bandwidth(write):
    trace = pairs(write, {0: 1, 2: 3}, 2000)
    result = on_ring(trace, *NODE, "node.caches.0.shared_bandwidth=8 GB/s")
    assert nanoseconds(result) == 100 + 2 * 2 * 2000 / 8


def test_a_message_between_sockets_pays_for_their_link(write):
    keys = [*NODE, "mpi.eager_limit=1 B", "node.socket_link={latency='30 ns', bandwidth='1 GB/s'}"]
    handshake, latency = 2 * 100, 100 + 2 * 30
    across = handshake + latency + 3 * MEGA
    assert nanoseconds(on_ring(pairs(write, {0: 4}, MEGA), *keys)) == across
    # Dealt to the sockets in turn, ranks 0 and 1 are apart, and ranks 0 and 4 together.
    keys.append("mpi.binding=cyclic")
    assert nanoseconds(on_ring(pairs(write, {0: 1}, MEGA), *keys)) == across
    assert nanoseconds(on_ring(pairs(write, {0: 4}, MEGA), *keys)) == 300 + 0.75 * MEGA


def test_an_eager_message_to_another_cache_stalls_both_cores(write, network):
    # Each of the two copies misses on one of its sides, which takes 0.35 ns a byte. The send
    # overhead has the 0.2 ns of a copy that misses nothing.
    result = on_ring(pairs(write, {0: 4}, 2000), *NODE, network=network)
    assert nanoseconds(result) == (0.35 - 0.2) * 2000 + 100 + 0.35 * 2000


def test_a_late_receiver_copies_its_eager_messages_itself(write, network):
    trace = write([send(2, 2000)], [send(2, 3000)], [10_000, recv(0), recv(1)])
    assert nanoseconds(on_ring(trace, *NODE, network=network)) == 10_000 + 0.1 * (2000 + 3000)


def test_a_hand_written_node_has_no_traffic_unless_it_asks(write):
    trace = pairs(write, {0: 1, 2: 3}, MEGA)
    assert nanoseconds(on_ring(trace, *NODE, "node.memory_traffic=false")) == 100 + 0.1 * MEGA


def test_reducing_and_copying_take_the_nodes_own_time(write):
    trace = write(*[[collective("allreduce", 2 * MEGA, 2 * MEGA)]] * 2)
    keys = [*NODE, "node.ranks=1", "mpi.collectives.allreduce=recursive-doubling"]
    copy = reduce = 3 * 0.25 * MEGA
    assert nanoseconds(on_ring(trace, *keys)) == copy + HOP + MEGA + reduce
    slow_library = ["node.clock=1 GHz", "node.cpu.width=2", "mpi.reduce_slots=4.0"]
    assert nanoseconds(on_ring(trace, *keys, *slow_library)) == copy + HOP + MEGA + 2 * MEGA


@pytest.mark.parametrize(("nics", "sharing"), [(1, 4), (2, 2), (4, 1)])
def test_a_nodes_ranks_are_spread_over_its_nics(write, nics, sharing):
    trace = pairs(write, {rank: rank + 4 for rank in range(4)}, 10_000)
    keys = ["node.ranks=4", f"node.nics={nics}", "network.link.bandwidth=unlimited"]
    result = on_ring(trace, *keys, keep_links=True)
    assert nanoseconds(result) == HOP + sharing * 10_000
    leaving = result.table("links").query("`from` == 'node 0'")
    assert leaving["bytes"].tolist() == [sharing * 10_000] * nics


@pytest.mark.parametrize("model", ["flow", "packet"])
def test_a_nic_handles_one_message_after_another(write, model):
    trace = pairs(write, {rank: rank + 4 for rank in range(4)}, 0)
    result = on_ring(trace, "node.ranks=4", "network.message_gap=50 ns", network=model)
    assert ends(result)[4:] == [HOP + 50 * nth for nth in range(4)]


@pytest.mark.parametrize("model", ["flow", "packet"])
def test_both_directions_share_a_nodes_io_bandwidth(write, model):
    trace = pairs(write, {0: 4, 5: 1}, 100)
    unlimited = ends(on_ring(trace, "node.ranks=4", network=model))
    limited = ends(on_ring(trace, "node.ranks=4", "node.io_bandwidth=0.1 GB/s", network=model))
    assert sorted(limited[rank] - unlimited[rank] for rank in (1, 4)) == [0, 1000]


def test_staging_delays_the_data_and_not_the_sender(write):
    assert ends(on_ring(pairs(write, {0: 1}, 8, 2), "mpi.staging=300 ns")) == [0, 300 + HOP + 8]


def test_the_clock_follows_the_busy_cores_and_scales_as_a_whole():
    def clocks(*settings):
        node = load_machine("rome-2s", settings).spec.node
        return [node.with_busy_cores(busy).clock / 1e9 for busy in (1, 22, 64, 128)]

    # A third of the way from one core to a socket's 64, and a second socket changes nothing.
    expected = [2.25 * factor for factor in (1.51, 1.42, 1.24, 1.24)]
    assert clocks() == pytest.approx(expected)
    assert clocks("node.clock=1.125 GHz") == pytest.approx([each / 2 for each in expected])


@functools.cache
def _preset(name):
    return load_machine(name)


def _node_rates(machine):
    """Returns the bytes per second of a node's memory, and of its NICs."""
    node = machine.spec.node
    per_byte = levels(node, 0)[-1].shared_s_per_byte if node.caches else 0
    memory = node.memory.domains / per_byte if per_byte else float("inf")
    return memory, node.nics * machine.spec.network.host.bandwidth


@pytest.mark.parametrize("model", ["flow", "packet"])
@pytest.mark.parametrize("preset", preset_names())
def test_no_pattern_moves_more_than_a_nodes_memory_or_nics_can(preset, model):
    machine, random = _preset(preset), Random(preset + model)
    node, (memory, nics) = machine.spec.node, _node_rates(machine)
    caches = sum(cache.size // cache.shared_by for cache in node.caches)
    patterns = ["Stream", "Uniform", "Halo2D", "Halo3D", "Incast", "Bcast", "Allreduce", "Alltoall"]
    for pattern in random.sample(patterns, 3):
        # The packet model would take minutes for such messages between nodes, so there the ranks
        # on other nodes are few and the messages short. A NIC's limit does not depend on the size.
        for nodes, size in (
            (1, 4 * caches),
            (random.choice([2, 3]), 4 * caches if model == "flow" else 2048),
        ):
            ranks = (
                node.places * nodes
                if model == "flow" or nodes == 1
                else min(node.places, 8) * nodes
            )
            if ranks < 2:
                continue
            placement = [rank * nodes // ranks for rank in range(ranks)]
            job = open_motifs(f"{pattern} bytes={size + 1}", ranks)
            options = {"placement": placement, "keep_transfers": True, "with_range": False}
            result = predict(job, machine, network=model, **options)
            moved = result.table("transfers")
            start, end = (moved[key].map(placement.__getitem__) for key in ("sender", "receiver"))
            rate = moved["bytes"] / result.summary["predicted_s"]
            if size > caches:
                assert rate.groupby(end).sum().max() <= memory
            for side in (start, end):
                assert (rate * (start != end)).groupby(side).sum().max() <= nics


@pytest.mark.parametrize(
    ("preset", "line", "ranks"),
    [
        ("tinis", "Alltoall bytes=20kB", 128),
        ("lumi", "Halo3D bytes=100kB compute=50us noise=15us iterations=3", 512),
        ("cori", "Uniform bytes=64KiB iterations=8", 256),
        ("archer2", "Allreduce bytes=2MiB", 512),
    ],
)
def test_the_default_is_within_two_percent_of_the_exact_solution(preset, line, ranks):
    job, options = open_motifs(line, ranks), {"placement": "random", "with_range": False}
    default, exact = (
        predict(job, _preset(preset), exact=exact, **options).table("ranks")["end_s"].tolist()
        for exact in (False, True)
    )
    assert default != exact
    assert max(default) == pytest.approx(max(exact), rel=0.02)


def test_a_misordered_turbo_table_is_refused():
    with pytest.raises(ForetraceError, match=r"node\.turbo: the numbers of cores must increase"):
        load_machine(RING, ["node.turbo=[{cores=4, factor=1.1}, {cores=2, factor=1.3}]"])
