"""Replays on the full nodes of each cluster preset, with default settings: what a message of an
Alltoall costs beside one of a halo, and what the range adds."""

import argparse
import itertools
import time

from foretrace import Machine, load_machine, open_motifs, predict

_CLUSTERS = (
    "archer2 astra cori fritz fritz-icelake hopper infiniband-ndr isambard lumi orac slingshot "
    "swan tinis"
)
_RANKS = (1024, 2048, 4096, 8192)
_HALO = "Halo3D bytes=8KiB compute=1ms noise=12us periodic=true iterations=40"


def _replay(
    line: str, ranks: int, machine: Machine, placement: str, *, with_range: bool = False
) -> tuple[float, int]:
    """Its seconds and its messages."""
    job, started = open_motifs(line, ranks), time.perf_counter()
    summary = predict(job, machine, placement=placement, with_range=with_range).summary
    return time.perf_counter() - started, summary["transfers"]


def _row(machine: Machine, placement: str, sizes: list[int]) -> str:
    halos = [_replay(_HALO, ranks, machine, placement) for ranks in sizes]
    alls = [_replay("Alltoall bytes=8KiB", ranks, machine, placement) for ranks in sizes]
    halo_us, all_us = ([1e6 * s / count for s, count in runs] for runs in (halos, alls))
    ratio = max(one / other for one, other in zip(all_us, halo_us, strict=True))
    growth = [4 * larger / smaller for smaller, larger in itertools.pairwise(all_us)]
    ranged_s, _ = _replay(_HALO, sizes[-1], machine, placement, with_range=True)
    return (
        f"{sizes[-1]:,} | {halo_us[-1]:.1f} | {all_us[-1]:.1f} | {ratio:.1f} | "
        f"{f'{max(growth):.1f}' if growth else ''} | {ranged_s / halos[-1][0]:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", metavar="PRESET", default="")
    parser.add_argument("--most-ranks", type=int, default=_RANKS[-1])
    options = parser.parse_args()
    print(
        "| preset | placement | up to ranks | halo, µs a message | Alltoall, µs | largest ratio "
        f"| four times the messages | with the range |\n| --- | --- |{' ---: |' * 6}"
    )
    for name in [options.only] if options.only else _CLUSTERS.split():
        machine = load_machine(name)
        room = min(
            machine.spec.network.build().nodes * machine.spec.node.places, options.most_ranks
        )
        sizes = [ranks for ranks in _RANKS if ranks <= room] or [room]
        for placement in ("linear", "random"):
            print(f"| `{name}` | {placement} | {_row(machine, placement, sizes)} |", flush=True)


if __name__ == "__main__":
    main()
