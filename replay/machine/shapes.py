"""Reads a topology's shape. The native core has the table of topologies."""

import re

from foretrace.replay import _native

GRIDS = [name for name, (*_, is_grid) in _native.TOPOLOGIES.items() if is_grid]


def sizes_of(topology: str, shape: object) -> list[int]:
    """Raises ValueError, which says how the shape is written."""
    form, fewest, most, _ = _native.TOPOLOGIES[topology]
    text = shape.replace(" ", "").lower() if isinstance(shape, str) else ""
    if topology == "fattree":
        if not re.fullmatch(r"(\d{1,8},\d{1,8}:)*\d{1,8}", text) or 2 * text.count(":") >= most:
            raise ValueError(form)
        return [int(ports) for ports in re.split("[,:]", text)]
    if topology == "dragonfly" and (
        found := re.fullmatch(r"(?:dfly)?\(?((?:\d{1,8},){3}\d{1,8})\)?", text)
    ):
        shape = [int(size) for size in found[1].split(",")]
    sizes = shape if isinstance(shape, list) else []
    if not fewest <= len(sizes) <= most or any(
        type(size) is not int or not 1 <= size <= 2**24 for size in sizes
    ):
        raise ValueError(form)
    return sizes
