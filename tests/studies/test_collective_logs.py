"""Calibrations from the logs of collectives and of many pairs, and the traps in real logs."""

import tomllib

import pytest

from foretrace import load_machine, open_motifs, predict
from foretrace.studies.calibration.mpi import library_of
from foretrace.studies.calibration.nics import find_gap
from foretrace.studies.calibration.node import caches_in_use, count_sockets, domains_in_use
from tests import shell
from tests.replay.conftest import RING
from tests.studies.test_tool_output import (
    LATENCY,
    OSU,
    SIZES,
    imb,
    one_way_us,
    osu,
    stream_mb_per_s,
)


@pytest.fixture
def calibrate(tmp_path):
    def run(*logs, options=(), status=0):
        words = []
        for name, text in logs:
            layout, equals, file = name.rpartition("=")
            (tmp_path / file).write_bytes(text if isinstance(text, bytes) else text.encode())
            words += ["--benchmark", f"{layout}{equals}{tmp_path / file}"]
        done = shell.foretrace("calibrate", *words, *options, status=status)
        (tmp_path / "theirs.toml").write_text(done.stdout)
        return done

    return run


def microseconds(machine, line, ranks):
    return 1e6 * predict(open_motifs(line, ranks), machine).summary["predicted_s"]


def allreduce_us(size):
    return 12 + size / 900


def _imb_allreduce(processes=16):
    def row(size):
        return " ".join(f"{share * allreduce_us(size):.2f}" for share in (0.5, 1, 0.8))

    return imb("Allreduce", "t_min[usec] t_max[usec] t_avg[usec]", row, processes)


_ROWS = [(size, allreduce_us(size)) for size in SIZES]
ALLREDUCE = {
    "osu.txt": osu("Allreduce Latency", "Avg Latency(us)", allreduce_us),
    "imb.txt": _imb_allreduce(),
    "osu_allreduce.csv": "size,avg_latency_us\n" + "".join(f"{n}.0,{t:.2f}\n" for n, t in _ROWS),
    "sheet.csv": (
        '\ufeffOSU Allreduce;;\r\n\r\nRun;"Size (bytes)";Latency (µs)\r\n'
        + "".join(f"1;{n};{t:.2f}\r\n;;\r\n".replace(".", ",") for n, t in _ROWS)
    ),
}


@pytest.mark.parametrize("name", ALLREDUCE)
def test_the_fitted_machine_has_the_collectives_times_between_its_sizes(calibrate, tmp_path, name):
    said = calibrate(("pairs.txt", OSU), (f"2x8={name}", ALLREDUCE[name])).stderr
    machine = load_machine(tmp_path / "theirs.toml")
    assert machine.spec.node.places == 8
    for size in (24, 100, 3000, 700_000):
        predicted = microseconds(machine, f"Allreduce bytes={size}", 16)
        assert predicted == pytest.approx(allreduce_us(size), rel=0.1)
    assert "--ntasks-per-node=8 osu_alltoall" in said


def test_what_no_log_shows_is_typical_and_assumed(calibrate, tmp_path):
    said = calibrate(("pairs.txt", OSU), options=["--library", "Open MPI"]).stderr
    assert "osu_allreduce" in said
    spec = load_machine(tmp_path / "theirs.toml").spec
    assert (spec.mpi.library, spec.mpi.progress, spec.node.caches) == ("openmpi", "in-call", [])
    assert {"node.memory", "mpi.inside_node", "network.message_gap", "node.nics"} <= {*spec.assumed}
    # 64 ranks on a node write 64 x 63 blocks, which no memory of today does at 1 TB/s.
    machine = load_machine(tmp_path / "theirs.toml", ["node.ranks=64"])
    assert microseconds(machine, "Alltoall bytes=1MB", 64) > 64 * 63


def test_a_given_node_is_copied_whole(calibrate, tmp_path):
    calibrate(("pairs.txt", OSU), options=["--node", "archer2"])
    theirs, preset = load_machine(tmp_path / "theirs.toml").spec, load_machine("archer2").spec
    assert (theirs.node, theirs.mpi.library) == (preset.node, "cray")
    assert "node.cpu.math" in theirs.assumed


def test_a_node_gets_the_cores_that_its_logs_show(calibrate):
    logs = ("pairs.txt", OSU), ("1x32=all.txt", ALLREDUCE["osu.txt"])
    done = calibrate(*logs, options=["--node", "broadwell-2s"])
    assert tomllib.loads(done.stdout)["node"]["cores"] == 32
    assert "in place of 28" in done.stderr


