"""How each topology's shape is written."""

import re
from collections.abc import Callable
from functools import partial


def _fat_tree(shape: object) -> list[int]:
    text = shape.replace(" ", "") if isinstance(shape, str) else ""
    if not re.fullmatch(r"(\d{1,8},\d{1,8}:){0,7}\d{1,8}", text):
        raise ValueError('a fat tree is "down,up:…:down" from the leaves, such as "18,18:4"')
    return [int(ports) for ports in re.split("[,:]", text)]


def _sizes(counts: range, form: str, shape: object) -> list[int]:
    sizes = shape if isinstance(shape, list) else []
    if len(sizes) not in counts or any(type(n) is not int or not 1 <= n <= 2**24 for n in sizes):
        raise ValueError(form)
    return sizes


def _dragonfly(shape: object) -> list[int]:
    text = shape.replace(" ", "").lower() if isinstance(shape, str) else ""
    if found := re.fullmatch(r"(?:dfly)?\(?((?:\d{1,8},){3}\d{1,8})\)?", text):
        shape = [int(size) for size in found[1].split(",")]
    form = (
        "a dragonfly is [p, a, h, g]: nodes a switch, switches a group, global ports a switch, "
        "and groups, such as [4, 8, 4, 33]"
    )
    return _sizes(range(4, 5), form, shape)


_grid = partial(
    _sizes,
    range(1, 25),
    "a torus, mesh or HyperX is a list of 1 to 24 sizes of 1 to 2^24, such as [8, 8, 4]",
)
GRIDS = ("torus", "mesh", "hyperx")
SHAPES: dict[str, Callable[[object], list[int]]] = {
    **dict.fromkeys(GRIDS, _grid),
    "fattree": _fat_tree,
    "dragonfly": _dragonfly,
    "cascade": partial(
        _sizes, range(2, 3), "a Cascade is [groups, global links between two], such as [6, 24]"
    ),
    "haec-box": partial(
        _sizes,
        range(3, 5),
        "a HAEC Box is [a board's width, its height, boards], such as [4, 4, 4], and perhaps how "
        "many boards a wireless link reaches",
    ),
    "dragonfly+": partial(
        _sizes,
        range(5, 6),
        "a dragonfly+ is [nodes a leaf, leaves a group, spines a group, global ports a spine, "
        "groups], such as [18, 18, 18, 18, 5]",
    ),
}
