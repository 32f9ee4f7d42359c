"""Decides which recorded rank each rank copies, and who its partners are.

On a grid, a rank copies the rank at the same edges, and has the same neighbours. Any other pattern
is tiled: the ranks form copies of the recorded run, and each link of one copy leads to its recorded
partner in another. That keeps the numbers of partners, the sizes and the imbalance, and it cannot
deadlock, because each chain of messages maps to a recorded one.
"""

import math
from dataclasses import dataclass

import numpy as np

from foretrace.replay.extrapolation.grid import Grid, Shape, shape_for
from foretrace.replay.extrapolation.pattern import Pattern
from foretrace.replay.extrapolation.template import Template
from foretrace.replay.extrapolation.terms import Numbers


@dataclass(frozen=True)
class Layout:
    twins: Numbers
    peers: Numbers
    """By rank and recorded rank: who stands in for that peer of the rank's twin, or -1."""
    sentence: str
    grid: Grid | None = None
    is_exact: bool = True

    def groups(self, template: Template, pattern: Pattern) -> list[list[list[int]]]:
        """Returns, for each recorded group that is in use, the groups that take its place."""
        run = template.run
        found: list[list[list[int]]] = [[] for _ in run.groups]
        for group in set(run.group_calls["group"]):
            members = run.groups[group]
            ranks = np.flatnonzero(np.isin(self.twins, members))
            if not members or (len(self.twins) == run.ranks and not self.grid):
                found[group] = [members]
                continue
            fixed = template.grid.fixed_axes(members) if self.grid and template.grid else None
            if len(members) == run.ranks or (fixed is None and pattern.grows(run, group)):
                keys = np.zeros(len(ranks))
            elif self.grid and fixed is not None:
                keys = self.grid.ranks_at(
                    self.grid.places(ranks) * np.isin(range(len(self.grid.shape)), fixed)
                )
            else:
                keys = _copy_numbers(self.twins)[ranks]
            order = np.argsort(keys, kind="stable")
            parts = np.split(ranks[order], np.flatnonzero(np.diff(keys[order])) + 1)
            found[group] = [each.tolist() for each in parts]
        return found


def _copy_numbers(twins: Numbers) -> Numbers:
    """Returns how many earlier ranks have the same twin as each rank."""
    order, numbers = np.argsort(twins, kind="stable"), np.zeros(len(twins), "int64")
    numbers[order] = np.arange(len(twins)) - np.searchsorted(twins[order], twins[order])
    return numbers


def _alone(twins: Numbers, recorded: int) -> Numbers:
    peers = np.full((len(twins), recorded), -1)
    peers[np.arange(len(twins)), twins] = np.arange(len(twins))
    return peers


def _on_grid(template: Template, small: Grid, shape: Shape, pattern: Pattern) -> Layout | str:
    """Returns the layout on a grid of this shape, or else why the recording does not allow it."""
    grid, run = Grid(shape, small.wraps), template.run
    near = pattern.near(run)
    links = np.unique(np.vstack([near, near[:, ::-1]]), axis=0)
    before, after = np.array(small.shape), np.array(shape)
    if len(links) and ((before < 3) & (after > before)).any():
        return f"The {small} recording has no inner ranks: record three ranks along each axis."
    places = grid.places(np.arange(math.prod(shape)))
    inner = np.minimum(1 + (places - 1) % np.maximum(before - 2, 1), before - 1)
    twins = small.ranks_at(
        np.where(places == 0, 0, np.where(places == after - 1, before - 1, inner))
    )
    if any((twins == hub).sum() != 1 for hub in pattern.hubs(run)):
        return "A rank with a role of its own is inside the grid."
    peers = _alone(twins, run.ranks)
    for (twin, peer), step in zip(links, small.steps(links[:, 0], links[:, 1]), strict=True):
        if (step[after == 1] != 0).any():
            continue
        ranks = np.flatnonzero(twins == twin)
        peers[ranks, peer] = others = grid.ranks_at(places[ranks] + step)
        # What the other ranks' twins expect is what their own recorded neighbours did.
        theirs = twins[others]
        expected = template.manners[small.ranks_at(small.places(theirs) - step), theirs]
        if (expected != template.manners[twin, peer]).any():
            return (
                f"The ranks of the {small} recording differ in their messages, or in their order."
            )
    sentence = (
        f"The {len(twins):,} ranks form a {grid} grid. Each copies a corner, edge or inner rank of "
        f"the {small} recording."
    )
    return Layout(twins, peers, sentence, grid)


def _tiled(template: Template, ranks: int, hubs: list[int]) -> tuple[Numbers, Numbers]:
    """Returns the twins and the peers. Hubs are not copied.

    A link that spans r^x of r ranks comes to span p^x of p ranks, as on a grid.
    """
    recorded, hubs = template.run.ranks, hubs[: ranks - 1]
    copied = np.setdiff1d(np.arange(recorded), hubs)
    hub_ranks = np.minimum(hubs, ranks - len(hubs) + np.arange(len(hubs))).astype("int64")
    others = np.setdiff1d(np.arange(ranks), hub_ranks)
    copy, place = np.divmod(np.arange(len(others)), len(copied))
    twins = np.zeros(ranks, "int64")
    twins[hub_ranks], twins[others] = hubs, copied[place]

    gaps = np.arange(len(copied)) - np.arange(len(copied))[:, None]
    around = gaps - len(copied) * np.sign(gaps) * (2 * abs(gaps) > len(copied))
    longer = np.sign(around) * abs(around) ** (math.log(ranks) / math.log(max(recorded, 2)))
    shifts = np.rint((longer - gaps) / len(copied)).astype("int64")
    partners = (copy[:, None] + shifts[place]) % (copy[-1] + 1) * len(copied) + np.arange(
        len(copied)
    )
    peers = np.full((ranks, recorded), -1)
    peers[np.ix_(others, copied)] = np.append(others, -1)[np.minimum(partners, len(others))]
    firsts = np.append(hub_ranks, others[: len(copied)])
    peers[np.ix_(firsts, twins[hub_ranks])] = hub_ranks
    peers[np.ix_(hub_ranks, twins[firsts])] = firsts
    return twins, peers


def lay_out(template: Template, pattern: Pattern, ranks: int, stated: Shape | None) -> Layout:
    """Returns the layout of so many ranks. `stated` is the shape of their grid, if the user
    knows."""
    run, small = template.run, template.grid
    if ranks == run.ranks and not (small and stated not in {None, small.shape}):
        own = np.arange(ranks)
        return Layout(own, np.tile(own, (ranks, 1)), "", small)
    reason = "The ranks' partners follow no grid."
    if small:
        shape = stated or shape_for(ranks, [each.shape for each in pattern.grids.values() if each])
        if isinstance(found := _on_grid(template, small, shape, pattern), Layout):
            return found
        reason = found
    twins, peers = _tiled(template, ranks, pattern.hubs(run))
    sentence = f"The {ranks:,} ranks are copies of the {run.ranks:,} recorded ranks"
    if not len(pattern.near(run)):
        return Layout(twins, peers, f"{sentence}.")
    kept = "with their numbers of partners, relative distances, sizes and imbalance"
    return Layout(twins, peers, f"{reason} {sentence}, {kept}.", is_exact=False)
