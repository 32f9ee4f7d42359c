"""Networks with 10 GB/s and 500 ns on each link, as Foretrace and as SimGrid describe them."""

import math
import random
from dataclasses import dataclass
from pathlib import Path

_MACHINE = """
[network]
{}
link = {{ latency = "500 ns", bandwidth = "10 GB/s" }}

[mpi]
eager_limit = "64 KiB"
collectives.allreduce = "recursive-doubling"
"""
_PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="all" prefix="n" suffix="" radical="0-{}" speed="1Gf" bw="10GBps" lat="500ns"
           sharing_policy="SPLITDUPLEX" topology="{}" topo_parameters="{}"/>
</platform>
"""


@dataclass(frozen=True)
class Shape:
    topology: str
    sizes: tuple[int, int, int]
    """A torus's dimensions, or the ports down on each level of a full fat tree."""

    @property
    def nodes(self) -> int:
        return math.prod(self.sizes)

    def write(self, folder: Path, *, shuffled: bool = False) -> None:
        """As `machine.toml` and `placement`, and as `platform.xml` and `hosts`."""
        x, y, z = self.sizes
        if self.topology == "torus":
            # SimGrid's torus has no link between a node and its switch.
            ours = f"topology = 'torus'\nshape = [{x}, {y}, {z}]\n"
            ours += "host_link = { latency = '0 ns', bandwidth = '1000 PB/s' }"
            theirs = ("TORUS", f"{x},{y},{z}")
        else:
            ours = f"topology = 'fattree'\nshape = '{x},{x}:{y},{y}:{z}'"
            theirs = ("FAT_TREE", f"3;{x},{y},{z};1,{x},{y};1,1,1")
        nodes = list(range(self.nodes))
        if shuffled:
            random.Random(0).shuffle(nodes)
        (folder / "machine.toml").write_text(_MACHINE.format(ours))
        (folder / "placement").write_text("".join(f"{node}\n" for node in nodes))
        (folder / "platform.xml").write_text(_PLATFORM.format(self.nodes - 1, *theirs))
        (folder / "hosts").write_text("".join(f"n{node}\n" for node in nodes))
