"""The `record` command: what it passes on, what it refuses, and what survives."""

import json
import os
import re
import shutil

import pytest

from foretrace import open_trace
from tests import shell
from tests.otf2_oracle import assert_otf2_print_is_content
from tests.synthetic import predict
from tests.tracer.conftest import PROGRAMS, lacks


def _record(folder, *command, options=(), **keywords):
    return shell.foretrace("record", "-o", folder, *options, "--", *command, **keywords)


def test_output_and_exit_status_are_the_programs_own(endings, tmp_path):
    done = _record(tmp_path / "run", endings, "fail", status=3)
    assert done.stdout == "the program's own output\n"
    assert shell.foretrace_json("info", tmp_path / "run")["collectives"] == {"barrier": 1}
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == [
        "profile.json", "recording.json", "traces", "traces.def", "traces.otf2",
    ]  # fmt: skip


@pytest.mark.parametrize("given", [None, "C", "C.UTF-8"])
def test_the_program_keeps_the_users_locale(endings, tmp_path, given):
    command = ["record", "-o", tmp_path / "run", "sh", "-c", f"echo $LC_CTYPE; '{endings}' well"]
    setting = [f"LC_CTYPE={given}"] if given else []
    done = shell.run("env", "-uLC_ALL", "-uLC_CTYPE", "LANG=C", *setting, "foretrace", *command)
    assert done.stdout.splitlines()[0] == (given or "")


def test_a_forked_child_leaves_the_recording_alone(endings, tmp_path):
    _record(tmp_path / "run", endings, "fork")
    assert lacks(open_trace(tmp_path / "run").info()["warnings"]) == []


def test_a_recording_is_replaced_only_with_force_and_by_a_whole_one(endings, tmp_path):
    folder = shell.record(tmp_path / "run", [endings, "well", 1])
    assert "--force" in _record(folder, endings, "well", 2, status=1).stderr
    _record(folder, "true", options=["--force"], status=1)
    assert open_trace(folder).info()["collectives"] == {"barrier": 1}
    _record(folder, endings, "well", 3, options=["--force"])
    assert open_trace(folder).info()["collectives"] == {"barrier": 3}
    assert list(tmp_path.iterdir()) == [folder]
    done = _record(folder, endings, "abort", options=["--force"], status=5)
    assert "still holds the earlier recording" in done.stderr
    (folder / "traces/notes.txt").touch()
    assert "would delete this" in _record(folder, "true", options=["--force"], status=1).stderr
    (folder / "notes.txt").touch()
    assert "also holds notes.txt" in _record(folder, "true", options=["--force"], status=1).stderr


def test_even_force_spares_a_folder_that_is_no_recording(endings, tmp_path):
    (tmp_path / "thesis.tex").touch()
    assert (
        "is not a recording"
        in _record(tmp_path, endings, "well", options=["--force"], status=1).stderr
    )
    assert (tmp_path / "thesis.tex").exists()


def test_a_command_that_never_reaches_the_wrapper_says_so(endings, tmp_path):
    done = _record(tmp_path / "run", "env", "-u", "LD_PRELOAD", endings, "well", status=1)
    assert "nothing was recorded" in done.stderr
    assert "clears LD_PRELOAD" in done.stderr
    assert not (tmp_path / "run").exists()
    assert "not found" in _record(tmp_path / "run", "./no-such-program", status=1).stderr


def test_the_mpi_is_found_inside_a_job_script_and_a_wrong_one_is_refused(tmp_path):
    program = shell.compile_mpi(PROGRAMS / "endings.c", tmp_path, "mpich")
    (tmp_path / "job.sh").write_text(f"# not mpirun.openmpi\nmpirun.mpich -n 2 {program} well\n")
    assert (
        open_trace(shell.record(tmp_path / "run", ["sh", tmp_path / "job.sh"])).info()["ranks"] == 2
    )
    done = _record(tmp_path / "other", program, options=["--mpi", "openmpi"], status=1)
    assert "endings uses mpich" in done.stderr


def test_two_jobs_are_not_mixed_up(endings, tmp_path):
    done = _record(tmp_path / "run", "sh", "-c", f"'{endings}' a && '{endings}' b", status=1)
    assert "ran 2 MPI jobs" in done.stderr


def test_an_aborted_run_is_readable_and_marked(endings, tmp_path):
    _record(tmp_path / "run", endings, "abort", 7, status=5)
    info = open_trace(tmp_path / "run").info()
    assert info["collectives"] == {"barrier": 7}
    assert "incomplete" in info["warnings"][0]
    assert "cannot be replayed" in shell.refusal("replay", tmp_path / "run", "-m", "local")


