"""Sharing of links: by hand, and against a plain max-min simulation in exact fractions."""

import itertools
import tempfile
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings, strategies as st

import foretrace
from tests.replay.conftest import RING, ends, nanoseconds, on_ring
from tests.synthetic import irecv, isend, received, recv, send, sent, wait, write_trace

HOP = 1000


def test_two_flows_share_a_link(write):
    # 0 → 2 and 1 → 3 both cross the link from 1 to 2.
    trace = write([send(2, 6000)], [send(3, 6000)], [recv(0)], [recv(1)])
    assert nanoseconds(on_ring(trace, network="flow")) == 2 * 6000 + 2 * HOP
    assert nanoseconds(on_ring(trace, network="analytic")) == 6000 + 2 * HOP


def test_a_flow_speeds_up_when_its_rival_ends(write):
    trace = write([send(2, 9000)], [1000, send(3, 2000)], [recv(0)], [recv(1)])
    alone, shared = 1000, 2 * 2000
    rest = 9000 - 1000 - 2000
    assert ends(on_ring(trace))[2:] == [alone + shared + rest + 2 * HOP, alone + shared + 2 * HOP]


def test_links_are_full_duplex(write):
    trace = write([send(1, 6000), recv(1)], [send(0, 6000), recv(0)])
    assert nanoseconds(on_ring(trace)) == 6000 + HOP


def test_eager_messages_to_one_rank_leave_in_turn(write):
    result = on_ring(write([send(1, 3000)] * 3, [recv(0)] * 3))
    arrivals = sorted(result.table("transfers")["arrived_s"] * 1e9)
    assert arrivals == pytest.approx([3000 + HOP, 6000 + HOP, 9000 + HOP])


def test_a_small_message_is_not_held_behind_a_rendezvous(write):
    sender = [isend(1, 1, 10**6), 5000, send(1, 100, tag=1), wait(sent(1))]
    result = on_ring(write(sender, [irecv(1), recv(0, tag=1), wait(received(1, 0))]))
    assert result.table("transfers")["arrived_s"].min() * 1e9 == pytest.approx(5000 + 2 * 100 + HOP)


def test_a_bandwidth_that_is_never_used_changes_nothing(write):
    trace = write([send(1, 5000)], [recv(0)])
    wider = 'network.links=[{}, {bandwidth = "2 GB/s"}]'
    assert nanoseconds(on_ring(trace, "network.shape=[4,2]", wider)) == 5000 + HOP


def _fair_rates(paths, capacity):
    rates, spare = {}, dict(capacity)
    while rising := [flow for flow in paths if flow not in rates]:
        users = {link: [flow for flow in rising if link in paths[flow]] for link in spare}
        level, full = min(
            (spare[link] / len(flows), link) for link, flows in users.items() if flows
        )
        for flow in users[full]:
            rates[flow] = level
            for link in paths[flow]:
                spare[link] -= level
    return rates


def _finish_times(flows, capacity):
    """Each flow is (start, bytes, links)."""
    left = {flow: Fraction(size) for flow, (_, size, _) in enumerate(flows)}
    now, finished = Fraction(0), {}
    while left:
        rates = _fair_rates(
            {flow: flows[flow][2] for flow in left if flows[flow][0] <= now}, capacity
        )
        step = min(
            left[flow] / rates[flow] if flow in rates else flows[flow][0] - now for flow in left
        )
        now += step
        for flow, rate in rates.items():
            left[flow] -= rate * step
            if not left[flow]:
                finished[flow] = now
                del left[flow]
    return [finished[flow] for flow in range(len(flows))]


def _links_on_line(source, target):
    step = 1 if target > source else -1
    return {
        ("in", source),
        ("out", target),
        *((f"{step}", at) for at in range(source, target, step)),
    }


NODES, PER_NODE = 6, 2
_RANK = st.integers(0, NODES * PER_NODE - 1)
_MESSAGE = st.tuples(_RANK, _RANK, st.sampled_from([0, 0, 700, 2500, 9000]), st.integers(1, 9000))


