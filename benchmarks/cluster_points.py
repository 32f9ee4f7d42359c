"""The measurements of real clusters in ../shared/clusters, and how each machine is described."""

import csv
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.turns import ROOT
from foretrace.studies.calibration.collective_fit import Point
from foretrace.studies.calibration.log_files import read_tables
from foretrace.studies.calibration.logs import Layout, Log
from foretrace.studies.calibration.measurements import medians

FOLDER = ROOT.parent / "shared/clusters"
SIZES = (8, 64, 512, 4096, 32768, 262144, 1048576)


@dataclass(frozen=True)
class Cluster:
    name: str
    collectives: dict[str, int]
    """The ranks per node of the logs in each folder."""
    preset: str | None = None
    node: str | None = None
    library: str | None = None
    pairs: tuple[str, ...] = ()
    """The logs between two ranks, as arguments of --benchmark."""
    fitted: tuple[str, int] = ("allreduce", 2)
    """The collective that the second calibration also gets, and its number of nodes."""
    settings: tuple[str, ...] = ()
    """What differs from the preset."""

    def logs(self) -> Iterator[tuple[str, Log]]:
        for folder, ranks_per_node in self.collectives.items():
            for path in sorted((FOLDER / folder).iterdir()):
                if found := re.search(
                    r"(all(?:reduce|toall|gather))_(\d+)nodes", path.name.lower()
                ):
                    yield found[1], Log(path, Layout(int(found[2]), ranks_per_node))

    def points(self) -> Iterator[Point]:
        if self.name == "lumi":
            yield from _lumi_points()
        for name, (path, layout) in self.logs():
            repeats = defaultdict(list)
            for table in read_tables(path):
                for size, seconds in table.values() if table.series == name else ():
                    repeats[size].append(seconds)
            assert layout
            yield from (
                Point(name, layout, n, t) for n, t in medians(repeats).items() if n in SIZES
            )

    def fitted_logs(self) -> list[Log]:
        return [
            log
            for name, log in self.logs()
            if log.layout and (name, log.layout.nodes) == self.fitted
        ]

    def pair_logs(self, scratch: Path) -> list[Log]:
        """A log that also holds a collective is cut off before it."""
        logs = []
        for argument in self.pairs:
            path, layout = Log.named(argument)
            pairs, title, _ = (FOLDER / path).read_text().partition("# OSU MPI Allreduce")
            if title:
                (scratch / path.name).write_text(pairs)
            logs.append(Log(scratch / path.name if title else FOLDER / path, layout))
        return logs


def _lumi_points() -> Iterator[Point]:
    """The library's default algorithm. Its sizes differ from those of the other logs."""
    repeats = defaultdict(list)
    with (FOLDER / "lumi/medians.csv").open() as file:
        for row in csv.DictReader(file):
            if row["algorithm"] == "default_mpich" and (size := 4 * int(row["count"])) <= SIZES[-1]:
                repeats[int(row["nodes"]), size].append(float(row["median_us"]) / 1e6)
    for (nodes, size), times in sorted(repeats.items()):
        yield Point("allreduce", Layout(nodes, 1), size, statistics.median(times))


def _csd3(name: str) -> Cluster:
    pairs = tuple(f"{name}/between/osu_{each}.out" for each in ("latency", "bw", "bibw"))
    return Cluster(name, {f"{name}/collectives": 32}, None, "cascadelake-2s", "openmpi3", pairs)


def other_clusters(repository: Path) -> Iterator[Cluster]:
    """Yields the machines of hpc-uk/archer-benchmarks that have no preset. Each is joined from the
    nearest presets, with its own cores, library and link bandwidth."""
    for name, folder, preset, cores, library, rate, *more in _OTHERS:
        settings = [f"node.cores={cores}", f"mpi.library={library}", *more]
        settings += [f"network.link.bandwidth={rate} Gb/s"] * bool(rate)
        logs = {str(repository.resolve() / "synth/IMB/results" / folder): cores}
        yield Cluster(name, logs, preset, settings=tuple(settings))


_BROADWELL, _SKYLAKE, _ARM = (
    f"{node}-2s+infiniband-ndr" for node in ("broadwell", "cascadelake", "thunderx2")
)
_OTHERS: tuple[tuple[Any, ...], ...] = (
    ("archer", "ARCHER_CrayMPICH774", "haswell-2s+cori", 24, "cray7", 0),
    ("athena", "Athena_IMPI182", _BROADWELL, 28, "intel", 100),
    ("cirrus", "Cirrus_IMPI18", _BROADWELL, 36, "intel", 54.5),
    ("peta4", "Peta4-Skylake_IMPI193", _SKYLAKE, 32, "intel", 100),
    ("tesseract", "Tesseract_IMPI181", _SKYLAKE, 24, "intel", 100),
    ("fulhame-mvapich", "Fulhame_MVAPICH231", _ARM, 64, "mvapich", 100),
    # Its job script has -npernode, which fills one socket first.
    ("fulhame-openmpi", "Fulhame_OMPI4", _ARM, 64, "openmpi3", 100, "mpi.binding=compact"),
)
CLUSTERS = (
    Cluster(
        "archer2",
        {"archer2/collectives": 128},
        "archer2",
        "archer2",
        "cray",
        ("archer2/between/PingPong.out", "1x2=archer2/inside/PingPong.out"),
    ),
    Cluster(
        "archer2-2022",
        {"archer2/full-2022": 128},
        "archer2",
        "archer2",
        "cray",
        ("archer2/between/PingPong.out", "1x2=archer2/inside/PingPong.out"),
    ),
    _csd3("csd3-ib"),
    _csd3("csd3-roce"),
    Cluster(
        "aws-hpc6a",
        {"aws-hpc6a/collectives": 96},
        None,
        "milan-2s",
        "openmpi",
        ("aws-hpc6a/collectives/Allreduce_32nodes.out",),
        ("allreduce", 32),
    ),
    Cluster(
        "dane",
        {"dane/csv": 112},
        None,
        "sapphire-rapids-2s",
        "mvapich",
        ("dane/csv/osu_latency_64nodes.csv", "dane/csv/osu_bw_64nodes.csv"),
        ("allreduce", 64),
    ),
    Cluster("isambard", {"isambard/collectives": 64, "isambard/collectives-16": 16}, "isambard"),
    Cluster("lumi", {}, "lumi"),
)
