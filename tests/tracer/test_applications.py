"""Debian's LAMMPS, HPCC and Quantum ESPRESSO, unmodified."""

from collections import Counter
from pathlib import Path

import pytest

from benchmarks.binaries import espresso
from benchmarks.transports import hpcc
from foretrace import open_trace
from tests import shell
from tests.marks import slow
from tests.otf2_oracle import assert_otf2_print_is_content, calls_by_rank, records
from tests.round_trip import assert_replays_alike
from tests.tracer.conftest import lacks

EXAMPLES = Path("/usr/share/lammps/examples")
LAMMPS = ["lmp", "-log", "none", "-in"]
# Sizes of HPL's process grid.
GRIDS = {2: (1, 2), 4: (2, 2), 16: (4, 4)}
RANKS = [slow(2), 4, slow(16)]


def _record_and_replay(folder, ranks, *command):
    options = ["record", "-o", "run", "--clock", "cpu", "--"]
    output = shell.foretrace(*options, *shell.mpirun(ranks), *command, cwd=folder).stdout
    info = shell.foretrace_json("info", folder / "run")
    assert info["ranks"] == ranks
    for machine, library in (("hopper", "mpich"), ("tinis", "openmpi")):
        settings = ["--set", "node.ranks=2", "--set", f"mpi.library={library}"]
        result = shell.foretrace_json("replay", folder / "run", "-m", machine, *settings)
        assert result["messages"] == info["messages"] > 1000
        assert result["predicted_s"] > info["compute_s"]
        assert lacks(result["warnings"]) == []
    if ranks == 4:
        assert_replays_alike(folder / "run", "hopper", "node.ranks=2", rel=1e-3)
    return info, output


@pytest.mark.parametrize("ranks", [2, slow(4), slow(16)])
def test_lammps_melt(tmp_path, ranks):
    info, _ = _record_and_replay(tmp_path, ranks, *LAMMPS, EXAMPLES / "melt/in.melt")
    assert_otf2_print_is_content(tmp_path / "run")
    calls = [call for each in calls_by_rank(tmp_path / "run").values() for call in each]
    for kinds in (("MpiSend", "MpiIsend"), ("MpiRecv", "MpiIrecv")):
        sizes = [each.msg_length for each in records(calls, *kinds)]
        assert (len(sizes), sum(sizes)) == (info["messages"], info["bytes"])
    operations = Counter(
        str(each.collective_op).split(".")[-1].lower()
        for each in records(calls, "MpiCollectiveEnd")
    )
    assert info["collectives"] == {
        name: count for name, count in operations.items() if "handle" not in name
    }


@pytest.mark.slow
@pytest.mark.parametrize("ranks", RANKS)
def test_lammps_with_long_range_ffts(tmp_path, ranks):
    (tmp_path / "data.peptide").symlink_to(EXAMPLES / "peptide/data.peptide")
    _, output = _record_and_replay(tmp_path, ranks, *LAMMPS, EXAMPLES / "peptide/in.peptide")
    assert "PPPM initialization" in output


@pytest.mark.parametrize("ranks", RANKS)
def test_hpcc(tmp_path, ranks):
    rows, columns = GRIDS[ranks]
    info, _ = _record_and_replay(tmp_path, ranks, *hpcc(tmp_path, Ns=400, Ps=rows, Qs=columns))
    assert "Success=1" in (tmp_path / "hpccoutf.txt").read_text()
    assert info["collectives"]["alltoall"] > 0


@pytest.mark.slow
def test_quantum_espresso_has_a_memory_trace_of_its_libraries(tmp_path):
    command = [*shell.mpirun(2), *espresso(tmp_path, cutoff=15, points=2)]
    done = shell.foretrace("record", "-o", "run", "--memory", "sampled", *command, cwd=tmp_path)
    assert done.stdout.count("JOB DONE") >= 1
    blocks = open_trace(tmp_path / "run").table("blocks")
    for library in ("libfftw3", "blas"):
        assert blocks[blocks["file"].str.contains(library)]["flops"].sum() > 10**6
    new, old = (
        shell.foretrace_json("replay", tmp_path / "run", "-m", m) for m in ("genoa", "hopper")
    )
    assert new["unmatched_share"] < 0.05
    assert old["compute_s"] > 1.5 * new["compute_s"]
