"""Runs one placed job through the native core, on any machine."""

from dataclasses import dataclass

from foretrace.replay import _native
from foretrace.replay.machine import native
from foretrace.replay.machine.load import Machine
from foretrace.replay.motifs.motifs import Motifs
from foretrace.replay.sources.trace import Trace


@dataclass(frozen=True)
class Replayer:
    job: Trace | Motifs
    node_of_rank: list[int]
    network: str
    seed: int

    def run(
        self,
        machine: Machine,
        retiming: _native.Retiming | None,
        logs: bool = False,
        usage: _native.Usage | None = None,
    ) -> tuple[_native.Outcome, _native.Fabric]:
        costs = native.mpi_costs(machine)
        fabric = native.fabric(machine, self.node_of_rank, self.seed)
        outcome = _native.replay(self.job.ops, retiming, costs, fabric, self.network, logs, usage)
        return outcome, fabric
