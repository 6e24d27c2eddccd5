"""Draws the diagram's boxes as a picture."""

import textwrap
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch

from litsift.prisma import diagram
from litsift.prisma.diagram import ASIDE, HEADING, MAIN, OTHER_ASIDE, OTHER_MAIN, PREVIOUS, Box
from litsift.report import charts
from litsift.report.charts import picture

# Lengths are in inches.
_WIDTH, _GAP, _LINE, _PADDING, _INDENT, _BAND = 2.75, 0.36, 0.17, 0.11, 0.13, 0.3
_LINE_CHARACTERS = 37
_YELLOW, _GREY, _BLUE = "#ffc000", "#d9d9d9", "#9dc3e6"


class _Frame(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2


def picture_of(boxes: list[Box], kind: str) -> bytes:
    """Return the diagram, with each row as high as its fullest box."""
    rows = sorted({box.row for box in boxes})
    columns = sorted({box.column for box in boxes})
    heights = [
        max(len(_wrapped(box)) for box in boxes if box.row == row) * _LINE + 2 * _PADDING
        for row in rows
    ]
    tops = list(accumulate((height + _GAP for height in heights), initial=0.0))
    frames = {}
    for box in boxes:
        at, left = rows.index(box.row), columns.index(box.column) * (_WIDTH + _GAP)
        spans_two = box.row == HEADING and box.column != PREVIOUS
        right = left + _WIDTH + spans_two * (_WIDTH + _GAP)
        frames[box.row, box.column] = _Frame(left, tops[at], right, tops[at] + heights[at])
    whole = _Frame(-_BAND - _GAP / 2, 0, len(columns) * (_WIDTH + _GAP) - _GAP, tops[-1] - _GAP)
    size = whole.bottom + 2 * _PADDING, whole.right - whole.left + 2 * _PADDING
    return picture(partial(_draw, boxes, frames, whole), *size, kind)


def _wrapped(box: Box) -> list[tuple[int, str]]:
    """Return each line's indent and text. No count is broken up."""
    width = _LINE_CHARACTERS * (2 if box.row == HEADING else 1)
    return [
        (line.indent, part.replace("\xa0", " "))
        for line in box.lines
        for part in textwrap.wrap(
            str(line._replace(text=charts.label(line.text, 200))).replace("(n = ", "(n\xa0=\xa0"),
            width - 2 * line.indent,
        )
    ]


def _draw(
    boxes: list[Box], frames: dict[tuple[int, int], _Frame], whole: _Frame, axes: Axes
) -> None:
    axes.set_axis_off()
    axes.set_position((0, 0, 1, 1))
    axes.set_xlim(whole.left - _PADDING, whole.right + _PADDING)
    axes.set_ylim(whole.bottom + _PADDING, -_PADDING)
    for box in boxes:
        frame, lines = frames[box.row, box.column], _wrapped(box)
        is_main = box.column in (MAIN, ASIDE)
        if box.row == HEADING:
            _shape(axes, frame, _YELLOW if is_main else _GREY, is_label=True)
            axes.text(frame.x, frame.y, lines[0][1], ha="center", va="center", weight="bold")
            continue
        _shape(axes, frame, "white" if is_main else "#f0f0f0", is_label=False)
        for at, (indent, text) in enumerate(lines):
            y = frame.y + (at - (len(lines) - 1) / 2) * _LINE
            axes.text(frame.left + _PADDING + indent * _INDENT, y, text, va="center_baseline")
    for phase, (first, last) in diagram.PHASES.items():
        own = [one for (row, _), one in frames.items() if first <= row <= last]
        top, bottom = min(one.top for one in own), max(one.bottom for one in own)
        _shape(
            axes, band := _Frame(whole.left, top, whole.left + _BAND, bottom), _BLUE, is_label=True
        )
        axes.text(band.x, band.y, phase, rotation=90, ha="center", va="center", size=8)
    _draw_arrows(axes, frames)


def _shape(axes: Axes, frame: _Frame, colour: str, *, is_label: bool) -> None:
    size = frame.right - frame.left, frame.bottom - frame.top
    style = "round,pad=0,rounding_size=0.08" if is_label else "square,pad=0"
    edge = colour if is_label else charts.INK
    axes.add_patch(FancyBboxPatch(frame[:2], *size, style, lw=0.8, fc=colour, ec=edge))


def _draw_arrows(axes: Axes, frames: dict[tuple[int, int], _Frame]) -> None:
    def arrow(*points: tuple[float, float]) -> None:
        axes.plot(*zip(*points[:-1], strict=True), color=charts.INK, linewidth=0.8)
        look = {"arrowstyle": "-|>", "color": charts.INK, "shrinkA": 0, "shrinkB": 0, "lw": 0.8}
        axes.annotate("", points[-1], points[-2], arrowprops=look)

    for column in (MAIN, OTHER_MAIN):
        chain = [frames[at] for at in sorted(frames) if at[0] != HEADING and at[1] == column]
        for upper, lower in pairwise(chain):
            arrow((upper.x, upper.bottom), (lower.x, lower.top))
    for (row, column), aside in frames.items():
        if column in (ASIDE, OTHER_ASIDE):
            arrow((frames[row, column - 1].right, aside.y), (aside.left, aside.y))
    if other := frames.get((diagram.ASSESSED, OTHER_MAIN)):
        included = frames[diagram.INCLUDED, MAIN]
        arrow((other.x, other.bottom), (other.x, included.y), (included.right, included.y))
    if previous := frames.get((diagram.IDENTIFIED, PREVIOUS)):
        total = frames[diagram.TOTAL, MAIN]
        arrow((previous.x, previous.bottom), (previous.x, total.y), (total.left, total.y))