def test_logs_of_two_networks_are_not_taken_for_repeats(calibrate):
    slower = osu("Latency", "Latency (us)", lambda n: 2 + n / 4000)
    done = calibrate(("one.txt", LATENCY), ("other.txt", slower), status=1)
    assert "a large message takes from" in done.stderr


def test_a_long_alltoall_shows_the_nics(calibrate):
    # Each node sends 32 x 32 blocks to the other, at twice one pair's 10 GB/s.
    log = osu(
        "All-to-All Personalized Exchange Latency", "Avg Latency(us)", lambda n: 30 + n / 19.5
    )
    done = calibrate(("pairs.txt", OSU), ("2x32=all.txt", log))
    assert tomllib.loads(done.stdout)["node"]["nics"] == 2
    assert "2 NICs" in done.stderr


def test_corrections_and_their_narrow_range_stay_with_what_was_measured(calibrate, tmp_path):
    calibrate(("pairs.txt", OSU), ("2x8=all.txt", ALLREDUCE["osu.txt"]))
    file = tmp_path / "theirs.toml"
    assert load_machine(file, ["node.nics=2"]).spec.mpi.corrections
    assert not load_machine(file, ["mpi.library=intel"]).spec.mpi.corrections
    assert not load_machine(file, ["mpi.collectives.allreduce=ring"]).spec.mpi.corrections
    assert not load_machine(f"genoa+{file}").spec.mpi.corrections

    def width(ranks, *settings):
        summary = predict(open_motifs("Allreduce", ranks), load_machine(file, settings)).summary
        return summary["high_s"] / summary["low_s"]

    assert width(16) < 2
    assert min(width(16, "node.nics=2"), width(8 * 64)) > 2.5


def test_many_pairs_show_the_nics_and_their_rate_of_messages(calibrate):
    # Together the pairs reach twice one pair's 10 GB/s, and 40 million messages a second.
    pairs = osu(
        "Multiple Bandwidth / Message Rate", "MB/s  Messages/s", lambda n: min(40 * n, 20_000)
    )
    keys = tomllib.loads(calibrate(("one.txt", OSU), ("many.txt", pairs)).stdout)
    assert (keys["node"]["nics"], keys["network"]["message_gap"]) == (2, "50 ns")
    assert not {"node.nics", "network.message_gap"} & {*keys["assumed"]}


def test_pairs_that_do_not_slow_each_other_show_no_limit(calibrate):
    pairs = osu(
        "Multiple Bandwidth / Message Rate", "MB/s  Messages/s", lambda n: 2 * stream_mb_per_s(n)
    )
    slow = osu("Multiple Bandwidth / Message Rate", "MB/s  Messages/s", lambda n: n / 10)
    alone = tomllib.loads(calibrate(("one.txt", OSU)).stdout)
    keys = tomllib.loads(
        calibrate(("one.txt", OSU), ("2x2=two.txt", pairs), ("fewer.txt", slow)).stdout
    )
    assert keys["network"]["message_gap"] == alone["network"]["message_gap"]
    assert "network.message_gap" in keys["assumed"]


@pytest.mark.parametrize(
    ("pairs", "node_s", "gap"), [(32, 10, (20, True)), (32, 5, (10, False)), (1, 160, (20, False))]
)
def test_a_nics_gap_is_measured_only_once_the_pairs_slow_each_other(pairs, node_s, gap):
    assert find_gap(160, node_s, pairs, nics=2) == gap


@pytest.mark.parametrize(
    ("title", "motif"),
    [("Reduce Latency", "Reduce"), ("Gather Latency", "Gather"), ("Scatter Latency", "Scatter")],
)
def test_the_mean_time_of_a_rooted_collective_is_not_its_slowest_ranks(
    calibrate, tmp_path, title, motif
):
    calibrate(("pairs.txt", OSU), ("2x8=log.txt", osu(title, "Avg Latency(us)", allreduce_us)))
    result = predict(open_motifs(f"{motif} bytes=4096", 16), load_machine(tmp_path / "theirs.toml"))
    ends_us = 1e6 * result.table("ranks")["end_s"]
    assert ends_us.mean() == pytest.approx(allreduce_us(4096), rel=0.1)
    assert ends_us.max() > 1.15 * ends_us.mean()


def test_an_alltoallv_log_corrects_only_that_collective(calibrate, tmp_path):
    log = osu("All-to-Allv Personalized Exchange Latency", "Avg Latency(us)", lambda n: 30 + n / 90)
    calibrate(("pairs.txt", OSU), ("2x8=log.txt", log))
    machine = load_machine(tmp_path / "theirs.toml")
    assert [each.collective for each in machine.spec.mpi.corrections] == ["alltoallv"]
    assert microseconds(machine, "Alltoallv bytes=2700", 16) == pytest.approx(60, rel=0.1)


