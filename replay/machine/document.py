"""Parses a machine file into nested tables and applies --set, before the keys are checked."""

import re
import tomllib
from typing import Any

from foretrace.replay.machine.faults import Key

Document = dict[str, Any]

_DEEPEST = 16
_TOO_DEEP = f"keys nest deeper than the limit of {_DEEPEST}"


def fold(word: str) -> str:
    """Returns a key in the schema's spelling: lower case, with underscores for hyphens."""
    return word.strip().lower().replace("-", "_")


def _folded(value: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, list):
        return [_folded(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    table: Document = {}
    for key, item in value.items():
        if fold(key) in table:
            raise ValueError(f"{key} is given twice; keys ignore letter case")
        table[fold(key)] = _folded(item, depth + 1)
    return table


def parse_toml(text: str) -> Document:
    """Parses TOML and normalizes its keys. Raises ValueError with the place and the cause."""
    # tomllib takes quadratic time over a long dotted key.
    if re.search(rf"""(\.\s*["']?[\w-]{{1,40}}["']?\s*){{{2 * _DEEPEST}}}""", text):
        raise ValueError(_TOO_DEEP)
    try:
        document: Document = _folded(tomllib.loads(text))
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except tomllib.TOMLDecodeError as error:
        if place := re.search(r"line (\d+)", str(error)):
            line = text.split("\n")[int(place[1]) - 1][:1000]
            if bare := re.search(r"=\s*(\d[\d.]* ?[^\W\d_][\w/]*)", line):
                error.args = (f'{error}; a quantity needs quotes, as in "{bare[1]}"',)
        raise
    return document


def line_of(text: str, key: Key) -> int | None:
    """Returns the number of the line that sets `key`, or else of the nearest enclosing table."""
    wanted = [str(part) for part in key]
    table: list[str] = []
    entries: dict[str, int] = {}
    best, depth = None, 0
    for number, line in enumerate(text.split("\n"), 1):
        if not (found := re.match(r"\s*(\[{0,2})([\w. -]+)[]=]", line)):
            continue
        path = [fold(word) for word in found[2].split(".")]
        if found[1] == "[[":
            name = ".".join(path)
            entries[name] = entries.get(name, -1) + 1
            path.append(str(entries[name]))
        table, path = (path, path) if found[1] else (table, table + path)
        if len(path) > depth and path == wanted[: len(path)]:
            best, depth = number, len(path)
    return best


def _entry(items: list[Any], word: str) -> int:
    """Returns the index of the list entry that `word` gives by name or by index from 0.

    Unnamed caches are called L1, L2 and so on.
    """
    names = [
        str(item.get("name", f"L{nth + 1}")) if isinstance(item, dict) else ""
        for nth, item in enumerate(items)
    ]
    for index, name in enumerate(names):
        if word in {str(index), fold(name)}:
            return index
    has_names = any(isinstance(item, dict) and "size" in item for item in items)
    choice = f"one of {', '.join(names)}" if has_names else "a name"
    raise ValueError(f"there is no entry {word}; give {choice}, or an index below {len(items)}")


def merged(old: Any, new: Any) -> Any:
    """Returns `new` or, if both values are tables, `old` with the keys of `new` merged in."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    return new


def split_setting(setting: str) -> tuple[list[str], Any]:
    """Splits KEY=VALUE into the key's parts and the value, which is TOML or else plain text."""
    dotted, equals, text = setting.partition("=")
    words = [fold(word) for word in re.sub(r"\[(\w+)\]", r".\1", dotted).split(".")]
    if not equals or not all(words) or len(words) > _DEEPEST:
        raise ValueError('write KEY=VALUE, such as network.link.latency="2 us"')
    try:
        value = parse_toml(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text.strip()
    return words, value


def override(document: Document, setting: str) -> Key:
    """Applies one KEY=VALUE setting to `document`, and returns the key that was set."""
    words, value = split_setting(setting)
    key: list[str | int] = []
    holder: Any = document
    for word in words:
        if key:
            holder = holder.setdefault(key[-1], {}) if isinstance(holder, dict) else holder[key[-1]]
        if not isinstance(holder, dict | list):
            raise ValueError(f"{key[-1]} is a value, not a table, so it has no key {word}")
        key.append(_entry(holder, word) if isinstance(holder, list) else word)
    old = holder.get(key[-1]) if isinstance(holder, dict) else holder[key[-1]]
    holder[key[-1]] = merged(old, value)
    return tuple(key)