@pytest.mark.parametrize(("barriers", "least_kept"), [(5, 0), (400_000, 100_000)])
def test_a_killed_run_keeps_what_was_flushed(endings, tmp_path, barriers, least_kept):
    _record(tmp_path / "run", endings, "kill", barriers, status=128 + 9)
    shell.run("otf2-print", "--warnings-as-errors", "--silent", tmp_path / "run/traces.otf2")
    info = open_trace(tmp_path / "run").info()
    assert least_kept <= info["collectives"].get("barrier", 0) < barriers
    assert "incomplete" in info["warnings"][0]


@pytest.mark.parametrize(("how", "status"), [("term", 128 + 15), ("crash", 128 + 11)])
def test_a_run_that_a_signal_ends_keeps_every_call(endings, tmp_path, how, status):
    alone = shell.run(endings, how, 5, status=128 - status)
    done = _record(tmp_path / "run", endings, how, 20_000, status=status)
    assert ("Segmentation fault" in done.stderr) == ("Segmentation fault" in alone.stderr)
    assert_otf2_print_is_content(tmp_path / "run")
    info = open_trace(tmp_path / "run").info()
    assert info["collectives"] == {"barrier": 20_000}
    assert "incomplete" in info["warnings"][0]
    assert ("it crashed" in info["warnings"][0]) == (how == "crash")


def test_what_all_ranks_of_a_broken_run_recorded_can_be_replayed(endings, tmp_path):
    _record(tmp_path / "run", *shell.mpirun(2), endings, "term", 5000, status=128 + 15)
    advice = shell.refusal("replay", tmp_path / "run", "-m", "local")
    window = re.search(r"--window (\S+)", advice)[1]
    result = shell.foretrace_json("replay", tmp_path / "run", "-m", "local", "--window", window)
    assert result["transfers"] > 5000


@pytest.mark.slow
def test_an_event_file_cut_anywhere_keeps_its_whole_events(endings, tmp_path):
    script = f"'{endings}' kill 20000; kill -9 $PPID"
    _record(tmp_path / "left", "sh", "-c", script, status=-9)
    chunk, kept = 256 * 1024, []
    for size in (0, 9, chunk - 1, chunk, chunk + 5, *range(chunk + 900, chunk + 960, 3)):
        folder = shutil.copytree(tmp_path / "left", tmp_path / str(size))
        os.truncate(next(folder.glob("parts/*/0.evt")), size)
        kept.append(open_trace(folder).info()["collectives"].get("barrier", 0))
        assert_otf2_print_is_content(folder)
    assert kept == sorted(kept)
    assert 0 < kept[-1] - kept[5] <= 2


def test_a_file_that_cannot_grow_stops_the_recording_and_not_the_program(endings, tmp_path):
    # 4 MiB, in the shell's blocks of 512 bytes.
    script = f"ulimit -f 8192; exec '{endings}' well 400000"
    done = _record(tmp_path / "run", "sh", "-c", script)
    assert done.stdout == "the program's own output\n"
    info = open_trace(tmp_path / "run").info()
    assert 50_000 < info["collectives"]["barrier"] < 400_000
    assert "File too large" in info["warnings"][0]


def _on_a_small_disk(folder, free_bytes, *arguments, status):
    """Records, and then looks at the recording, in a namespace with a disk of 4 MiB."""
    script = (
        f"mount -t tmpfs -o size=4m none . && cd $PWD && head -c -{free_bytes} $0 >ballast && "
        'foretrace record -o run "$@"; status=$?; foretrace info run --json; exit $status'
    )
    (folder / "disk").mkdir()
    (folder / "zeros").write_bytes(bytes(4 * 2**20))
    command = ["unshare", "-rm", "sh", "-c", script, folder / "zeros", *arguments]
    return shell.run(*command, cwd=folder / "disk", status=status)


def test_a_small_run_fits_on_a_disk_with_a_megabyte_free(endings, tmp_path):
    done = _on_a_small_disk(tmp_path, 2**20, endings, "well", 7, status=0)
    assert json.loads(done.stdout.partition("\n")[2])["collectives"] == {"barrier": 7}


@pytest.mark.parametrize(("free_bytes", "how", "status"), [(2**20, "well", 0), (4096, "fail", 3)])
def test_a_full_disk_is_named_and_the_program_runs_on(endings, tmp_path, free_bytes, how, status):
    done = _on_a_small_disk(tmp_path, free_bytes, endings, how, 50_000, status=status)
    assert done.stdout.startswith("the program's own output\n")
    assert f"the disk that holds {tmp_path}/disk/run is full (No space left" in done.stderr
    assert "static" not in done.stderr


def test_a_long_run_flushes_and_loses_nothing(endings, tmp_path):
    info = open_trace(shell.record(tmp_path / "run", [endings, "well", 40_000])).info()
    assert info["collectives"] == {"barrier": 40_000}
    assert "BUFFER_FLUSH" in shell.run("otf2-print", tmp_path / "run/traces.otf2").stdout


