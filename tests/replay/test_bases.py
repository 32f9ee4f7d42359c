"""NODE+NETWORK, `base`, and the MPI library's typical values."""

import pytest

from foretrace import ForetraceError, load_machine, open_motifs, predict
from foretrace.replay import variant_text
from tests import shell
from tests.replay.conftest import RING


@pytest.fixture
def written(tmp_path):
    def load(text, *settings):
        (tmp_path / "mine.toml").write_text(text)
        return load_machine(tmp_path / "mine.toml", settings)

    return load


@pytest.mark.parametrize(
    ("node", "network"), [("genoa", "slingshot"), ("Archer2", RING), (RING, "cori")]
)
def test_a_node_joins_another_machines_network_and_mpi(node, network):
    joined, first, second = (
        load_machine(str(each)).spec for each in (f"{node}+{network}", node, network)
    )
    assert (joined.node, joined.network, joined.mpi) == (first.node, second.network, second.mpi)
    assert set(joined.assumed) == {key for key in first.assumed if key.startswith("node")} | {
        key for key in second.assumed if not key.startswith("node")
    }


def test_a_file_with_a_plus_in_its_name_is_that_file(tmp_path):
    (tmp_path / "a+b.toml").write_text(RING.read_text())
    assert load_machine(str(tmp_path / "a+b.toml")).spec == load_machine(RING).spec


def test_a_file_starts_from_presets_and_changes_single_keys(written):
    text = 'base = "genoa+slingshot"\nnode.memory.latency = "90 ns"\nnetwork.link.latency = "1 us"'
    mine = written(text)
    settings = ["node.memory.latency=90 ns", "network.link.latency=1 us"]
    same = load_machine("genoa+slingshot", settings).spec
    assert (mine.name, mine.spec.node, mine.spec.network) == ("mine", same.node, same.network)
    assert set(same.assumed) - set(mine.spec.assumed) == {
        "node.memory.latency",
        "network.link.latency",
    }


def test_a_new_topology_replaces_the_whole_network(written):
    mine = written('base = "cori"\n[network]\ntopology = "mesh"\nshape = [4]').spec
    assert (mine.network.links, mine.network.routing, mine.mpi.library) == ([], "", "cray7")
    assert not [key for key in mine.assumed if key.startswith("network")]


def test_a_node_alone_can_have_a_base(written):
    mine = written(RING.read_text().replace("ranks = 1", 'base = "grace"')).spec
    assert (mine.node, mine.mpi) == (load_machine("grace").spec.node, load_machine(RING).spec.mpi)


def test_typical_values_follow_the_library_and_count_as_assumed(written):
    text = RING.read_text() + "typical = true\n"
    mpich, openmpi = (written(text, f"mpi.library={name}").spec for name in ("MPICH", "Open MPI"))
    assert (mpich.mpi.inside_node.eager_limit, openmpi.mpi.inside_node.eager_limit) == (16384, 4096)
    assert (mpich.mpi.eager_limit, mpich.mpi.progress) == (65536, "in-call")
    assert "mpi.progress" in mpich.assumed
    assert "mpi.eager_limit" not in mpich.assumed
    assert load_machine(RING).spec.mpi.progress == "async"


def test_setting_a_key_of_a_preset_reaches_messages_inside_nodes_too():
    inside = load_machine(
        "lumi", ["mpi.eager_limit=1 KiB", "mpi.overhead=1 us"]
    ).spec.mpi.inside_node
    assert (inside.eager_limit, inside.overhead.pieces[0].at_start_s) == (1024, 1e-6)
    assert inside.receive_overhead is None


@pytest.mark.parametrize("name", ["fritz", "genoa+lumi"])
def test_a_variant_keeps_its_base(written, name):
    settings = ["node.caches.L2.size=4 MiB", "mpi.library=mvapich", "mpi.eager_limit=2 KiB"]
    machine = load_machine(name, settings)
    text = variant_text(machine)
    assert "base = " in text
    again = written(text).spec
    assert (again.node, again.network, again.mpi) == (
        machine.spec.node,
        machine.spec.network,
        machine.spec.mpi,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('\nbase = "genua"', "mine.toml:2: base: 'genua' is not a preset"),
        ("base = 3", "mine.toml:1: base: '3' is not a preset"),
        ('base = "genoa+lumi+cori"', "or two as NODE\\+NETWORK"),
        ('[node]\nbase = "genoa+lumi"', "mine.toml:2: node.base: "),
        ('base = "lumi"\nnode = 5', "node: .*a table"),
        ('base = "lumi"\nassumed = "mpi"', "assumed: .*a list"),
        ('base = "lumi"\nmpi.library = "hpe"', "mpi.library"),
        ('base = "lumi"\nassumed = 3\nspread = 3\nnode.base = "genoa"', "assumed: .*a list"),
    ],
)
def test_a_wrong_base_is_refused_with_its_place(written, text, cause):
    with pytest.raises(ForetraceError, match=cause):
        written(text)


def test_a_wrong_join_is_refused():
    assert "slingshoot: no such file" in shell.refusal("machine", "genoa+slingshoot")
    assert "NODE+NETWORK" in shell.refusal("machine", "genoa+")


def test_a_joined_node_keeps_the_networks_nics_and_gets_a_wider_range():
    joined, preset = load_machine("rome-2s+archer2"), load_machine("archer2")
    assert joined.spec.node.nics == preset.spec.node.nics == 2
    wide, narrow = (predict(open_motifs("Allreduce", 256), m).summary for m in (joined, preset))
    assert wide["high_s"] / wide["low_s"] > 1.5 * narrow["high_s"] / narrow["low_s"]
