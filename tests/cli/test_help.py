"""What a newcomer sees first."""

import json
import re
import tomllib

import jsonschema
import pytest

from foretrace.cli.main import main
from tests import shell


@pytest.mark.parametrize("name", main.commands)
def test_a_commands_help_has_an_example(name):
    assert f"foretrace {name}" in main.commands[name].help.partition("\b")[2]


def test_bash_completes_commands_and_options():
    script = """eval "$(_FORETRACE_COMPLETE=bash_source foretrace)"
        COMP_WORDS=(foretrace "$@"); COMP_CWORD=$#; _foretrace_completion foretrace
        echo "${COMPREPLY[@]}" """

    def completed(*words):
        return shell.run("bash", "-c", script, "bash", *words).stdout.split()

    assert completed("rep") == ["replay", "report"]
    assert completed("replay", "--net") == ["--network"]
    assert completed("replay", "--network", "p") == ["packet"]
    assert completed("replay", "-m", "haec") == ["haec-box", "haec-torus"]
    assert completed("replay", "--placement", "ran") == ["random"]


@pytest.mark.slow
def test_zsh_and_fish_complete_commands():
    fish = "_FORETRACE_COMPLETE=fish_source foretrace | source; complete -C 'foretrace rep'"
    zsh = """autoload compinit; compinit -uD; eval "$(_FORETRACE_COMPLETE=zsh_source foretrace)"
        _describe() { print -l $completions_with_descriptions }
        words=(foretrace rep) CURRENT=2; $_comps[foretrace]"""
    for program, script in (("fish", fish), ("zsh", zsh)):
        printed = shell.run(program, "-c", script, status=None).stdout
        assert re.findall(r"^\w+", printed, re.MULTILINE) == ["replay", "report"]


def test_the_doctor_says_what_is_missing_and_replay_goes_on_without_it():
    tools = {each["name"]: each["found"] for each in shell.foretrace_json("doctor")["tools"]}
    assert {name for name, found in tools.items() if not found} <= {"Score-P"}
    bare = {"PATH": str(shell.BIN)}
    lines = shell.foretrace("doctor", env=bare).stdout.splitlines()
    (llvm,) = (line for line in lines if line.startswith("clang and LLVM"))
    assert "MISSING. It is needed for cc" in llvm
    assert "install clang-19" in llvm
    shell.foretrace("replay", "--motif", "Barrier", "--ranks", 2, "-m", "hopper", env=bare)


def test_the_published_schema_is_current_and_fits_the_presets():
    published = json.loads((shell.ROOT / "docs/machine.schema.json").read_text())
    assert published == json.loads(shell.foretrace("machine", "--schema").stdout)
    validator = jsonschema.Draft202012Validator(published)
    files = [
        *shell.ROOT.glob("replay/machine/presets/*.toml"),
        *shell.SAMPLES.glob("machines/*.toml"),
    ]
    for file in files:
        validator.validate(tomllib.loads(file.read_text()))
    for fault in ({"node": {"core": 4}}, {"network": {"link": {"latency": 5}}}):
        assert not validator.is_valid(fault)
