"""Runs that span two nodes, and what launchers have to pass on."""

import os
import shlex
import sys

import otf2
import pytest

from foretrace import open_trace
from tests import shell
from tests.tracer.conftest import PROGRAMS, lacks
from tests.tracer.test_other_libraries import BARRIER

# srun's rules, from _build_user_env in Slurm's launch plug-in. It runs one task, on this host.
SRUN = """
import os, sys
words = sys.argv[1:]
exports = os.environ.get("SRUN_EXPORT_ENV") or os.environ.get("SLURM_EXPORT_ENV") or "ALL"
while words[0].startswith("-"):
    option, equals, value = words.pop(0).partition("=")
    value = value if equals else words.pop(0)
    exports = value if option == "--export" else exports
items = [item.partition("=") for item in exports.split(",")]
kept = {name: text for name, text in os.environ.items() if name.startswith("SLURM")}
for name, equals, value in items:
    if name == "NONE":
        break
    if name == "ALL":
        kept |= os.environ
    elif equals or name in os.environ:
        kept[name] = value if equals else os.environ[name]
os.execve(words[0], words, kept)
"""
# jsrun passes on all variables, but has an LD_PRELOAD of its own.
JSRUN = """#!/bin/sh
unset FORETRACE_PRELOAD
LD_PRELOAD="$OMPI_LD_PRELOAD_PREPEND libm.so.6" exec "$@"
"""
SHOW_OWN = ["/bin/sh", "-c", 'echo "own=$OWN$1"; exec "$0" well >/dev/null']


def _script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def _record_job(folder, line, around=(), **keywords):
    """From a job script, where `record` cannot see the options. Returns what that prints."""
    (folder / "job.sh").write_text(line)
    command = [*around, "sh", "job.sh"]
    done = shell.foretrace("record", "-o", "run", "--", *command, cwd=folder, **keywords)
    assert open_trace(folder / "run").manifest.complete
    return done.stdout.split()


def words(*command):
    return shlex.join(map(str, command))


@pytest.fixture(scope="module")
def mpich_endings(tmp_path_factory):
    return shell.compile_mpi(PROGRAMS / "endings.c", tmp_path_factory.mktemp("mpich"), "mpich")


def assert_clocks_are_aligned(command, tmp_path):
    trace = open_trace(shell.record(tmp_path / "run", command))
    assert trace.manifest.rank_nodes == [0, 1]
    assert lacks(trace.info()["warnings"]) == []

    delays = [[], []]
    with otf2.reader.open(str(tmp_path / "run/traces.otf2")) as archive:
        events = [event for _, event in archive.events if hasattr(event, "msg_tag")]
    sent = {event.msg_tag: event.time for event in events if hasattr(event, "receiver")}
    for event in events:
        if hasattr(event, "sender"):
            delays[event.sender].append(event.time - sent[event.msg_tag])
    # Uncorrected, the drift alone would make some messages arrive 10 ms before they were sent.
    assert [len(each) for each in delays] == [10, 10]
    assert min(map(min, delays)) > -2_000_000


@pytest.mark.alone
def test_remote_ranks_are_recorded_and_their_clocks_aligned(mpi, tmp_path):
    program = tmp_path / "other_clock"
    shell.run(f"mpicc.{mpi}", "-rdynamic", PROGRAMS / "other_clock.c", "-o", program)
    assert_clocks_are_aligned([*shell.on_two_nodes(2, mpi, tmp_path), program], tmp_path)


slow = pytest.mark.slow
OPEN_MPI_WAYS = [
    "mpirun --tune tune.conf",
    "mpirun --mca mca_base_env_list OWN=1",
    pytest.param("mpirun -x OWN=1 -x LD_PRELOAD=libm.so.6", marks=slow),
    pytest.param("OMPI_MCA_mca_base_env_list=OWN=1 mpirun", marks=slow),
    pytest.param("mpirun --tune list.conf", marks=slow),
]
HYDRA_WAYS = [
    "mpirun -genvnone -genv OWN 1",
    pytest.param("OWN=1 mpirun -genvlist OWN", marks=slow),
    pytest.param("mpirun -envnone -env OWN 1 -env LD_PRELOAD libm.so.6", marks=slow),
    pytest.param("HYDRA_ENV=none mpirun -genv OWN=1", marks=slow),
]


def assert_both_nodes_record(way, launcher, program, folder, around=()):
    """The user's own way of passing on a variable still works, too."""
    (folder / "tune.conf").write_text("-x OWN=1\n")
    (folder / "list.conf").write_text("--mca mca_base_env_list OWN=1\n")
    launcher = [word for word in launcher if word not in {"-x", "OWN=1"}]
    line = f"{way.replace('mpirun', str(launcher[0]))} {words(*launcher[1:], *SHOW_OWN, program)}"
    assert _record_job(folder, line, around) == ["own=1"] * 2
    assert open_trace(folder / "run").info()["ranks"] == 2


