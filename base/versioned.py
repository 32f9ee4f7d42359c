"""Files that state the version of their format."""

import json
from pathlib import Path
from typing import Any, TypeVar

from foretrace.base.errors import ForetraceError
from foretrace.base.input_files import check_inside, read_bytes
from foretrace.base.output import staged

_LARGEST_MIB = 512

Shape = TypeVar("Shape")


def check_version(place: object, kind: str, found: object, newest: int) -> None:
    if type(found) is not int or not 1 <= found <= newest:
        advice = " A version is a whole number from 1, without quotes."
        if type(found) is int and found > newest:
            advice = " Upgrade Foretrace."
        raise ForetraceError(
            f"{place}: {kind} format {found!r:.40} is not known to this Foretrace, which reads up "
            f"to format {newest}.{advice}"
        )


def write_versioned(
    path: Path, kind: str, version: int, content: dict[str, Any], indent: int | None = 2
) -> None:
    document = {"format": f"foretrace-{kind}", "version": version, **content}
    with staged(path) as draft:
        draft.write_text(json.dumps(document, indent=indent) + "\n", encoding="utf-8")


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Returns the content of a JSON file of this kind. Refuses one newer than `version`."""
    check_inside(path, path.parent)
    try:
        document = json.loads(read_bytes(path, kind, _LARGEST_MIB))
    except (ValueError, RecursionError) as error:
        raise ForetraceError(f"{path}: damaged or truncated ({error})") from error
    if not isinstance(document, dict) or document.pop("format", None) != f"foretrace-{kind}":
        raise ForetraceError(f"{path}: not a Foretrace {kind}")
    check_version(path, kind, document.pop("version", None), version)
    return document


def validated(path: Path, shape: type[Shape], content: dict[str, Any]) -> Shape:
    """Checks the content of the file at `path` against a dataclass, and returns it as that."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(shape).validate_python(content)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"{part}: " for part in fault["loc"])
        raise ForetraceError(f"{path}: damaged: {place}{fault['msg']}") from error
