"""Writes a report as one HTML page without scripts or outside files, and its figures as files."""

import io
from base64 import b64encode
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2

from litsift.formats.writers.export import Output, opened_whole
from litsift.formats.writers.table import write_csv
from litsift.report import charts
from litsift.report.parts import Figure, Report

_ROWS_SHOWN = 40
_CELL_CHARACTERS = 300
_INTERVAL_ENDS = (" low", " high")


class _Files(NamedTuple):
    csv: bytes
    svg: bytes | None


def write_report(report: Report, output: Output, folder: Path | None) -> None:
    """Write the page, and each figure's CSV and SVG into a `folder`, if one is given."""
    made = {name: _files(figure) for name, figure in report.figures.items()}
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "cell": _cell,
        "columns": _columns,
        "base64": lambda data: b64encode(data).decode(),
    }
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    page = template.render(report=report, files=made, rows_shown=_ROWS_SHOWN)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        for name, contents in made.items():
            for suffix, content in contents._asdict().items():
                if content:
                    (folder / f"{name}.{suffix}").write_bytes(content)
    with opened_whole(output) as file:
        file.write(page.encode(errors="replace"))


def _files(figure: Figure) -> _Files:
    # Without the mark, Excel reads UTF-8 in a local code page.
    table = io.BytesIO()
    table.write("\ufeff".encode())
    header = list(figure.rows[0]) if figure.rows else []
    write_csv(iter([header, *(list(row.values()) for row in figure.rows)]), table)
    return _Files(table.getvalue(), figure.chart)


def _columns(figure: Figure) -> list[str]:
    """Return the columns to show. A table without a chart leaves its intervals to the CSV."""
    names = list(figure.rows[0]) if figure.rows else []
    ends = {f"{name}{end}" for name in names for end in _INTERVAL_ENDS if not figure.chart}
    return [name for name in names if name not in ends]


def _cell(value: object) -> str:
    """Return a value as a table shows it.

    >>> [_cell(value) for value in (12345, 0.5, 1234.56, 3e-9, None)]
    ['12,345', '0.500', '1,234.6', '3.0e-09', '']
    """
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return (
            f"{value:.1e}"
            if 0 < abs(value) < 0.001
            else f"{value:,.{1 if abs(value) >= 10 else 3}f}"
        )
    return "" if value is None else charts.label(str(value), _CELL_CHARACTERS)
