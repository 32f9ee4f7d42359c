"""Open-loop traffic on a square mesh or torus, in BookSim2 and in the packet model.

A cycle is a nanosecond and a flit a byte. BookSim's routers take three cycles and its channels one,
so a hop takes four. A packet also crosses one router and two channels more than it has hops, which
the two host links share. A rank's message to itself crosses that one router.
"""

import math
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks import open_loop
from foretrace import load_machine

_CONFIGURATION = """
topology = {topology}; k = {side}; n = 2; use_noc_latency = 0; routing_function = {routing};
num_vcs = {channels}; sw_allocator = {allocator}; vc_allocator = {allocator};
vc_buf_size = 8; wait_for_tail_credit = 0;
routing_delay = 0; vc_alloc_delay = 1; sw_alloc_delay = 1; st_final_delay = 1; credit_delay = 2;
traffic = {traffic}; packet_size = 1; injection_rate = {load:.5f};
sim_type = latency; sample_period = 2000; warmup_periods = 1; max_samples = 5;
"""
_MACHINE = """
[node]
shared_memory.latency = "6 ns"

[network]
topology = "{topology}"
shape = [{side}, {side}]
routing = "hashed"
link = {{ latency = "4 ns", bandwidth = "1 GB/s" }}
host_link.latency = "2.5 ns"
packet = {{ payload = "1 B", buffer = "8 B", virtual_channels = {channels}, queueing = "fifo" }}
"""
_CYCLES = 12_000


@dataclass(frozen=True)
class Case:
    topology: str
    traffic: str
    channels: int
    allocator: str = "wavefront"
    """BookSim's. Like our switch, it leaves no port idle that a free input has a packet for."""
    side: int = 8

    def machine_text(self) -> str:
        return _MACHINE.format(**vars(self))

    def configuration(self, load: float) -> str:
        # Its balanced routing chooses channels as ours does.
        routing = "dim_order_bal" if self.topology == "torus" else "dim_order"
        return _CONFIGURATION.format(**vars(self), routing=routing, load=load)

    def in_booksim(self, program: Path, load: float) -> float:
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(self.configuration(load))
            file.flush()
            text = subprocess.run([program, file.name], capture_output=True, text=True).stdout
        if "unstable" in text:
            return math.inf
        return float(re.findall(r"Packet latency average = (\S+)", text)[-1])

    def in_foretrace(self, load: float) -> float:
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(self.machine_text())
            file.flush()
            machine = load_machine(file.name)
        return open_loop.latency(machine, self.traffic, _CYCLES, load)