@pytest.mark.parametrize("way", OPEN_MPI_WAYS)
def test_open_mpi_reaches_both_nodes(endings, tmp_path, way):
    assert_both_nodes_record(way, shell.on_two_nodes(2, "openmpi", tmp_path), endings, tmp_path)


@slow
def test_open_mpi_reaches_both_nodes_beside_a_list_in_its_own_settings(endings, tmp_path):
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text("mca_base_env_list = OWN=1\n")
    launcher = shell.on_two_nodes(2, "openmpi", tmp_path)
    assert_both_nodes_record(f"HOME={tmp_path} mpirun", launcher, endings, tmp_path)


@slow
@pytest.mark.parametrize("from_file", [False, True])
def test_open_mpi_reaches_each_of_several_programs(endings, tmp_path, from_file):
    launcher, _, _, _, _, _, *options = shell.on_two_nodes(2, "openmpi", tmp_path)
    programs = [f"-n 1 --host {host} {endings} well" for host in ("near", "far")]
    (tmp_path / "apps").write_text("\n".join([*programs, ""]))
    rest = "--app apps" if from_file else " : ".join(programs)
    _record_job(tmp_path, f"{words(launcher, *options)} {rest}")
    assert open_trace(tmp_path / "run").info()["ranks"] == 2


@pytest.mark.parametrize("way", HYDRA_WAYS)
def test_mpich_reaches_both_nodes(mpich_endings, tmp_path, way):
    assert_both_nodes_record(way, shell.on_two_nodes(2, "mpich", tmp_path), mpich_endings, tmp_path)


@pytest.mark.parametrize(
    ("variables", "start", "own"),
    [
        ({"SLURM_EXPORT_ENV": "NONE"}, "./srun", ""),
        ({"SLURM_EXPORT_ENV": "ALL", "SRUN_EXPORT_ENV": "OWN"}, "./srun", "1"),
        ({}, "SRUN_EXPORT_ENV=NONE ./srun", ""),
        ({}, "./srun -J test --export=NONE", ""),
        ({}, "./srun --export OWN=2,LD_PRELOAD=libm.so.6", "2"),
    ],
)
def test_srun_passes_on_our_variables_and_no_others(mpich_endings, tmp_path, variables, start, own):
    _script(tmp_path / "srun", f"#!{sys.executable} -S{SRUN}")
    line = f"{start} {words(*SHOW_OWN, mpich_endings)} --export=NONE"
    assert _record_job(tmp_path, line, env={"OWN": "1"} | variables) == [f"own={own}--export=NONE"]


@pytest.mark.parametrize("start", ["./jsrun", "OMPI_LD_PRELOAD_PREPEND=libm.so.6 ./jsrun"])
def test_jsrun_keeps_the_recorder(endings, tmp_path, start):
    _script(tmp_path / "jsrun", JSRUN)
    _record_job(tmp_path, f"{start} {endings} well")
    assert open_trace(tmp_path / "run").info()["collectives"] == {"barrier": 1}


@pytest.mark.parametrize("name", ["libmpi_gnu_123.so.12", "libmpi_cray.so.12"])
def test_crays_mpi_is_recognised_and_built_for(tmp_path, name):
    """MPICH stands in, under Cray's name and behind a `cc` that answers as Cray's does."""
    program = tmp_path / "program"
    # Linking takes only the name from this one.
    source = "\n".join(f"void MPI_{call}() {{}}" for call in ("Init", "Barrier", "Finalize"))
    naming = [f"-Wl,-soname,{name}", "-o", "named.so"]
    shell.run("cc", "-shared", *naming, "-xc", "-", input=source, cwd=tmp_path)
    shell.run("mpicc.mpich", "-c", "-xc", "-", "-o", "main.o", input=BARRIER, cwd=tmp_path)
    shell.run("cc", "main.o", "named.so", "-o", program, cwd=tmp_path)
    (tmp_path / name).symlink_to(shell.run("cc", "-print-file-name=libmpich.so.12").stdout.strip())
    flags = words(*shell.run("mpicc.mpich", "-show").stdout.split()[1:])
    _script(tmp_path / "cc", f'#!/bin/sh\n[ "$1" = --cray-print-opts=all ] && echo {flags}\n')
    _script(tmp_path / "mpicc.mpich", "#!/bin/sh\nexit 1\n")
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LD_LIBRARY_PATH": str(tmp_path)}
    shell.foretrace("record", "-o", tmp_path / "run", "--", program, env=variables)
    assert open_trace(tmp_path / "run").info()["collectives"] == {"barrier": 1}


@slow
@pytest.mark.parametrize("node", ["near", "far"])
def test_a_job_in_which_a_rank_lacks_the_recorder_runs_to_its_end(endings, tmp_path, node):
    script = f'[ $NODE = {node} ] && unset LD_PRELOAD; exec "$0" well'
    command = [*shell.on_two_nodes(2, "openmpi", tmp_path), "sh", "-c", script, endings]
    done = shell.foretrace("record", "-o", tmp_path / "run", "--", *command, status=1, timeout=100)
    assert done.stdout == "the program's own output\n" * 2
    assert "only 1 of 2 ranks were recorded" in done.stderr
