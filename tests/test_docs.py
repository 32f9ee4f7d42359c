"""The docs' commands run, and their tables match the code."""

import re

from foretrace.replay import _native
from foretrace.replay.machine import mpi, network, node, schema, storage
from tests import shell

DOCS = shell.ROOT / "docs"


def _examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_examples_run(tmp_path):
    (tmp_path / "samples").symlink_to(shell.SAMPLES)
    _set_up, *usage = _examples(shell.ROOT / "README.md", "sh")
    script = "".join(
        usage
        + _examples(DOCS / "explaining.md", "sh")
        + _examples(DOCS / "machines.md", "sh")
        + _examples(DOCS / "motifs.md", "sh")
        + _examples(DOCS / "lossy.md", "sh")
        + _examples(DOCS / "workloads.md", "sh")
        + _examples(DOCS / "skeletons.md", "sh")
        + _examples(DOCS / "sweeps.md", "sh")
        + _examples(DOCS / "traces.md", "sh")
        + _examples(DOCS / "extrapolating.md", "sh")
    ).replace(". .venv/bin/activate", "")
    script = script.replace("foretrace calibrate", "foretrace calibrate --rounds 1")
    shell.run(
        "sh", "-e", "-c", script, cwd=tmp_path, env={"OMPI_MCA_rmaps_base_oversubscribe": "1"}
    )
    shell.run("python", "-c", *_examples(DOCS / "python.md", "python"), cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.glob("*.html")) == ["hopper.html", "report.html"]


def test_every_machine_key_is_described():
    tables = [
        each
        for each in (vars(schema) | vars(node) | vars(network) | vars(mpi) | vars(storage)).values()
        if isinstance(each, type) and issubclass(each, schema.Table)
    ]
    words = set(
        re.findall(r"\w+", " ".join(re.findall("`[^`\n]+`", (DOCS / "machines.md").read_text())))
    )
    assert {key for table in tables for key in table.model_fields} - words == set()


def test_every_motif_and_parameter_is_described():
    words = set(re.findall(r"`(\w+)`", (DOCS / "motifs.md").read_text()))
    assert {*_native.MOTIFS, *" ".join(_native.MOTIFS.values()).split()} - words == set()


def test_the_table_of_collectives_is_the_cores():
    section = (DOCS / "models.md").read_text().split("## Collectives")[1].split("##")[0]
    rows = [
        [re.findall("`(.+?)`", cell) for cell in line.split("|")[1:3]]
        for line in section.splitlines()
        if line.startswith("| `")
    ]
    assert {
        name: algorithms for names, algorithms in rows for name in names
    } == _native.algorithms()
