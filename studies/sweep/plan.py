"""The schema of a sweep file, and its expansion into points. A point is one prediction."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from foretrace.replay import (
    NETWORK_MODELS,
    PLACEMENTS,
    Count,
    JobName,
    KeyFaultError,
    Named,
    Table,
    Text,
    load_machine,
    preset_names,
)
from foretrace.studies.prices import Prices, check_priced
from foretrace.studies.sweep.point import MachineText, Point

VERSION = 1
_MOST_POINTS = 100_000
if TYPE_CHECKING:
    Placement = str
    NetworkModel = str
else:
    Placement, NetworkModel = Literal[*PLACEMENTS], Literal[*NETWORK_MODELS]
Price = Annotated[float, Field(ge=0, le=1e15)]


def flat_keys(table: Any) -> Any:
    """Flattens nested tables into dotted keys, so that quoted and unquoted TOML keys agree."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = flat_keys(value) if isinstance(value, dict) else None
        flat |= {key: value} if inner is None else {f"{key}.{k}": v for k, v in inner.items()}
    return flat


def as_toml(value: Any) -> str:
    """Formats a value as inline TOML, as --set takes it."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(k)}={as_toml(v)}' for k, v in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


Settings = Annotated[dict[str, Any], BeforeValidator(flat_keys)]


class JobKeys(Table):
    """One job of a sweep file: a path, or motifs."""

    name: Text = ""
    path: Text = ""
    motifs: list[Text] = []
    ranks: Count | None = None

    @property
    def job_name(self) -> JobName:
        path = Path(self.path).absolute() if self.path else None
        return JobName(path, tuple(self.motifs), self.ranks)

    @property
    def takes_ranks(self) -> bool:
        return "ranks" in self.job_name.kind.options

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.path) == bool(self.motifs) or (self.ranks and not self.takes_ranks):
            raise KeyFaultError(
                "path", "give either a trace or workload path, or motifs with ranks"
            )
        return self


class MachineKeys(Table):
    """One machine of a sweep file: a preset or a file in `base`, with overrides in `set`."""

    base: Text
    name: Text = ""
    set: Settings = {}
    ranks: Count | None = None
    price: Price | None = None


class Cost(Table):
    """The price of each part of a machine, from which a design's cost is computed."""

    switch: Price = 1.0
    cable: Price = 0.02
    node: Price = 0.0

    def note(self) -> str:
        return (
            f"The network cost counts {self.switch:g} for each switch, {self.cable:g} for each "
            f"cable and {self.node:g} for each node of the whole machine, however little of it the "
            "job uses. It is for designing networks, and is not the price of the run."
        )


def machine_keys(given: Any) -> Any:
    """Expands a machine that is given as a plain name into a table."""
    return {"base": given} if isinstance(given, str) else given


def _read(machine: str) -> MachineText:
    """Reads a machine's text in the parent process, so that workers need no access to its file."""
    loaded = load_machine(machine)
    is_preset = not Path(machine).exists() or machine.lower() in preset_names()
    return MachineText(loaded.text, loaded.origin if is_preset else str(Path(machine).absolute()))


