"""Compares a part of the public interface with tests/public.txt, which has a line for each name."""

from pathlib import Path

PINNED = Path(__file__).with_suffix(".txt").read_text().splitlines()
# Their keys are the run's own.
_OPEN_TABLES = {"collectives", "energy_parts_j"}


def check(part, items):
    pinned = {line for line in PINNED if line.startswith(f"{part}: ")}
    found = {f"{part}: {item}" for item in items}
    assert found >= pinned, "users rely on these:\n" + "\n".join(sorted(pinned - found))
    assert found <= pinned, "add these to public.txt:\n" + "\n".join(sorted(found - pinned))


def _keys(value, above=""):
    for item in value if isinstance(value, list) else []:
        yield from _keys(item, above)
    for key, item in value.items() if isinstance(value, dict) else []:
        yield above + key
        if key not in _OPEN_TABLES:
            yield from _keys(item, f"{above}{key}.")


def check_json(command, *outputs):
    check(f"JSON of {command}", _keys(list(outputs)))
