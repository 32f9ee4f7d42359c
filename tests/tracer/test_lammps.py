"""Debian's LAMMPS, unmodified."""

from collections import Counter

import pytest

from tests import shell
from tests.otf2_oracle import assert_otf2_print_is_content, calls_by_rank, records

MELT = "/usr/share/lammps/examples/melt/in.melt"


@pytest.mark.parametrize("ranks", [2, 4])
def test_melt_records_and_replays(tmp_path, ranks):
    command = [*shell.mpirun(ranks), "lmp", "-in", MELT, "-log", "none"]
    recording = shell.record(tmp_path / "melt", command)
    assert_otf2_print_is_content(recording)

    calls = [call for each in calls_by_rank(recording).values() for call in each]
    sends, receives = records(calls, "MpiSend", "MpiIsend"), records(calls, "MpiRecv", "MpiIrecv")
    counts = {
        "ranks": ranks,
        "messages": len(sends),
        "bytes": sum(each.msg_length for each in sends),
    }
    assert counts["messages"] == len(receives) > 1000
    assert counts["bytes"] == sum(each.msg_length for each in receives)
    operations = Counter(
        str(each.collective_op).split(".")[-1].lower()
        for each in records(calls, "MpiCollectiveEnd")
    )
    info = shell.foretrace_json("info", recording)
    assert counts.items() <= info.items()
    assert info["collectives"] == {
        name: count for name, count in operations.items() if "handle" not in name
    }

    for machine in ("hopper", "tinis", "local"):
        result = shell.foretrace_json("replay", recording, "-m", machine)
        assert counts.items() <= result.items()
        assert result["predicted_s"] > info["compute_s"]
        assert [warning for warning in result["warnings"] if "CPUs while" not in warning] == []