@settings(max_examples=120)
@given(
    st.lists(
        _MESSAGE.filter(lambda m: m[0] // PER_NODE != m[1] // PER_NODE), min_size=1, max_size=40
    )
)
def test_random_traffic_agrees_with_plain_max_min_sharing(messages):
    messages = sorted(messages, key=lambda message: message[2])
    ranks = range(NODES * PER_NODE)
    posts, sends, waits, clocks = ({rank: [] for rank in ranks} for _ in range(4))
    flows = []
    for number, (source, target, start, size) in enumerate(messages):
        posts[target].append(irecv(100 + number))
        waits[target].append(received(100 + number, source, tag=number))
        sends[source] += [start - sum(clocks[source]), isend(number, target, size, tag=number)]
        clocks[source] = [start]
        waits[source].append(sent(number))
        flows.append((start, size, _links_on_line(source // PER_NODE, target // PER_NODE)))
    capacity = {
        link: Fraction(2, 3) if link[0] in {"in", "out"} else Fraction(1)
        for *_, links in flows
        for link in links
    }
    line = [f"network.shape=[{NODES}]", "network.topology=mesh", f"node.ranks={PER_NODE}"]
    line += ["network.link.latency=0 ns", "mpi.eager_limit=0 B"]
    line += ["network.host_link.bandwidth=666.66666666666667 MB/s"]
    with tempfile.TemporaryDirectory() as folder:
        scripts = [[*posts[rank], *sends[rank], wait(*waits[rank])] for rank in ranks]
        transfers = on_ring(write_trace(Path(folder, "trace"), *scripts), *line).table("transfers")

    found = sorted(
        zip(
            transfers["sender"],
            transfers["receiver"],
            transfers["bytes"],
            transfers["arrived_s"],
            strict=True,
        )
    )
    times = _finish_times(flows, capacity)
    expected = sorted(
        (m[0], m[1], m[3], float(time)) for m, time in zip(messages, times, strict=True)
    )
    # Each finish is rounded to a picosecond, which the flows after it inherit.
    assert [row[3] * 1e9 for row in found] == pytest.approx([row[3] for row in expected], abs=0.1)


@pytest.mark.parametrize("exact", [False, True])
def test_a_busy_flow_between_two_nics_leaves_a_slow_route(exact):
    """On an 8 × 8 × 8 grid, a node has half a plane. Its link carries 2 × 32 + 8 halos a step, and
    the dragonfly has routes enough for that. A picosecond must not decide whether they are used."""
    job = foretrace.open_motifs("Halo3D bytes=64KiB compute=20us noise=2us iterations=12", 512)
    least_s = 12 * 72 * 65_536 / 10e9
    for picoseconds in range(8):
        cori = foretrace.load_machine("cori", [f"network.link.latency={120_000 + picoseconds} ps"])
        found = foretrace.predict(job, cori, exact=exact, with_range=False).summary["predicted_s"]
        assert least_s < found < 1.1 * least_s


def test_many_long_and_short_messages_stay_close_to_the_exact_method(write):
    random, ranks, numbers = Random(1), range(320), itertools.count(1)
    receives, sends, waits = ([[] for _ in ranks] for _ in range(3))
    for tag in range(6):
        for one, other in enumerate(random.sample(ranks, len(ranks))):
            going, coming = next(numbers), next(numbers)
            size = random.choice([2000, 20_000, 2_000_000])
            sends[one] += [random.randrange(1, 30_000), isend(going, other, size, tag)]
            receives[other].append(irecv(coming))
            waits[one].append(sent(going))
            waits[other].append(received(coming, one, tag))
    trace = foretrace.open_trace(
        write(*([*receives[n], *sends[n], wait(*waits[n])] for n in ranks))
    )
    machine = foretrace.load_machine(RING, ["network.shape=[8,8,5]", "mpi.eager_limit=10 MB"])
    usual, exact = (
        foretrace.predict(trace, machine, exact=exact, keep_transfers=True, with_range=False)
        .table("transfers")["transfer_s"]
        .tolist()
        for exact in (False, True)
    )
    assert usual != exact
    # Each change that a message meets may shift it by 1/128, in either direction.
    errors = [one / other - 1 for one, other in zip(usual, exact, strict=True) if other]
    assert abs(sum(errors) / len(errors)) < 1 / 1000
    assert sum(abs(each) > 1 / 128 for each in errors) < len(errors) / 100


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    "settings", [[], ['network.slowed_links=[{between=[0,1],bandwidth="0.1 GB/s"}]']]
)
def test_the_routes_between_two_nics_carry_no_more_than_they_can(settings, exact):
    job = foretrace.open_motifs("Halo3D bytes=64KiB iterations=3", 256)
    result = foretrace.predict(
        job,
        foretrace.load_machine("cori", settings),
        exact=exact,
        keep_links=True,
        keep_transfers=True,
        with_range=False,
    )
    links, transfers = result.table("links"), result.table("transfers")
    assert links["active_s"].max() <= result.summary["predicted_s"] * (1 if exact else 1.01)
    between_nodes = transfers["bytes"][transfers["sender"] // 32 != transfers["receiver"] // 32]
    assert links["bytes"][links["class"] == "host"].sum() == 2 * between_nodes.sum()
