"""The `foretrace` command."""

import atexit
import gc
import importlib

import click

from foretrace.base.progress import watched_by
from foretrace.cli import cc
from foretrace.cli.terminal import Command, ReplayMeter

# Each is a module that defines `command`. The help lists them in this order.
_COMMANDS = (
    "record info reuse replay report compare export machine calibrate validate series "
    "extrapolate scale sweep stress demo doctor"
)


class _Commands(Command, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=[
        *(cc.cc, cc.cxx, cc.fc),
        *(importlib.import_module(f"foretrace.cli.{name}").command for name in _COMMANDS.split()),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="foretrace")
def main() -> None:
    """Record a parallel program once, then predict its runtime on other machines.

    \b
    foretrace record -o run -- mpirun -n 4 ./app
    foretrace replay run -m hopper
    """
    # Most objects come from imports and live until exit, so garbage collection only costs time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    click.get_current_context().with_resource(watched_by(ReplayMeter()))
