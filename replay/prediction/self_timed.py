"""A kind of job that times its own compute on each machine, as an extrapolation does."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Self

from foretrace.replay import _native
from foretrace.replay.jobs.synthetic import SyntheticJob
from foretrace.replay.machine.load import Machine

if TYPE_CHECKING:
    from foretrace.replay.prediction.compute import Compute
    from foretrace.replay.prediction.scenario import Scenario


class SelfTimed(SyntheticJob):
    """`prepared` sets the attributes below, and must come before the other methods."""

    anchor: "Scenario"
    """One of the job's recordings on the machine. Its compute has the errors that the job's has."""
    unapplied: float
    """The factor on compute, if all of it differed from the model as the anchor's does."""
    compute_error: float
    traffic_error: float
    """The logarithmic errors of the fit, for compute and for communication."""

    @abstractmethod
    def prepared(
        self, machine: Machine, node_of_rank: list[int], model: str | None, source: Machine | None
    ) -> tuple[Self, "Compute"]:
        """Returns the job for this machine and its variants, and its compute on the machine."""

    @abstractmethod
    def compute_inputs(self, machine: Machine, node_of_rank: list[int]) -> object:
        """Returns all that the compute times take from the machine and the placement."""

    @abstractmethod
    def retiming(
        self, machine: Machine, node_of_rank: list[int], *, is_rough: bool = False
    ) -> _native.Retiming: ...
