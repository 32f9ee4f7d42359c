"""MPICH 4.0's choices (maint/tuning/coll/mpir/generic.json)."""

from math import inf

from foretrace.replay.machine.libraries.usage import Usage


def choices(operation: str, ranks: int, usage: Usage) -> list[tuple[float, str]]:
    if usage.is_in_place and operation.startswith("alltoall"):
        return [(inf, "sendrecv-replace")]
    if not usage.is_built_in and operation in {"reduce", "allreduce"}:
        return [(inf, "binomial" if operation == "reduce" else "recursive-doubling")]
    if not usage.commutes and operation.startswith("reduce_scatter"):
        # The nearest to its two algorithms that keep the order.
        return [(inf, "recursive-halving")]
    power = 1 << (ranks.bit_length() - 1)
    # A broadcast's limits are "up to" if it blocks, and "below" if not.
    edge = int(usage.is_blocking)
    tree = [(12288 + edge, "binomial")] if ranks >= 8 else [(inf, "binomial")]
    bruck = [((256 if usage.is_blocking else 2048) + 1, "bruck")] if ranks >= 8 else []
    if ranks == power:
        tree.append((524288 + edge, "scatter-allgather"))
        allgather = [(524288 / ranks, "recursive-doubling"), (inf, "ring")]
    else:
        allgather = [(81920 / ranks, "bruck"), (inf, "ring")]
    reduce_scatter = [(524288 / ranks, "recursive-halving"), (inf, "pairwise")]
    long_vector = max(2048 + 1, 8 * power)
    halved = 8 * power if usage.is_blocking else long_vector
    return {
        "barrier": [(inf, "two-level" if usage.is_blocking else "dissemination")],
        "bcast": [*tree, (inf, "scatter-ring")],
        "reduce": [(long_vector, "binomial"), (inf, "rabenseifner")],
        "allreduce": [(halved, "recursive-doubling"), (inf, "rabenseifner")],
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
