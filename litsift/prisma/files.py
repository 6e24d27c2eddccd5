"""Writes a flow as SVG, PNG or CSV."""

from pathlib import Path

from litsift.prisma.diagram import boxes_of
from litsift.prisma.template import template_csv
from streams.errors import BadRequestError
from streams.steps.score import Record


def write_flow(flow: Record, path: Path) -> None:
    """Write the format that the path's suffix names."""
    if (kind := path.suffix.lower()[1:]) == "csv":
        path.write_bytes(template_csv(flow))
    elif kind in ("svg", "png"):
        # matplotlib is slow to load.
        from litsift.prisma.drawing import picture_of  # noqa: PLC0415

        path.write_bytes(picture_of(boxes_of(flow), kind))
    else:
        raise BadRequestError(f"a flow is written as .svg, .png or .csv, and {path.name} is none")
