"""The options and argument types that several commands share."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from foretrace import replay


class _NameOrFile(click.types.StringParamType):
    def __init__(self, names: Callable[[], Iterable[str]] = tuple) -> None:
        self.names = names

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # An empty value, as from a script's unset variable, must not count as an omitted option.
        if value == "":
            self.fail("is empty", param, ctx)
        return super().convert(value, param, ctx)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[Any]:
        from click.shell_completion import CompletionItem

        names = [CompletionItem(name) for name in self.names() if name.startswith(incomplete)]
        return names or [CompletionItem(incomplete, type="file")]


class ModelChoice(click.Choice[str]):
    """A choice among the model names that foretrace.replay lists in `table`."""

    def __init__(self, table: str) -> None:
        self.table, self.case_sensitive = table, False

    @property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        return tuple(getattr(replay, self.table))


MACHINE = _NameOrFile(lambda: replay.preset_names())
PLACEMENT = _NameOrFile(lambda: replay.PLACEMENTS)
WORD = _NameOrFile()
PATH = click.Path(path_type=Path, readable=False)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help='Override a key of the machine, such as network.link.latency="2 us".',
)
source = click.option(
    "--source",
    type=MACHINE,
    metavar="MACHINE",
    help="The machine on which the trace was recorded.  [default: an -m machine that was "
    "calibrated on the recording's host]",
)
mpi = click.option(
    "--mpi",
    metavar="NAME",
    help="The MPI library: openmpi, mpich, abi, or the path of an mpicc.  [default: inferred]",
)
network = click.option(
    "--network",
    type=ModelChoice("NETWORK_MODELS"),
    default="flow",
    help="The network model: flow (the default) shares link bandwidth fairly, analytic ignores "
    "contention, and packet simulates packets and buffers.",
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler, not locally."
)
measured = click.option(
    "--measured",
    type=PATH,
    metavar="FILE",
    help="A table of real runs that correct the predictions.",
)
effort = click.option(
    "--effort",
    type=click.Choice(["auto", "brief", "full"], case_sensitive=False),
    default="auto",
    help="How much to explain: brief skips the sensitivity analysis, and auto (the default) skips "
    "it for large runs.",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    default=0,
    metavar="N",
    help="The seed for all random choices.",
)

Window = tuple[float, float | None]
Function = TypeVar("Function", bound=Callable[..., None])


def machine(purpose: str, **more: Any) -> Callable[[Function], Function]:
    """Returns the -m option, with `purpose` as its help text."""
    name = "machines" if more.get("multiple") else "machine"
    return click.option(
        "-m", "--machine", name, type=MACHINE, metavar="MACHINE", help=purpose, **more
    )


def optional_machine(name: str | None, keys: Sequence[str]) -> "replay.Machine | None":
    """Loads the -m machine with its --set overrides. Returns None if -m was not given."""

    if keys and not name:
        raise click.UsageError("--set needs a machine: add -m MACHINE")
    return replay.load_machine(name, keys) if name else None


def _prices(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float]:
    found = {}
    for name, _, text in (each.rpartition("=") for each in texts):
        try:
            price = float(text)
        except ValueError:
            price = math.nan
        if not 0 <= price < 1e12 or name in found:
            raise click.BadParameter("give each machine one number, such as lumi=0.5")
        found[name] = price
    return found


prices = click.option(
    "--price",
    "prices",
    multiple=True,
    metavar="[MACHINE=]PRICE",
    callback=_prices,
    help="The price of a node-hour.",
)


def _window(_context: click.Context, _option: click.Parameter, text: str | None) -> Window | None:

    try:
        return None if text is None else replay.parse_window(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def selection(command: Function) -> Function:
    """Adds --window and --region, which select a part of a recorded run, to a command."""
    window = click.option(
        "--window",
        metavar="FROM:TO",
        callback=_window,
        help="Use only this time range of the recorded run, such as 2s:10s, or 2s: for all after "
        "2 s.",
    )
    region = click.option("--region", metavar="NAME", help="Use only the time inside this region.")
    return window(region(command))