def test_opening_finishes_what_a_killed_recorder_left(endings, tmp_path):
    _record(tmp_path / "run", "sh", "-c", f"'{endings}' well 4 && kill -9 $PPID", status=-9)
    assert not (tmp_path / "run/traces.otf2").exists()
    info = open_trace(tmp_path / "run").info()
    assert (info["collectives"], lacks(info["warnings"])) == ({"barrier": 4}, [])
    assert_otf2_print_is_content(tmp_path / "run")


def test_a_run_whose_archive_cannot_be_written_is_kept(endings, tmp_path):
    script = f"'{endings}' well 4 && prlimit --pid $PPID --fsize=0 && exit 6"
    assert "The run is kept" in _record(tmp_path / "run", "sh", "-c", script, status=6).stderr
    assert open_trace(tmp_path / "run").info()["collectives"] == {"barrier": 4}


def test_a_recording_in_progress_is_not_opened(endings, tmp_path):
    script = f"'{endings}' well && env -u LD_PRELOAD foretrace info '{tmp_path}/run'; true"
    assert "still being recorded" in _record(tmp_path / "run", "sh", "-c", script).stderr
    assert open_trace(tmp_path / "run").info()["collectives"] == {"barrier": 1}


def test_more_ranks_than_cpus_are_warned_of(endings, tmp_path):
    crowded = ["taskset", "-c", "0", *shell.mpirun(2), "--bind-to", "none", endings, "well"]
    assert re.search(
        "2 ranks shared 1 CPU.*recorded time", _record(tmp_path / "run", *crowded).stderr
    )


def test_the_pass_needs_instrumented_code(endings, tmp_path):
    done = _record(
        tmp_path / "run",
        endings,
        "well",
        options=["--memory", "exact", "--tracer", "pass"],
        status=1,
    )
    assert "holds no code built with `foretrace cc`" in done.stderr
    assert done.stdout.count("own output") == 1
    assert open_trace(tmp_path / "run").info()["memory"] is None


def test_every_interval_knows_its_blocks(stencil_recording):
    assert_otf2_print_is_content(stencil_recording)
    trace = open_trace(stencil_recording)
    source = (shell.SAMPLES / "stencil.c").read_text().splitlines()
    blocks = trace.table("blocks")
    updates = blocks[[line > 0 and "0.25 *" in source[line - 1] for line in blocks["line"]]]
    # Four operations for each of 64 × 64 points in each of 20 steps.
    assert updates["flops"].sum() == 4 * 64 * 64 * 20
    intervals = trace.table("intervals").merge(updates[["block"]])
    assert intervals.groupby("rank")["interval"].nunique().tolist() == [20] * 4
    (site,) = set(intervals["after"])
    assert "MPI_Waitall" in source[int(site.rsplit(":", 1)[1].split()[0]) - 1]
    assert predict(stencil_recording, "hopper").summary["unmatched_share"] == 0


def test_a_memory_run_pairs_later_and_a_different_one_is_reported(stencil, tmp_path):
    command = [*shell.mpirun(2), stencil, 32]
    folder = shell.record(tmp_path / "run", [*command, 20])
    assert predict(folder, "hopper").summary["compute"] == "scaled"
    shell.foretrace("record", "--pair", folder, "--", *command, 20)
    assert predict(folder, "hopper").summary["unmatched_share"] == 0

    assert "--force" in shell.refusal("record", "--pair", folder, "--", *command, 9)
    # Nine steps never reach the reduction.
    shell.foretrace("record", "--pair", folder, "--force", "--", *command, 9)
    summary = predict(folder, "hopper").summary
    assert 0 < summary["unmatched_share"] < 1
    assert "32 9) is not the timing run's" in summary["warnings"][0]
    assert any("no counterpart in the memory run" in warning for warning in summary["warnings"])

    done = shell.foretrace("record", "--pair", folder, "--force", "--", stencil, 32, 1, status=1)
    assert "had 1 rank and the timing run 2" in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "recording format 2 is not known"),
        ({"rank_nodes": [0]}, "damaged"),
        ({"host": 5}, "damaged"),
    ],
)
def test_a_newer_or_damaged_manifest_is_refused(stencil_recording, tmp_path, change, message):
    manifest = shutil.copytree(stencil_recording, tmp_path / "copy") / "recording.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    assert message in shell.refusal("info", manifest.parent)


def test_a_lost_manifest_is_noticed(stencil_recording, tmp_path):
    (shutil.copytree(stencil_recording, tmp_path / "copy") / "recording.json").unlink()
    assert "recording.json is missing" in open_trace(tmp_path / "copy").info()["warnings"][0]