class SweepFile(Table):
    """The validated content of a sweep file."""

    version: Annotated[int, Field(ge=1)] = VERSION
    jobs: Annotated[list[JobKeys], Field(min_length=1)]
    machines: Annotated[
        list[Annotated[MachineKeys, BeforeValidator(machine_keys)]], Field(min_length=1)
    ]
    set: Settings = {}
    vary: Annotated[
        dict[str, Annotated[list[Any], Field(min_length=1)]], BeforeValidator(flat_keys)
    ] = {}
    placements: list[Annotated[Placement, Named]] = []
    seeds: Annotated[int, Field(ge=1, le=_MOST_POINTS)] = 1
    network: Annotated[NetworkModel, Named] = "flow"
    source: Text = ""
    cost: Cost = Cost.model_construct()
    price: Price | None = None

    def _names(self) -> tuple[list[str], list[str]]:
        return (
            [job.name or Path(job.path).name or "; ".join(job.motifs) for job in self.jobs],
            [each.name or Path(each.base).name for each in self.machines],
        )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        axes: dict[str, Sequence[str]] = {
            "placements": self.placements,
            **dict(zip(("jobs", "machines"), self._names(), strict=True)),
        }
        axes |= {f"vary.{key}": [*map(as_toml, values)] for key, values in self.vary.items()}
        for key, values in axes.items():
            if len(frozenset(values)) < len(values):
                raise KeyFaultError(key, "has two of one name or value; each must be unique")
        count = self.seeds * math.prod(len(each) or 1 for each in axes.values())
        if count > _MOST_POINTS:
            raise KeyFaultError("seeds", f"{count:,} points are over the limit of {_MOST_POINTS:,}")
        for each in self.machines:
            uses = Counter([*self.set, *each.set, *self.vary])
            if twice := [key for key, times in uses.items() if times > 1]:
                raise KeyFaultError(
                    "set", f"{twice[0]} may be in only one of `set`, a machine's `set`, and `vary`"
                )
            if each.ranks and not any(job.motifs for job in self.jobs):
                raise KeyFaultError("machines", "`ranks` applies to motifs, but no job has motifs")
        lacks_ranks = any(job.motifs and not job.ranks for job in self.jobs)
        if lacks_ranks and not all(each.ranks for each in self.machines):
            raise KeyFaultError("jobs", "motifs need `ranks`, in their job or in every machine")
        return self

    def prices(self, given: Prices) -> Prices:
        """Returns the file's prices of a node-hour, with those of --price in their place.

        A machine file may be named without its ".toml".
        """
        names = self._names()[1]
        own = {name: each.price for name, each in zip(names, self.machines, strict=True)}
        spelled = {name.removesuffix(".toml"): name for name in names} | {n: n for n in names}
        given = {spelled.get(name, name): price for name, price in given.items()}
        check_priced(given, names)
        merged = {"": self.price, **own, **given}
        return {name: price for name, price in merged.items() if price is not None}

    def node_kinds(self) -> dict[str, int]:
        """Returns a number for each machine, which is the same for machines with the same node.

        Two presets are two real machines, so they never get the same number.
        """
        nodes = [
            (
                each.base.lower() if each.base.lower() in preset_names() else None,
                load_machine(each.base).spec.node,
                {key: value for key, value in each.set.items() if key.startswith("node.")},
            )
            for each in self.machines
        ]
        return dict(zip(self._names()[1], map(nodes.index, nodes), strict=True))

    def points(self, arg: tuple[str, ...] = ()) -> Iterator[Point]:
        """Yields every point of the sweep. `arg` holds the --arg values for a skeleton."""
        job_names, machine_names = self._names()
        loaded = [_read(each.base) for each in self.machines]
        source = _read(self.source) if self.source else None
        placements: list[str | None] = [*self.placements] or [None]
        grid = itertools.product(
            zip(self.jobs, job_names, strict=True),
            zip(self.machines, machine_names, loaded, strict=True),
            itertools.product(*self.vary.values()),
            placements,
            range(self.seeds),
        )
        for (job, job_name), (keys, name, machine), values, placement, seed in grid:
            varied = dict(zip(self.vary, values, strict=True))
            settings = [*self.set.items(), *keys.set.items(), *varied.items()]
            ranks = (keys.ranks or job.ranks) if job.takes_ranks else None
            labels = {
                key: v if isinstance(v, str | int | float) else as_toml(v)
                for key, v in varied.items()
            }
            yield Point(
                replace(job.job_name, ranks=ranks, arg=arg),
                machine,
                source,
                tuple(f"{key}={as_toml(value)}" for key, value in settings),
                self.network,
                placement,
                seed,
                {"job": job_name, "machine": name, **labels},
            )
