"""A folder for each release that changed a format, with files that it made. They never change."""

from pathlib import Path

FIRST = Path(__file__).parent / "1"
