"""Cannon's multiply of two matrices of order n, on a square of ranks.

foretrace replay samples/cannon.py --ranks 16 --arg n=10000 -m hopper
"""

import math

from foretrace.skeleton import Comm, compute


def main(comm: Comm, n: int = 4096, flops_per_s: float = 8e9) -> None:
    side = math.isqrt(comm.Get_size())
    grid = comm.Create_cart([side, side], periods=[True, True])
    row, column = grid.Get_coords(grid.Get_rank())
    order = math.ceil(n / side)

    def shift(direction: int, places: int) -> None:
        source, dest = grid.Shift(direction, -places)
        if places:
            grid.Sendrecv_replace(8 * order**2, dest, source=source)

    shift(1, row)
    shift(0, column)
    for step in range(side):
        compute(2 * order**3 / flops_per_s)
        if step < side - 1:
            shift(1, 1)
            shift(0, 1)
