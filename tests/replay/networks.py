"""Random networks, each beside a networkx graph that is built from its definition."""

import itertools
import math
from dataclasses import dataclass

import networkx as nx
from hypothesis import strategies as st

from foretrace import load_machine, open_motifs, predict
from tests.replay.conftest import RING


@dataclass(frozen=True)
class Drawn:
    settings: tuple[str, ...]
    graph: nx.Graph | None = None
    """Of its switches; None where they may be wired in many ways, or routes are not shortest."""
    is_given: bool = False

    def machine(self, *settings):
        graph = self.graph if self.is_given else None
        return load_machine(RING, [*self.settings, *settings], graph=graph)


def shaped(topology, shape, *settings):
    return (f"network.topology={topology}", f"network.shape={shape!r}", *settings)


def run(lines, ranks, *settings, **options):
    """On the ring, with 1000 ns a hop and 1 ns a byte."""
    options = {"keep_transfers": True, "keep_links": True} | options
    return predict(open_motifs(lines, ranks), load_machine(RING, settings), **options)


def _routing(*names):
    return st.sampled_from([f"network.routing={name}" for name in names])


@st.composite
def grids(draw):
    topology = draw(st.sampled_from(["torus", "mesh", "hyperx"]))
    shape = [*draw(st.lists(st.integers(1, 4), max_size=2)), draw(st.integers(2, 5))]
    parallel = [draw(st.integers(1, 2)) for _ in shape]
    graph = nx.MultiGraph()
    places = [place[::-1] for place in itertools.product(*map(range, shape[::-1]))]
    for (one, here), (other, there) in itertools.combinations(enumerate(places), 2):
        axis, *more = [axis for axis in range(len(shape)) if here[axis] != there[axis]]
        apart = abs(here[axis] - there[axis])
        wraps = topology == "torus" and apart == shape[axis] - 1
        if not more and (apart == 1 or wraps or topology == "hyperx"):
            graph.add_edges_from([(one, other)] * parallel[axis])
    settings = (
        f"network.parallel_links={parallel}",
        f"network.nodes_per_switch={draw(st.integers(1, 2))}",
        draw(_routing("deterministic", "hashed", "adaptive")),
    )
    return Drawn(shaped(topology, shape, *settings), graph)


@st.composite
def fat_trees(draw):
    """A switch is its level, its subtree, and the uplinks that lead to it from a leaf."""
    levels = draw(st.lists(st.tuples(st.integers(2, 3), st.integers(1, 3)), min_size=1, max_size=3))
    down, up = [ports for ports, _ in levels], [ports for _, ports in levels[:-1]]
    graph = nx.Graph()
    graph.add_nodes_from((0, leaf, ()) for leaf in range(math.prod(down[1:])))
    for level, ports in enumerate(up):
        for switch, port in itertools.product([s for s in graph if s[0] == level], range(ports)):
            graph.add_edge(switch, (level + 1, switch[1] // down[level + 1], (port, *switch[2])))
    shape = "".join(f"{d},{u}:" for d, u in levels[:-1]) + str(down[-1])
    routing = draw(_routing("destination-mod-k", "ecmp", "adaptive"))
    numbered = nx.convert_node_labels_to_integers(graph, ordering="sorted")
    return Drawn(shaped("fattree", shape, routing), numbered)


@st.composite
def dragonflies(draw):
    p, a, spines, h = (draw(st.integers(1, most)) for most in (2, 3, 2, 2))
    is_plus = draw(st.booleans())
    groups = draw(st.integers(1 if p * a > 1 else 2, (spines if is_plus else a) * h + 1))
    shape = (
        ("dragonfly+", [p, a, spines, h, groups]) if is_plus else ("dragonfly", [p, a, h, groups])
    )
    return Drawn(shaped(*shape, draw(_routing("minimal", "valiant", "ugal"))))


@st.composite
def graphs(draw):
    count, seed = draw(st.integers(4, 12)), draw(st.integers(0, 1000))
    graph = nx.connected_watts_strogatz_graph(count, 4, 0.5, seed=seed)
    return Drawn((draw(_routing("deterministic", "ecmp", "adaptive")),), graph, is_given=True)


@st.composite
def boxes(draw):
    shape = [draw(st.integers(least, 3)) for least in (2, 1, 1, 1)]
    return Drawn(shaped("haec-box", shape))


networks = st.one_of(grids(), fat_trees(), dragonflies(), graphs(), boxes())
