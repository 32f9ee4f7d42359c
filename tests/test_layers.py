"""Arrows between the layers point one way only."""

import ast
import re
import sys
from collections import defaultdict

import pytest

import foretrace.replay
from tests import shell

REPLAY_NAMES = [f"replay.{name}" for name in foretrace.replay.__all__]
MAY_USE = {
    "base": [],
    "llvm-pass": ["tracer.format.hooks", "tracer.format.module_table"],
    "tracer": ["base"],
    "replay": ["base", "tracer.format"],
    "analysis": ["base", *REPLAY_NAMES],
    "studies": ["base", "tracer", "analysis", *REPLAY_NAMES],
    "samples": ["skeleton"],
}
# From low to high. A file belongs to the longest of these that its path starts with.
REPLAY_LAYERS = [
    "support", "ops", "history", "machine", "readers", "memory", "cpu",
    "network.topology", "network.routing", "network.lossy", "network", "network.models",
    "engine", "mpi.collectives", "mpi.choices", "mpi", "jobs", "prediction", "extrapolation",
    "bindings",
]  # fmt: skip


def _uses(path):
    """The dotted names, below `foretrace`, that a source file imports or includes."""
    text = path.read_text()
    if path.suffix != ".py":
        return [name.replace("/", ".") for name in re.findall(r'#include "(\w+/[\w/]+)\.h"', text)]
    names = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [module + alias.name for alias in node.names]
    return [name.removeprefix("foretrace.") for name in names if name.startswith("foretrace")]


@pytest.mark.parametrize("layer", MAY_USE)
def test_a_layer_uses_only_what_it_may(layer):
    sources = [
        path
        for path in (shell.ROOT / layer).rglob("*")
        if path.suffix in {".py", ".cpp", ".h", ".c"}
    ]
    allowed = tuple(f"{name}." for name in (layer, *MAY_USE[layer]))
    assert sources
    assert [
        (path, name)
        for path in sources
        for name in _uses(path)
        if not f"{name}.".startswith(allowed)
    ] == []


def _replay_layer(name):
    return max((each for each in REPLAY_LAYERS if f"{name}.".startswith(f"{each}.")), key=len)


def test_a_part_of_the_replay_uses_only_lower_parts():
    folder, upwards, languages = shell.ROOT / "replay", [], set()
    for path in folder.glob("*/**/*"):
        if path.suffix not in {".py", ".cpp", ".h"}:
            continue
        own = REPLAY_LAYERS.index(_replay_layer(".".join(path.relative_to(folder).parent.parts)))
        for name in _uses(path):
            if name.startswith("replay.") and not name.startswith("replay._native"):
                languages.add(path.suffix)
                if REPLAY_LAYERS.index(_replay_layer(name.removeprefix("replay."))) > own:
                    upwards.append((str(path.relative_to(folder)), name))
    assert (upwards, languages) == ([], {".py", ".cpp", ".h"})
    assert [path.name for path in folder.glob("*.py")] == ["__init__.py"]


def test_no_two_native_types_share_a_name():
    """The linker would silently give both the constructors of one."""
    outline = (
        r"^namespace ?([\w:]*) ?\{$|^(\})  // namespace"
        r"|^(?:struct|class) (?:alignas\S+ )?(\w+) [^;\n]*\{"
    )
    places = defaultdict(set)
    for path in (*(shell.ROOT / "replay").rglob("*.h"), *(shell.ROOT / "replay").rglob("*.cpp")):
        namespaces = []
        for opened, closed, name in re.findall(outline, path.read_text(), re.MULTILINE):
            if closed:
                namespaces.pop()
            elif not name:
                namespaces.append(opened)
            elif all(namespaces):
                places["::".join([*namespaces, name])].add(path.name)
    assert places["foretrace::Tally"] == {"tally.h"}
    assert {name: files for name, files in places.items() if len(files) > 1} == {}


def test_the_engine_knows_no_mpi():
    used = {name for path in (shell.ROOT / "replay/engine").iterdir() for name in _uses(path)}
    assert {name.split(".")[1] for name in used} == {"engine", "support"}


def test_a_replay_without_tables_does_not_load_pandas(stencil_recording):
    times = shell.foretrace(
        "replay", stencil_recording, "-m", "hopper", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert "pydantic" in times.stderr
    assert not re.search(r"\| +(pandas|numpy)$", times.stderr, re.MULTILINE)


def _modules(*arguments):
    times = shell.run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return set(re.findall(r"\d \| +(\S+)$", times, re.MULTILINE))


def test_help_loads_only_the_commands_beside_click():
    added = _modules("foretrace", "--help") - _modules(sys.executable, "-c", "import click")
    others = {name for name in added if name.split(".")[0] not in sys.stdlib_module_names}
    assert "foretrace.cli.options" in others
    allowed = r"click\..*|lazy_loader|foretrace(\.cli.*|\.replay|\.base(\.\w+)?)?"
    assert [name for name in others if not re.fullmatch(allowed, name)] == []


def test_describing_another_tools_trace_loads_neither_machines_nor_recordings(write):
    modules = _modules("foretrace", "info", write([]), "--json")
    assert "foretrace.replay.readers.locate" in modules
    assert not modules & {"pydantic", "foretrace.tracer.format.recording"}


def test_every_name_of_the_replay_can_be_loaded():
    assert [name for name in foretrace.replay.__all__ if not hasattr(foretrace.replay, name)] == []
