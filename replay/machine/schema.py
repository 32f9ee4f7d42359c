"""A machine file's keys; its tables have files of their own. A key left out is free."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from foretrace.replay.machine.mpi import Mpi
from foretrace.replay.machine.network import Network
from foretrace.replay.machine.node import Node
from foretrace.replay.machine.storage import Storage
from foretrace.replay.machine.tables import Table, Text

VERSION = 1


class MachineFile(Table):
    version: Annotated[int, Field(ge=1, le=VERSION)] = VERSION
    name: Text = ""
    description: Text = ""
    assumed: list[Text] = []
    warnings: Annotated[list[Text], Field(max_length=64)] = []
    spread: dict[str, Annotated[float, Field(ge=0, le=100)]] = {}
    node: Node = Node.model_construct()
    network: Network = Network.model_construct(topology="mesh", shape=[1])
    mpi: Mpi = Mpi.model_construct()
    storage: Storage = Storage.model_construct()

    @model_validator(mode="after")
    def _has_its_storage_nodes(self) -> Self:
        if self.storage.model_fields_set:
            self.storage.among(self.network.build().nodes)
        return self
