"""OSU's and IMB's output, for a network whose times follow from a formula."""

import tomllib

import pytest

from foretrace import load_machine, open_motifs, predict
from tests import shell

SIZES = [0, *(2**power for power in range(23))]
LIMIT = 8192


def one_way_us(size):
    return 2 + size / 10_000 + 3 * (size > LIMIT)


def stream_mb_per_s(size):
    return size / max(0.4, size / 10_000)


def osu(title, heading, figure):
    rows = "".join(f"{size:<10}{figure(size):>20.2f}\n" for size in SIZES)
    return f"# OSU MPI {title} Test v7.3\n# Size      {heading}\n# Datatype: MPI_CHAR.\n{rows}"


def imb(title, heading, row, processes=2):
    rule = f"#{'-' * 50}\n"
    head = f"\n{rule}# Benchmarking {title} \n# #processes = {processes} \n{rule}"
    rows = "".join(f"{size:>13} 1000 {row(size)}\n" for size in SIZES)
    return f"{head}       #bytes #repetitions {heading}\n{rows}"


LATENCY = osu("Latency", "Latency (us)", one_way_us)
OSU = LATENCY + osu("Bandwidth", "Bandwidth (MB/s)", stream_mb_per_s)
IMB = imb(
    "PingPong", "t[usec] Mbytes/sec", lambda n: f"{one_way_us(n):.2f} {n / one_way_us(n):.2f}"
) + imb("Uniband", "Mbytes/sec Msg/sec", lambda n: f"{stream_mb_per_s(n):.2f} 1")


@pytest.fixture
def fit(tmp_path):
    def run(text, option="--between-nodes", **options):
        (tmp_path / "out.txt").write_bytes(text.encode())
        return shell.foretrace("calibrate", option, tmp_path / "out.txt", **options)

    return run


def test_a_jump_far_above_the_usual_eager_limit_is_not_that_limit(fit):
    log = osu("Latency", "Latency (us)", lambda size: one_way_us(size) + 60 * (size > 2**18))
    assert tomllib.loads(fit(log).stdout)["mpi"]["eager_limit"] == "8 KiB"


@pytest.mark.parametrize("option", ["--between-nodes", "--inside-node"])
@pytest.mark.parametrize("text", [OSU, IMB], ids=["osu", "imb"])
def test_the_fitted_machine_has_the_times_of_sizes_that_it_never_saw(fit, tmp_path, text, option):
    (tmp_path / "theirs.toml").write_text(fit(text, option).stdout)
    ranks = 1 + (option == "--inside-node")
    machine = load_machine(tmp_path / "theirs.toml", [f"node.ranks={ranks}"])
    mpi, table = machine.spec.mpi, "mpi.inside_node" if ranks == 2 else "mpi"
    assert (mpi.inside_node if ranks == 2 else mpi).eager_limit == LIMIT
    assert f"{table}.eager_limit" in machine.spec.assumed
    for size in (100, 6000, 10_000, 300_000, 10**7):
        summary = predict(open_motifs([f"PingPong bytes={size} iterations=1"], 2), machine).summary
        assert 1e6 * summary["predicted_s"] == pytest.approx(2 * one_way_us(size), rel=0.03)


def test_a_file_reads_the_same_however_it_was_saved(fit):
    logged = "".join(
        f"[1,0]<stdout>:\x1b[32m{line}\x1b[0m\r\n\r\n" for line in OSU.upper().splitlines()
    )
    assert fit(f"\ufeffJob 17 starts\r\n{logged}").stdout == fit(OSU).stdout


def test_repeats_give_the_spread(fit):
    slower = osu("Latency", "Latency (us)", lambda size: 1.21 * one_way_us(size))
    spread = tomllib.loads(fit(OSU + slower).stdout)["spread"]
    assert spread["mpi"] == pytest.approx(0.1, abs=0.01)


def test_every_prediction_repeats_the_warnings_of_the_fit(fit, tmp_path):
    both_ways = osu("Bi-Directional Bandwidth", "Bandwidth (MB/s)", stream_mb_per_s)
    one_way = osu("Bandwidth", "Bandwidth (MB/s)", stream_mb_per_s)
    (tmp_path / "theirs.toml").write_text(fit(LATENCY + one_way + both_ways).stdout)
    summary = predict(open_motifs(["Barrier"], 2), load_machine(tmp_path / "theirs.toml")).summary
    assert "theirs: Between nodes: both directions" in summary["warnings"][0]


def test_an_input_is_never_replaced(tmp_path):
    (path := tmp_path / "out.txt").write_text(OSU)
    said = shell.refusal("calibrate", "--between-nodes", path, "-o", path, "--force")
    assert ("one of the files to fit" in said, path.read_text()) == (True, OSU)


def test_what_is_missing_or_unused_is_said(fit):
    said = fit(LATENCY + imb("Sendrecv", "t_avg[usec]", one_way_us, processes=4)).stderr
    assert "number of ranks or nodes: sendrecv" in said
    assert "the overheads are guesses" in said
    half_duplex = OSU + osu("Bi-Directional Bandwidth", "Bandwidth (MB/s)", stream_mb_per_s)
    assert "carry only 1.00 times" in fit(half_duplex).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "out.txt: contains no title"),
        (LATENCY.replace("2.00", "2,00"), "out.txt:4: cannot read '0 2,00'"),
        (LATENCY.replace("2.00", "nan"), "out.txt:4: cannot read"),
        (
            LATENCY.replace("(us)", "(ms)"),
            "out.txt:1: the table has no heading with a column in us",
        ),
        (LATENCY.split("4096 ")[0], "to 64 KiB or more"),
        (OSU.removeprefix(LATENCY), "needs the output of osu_latency"),
        (LATENCY + "".join(f"{2**23 + size} 2.0\n" for size in range(300)), "limit of 256"),
        (LATENCY[:-5], "out.txt:27: cannot read '4194304 42'"),
        (LATENCY + "1 2.50\n", "out.txt:28: the sizes start again"),
        (LATENCY + osu("Latency", "Latency (us)", lambda _: 0.2), "are not repeats"),
    ],
    ids=range(10),
)
def test_bad_output_is_refused_with_its_place(fit, text, cause):
    assert cause in fit(text, status=1).stderr
