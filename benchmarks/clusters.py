"""Predicts the collectives of real clusters: from ping-pong logs, with one collective's log as
well, and from presets."""

import argparse
import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cluster_growth import print_growth
from benchmarks.cluster_points import CLUSTERS, FOLDER, Cluster, other_clusters
from benchmarks.scatter import write_scatter
from benchmarks.turns import scratch_folder
from foretrace import Machine, load_machine, open_motifs, predict
from foretrace.studies.calibration.collective_fit import Point
from foretrace.studies.calibration.from_logs import fit_logs
from foretrace.studies.calibration.machine_file import Calibration
from foretrace.studies.executor import Executor

PAIRS, FITTED, PRESET, JOINED = "ping-pong logs", "and one collective", "preset", "joined presets"
_ROOM = ["node.ranks=256"]


def _machines(cluster: Cluster) -> Iterator[tuple[str, Machine]]:
    if cluster.pairs and cluster.node:
        with scratch_folder() as scratch:
            logs, node = cluster.pair_logs(scratch), load_machine(cluster.node)
            for source, own in ((PAIRS, logs), (FITTED, [*logs, *cluster.fitted_logs()])):
                found = fit_logs(own, node, cluster.library, Executor())
                yield source, Calibration(mpi=found).machine(_ROOM)
    if cluster.preset:
        machine = load_machine(cluster.preset, [*cluster.settings, *_ROOM])
        yield JOINED if cluster.settings else PRESET, machine


def predicted(point: Point, machine: Machine) -> dict[str, float | None]:
    nodes, ranks_per_node = point.layout
    job = open_motifs(f"{point.collective} bytes={point.size}", point.layout.ranks)
    placement = [node for node in range(nodes) for _ in range(ranks_per_node)]
    summary = predict(job, machine, placement=placement).summary
    return {key: summary[key] for key in ("low_s", "predicted_s", "high_s")}


def _rows(cluster: Cluster, most_ranks: int) -> Iterator[dict[str, object]]:
    for source, machine in _machines(cluster):
        print(f"{cluster.name}: {source}", file=sys.stderr, flush=True)
        points = [
            point
            for point in cluster.points()
            if point.layout.ranks <= most_ranks
            and (source != FITTED or (point.collective, point.layout.nodes) != cluster.fitted)
        ]
        found = Executor().run("", [partial(predicted, point, machine) for point in points])
        for point, times in zip(points, found, strict=True):
            about: dict[str, object] = {
                "source": source,
                "cluster": cluster.name,
                "collective": point.collective,
            }
            where = {**point.layout._asdict(), "bytes": point.size}
            about["is_given"] = source == FITTED and point.collective == cluster.fitted[0]
            yield {**about, **where, "measured_s": point.seconds, **times}


def _held_out(points: pd.DataFrame) -> "pd.Series[bool]":
    """Returns whether each point lies between the 5th and 95th percentile of the other sites'
    errors, among the points of the same kind. Ping-pong logs and presets share their ranges."""
    site, ratio = points["site"], points["ratio"]
    described = points["source"].replace(PRESET, PAIRS)
    is_long_reduction = (points["collective"] == "allreduce") & (points["bytes"] >= 2**15)
    is_apart = points["is_given"] | (is_long_reduction & (described == PAIRS))
    kind = points.groupby([described, is_apart]).ngroup()
    holds = pd.Series(False, points.index)
    for (own_site, own_kind), own in ratio.groupby([site, kind]):
        others = ratio[(site != own_site) & (kind == own_kind)]
        holds[own.index] = own.between(others.quantile(0.05), others.quantile(0.95))
    return holds


def _sources(points: pd.DataFrame) -> list[str]:
    return [each for each in (PAIRS, FITTED, PRESET, JOINED) if each in set(points["source"])]


def _print_table(points: pd.DataFrame) -> None:
    points = points.assign(
        off=np.exp(np.abs(np.log(points["ratio"]))),
        holds=points["measured_s"].between(points["low_s"], points["high_s"]),
        held_out=_held_out(points),
        width=points["high_s"] / points["low_s"],
    )
    print(
        "| described by | machine | points | off by, median | 90 % within | in the range, % "
        f"| in the others' range, % | the range's ends apart |\n| --- | --- |{' ---: |' * 6}"
    )
    for source in _sources(points):
        own = points[points["source"] == source]
        for name, rows in [*own.groupby("cluster", sort=False), ("**all**", own)]:
            print(
                f"| {source} | {name} | {len(rows)} | {rows['off'].median():.2f} "
                f"| {rows['off'].quantile(0.9):.2f} | {100 * rows['holds'].mean():.0f} "
                f"| {100 * rows['held_out'].mean():.0f} | {rows['width'].median():.1f} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", metavar="CLUSTER", default="")
    parser.add_argument("--most-ranks", type=int, default=math.inf, help="for a quick run")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg")
    parser.add_argument("--points", type=Path, metavar="FILE.csv", help="to list every point")
    parser.add_argument(
        "--others", type=Path, metavar="FOLDER", help="your clone of hpc-uk/archer-benchmarks"
    )
    parser.add_argument(
        "--given",
        choices=["allreduce", "alltoall", "allgather"],
        default="allreduce",
        help="the collective whose log the second calibration gets",
    )
    options = parser.parse_args()
    if not FOLDER.is_dir():
        sys.exit(f"{FOLDER} is missing; it holds the published measurements")
    known = [*CLUSTERS, *(other_clusters(options.others) if options.others else ())]
    chosen = [
        replace(cluster, fitted=(options.given, cluster.fitted[1]))
        for cluster in known
        if options.only in cluster.name
    ]
    if options.given != "allreduce":
        chosen = [replace(each, preset=None) for each in chosen if each.fitted_logs()]
    points = pd.DataFrame(row for each in chosen for row in _rows(each, options.most_ranks))
    if options.points:
        points.to_csv(options.points, index=False)
    if options.plot:
        write_scatter(points, _sources(points), options.plot)
    points["site"] = points["cluster"].str.partition("-")[0]
    points["ratio"] = points["measured_s"] / points["predicted_s"]
    _print_table(points)
    print_growth(points[points["source"].isin([PAIRS, PRESET])])
    if options.others:
        print_growth(points[points["source"] != FITTED])


if __name__ == "__main__":
    main()
