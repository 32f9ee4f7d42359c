from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

_Table: TypeAlias = dict[str, Any]
_Pair: TypeAlias = tuple[float, float]
_Rules: TypeAlias = Callable[[str, int], list[tuple[float, str]]]

COLLECTIVES: list[str]

class OpFile:
    obstacles: list[str]
    is_switched: bool
    recorded_by_all_s: float
    def __init__(self, path: str, /) -> None: ...
    def summary(self) -> dict[str, Any]: ...
    def traffic(self) -> _Table: ...
    def regions(self) -> list[tuple[str, int, float, float]]: ...
    def regions_of_calls(self) -> tuple[list[str], Any]: ...

class Selection:
    def __init__(self, whole: OpFile | None, window: _Pair | None, region: str) -> None: ...

def import_otf2(anchor: str, selection: Selection, op_file: str, /) -> None: ...
def import_dumpi(
    files: list[str], is_text: bool, selection: Selection, op_file: str, /
) -> None: ...
def export(ops: OpFile, form: str, rules: _Rules, nodes: list[int], path: str, /) -> list[str]: ...
def build_profile(traces: list[list[str]], line_bytes: int, path: str, /) -> None: ...
def simulate_misses(traces: list[str], lines: int, ways: int, line_bytes: int, /) -> int: ...
def hit_probability(distance: int, lines: int, ways: int, /) -> float: ...
def reuse_distances(lines: Sequence[int], /) -> list[int]: ...

class Profile:
    def __init__(self, path: str, /) -> None: ...
    def blocks(self) -> _Table: ...
    def reuse(self) -> _Table: ...
    def intervals(self) -> _Table: ...
    def untraced(self) -> int: ...
    def sites(self) -> list[str]: ...
    def distinct_lines(self) -> int: ...

class ComputeHost:
    def __init__(
        self,
        caches: list[tuple[int, int, int, _Pair]],
        memory: _Pair,
        operation: _Pair,
        division: _Pair,
        latency_bound: bool,
        profile: Profile,
        ranks_on_node: list[int],
        /,
    ) -> None: ...

class Retiming:
    measured_s: float
    unmatched_s: float
    explained_s: float
    most_threads_on_node: int

def retime(
    ops: OpFile, target: ComputeHost, source: ComputeHost | None, callees: dict[str, str]
) -> Retiming: ...

class Topology:
    nodes: int
    switches: int
    cables: int
    diameter: int
    link_classes: int
    def route(self, source: int, destination: int, /) -> list[int]: ...

def make_topology(name: str, shape: list[int], nodes_per_switch: int, /) -> Topology: ...

class Fabric:
    def __init__(
        self,
        topology: Topology,
        by_class: list[_Pair],
        host: _Pair,
        shared_memory: _Pair,
        node_of_rank: list[int],
        /,
    ) -> None: ...

def algorithms() -> dict[str, list[str]]: ...

class Schedule:
    def __init__(
        self, operation: str, algorithm: str, node_of_rank: list[int], first_side: int, /
    ) -> None: ...
    def rounds(
        self, rank: int, root: int, block: int, sizes: list[tuple[bool, int, int, int]], /
    ) -> list[Any]: ...

class MpiCosts:
    def __init__(
        self,
        overheads: list[tuple[int, float, float]],
        eager_limit: int,
        progress_in_call: bool,
        compute_scale: float,
        gpu_scale: float,
        rules: _Rules,
        /,
    ) -> None: ...

class Outcome:
    def totals(self) -> dict[str, Any]: ...
    def stream_times(self) -> _Table: ...
    def transfers(self) -> _Table: ...

def replay(
    ops: OpFile,
    retiming: Retiming | None,
    costs: MpiCosts,
    fabric: Fabric,
    network: str,
    logs: bool,
) -> Outcome: ...