def _slower(size):
    return 3 * allreduce_us(size)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "loop.txt",
            f"== Nodes = 2\n{ALLREDUCE['osu.txt']}== Nodes = 8\n"
            + osu("Allreduce Latency", "Avg Latency(us)", _slower) * 2,
        ),
        (
            "osu_allreduce.csv",
            "nodes,size,us\n" + "".join(f"2,{n},{t:.2f}\n8,{n},{3 * t:.2f}\n" for n, t in _ROWS),
        ),
        ("mail.txt", "".join(f"> > {line}" for line in ALLREDUCE["osu.txt"].splitlines(True))),
        (
            "spike.txt",
            osu(
                "Allreduce Latency", "Avg Latency(us)", lambda n: allreduce_us(n) + 900 * (n == 512)
            ),
        ),
    ],
    ids=["loop", "column", "mail", "spike"],
)
def test_only_the_sound_rows_of_the_given_layout_count(calibrate, tmp_path, name, text):
    calibrate(("pairs.txt", OSU), (f"2x8={name}", text))
    predicted = microseconds(load_machine(tmp_path / "theirs.toml"), "Allreduce bytes=512", 16)
    assert predicted == pytest.approx(allreduce_us(512), rel=0.1)


def test_a_bandwidth_far_above_the_ping_pongs_is_questioned(calibrate):
    bits = osu("Bandwidth", "Bandwidth (MB/s)", lambda n: 8 * stream_mb_per_s(n))
    done = calibrate(("log.txt", LATENCY + bits))
    assert "Check its unit" in tomllib.loads(done.stdout)["warnings"][-1]


def test_a_given_cluster_keeps_its_network_until_a_log_measures_one(calibrate, tmp_path):
    calibrate(("2x128=log.txt", IDLE), options=["--node", "archer2"])
    theirs = load_machine(tmp_path / "theirs.toml").spec
    assert theirs.network == load_machine("archer2").spec.network
    assert "network" not in theirs.assumed


def test_the_warnings_of_a_given_node_stay(calibrate, tmp_path):
    (tmp_path / "busy.toml").write_text('warnings = ["The cores were busy."]\n' + RING.read_text())
    done = calibrate(("pairs.txt", OSU), options=["--node", tmp_path / "busy.toml"])
    assert tomllib.loads(done.stdout)["warnings"] == ["The cores were busy."]


def test_a_guessed_library_is_named_and_its_binding_is_in_the_range(calibrate, tmp_path):
    assert "is a guess" in calibrate(("pairs.txt", OSU), options=["--node", "rome-2s"]).stderr
    job, file = open_motifs("Allgather bytes=1MiB", 128), tmp_path / "theirs.toml"
    summary = predict(job, load_machine(file)).summary
    cyclic = predict(job, load_machine(file, ["mpi.binding=cyclic"])).summary["predicted_s"]
    assert 2 * summary["predicted_s"] < cyclic < summary["high_s"]
    assert "--library" in summary["assumptions"][-1]


def test_a_library_without_a_jump_gets_its_usual_eager_limit(calibrate, tmp_path):
    def smooth_us(size):
        return 1 + min(size, 8192) / 3000 + size / 12_000

    calibrate(
        ("ucx.txt", osu("Latency", "Latency (us)", smooth_us)), options=["--library", "openmpi"]
    )
    machine = load_machine(tmp_path / "theirs.toml")
    assert machine.spec.mpi.eager_limit == 8192
    for size in (5000, 9000, 100_000):
        predicted = microseconds(machine, f"PingPong bytes={size}", 2)
        assert predicted == pytest.approx(2 * smooth_us(size), rel=0.04)


IDLE = imb("PingPong", "t[usec] Mbytes/sec", lambda n: f"{one_way_us(n) / 4:.2f} 1.0").replace(
    "= 2 \n", "= 2 \n# ( 254 additional processes waiting in MPI_Barrier)\n"
)
ON_GPU = LATENCY.replace("MPI", "MPI-CUDA", 1).replace(
    "# Size", "# Send Buffer on DEVICE (D) and Receive Buffer on DEVICE (D)\n# Size"
)


def test_ranks_0_and_1_of_full_nodes_share_a_node(calibrate):
    keys = tomllib.loads(calibrate(("2x128=log.txt", IDLE)).stdout)
    assert "network" in keys["assumed"]
    assert "departure" in keys["mpi"]["inside_node"]
    assert "departure" not in keys["mpi"]


