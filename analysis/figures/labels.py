"""Chooses labels for the points of a scatter plot that cover neither each other nor a point.

plotly.js does not move labels apart. So the labels are placed here, one after another, where they
fit at the width of a phone, of paper and of a wide window.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

_WIDTHS_PX = (290, 560, 950)
_LETTER_PX, _LINE_PX, _MARKER_PX = 7, 15, 7
_MOST_LABELS, _MOST_AVOIDED = 60, 300
# Where plotly.js puts a label, as steps to the right and upwards.
_POSITIONS = {
    "middle right": (1, 0),
    "middle left": (-1, 0),
    "top center": (0, 1),
    "bottom center": (0, -1),
    "top right": (1, 1),
    "bottom right": (1, -1),
    "top left": (-1, 1),
    "bottom left": (-1, -1),
}


class _Box(NamedTuple):
    """A rectangle whose middle is `right_px` beside a point. `x` is a share of the plot's width."""

    x: float
    right_px: float
    y_px: float
    width_px: float
    height_px: float

    def covers(self, other: "_Box") -> bool:
        return 2 * abs(self.y_px - other.y_px) < self.height_px + other.height_px and any(
            2 * abs((self.x - other.x) * width + self.right_px - other.right_px)
            < self.width_px + other.width_px
            for width in _WIDTHS_PX
        )

    def is_inside(self, height_px: float) -> bool:
        middle, half = self.x * _WIDTHS_PX[0] + self.right_px, self.width_px / 2
        return (
            half <= middle <= _WIDTHS_PX[0] - half
            and abs(2 * self.y_px - height_px) <= height_px - self.height_px
        )


def _box(point: _Box, label: str, position: str) -> _Box:
    right, up = _POSITIONS[position]
    lines = label.split("\n")
    width, height = _LETTER_PX * max(map(len, lines)), _LINE_PX * len(lines)
    y_px = point.y_px + up * (_MARKER_PX + height / 2 + 1)
    return _Box(point.x, right * (_MARKER_PX + width / 2 + 1), y_px, width, height)


def place_labels(
    points: Iterable[tuple[float, float]], wordings: Sequence[Sequence[str]], height_px: float
) -> list[tuple[str, str]]:
    """Returns each point's label and its `textposition`. The label is empty if none fits.

    The points are shares of the plot's width and height, with the most important first. A point's
    `wordings` go from the best to the shortest.
    """
    markers = [_Box(x, 0, y * height_px, 2 * _MARKER_PX, 2 * _MARKER_PX) for x, y in points]
    found, boxes = [("", "top center")] * len(markers), dict[int, _Box]()
    # Every point gets its shortest wording before any gets a longer one.
    for lengthens in (False, True):
        for nth, own in enumerate(wordings[:_MOST_LABELS]):
            taken = [*markers[:_MOST_AVOIDED], *(box for at, box in boxes.items() if at != nth)]
            tried = own[:-1] if lengthens else own[-1:]
            for choice in ((label, position) for label in tried for position in _POSITIONS):
                box = _box(markers[nth], *choice)
                if box.is_inside(height_px) and not any(map(box.covers, taken)):
                    found[nth], boxes[nth] = choice, box
                    break
    return found
