from tests import shell


def test_another_system_is_told_what_to_install(tmp_path):
    said = shell.run(
        shell.ROOT / "scripts/install-packages.sh", "demo", env={"PATH": str(tmp_path)}
    )
    assert "nothing is installed for you" in said.stdout
    assert "libotf2-trace-dev" in said.stdout
