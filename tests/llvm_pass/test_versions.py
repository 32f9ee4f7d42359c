"""The pass builds and traces with each LLVM that it names, those of install-other-llvms.sh too."""

import os
from pathlib import Path

import pytest

from tests.llvm_pass.test_pass import AWKWARD, KERNEL
from tests.llvm_pass.traced import total, traced

pytestmark = pytest.mark.slow
PEERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foretrace-peers"


@pytest.mark.parametrize("major", [18, 20, 21, 22])
def test_the_pass_builds_and_traces(major, tmp_path, monkeypatch):
    config = "llvm-config-22" if major == 22 else PEERS / f"llvm{major}/bin/llvm-config"
    monkeypatch.setenv("FORETRACE_LLVM_CONFIG", str(config))
    _, blocks = traced(tmp_path / "kernel", KERNEL, "-O1")
    assert f"clang version {major}.".encode() in (tmp_path / "kernel/program").read_bytes()
    # Two loads and a store in each of 1024 rounds.
    assert total(blocks, "kernel", "references") == 3 * 1024
    _, blocks = traced(tmp_path / "awkward", AWKWARD, "-O3", "-g", driver="c++")
    assert {"computed_goto(int)", "thrower(int)"} <= set(blocks["function"])
