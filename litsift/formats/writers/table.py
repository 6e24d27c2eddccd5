"""Writes rows of plain values as CSV or xlsx, in which text stays text."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import orjson

from litsift.formats.own_table import guarded
from streams.errors import LitsiftError

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_CUT_MARK = " [cut at a cell's limit]"
_WIDE_COLUMNS = {"title": 60, "abstract": 60, "authors": 25, "journal": 25, "id": 20}
_BATCH_ROWS = 256


def write_csv(rows: Iterator[list[Any]], output: IO[bytes]) -> None:
    """Write RFC 4180, by columns. `csv.writer` copies by the character, at twice the cost."""
    while batch := list(islice(rows, _BATCH_ROWS)):
        columns = map(_csv_column, zip(*batch, strict=True))
        output.write(b"\r\n".join([*map(b",".join, zip(*columns, strict=True)), b""]))


def _csv_column(cells: Sequence[Any]) -> list[bytes]:
    if str in set(map(type, cells)):
        return [b"" if cell is None else _csv_cell(cell) for cell in cells]
    return orjson.dumps(cells)[1:-1].replace(b"null", b"").split(b",")


def _csv_cell(cell: object) -> bytes:
    if type(cell) is not str:
        return orjson.dumps(cell)
    text = guarded(cell)
    # Where lists are separated by semicolons, a spreadsheet starts a cell after a bare one.
    if "," in text or '"' in text or "\n" in text or "\r" in text or ";" in text or "\t" in text:
        return b'"%b"' % text.encode().replace(b'"', b'""')
    return b'"%b"' % text.encode() if text[:1] == " " else text.encode()


def write_xlsx(rows: Iterator[list[Any]], output: IO[bytes]) -> None:
    """Write one sheet, whose first row is its header."""
    import xlsxwriter  # noqa: PLC0415

    with tempfile.TemporaryDirectory() as folder:
        # Built in a file of our own, so that a failure leaves no half of a workbook behind.
        built = Path(folder, "export.xlsx")
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with xlsxwriter.Workbook(built, options) as book:
            sheet = book.add_worksheet("articles")
            sheet.freeze_panes(1, 1)
            sheet.set_row(0, None, book.add_format({"bold": True}))
            for number, row in enumerate(rows):
                if number == MAX_SHEET_ROWS or len(row) > MAX_SHEET_COLUMNS:
                    raise LitsiftError(
                        f"a sheet holds {MAX_SHEET_ROWS - 1:,} articles and {MAX_SHEET_COLUMNS:,} "
                        "columns at most; export as CSV, or select fewer articles"
                    )
                _write_row(sheet, number, row)
            sheet.autofilter(0, 0, number, len(row) - 1)
        with built.open("rb") as file:
            shutil.copyfileobj(file, output)


def _write_row(sheet: Any, number: int, row: list[Any]) -> None:  # noqa: ANN401
    """Write a row of a sheet. Text goes into text cells, which no spreadsheet runs."""
    for column, cell in enumerate(row):
        if not number and cell in _WIDE_COLUMNS:
            sheet.set_column(column, column, _WIDE_COLUMNS[cell])
        if type(cell) is not str:
            if cell is not None:
                write = sheet.write_boolean if type(cell) is bool else sheet.write_number
                write(number, column, cell)
            continue
        room = MAX_CELL_CHARACTERS - len(_CUT_MARK)
        text = cell[:room] + _CUT_MARK if len(cell) > MAX_CELL_CHARACTERS else cell
        # XlsxWriter takes text between <r> and </r> for its own markup, and would not escape it.
        if text.startswith("<r>") and text.endswith("</r>"):
            sheet.write_rich_string(number, column, text[0], text[1], text[2:])
        elif text:
            sheet.write_string(number, column, text)
