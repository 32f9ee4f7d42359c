"""Suggests the runs of a series.

The largest run needs three ranks along each axis, so that one rank is inside the grid. Three sizes
on few ranks show how the work grows, two more rank counts show how it is divided, and one of those
has unequal axes, which shows the order in which the program arranges them. A run on one rank has a
core to itself, and so gives a time to set beside the model.
"""

from collections.abc import Sequence

_RANKS = {1: (1, 2, 4, 6), 2: (1, 4, 9, 12), 3: (1, 8, 12, 27)}
# Without a limit, the largest run has this share of the target's data.
_USUAL_SHARE = 1 / 64
# Sizes are multiples of this, so that the tiles of each grid above are equal.
_MULTIPLE = 12


def _rounded(size: float) -> int:
    step = next(each for each in (_MULTIPLE, 6, 2, 1) if size >= 3 * each or each == 1)
    return max(round(size / step), 1) * step


def largest_for(target: tuple[int, int], ranks: int, axes: int, *, is_per_rank: bool) -> float:
    """Returns the size at which a rank of `ranks` has the target's tile, unless that is a lot."""
    size, target_ranks = target
    share = ranks / target_ranks
    whole = min(share, _USUAL_SHARE)
    return float(size * (whole / share if is_per_rank else whole) ** (1 / axes))


def usual_ranks(axes: int) -> tuple[int, ...]:
    return _RANKS[axes]


def suggest(ranks: Sequence[int], sizes: Sequence[int], largest: float) -> list[tuple[int, int]]:
    """Returns the size and the ranks of each run. Without `sizes`, they go up to `largest`.

    The fewest ranks run all sizes, the most ranks run the largest, and any others one between.
    Beside two other counts, a single rank runs only the smallest size.
    """
    sizes = sorted({*sizes} or {_rounded(largest * share) for share in (0.5, 0.75, 1)})
    has_single = 1 in ranks and len({*ranks}) > 2
    fewest, *others = sorted({*ranks})[has_single:]
    runs = [(sizes[0], 1)] * has_single + [(size, fewest) for size in sizes]
    runs += [(sizes[len(sizes) // 2], each) for each in others[:-1]]
    if len(others) == 1:
        runs.append((sizes[0], others[0]))
    return [*dict.fromkeys([*runs, *((sizes[-1], each) for each in others[-1:])])]
