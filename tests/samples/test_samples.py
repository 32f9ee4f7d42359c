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
    assert (result["ranks"], result["compute"], result["slowdown"]) == (
        1,
        "amm",
        pytest.approx(1, rel=0.05),
    )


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
