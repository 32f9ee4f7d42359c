"""The docs' commands run, and their tables match the code."""

import re
import shutil

import pytest

from foretrace.replay import _native
from foretrace.replay.machine import mpi, network, node, schema, storage
from tests import shell

DOCS = shell.ROOT / "docs"


def _examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def _run(script, folder, **variables):
    """The probes have tests of their own, so one round will do."""
    script = script.replace("foretrace calibrate", "foretrace calibrate --rounds 1")
    variables |= {"OMPI_MCA_rmaps_base_oversubscribe": "1"}
    return shell.run("sh", "-e", "-c", script, cwd=folder, env=variables).stdout


def _script(*pages):
    return "".join(example for page in pages for example in _examples(page, "sh"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "samples").symlink_to(shell.SAMPLES)
    return tmp_path


@pytest.mark.slow
def test_the_examples_run(folder):
    _set_up, *usage = _examples(shell.ROOT / "README.md", "sh")
    # The README has the commands of calibrating.md.
    assert set(_script(DOCS / "calibrating.md").splitlines()) <= set("".join(usage).splitlines())
    apart = {"calibrating", "describing", "extending", "tutorial"}
    pages = sorted(page for page in DOCS.glob("*.md") if page.stem not in apart)
    _run("".join(usage).replace(". .venv/bin/activate", "") + _script(*pages), folder)
    shell.run("python", "-c", *_examples(DOCS / "python.md", "python"), cwd=folder)
    assert sorted(path.name for path in folder.glob("*.html")) == [
        "curves.html",
        "hopper.html",
        "report.html",
        "scaling.html",
    ]


def test_the_described_machine_has_its_latency(folder):
    printed = _run(_script(DOCS / "describing.md"), folder)
    assert re.search(r"^nodes +128$", printed, re.MULTILINE)
    assert re.search(r"^host links +350 ns, 25 GB/s$", printed, re.MULTILINE)
    assert re.findall(r"n/a +([\d.]+) µs ", printed) == ["2.2", "3"]


@pytest.mark.slow
def test_the_tutorial_runs(folder):
    assert "The model explains" in _run(_script(DOCS / "tutorial.md"), folder)
    assert (folder / "tutorial/report.html").is_file()
    assert "stops scaling" in (folder / "tutorial/scaling.html").read_text()


@pytest.mark.slow
def test_the_extensions_build_and_take_the_stated_times(tmp_path):
    page, ignored = DOCS / "extending.md", shutil.ignore_patterns(".*", "build", "*.so")
    source = shutil.copytree(shell.ROOT, tmp_path / "source", ignore=ignored)
    for code in _examples(page, "cpp"):
        assert code.count("Registration<") == 1
        with (source / code.split()[1]).open("x") as new_file:
            new_file.write(code)
    build = ["python", "setup.py", "--quiet", "build", "--build-lib", tmp_path / "site"]
    shell.run(*build, cwd=source, env={"CMAKE_ARGS": "-DCMAKE_CXX_FLAGS_RELEASE=-O0"})
    printed = _run(_script(page), source, PYTHONPATH=str(tmp_path / "site"))
    assert re.findall(r"(\d+) µs +[\d.]+ to ", printed) == ["4", "14", "16", "5"]


def test_every_link_leads_to_its_page_and_heading():
    def headings(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    for page in (shell.ROOT / "README.md", *DOCS.glob("*.md")):
        for name, heading in re.findall(r"]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            assert not heading or heading in headings(target), (page, name, heading)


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


def test_the_page_of_warnings_has_every_code_and_no_other():
    makers = r"Notice\(|\bwarn(?:_if)?\(|(?:warnings|remarks)\.push_back\(\s*\{|insert\(place, \{"
    makes = rf'(?:{makers})\s*"([a-z-]+)",'
    files = [
        path
        for folder in ("replay", "studies", "tracer")
        for path in (shell.ROOT / folder).rglob("*")
        if path.suffix in {".py", ".cpp", ".h"}
    ]
    codes = {code for path in files for code in re.findall(makes, path.read_text())}
    rows = re.findall(r"^\| (`.*?`) \|", (DOCS / "warnings.md").read_text(), re.MULTILINE)
    assert set(re.findall("`(.+?)`", " ".join(rows))) == codes | {"uncoded"}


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
