"""MPICH 4.0's choices (maint/tuning/coll/mpir/generic.json), for MPI's own reductions."""

from math import inf


def choices(operation: str, ranks: int) -> list[tuple[float, str]]:
    power = 1 << (ranks.bit_length() - 1)
    tree = [(12288 + 1, "binomial")] if ranks >= 8 else [(inf, "binomial")]
    bruck = [(256 + 1, "bruck")] if ranks >= 8 else []
    if ranks == power:
        tree.append((524288 + 1, "scatter-allgather"))
        allgather = [(524288 / ranks, "recursive-doubling"), (inf, "ring")]
    else:
        allgather = [(81920 / ranks, "bruck"), (inf, "ring")]
    reduce_scatter = [(524288 / ranks, "recursive-halving"), (inf, "pairwise")]
    return {
        "barrier": [(inf, "two-level")],
        "bcast": [*tree, (inf, "scatter-ring")],
        "reduce": [(max(2048 + 1, 8 * power), "binomial"), (inf, "rabenseifner")],
        "allreduce": [(8 * power, "recursive-doubling"), (inf, "rabenseifner")],
        "gather": [(inf, "binomial")],
        "scatter": [(inf, "binomial")],
        "gatherv": [(inf, "linear")],
        "scatterv": [(inf, "linear")],
        "allgather": allgather,
        "allgatherv": allgather,
        "alltoall": [*bruck, (32768 + 1, "all-at-once"), (inf, "pairwise")],
        "alltoallv": [(inf, "all-at-once")],
        "alltoallw": [(inf, "all-at-once")],
        "reduce_scatter": reduce_scatter,
        "reduce_scatter_block": reduce_scatter,
        "scan": [(inf, "recursive-doubling")],
        "exscan": [(inf, "recursive-doubling")],
    }[operation]
