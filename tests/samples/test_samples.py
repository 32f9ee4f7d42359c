import itertools

import numpy as np
import pytest

from tests import shell


@pytest.mark.parametrize(
    ("driver", "source", "arguments", "answer"),
    [
        ("cc", "stream.c", [5000, 3], "a = 1.000000"),
        # The sum over i of 20 i².
        ("cc", "matmul.c", [20], f"trace = {20 * 20 * 21 * 41 // 6}"),
        # The textbook price at the money, for 5 %, a volatility of 0.2 and one year.
        ("c++", "black_scholes.cpp", [500, 2], "10.4506"),
    ],
)
def test_a_serial_sample_is_right_and_is_one_rank(tmp_path, driver, source, arguments, answer):
    program, recording = tmp_path / "program", tmp_path / "run"
    shell.foretrace(driver, "-O2", shell.SAMPLES / source, "-o", program)
    done = shell.foretrace(
        "record", "-o", recording, "--memory", "exact", "--", program, *arguments
    )
    assert done.stdout.count(answer) == 2
    assert "runs twice" in done.stderr
    result = shell.foretrace_json("replay", recording, "-m", "local")
    measured_s = shell.foretrace_json("info", recording)["compute_s"]
    assert (result["ranks"], result["compute"], result["predicted_s"]) == (
        1,
        "overlap",
        pytest.approx(measured_s, rel=0.05),
    )


# After one pass, each checksum follows from the input by hand.
KERNELS = {
    # Constant fields stay constant.
    "jacobi": (20, 1),
    "heat": (9, 1),
    "seidel": (20, 1),
    "spmv": (100, 1),
    # Element (0, 1) of the result is (1, 0) of the source.
    "transpose": (2, 2),
    "chase": (100, 99 * 100 / 2),
    "sort": (1000, 1000),
    "histogram": (100, 100),
    "particles": (100, 0.001),
    "gradient": (100, 1),
    # Far from the ends, 4 x - x - x = 2.
    "tridiagonal": (100, 1),
    "lookup": (100, 1000 * 0.25),
    "lattice": (10, 1),
    # The atoms lie on the line y = 2 x, and so do their forces.
    "forces": (100, 2),
    # The sequences differ in their last letter.
    "alignment": (50, 1),
    "breadth": (100, 100),
    "convolve": (100, 1),
    # One step to the first vertex, from which all others are free.
    "paths": (10, 1),
    "join": (100, 100),
    "coarsen": (10, 1),
    "radix": (100, 100),
    # Each corner adds 5 - 4.
    "assemble": (100, 4 * 100),
    "rates": (10, np.exp(-1)),
    "nbody": (4, 1 + 1 / 4 + 1 / 9),
    "fft": (16, np.fft.fft(np.arange(16) % 7 + 1, norm="ortho")[1].real),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_is_right_while_it_is_traced(tmp_path, name):
    size, checksum = KERNELS[name]
    shell.foretrace("cc", "-O2", shell.SAMPLES / f"kernels/{name}.c", "-o", tmp_path / name, "-lm")
    options = ["-o", tmp_path / "run", "--memory", "sampled", "--once"]
    done = shell.foretrace("record", *options, "--", tmp_path / name, size, 1)
    assert float(done.stdout.split()[1]) == pytest.approx(checksum, abs=1e-5)


def _jacobi_residual(points, steps):
    grid = [[1.0] * (points + 2)] + [[0.0] * (points + 2) for _ in range(points + 1)]
    inner = [(row, column) for row in range(1, points + 1) for column in range(1, points + 1)]
    for _ in range(steps):
        old, grid = grid, [list(row) for row in grid]
        for r, c in inner:
            grid[r][c] = (old[r - 1][c] + old[r + 1][c] + old[r][c - 1] + old[r][c + 1]) / 4
    return sum((grid[r][c] - old[r][c]) ** 2 for r, c in inner) ** 0.5


@pytest.mark.parametrize("ranks", [1, 3, 4])
def test_the_stencil_solves_the_same_problem_on_any_ranks(stencil, ranks):
    output = shell.run(*shell.mpirun(ranks), stencil, 11, 30).stdout
    assert float(output.split()[2]) == pytest.approx(_jacobi_residual(11, 30), rel=1e-6)


def _answer(sample, ranks, folder, *arguments):
    program = shell.compile_mpi(shell.SAMPLES / f"{sample}.c", folder)
    return float(shell.run(*shell.mpirun(ranks), program, *arguments).stdout.split()[-1])


@pytest.mark.parametrize("ranks", [1, 3])
def test_conjugate_gradients_find_the_best_answer_in_their_krylov_space(tmp_path, ranks):
    line = 2 * np.eye(11) - np.eye(11, k=1) - np.eye(11, k=-1)
    matrix, ones = np.kron(line, np.eye(11)) + np.kron(np.eye(11), line), np.ones(11 * 11)
    powers = [np.linalg.matrix_power(matrix, nth) @ ones for nth in range(5)]
    basis, _ = np.linalg.qr(np.transpose(powers))
    best = basis @ np.linalg.solve(basis.T @ matrix @ basis, basis.T @ ones)
    residual = np.linalg.norm(ones - matrix @ best)
    assert _answer("cg", ranks, tmp_path, 11, 5) == pytest.approx(residual, rel=1e-3)


@pytest.mark.parametrize("ranks", [1, 4])
def test_the_wavefront_equals_a_plain_sweep(tmp_path, ranks):
    cube = np.zeros((8, 8, 8))
    for _ in range(3):
        for x, y, z in itertools.product(range(1, 7), repeat=3):
            upwind = cube[x - 1, y, z] + cube[x, y - 1, z] + cube[x, y, z - 1]
            cube[x, y, z] = (1 + cube[x, y, z] / 2 + upwind) / 4
        cube = np.flip(cube)
    assert _answer("wavefront", ranks, tmp_path, 6, 3, 2) == pytest.approx(cube.sum(), rel=1e-6)


@pytest.mark.parametrize("ranks", [1, 4])
def test_the_transposing_fft_equals_numpys(tmp_path, ranks):
    square = (np.arange(16 * 16) * 7 % 13).reshape(16, 16)
    change = np.abs(np.fft.fft2(square, norm="ortho").T - square).max()
    assert _answer("fft2d", ranks, tmp_path, 16, 1) == pytest.approx(change, abs=1e-5)
