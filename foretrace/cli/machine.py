"""foretrace machine"""

import click

from foretrace.base import readable
from foretrace.cli.terminal import json_option, print_fields, print_json, settings_option


@click.command()
@click.argument("name", required=False, metavar="[MACHINE]")
@settings_option
@click.option("--toml", is_flag=True, help="Print the machine's file, to start your own from.")
@json_option
def machine(name: str | None, settings: tuple[str, ...], toml: bool, as_json: bool) -> None:
    """Check and describe a machine, or list the presets.

    \b
    foretrace machine hopper
    foretrace machine local --toml > mine.toml
    """
    from foretrace.replay import load_machine, preset_names

    if (not name and (toml or settings)) or (toml and (settings or as_json)):
        raise click.UsageError("--toml and --set need a MACHINE, and --toml takes no other option")
    if not name:
        presets = {preset: load_machine(preset).info() for preset in preset_names()}
        if as_json:
            print_json(presets)
        else:
            print_fields({preset: found["description"] for preset, found in presets.items()})
        return
    loaded = load_machine(name, settings)
    found = loaded.info()
    if toml:
        click.echo(loaded.text, nl=False)
    elif as_json:
        print_json(found)
    else:
        caches = [f"{cache['name']} {readable.size(cache['size'])}" for cache in found["caches"]]
        print_fields(
            {
                "name": found["name"],
                "description": found["description"],
                "topology": f"{found['topology']} {found['shape']}",
                **{key: f"{found[key]:,}" for key in ("nodes", "switches", "links", "diameter")},
                "ranks a node": found["ranks_per_node"],
                "caches": ", ".join(caches),
                "assumed": ", ".join(found["assumed"]),
            }
        )
