"""Three real ways for messages to go on one host, and the programs that are run over them."""

import re
import shutil
import subprocess
from pathlib import Path

from benchmarks.kernels import SAMPLES

LAMMPS_EXAMPLES = Path("/usr/share/lammps/examples")
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
TOOLS = ("mpirun.openmpi", "mpicc.openmpi", "lmp", "hpcc", "smpirun", "tc", "ip", "unshare")

_TCP = ("--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo")
# Both directions of all connections wait in the one queue of a loopback device of our own.
_LIMIT = (
    'ip link set lo up && tc qdisc add dev lo root tbf rate {} burst 128kb limit 64mb && exec "$@"'
)
TRANSPORTS = ("shm", "tcp", "tbf")


def launcher(transport: str, ranks: int = 2, *, cores: int = 2, rate: str = "2gbit") -> list[str]:
    """Ranks are pinned to the first cores in turn. Those that share a core yield it when idle."""
    words = ["mpirun.openmpi", "-n", str(ranks), "--mca", "pml", "ob1"]
    words += ("--mca", "btl", "self,vader") if transport == "shm" else _TCP
    if ranks <= cores:
        words += ["--bind-to", "core"]
    else:
        pin = f'exec taskset -c $((OMPI_COMM_WORLD_RANK % {cores})) "$@"'
        words += ["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
        words += ["sh", "-c", pin, "sh"]
    if transport != "tbf":
        return words
    return ["unshare", "--map-root-user", "--net", "sh", "-c", _LIMIT.format(rate), "sh", *words]


def build(sample: str, folder: Path) -> str:
    source, program = SAMPLES / f"{sample}.c", folder / sample
    subprocess.run(["mpicc.openmpi", "-O2", "-g", source, "-o", program, "-lm"], check=True)
    return str(program)


def lammps(folder: Path, example: str, changes: dict[str, str]) -> list[str]:
    text = (LAMMPS_EXAMPLES / example / f"in.{example}").read_text()
    for start, line in changes.items():
        text = re.sub(rf"(?m)^{start}\b.*", line, text)
    (folder / f"in.{example}").write_text(text)
    return ["lmp", "-log", "none", "-screen", "none", "-in", f"in.{example}"]


def hpcc(folder: Path, **changes: int) -> list[str]:
    settings = HPCC_INPUT.read_text()
    for name, value in changes.items():
        settings = re.sub(rf"(?m)^\d+ +{name}$", f"{value} {name}", settings)
    (folder / "hpccinf.txt").write_text(settings)
    return ["hpcc"]


def programs(folder: Path) -> dict[str, list[str]]:
    """Each runs in `folder`, for a few tenths of a second on shared memory."""
    shutil.copy(LAMMPS_EXAMPLES / "peptide/data.peptide", folder)
    melt = {"region": "region box block 0 4 0 4 0 4", "run": "run 2000", "thermo": "thermo 500"}
    return {
        "LAMMPS melt": lammps(folder, "melt", melt),
        "LAMMPS peptide": lammps(folder, "peptide", {"run": "run 25"}),
        "HPCC": hpcc(folder, Ps=1, Qs=2),
        "stencil": [build("stencil", folder), "160", "15000"],
        "cg": [build("cg", folder), "128", "6000"],
        "wavefront": [build("wavefront", folder), "32", "2400", "2"],
        "fft2d": [build("fft2d", folder), "64", "3000"],
    }


def in_round(programs: dict[str, list[str]], nth: int) -> dict[str, list[str]]:
    """HPCC's runs are ten times as long as the others', so it takes part in every third round."""
    return {name: words for name, words in programs.items() if name != "HPCC" or nth % 3 == 0}
