"""Checks that `--exact` predicts what it did, to the last bit, and that defaults are within 1 %.

    python -m tests.predictions            compares with tests/predictions.txt
    python -m tests.predictions --store    rewrites it, after a model was corrected

It shows change and not correctness, so it is no test. Another C library may round differently.
"""

import hashlib
import itertools
import sys
import tempfile
from pathlib import Path

import foretrace
from foretrace.replay import _native
from tests import shell
from tests.synthetic import recv, send, write_trace

STORED = Path(__file__).with_suffix(".txt")
RECORDINGS = shell.ROOT / "tests/formats/1"
TRACES = shell.ROOT.parent / "shared/traces"
RING = "samples/machines/ring.toml"
NETWORKS = ("analytic", "flow", "packet")
SPREAD = "node.ranks=1"
STORAGE = "storage={nodes=[-1], bandwidth='1 GB/s'}"
# These have enough messages under way for the defaults to approximate.
CROWDS = (
    "Halo3D bytes=32KiB compute=20us noise=2us iterations=3",
    "Allreduce bytes=64KiB compute=20us noise=2us iterations=3",
    "Alltoall bytes=4KiB",
)
CLUSTERS = ("archer2", "astra", "cori", "fritz")


def _ring(folder, ranks):
    scripts = [
        [60_000 // ranks, send((rank + 1) % ranks, 800), recv((rank - 1) % ranks)] * 3
        for rank in range(ranks)
    ]
    return foretrace.open_trace(write_trace(folder / str(ranks), *scripts))


def _jobs(folder):
    yield from ((name, foretrace.open_trace(RECORDINGS / name)) for name in ("exact", "sampled"))
    for name in ("casita-cloverleaf", "casita-late-sender", "dumpi-testtrace", "sstmacro-subcomms"):
        yield name, foretrace.open_trace(TRACES / name)
    yield "skeleton", foretrace.open_skeleton(shell.SAMPLES / "cannon.py", 16, n=400)
    yield "more ranks", foretrace.extrapolate_ranks([_ring(folder, n) for n in (4, 6, 8)], 24)
    yield "workload", foretrace.open_workload(shell.SAMPLES / "workloads/neighbours.txt")


def _cases(folder):
    """A name, a job, a machine with its settings, and the options of `predict`."""
    jobs = dict(_jobs(folder))
    for (name, job), network in itertools.product(jobs.items(), NETWORKS):
        for machine in (["tinis", SPREAD], ["hopper", "node.ranks=2"], ["cori", SPREAD]):
            yield name, job, machine, {"network": network}
    for motif, network in itertools.product(_native.MOTIFS, NETWORKS):
        job = foretrace.open_motifs(motif + " compute=1ms" * (motif == "Compute"), 16)
        yield motif, job, ["tinis", "node.ranks=2", STORAGE], {"network": network}
    for name, compute, machine in itertools.product(
        ("exact", "sampled"), ("measured", "amm", "overlap"), ("genoa", "grace", "hopper")
    ):
        yield name, jobs[name], [machine], {"compute": compute}
        yield name, jobs[name], [machine, "node.cores=1", "node.ranks=2"], {"compute": compute}
    for placement in ("interleaved", "random", "xyz", "optimize"):
        yield "skeleton", jobs["skeleton"], ["hopper", SPREAD], {"placement": placement, "seed": 3}
    for placement, network in itertools.product(("linear", "interleaved", "random"), NETWORKS):
        for seed in (1, 2):
            options = {"network": network, "placement": placement, "seed": seed}
            yield "workload", jobs["workload"], [RING], options
    for machine, network in itertools.product(("haec-box", "haec-torus", "slingshot"), NETWORKS):
        job = foretrace.open_motifs(["Alltoall bytes=2kB", "Allreduce bytes=4kB"], 27)
        yield "collectives", job, [machine, SPREAD], {"network": network}
    yield from _crowds()


def _crowds():
    for line, machine, placement in itertools.product(CROWDS, CLUSTERS, ("linear", "random")):
        yield line, foretrace.open_motifs(line, 512), [machine], {"placement": placement}
    for line, machine in itertools.product(CROWDS, CLUSTERS):
        yield line, foretrace.open_motifs(line, 384), [machine], {"network": "analytic"}
    for line, machine in itertools.product(
        (*CROWDS[:2], "Alltoall bytes=256"), ("tinis", "hopper")
    ):
        options = {"network": "packet", "placement": "random"}
        yield line, foretrace.open_motifs(line, 256), [machine, "node.ranks=2"], options


def _numbers(value):
    if isinstance(value, dict):
        return [_numbers(item) for key, item in sorted(value.items()) if key != "warning_codes"]
    if isinstance(value, list):
        return [_numbers(item) for item in value if not isinstance(item, str)]
    return value if isinstance(value, int | float) else None


def _line(name, job, machine, options):
    """The exact time with a hash of all other numbers, and how far the defaults are from it."""
    title = " ".join([name, *machine, *map(str, options.values())]).replace(STORAGE, "storage")
    target = foretrace.load_machine(machine[0], machine[1:])
    kept = {"keep_timeline": True, "keep_links": True}
    result = foretrace.predict(job, target, exact=True, **kept, **options)
    exact_s = result.summary["predicted_s"]
    usual_s = foretrace.predict(job, target, with_range=False, **options).summary["predicted_s"]
    numbers = [_numbers(result.summary)]
    for table in ("ranks", "waits", "links"):
        numbers.append(result.table(table).select_dtypes("number").to_numpy().tolist())
    digest = hashlib.sha256(repr(numbers).encode()).hexdigest()[:12]
    return f"{title}: {exact_s!r} {digest}", usual_s / exact_s - 1 if exact_s else usual_s


def main():
    with tempfile.TemporaryDirectory() as folder:
        errors = [_line(*case) for case in _cases(Path(folder))]
    lines = [line for line, _ in errors]
    if "--store" in sys.argv:
        STORED.write_text("\n".join([*lines, ""]))
    changed = sorted(set(lines) ^ set(STORED.read_text().splitlines()))
    print(*changed, f"{len(lines)} predictions, {len(changed)} lines differ", sep="\n")
    far = [f"{line}: {100 * error:+.2f} %" for line, error in errors if abs(error) > 0.01]
    largest = max(abs(error) for _, error in errors)
    print(*far, f"defaults are at most {100 * largest:.2f} % from --exact", sep="\n")
    return bool(changed or far)


if __name__ == "__main__":
    sys.exit(main())
