import pytest

from foretrace import ForetraceError, load_machine
from tests.replay.conftest import RING
from tests.replay.networks import run, shaped

POWERS = (
    "node.power={idle='100 W', active='300 W'}",
    "network.switch_power={idle='10 W', active='40 W'}",
    "network.link.energy_per_bit=5 pJ",
    "network.host_link.energy_per_bit=1 pJ/bit",
)


@pytest.mark.parametrize("keep_links", [False, True])
def test_the_parts_are_as_derived(network, keep_links):
    lines = ["Compute compute=10us", "Stream bytes=1000"]
    found = run(lines, 2, *POWERS, placement=[0, 3], network=network, keep_links=keep_links).summary
    seconds, bits = 14e-6, 8000
    expected = {
        "nodes, idle": 2 * 100 * seconds,
        "nodes, computing": 2 * 200 * 10e-6,
        # Two of the eight nodes are in use, and so a quarter of the eight switches.
        "switches, idle": 2 * 10 * seconds,
        # Four switches send for 1 µs, each on one of its three ports.
        "switches, sending": 4 * 30 * 1e-6 / 3,
        "links, dimension 0": 3 * bits * 5e-12,
        "links, host": 2 * bits * 1e-12,
    }
    assert found["energy_parts_j"] == pytest.approx(expected)
    assert found["energy_j"] == pytest.approx(sum(expected.values()))


def test_a_rank_is_its_share_of_a_node():
    power = "node.power={idle='100 W', active='300 W', in_mpi='180 W'}"
    lines = ["Compute compute=10us", "PingPong"]
    found = run(lines, 2, power, "node.ranks=4", "mpi.overhead=1 us").summary
    # Rank 1 has finished a microsecond before rank 0.
    in_mpi = 80 * (4e-6 + 3e-6)
    assert found["energy_j"] == pytest.approx(100 * 14e-6 + (2 * 200 * 10e-6 + in_mpi) / 4)
    assert any("no figures for switches, dimension 0 links" in x for x in found["assumptions"])


@pytest.mark.parametrize(("size", "packets"), [(0, 1), (250, 3)])
def test_headers_and_acknowledgements_count(network, size, packets):
    packet = "network.packet={payload='100 B', header='10 B', acknowledgement='4 B'}"
    found = run(f"Stream bytes={size}", 2, POWERS[2], packet, network=network).summary
    assert found["energy_j"] == pytest.approx(3 * (size + packets * 14) * 8 * 5e-12)


@pytest.mark.parametrize(
    ("model", "tolerance"), [("analytic", 1e-9), ("flow", 1e-9), ("packet", 0.03)]
)
def test_repeats_count_as_far_as_they_get(model, tolerance):
    settings = (
        "network.protocol=dorr",
        "network.link={loss=0.2, energy_per_bit='1 nJ'}",
        "network.host_link={loss=0, energy_per_bit='0 J'}",
        "network.packet={payload='100 B', acknowledgement='10 B'}",
    )
    found = run("Stream bytes=500kB", 2, *settings, placement=[0, 2], network=model).summary
    sent = 5000 / 0.8**4
    crossing = sent * (100 * (1 + 0.8) + 10 * (0.8**2 + 0.8**3))
    assert found["energy_j"] == pytest.approx(8e-9 * crossing, rel=tolerance)


def test_each_class_has_its_own_energy():
    links = "network.links=[{energy_per_bit='1 pJ'}, {energy_per_bit='7 pJ'}]"
    found = run("Stream bytes=1000", 2, *shaped("mesh", [3, 3]), links, placement=[0, 5]).summary
    assert found["energy_parts_j"] == pytest.approx(
        {"links, dimension 0": 2 * 8e-9, "links, dimension 1": 7 * 8e-9}
    )


def test_a_machine_without_figures_has_no_energy():
    found = run("Stream", 2).summary
    assert (found["energy_j"], found["energy_parts_j"], found["packets"]) == (None, {}, None)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("node.power={idle='9 W', active='2 W'}", "node.power.active: .* less than idle"),
        ("node.power.idle=100", "node.power.idle: 100 needs a unit"),
        ("network.link.energy_per_bit=-1 pJ", "outside the limits"),
    ],
)
def test_a_bad_figure_is_named(setting, cause):
    with pytest.raises(ForetraceError, match=cause):
        load_machine(RING, [setting])
