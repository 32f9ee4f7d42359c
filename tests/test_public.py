"""What programs and scripts rely on stays: names, arguments, flags, keys and columns.

The JSON of the commands that run programs is checked where tests/studies runs them.
"""

import inspect

import click
import pytest

import foretrace
import foretrace.skeleton
from foretrace.cli.main import main
from foretrace.replay import _native, preset_names
from foretrace.replay.machine.faults import dotted, tables_of
from foretrace.replay.machine.schema import MachineFile
from foretrace.studies.sweep.plan import SweepFile
from tests import public, shell
from tests.replay.conftest import RING

MEMBERS = {
    "Trace": ["info", "table", "table_names", "accesses"],
    "Machine": ["info"],
    "Result": ["table", "table_names", "save"],
}


def _described(name, thing):
    if not inspect.isroutine(thing):
        return name
    parameters = inspect.signature(thing).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return f"{name}{bare}"


def test_python_names_and_arguments():
    found = [_described(name, getattr(foretrace, name)) for name in foretrace.__all__]
    found += [
        _described(f"{kind}.{name}", getattr(getattr(foretrace, kind), name))
        for kind, names in MEMBERS.items()
        for name in names
    ]
    public.check("foretrace", found)


def test_a_skeletons_names_and_arguments():
    found = []
    for name in foretrace.skeleton.__all__:
        found.append(_described(name, thing := getattr(foretrace.skeleton, name)))
        members = vars(thing) if inspect.isclass(thing) else ()
        found += [_described(f"{name}.{m}", getattr(thing, m)) for m in members if m[0] != "_"]
    public.check("foretrace.skeleton", found)


def test_commands_and_flags():
    def described(option):
        choices = "|".join(getattr(option.type, "choices", ["VALUE"]))
        return "/".join(option.opts) + ("" if option.is_flag else f" {choices}")

    public.check("command", main.commands)
    for name, command in main.commands.items():
        options = [each for each in command.params if isinstance(each, click.Option)]
        public.check(f"foretrace {name}", map(described, options))


@pytest.mark.parametrize(("part", "root"), [("machine", MachineFile), ("sweep", SweepFile)])
def test_the_keys_of_a_file(part, root):
    tables = {}
    for path, table in tables_of(root):
        tables.setdefault(table, []).append(dotted(path) or "the file")
    found = [f"{paths[0]} has {key}" for kind, paths in tables.items() for key in kind.model_fields]
    public.check(f"{part} file", found)


def test_the_names_of_presets_motifs_and_algorithms():
    public.check("preset", preset_names())
    public.check("motif", (f"{name} {keys}" for name, keys in _native.MOTIFS.items()))
    algorithms = _native.algorithms().items()
    public.check("collective", (f"{kind} {name}" for kind, names in algorithms for name in names))


def test_json_keys(stencil_recording, tmp_path):
    run, jobs = stencil_recording, shell.SAMPLES / "workloads/neighbours.txt"
    spread = ["-m", "hopper", "--set", "node.ranks=1", "--set", "network.link.latency=1 ms"]
    dragonfly = ["slingshot", "--set", "network.shape=[2, 4, 2, 9]"]
    groups = [["--by", by] for by in ("rank", "function", "loop", "block")]
    calls = {
        "info": [[run]],
        "reuse": [[run, "--cache", "32K:8:64", "-m", "genoa", *by] for by in groups],
        "replay": [[run, *spread, "--explain"], [jobs, "-m", RING]],
        "machine": [["hopper"], ["isambard"], [*dragonfly, "--throughput", "uniform"]],
        "sweep": [[jobs, "-m", RING, "-o", tmp_path]],
        "doctor": [[]],
    }
    for command, variants in calls.items():
        public.check_json(command, *(shell.foretrace_json(command, *each) for each in variants))


def test_tables_and_their_columns(stencil_recording):
    trace = foretrace.open_trace(stencil_recording)
    result = foretrace.predict(trace, foretrace.load_machine("hopper", ["node.ranks=1"]))
    tables = {
        name: owner.table(name)
        for owner in (trace, foretrace.explain(result, effort="full"))
        for name in owner.table_names
    }
    tables |= {"events": foretrace.read_events(stencil_recording)}
    tables |= {"accesses": next(trace.accesses())}
    public.check("column", (f"{name}.{key}" for name, table in tables.items() for key in table))
