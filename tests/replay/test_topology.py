"""The native routers, against networkx's graphs."""

import itertools
import math
from collections import Counter

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foretrace.replay import _native


def _check_against(topology, graph, switch_of_node):
    """Routes are as short as can be, and each link id always joins the same two switches."""
    distances = dict(nx.all_pairs_shortest_path_length(graph))
    assert (topology.switches, topology.cables) == (len(graph), graph.number_of_edges())
    assert topology.nodes == len(switch_of_node)
    places, longest = {}, 0
    for (source, start), (target, goal) in itertools.product(enumerate(switch_of_node), repeat=2):
        route = topology.route(source, target)
        assert len(route) == distances[start][goal]
        longest = max(longest, len(route))
        if route:
            assert places.setdefault(("from", route[0]), start) == start
            assert places.setdefault(("to", route[-1]), goal) == goal
    assert topology.diameter == longest
    return places


@given(st.lists(st.integers(1, 5), min_size=1, max_size=3), st.integers(1, 2), st.booleans())
def test_tori_and_meshes(shape, per_switch, wraps):
    graph = nx.grid_graph(shape, periodic=wraps)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    topology = _native.make_topology("torus" if wraps else "mesh", shape, per_switch)
    places = _check_against(
        topology, graph, [each for each in sorted(graph) for _ in range(per_switch)]
    )
    for target in range(topology.nodes):
        for link, following in itertools.pairwise(topology.route(topology.nodes // 2, target)):
            assert places["to", link] == places["from", following]


def _fat_tree_graph(down, up):
    """A switch is its level, its subtree, and the uplinks that lead to it from a leaf."""
    graph = nx.Graph()
    graph.add_nodes_from((0, leaf, ()) for leaf in range(math.prod(down[1:])))
    for level, ports in enumerate(up):
        for switch in [each for each in graph if each[0] == level]:
            for port in range(ports):
                graph.add_edge(
                    switch, (level + 1, switch[1] // down[level + 1], (*switch[2], port))
                )
    return graph


@given(st.lists(st.tuples(st.integers(2, 4), st.integers(1, 3)), min_size=1, max_size=3))
def test_fat_trees(levels):
    down, up = [ports for ports, _ in levels], [ports for _, ports in levels[:-1]]
    topology = _native.make_topology("fattree", list(itertools.chain(*levels))[:-1], 1)
    leaves = [(0, node // down[0], ()) for node in range(math.prod(down))]
    _check_against(topology, _fat_tree_graph(down, up), leaves)


@pytest.mark.parametrize(
    ("shape", "load"), [([18, 18, 4], 1), ([24, 12, 4], 2), ([4, 4, 4, 4, 4], 1)]
)
def test_a_shift_loads_a_fat_tree_evenly(shape, load):
    topology = _native.make_topology("fattree", shape, 1)
    routes = (
        topology.route(node, (node + topology.nodes // 2) % topology.nodes)
        for node in range(topology.nodes)
    )
    assert set(Counter(itertools.chain(*routes)).values()) == {load}
