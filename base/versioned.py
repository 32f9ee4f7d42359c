"""JSON files that state their format and its version."""

import json
from pathlib import Path
from typing import Any, TypeVar

from foretrace.base.errors import ForetraceError
from foretrace.base.output import staged

Shape = TypeVar("Shape")


def write_versioned(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    document = {"format": f"foretrace-{kind}", "version": version, **content}
    with staged(path) as draft:
        draft.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The content of a `kind` file, refusing one that is newer than `version`."""
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ForetraceError(f"{path}: cannot read ({error.strerror})") from error
    except (ValueError, RecursionError) as error:
        raise ForetraceError(f"{path}: damaged or truncated ({error})") from error
    if not isinstance(document, dict) or document.pop("format", None) != f"foretrace-{kind}":
        raise ForetraceError(f"{path}: not a Foretrace {kind}")
    found = document.pop("version", None)
    if not isinstance(found, int) or not 1 <= found <= version:
        raise ForetraceError(
            f"{path}: {kind} format {found} is not known to this Foretrace, which reads up to "
            f"format {version}. Upgrade Foretrace."
        )
    return document


def validated(path: Path, shape: type[Shape], content: dict[str, Any]) -> Shape:
    """The content of the file at `path` as a dataclass."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(shape).validate_python(content)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"{part}: " for part in fault["loc"])
        raise ForetraceError(f"{path}: damaged: {place}{fault['msg']}") from error