def test_other_kinds_of_message_do_not_enter_the_fit(calibrate):
    put = osu("Bandwidth", "Bandwidth (MB/s)", lambda n: 3 * stream_mb_per_s(n)).replace(
        "MPI", "MPI_Put", 1
    )
    on_host = ON_GPU.replace("DEVICE (D)", "HOST (H)")
    mixed = calibrate(("log.txt", on_host + put + ON_GPU.replace("2.00", "9.00")))
    assert "bandwidth (one-sided communication)" in mixed.stderr
    mixed, plain = (tomllib.loads(each.stdout) for each in (mixed, calibrate(("log.txt", LATENCY))))
    assert mixed == plain


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("log.txt", IDLE, "log.txt:3: 254 additional processes waited"),
        ("2x64=log.txt", IDLE, "ran with 256 processes, but the layout 2x64 has 128"),
        ("log.txt", ON_GPU, "log.txt:1: measures messages in GPU memory"),
        ("log.txt", LATENCY.replace("MPI", "MPI_Get", 1), "measures one-sided communication"),
        ("log.txt", OSU + ALLREDUCE["osu.txt"], "give --benchmark NODESxRANKS="),
        ("2x4=log.txt", OSU + _imb_allreduce(), "ran with 16 processes, but the layout 2x4 has 8"),
        ("2x8=log.txt", ALLREDUCE["osu.txt"], "needs the output of osu_latency"),
        ("log.txt", osu("Latency", "Latency (us)", lambda n: 0.3 + n / 4e4), "too fast for a net"),
        ("log.txt", osu("Latency", "Latency (us)", lambda n: 0.9 + n / 4e4), "of this bandwidth"),
        ("2x8=log.txt", f"Nodes: 16\n{OSU}{ALLREDUCE['osu.txt']}", "ran on 16 nodes"),
        ("osu_bw.csv", "size,Mb/s\n1,2.0\n", "osu_bw.csv:1: Mb means megabits"),
        ("log.txt", LATENCY.rstrip()[:-3], "the log is cut off"),
        ("1x1=log.txt", OSU, "a benchmark runs on 2 to"),
        ("data.csv", ALLREDUCE["osu_allreduce.csv"], "does not say which one benchmark it holds"),
        ("osu_latency.csv", "size,latency\n1,2.0\n", "no heading with a column in us"),
        ("osu_latency.csv", "size,latency_us\n1,2.0\n2\n", "osu_latency.csv:3: cannot read"),
        (
            "2x8=log.txt",
            OSU + osu("Allreduce Latency", "Avg Latency(us)", lambda n: 1e6 + n),
            "check its layout",
        ),
    ],
    ids=range(17),
)
def test_a_trap_is_refused_with_its_cause(calibrate, name, text, cause):
    assert cause in calibrate((name, text), status=1).stderr


@pytest.mark.parametrize(
    ("version", "family", "library"),
    [
        ("Open MPI v4.0.7, package: Open MPI", "openmpi", "openmpi3"),
        ("Open MPI v4.1.4", "openmpi", "openmpi"),
        ("Open MPI v5.0.8", "openmpi", "openmpi5"),
        ("MPICH Version: 4.0.2", "mpich", "mpich"),
        ("MPI VERSION : CRAY MPICH version 8.1.29", "mpich", "cray"),
        ("MPI VERSION : CRAY MPICH version 7.7.6", "mpich", "cray7"),
        ("Intel(R) MPI Library 2021.10 for Linux* OS", "mpich", "intel"),
        ("MVAPICH2 Version : 2.3.7", "mpich", "mvapich"),
    ],
)
def test_a_live_calibration_recognises_the_library(version, family, library):
    assert library_of(version, family) == library


def test_a_cpuset_counts_only_the_domains_and_caches_that_it_reaches(tmp_path):
    for cpu in range(16):
        (tmp_path / f"node/node{cpu // 8}/cpu{cpu}").mkdir(parents=True)
        (cache := tmp_path / f"cpu/cpu{cpu}/cache/index3").mkdir(parents=True)
        (cache / "level").write_text("3\n")
        (cache / "shared_cpu_list").write_text(f"{cpu // 4 * 4}-{cpu // 4 * 4 + 3}\n")
        (topology := tmp_path / f"cpu/cpu{cpu}/topology").mkdir()
        (topology / "physical_package_id").write_text(f"{cpu // 8}\n")
    assert count_sockets(tmp_path) == 2
    for cpus, expected in (([*range(16)], (2, 4)), ([*range(6)], (1, 2)), ([1, 11], (2, 2))):
        assert (domains_in_use(cpus, tmp_path), caches_in_use(cpus, 3, tmp_path)) == expected
