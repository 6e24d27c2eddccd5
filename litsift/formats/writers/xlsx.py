"""Writes rows of plain values as an xlsx workbook. Text goes into cells that no spreadsheet runs.

The sheet is written a column at a time. XlsxWriter goes by the cell, at several times the cost.
"""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import IO, Any

import orjson

from litsift.formats.own_table import CUT_MARK
from streams.errors import LitsiftError

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_WIDE_COLUMNS = {"title": 60, "abstract": 60, "authors": 25, "journal": 25, "id": 20}
_BATCH_ROWS = 256
# XML cannot hold these, so a sheet spells them as _x0001_, and escapes text that looks so.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n"))
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_SHEET = "xl/worksheets/sheet1.xml"
_PARTS = {
    "[Content_Types].xml": f"""<Types xmlns="{_SCHEMAS}/package/2006/content-types">
        <Default Extension="rels"
            ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
        <Default Extension="xml" ContentType="application/xml"/>
        <Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>
        <Override PartName="/{_SHEET}" ContentType="{_TYPE}.worksheet+xml"/>
        <Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>""",
    "_rels/.rels": f"""<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">
        <Relationship Id="rId1" Type="{_RELATION}/officeDocument" Target="xl/workbook.xml"/>
        </Relationships>""",
    "xl/_rels/workbook.xml.rels": f"""<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">
        <Relationship Id="rId1" Type="{_RELATION}/worksheet" Target="worksheets/sheet1.xml"/>
        <Relationship Id="rId2" Type="{_RELATION}/styles" Target="styles.xml"/></Relationships>""",
    "xl/workbook.xml": f"""<workbook {_MAIN} xmlns:r="{_RELATION}">
        <bookViews><workbookView/></bookViews>
        <sheets><sheet name="articles" sheetId="1" r:id="rId1"/></sheets></workbook>""",
    "xl/styles.xml": f"""<styleSheet {_MAIN}><fonts count="2">
        <font><sz val="11"/><name val="Calibri"/></font>
        <font><b/><sz val="11"/><name val="Calibri"/></font></fonts>
        <fills count="2"><fill><patternFill patternType="none"/></fill>
        <fill><patternFill patternType="gray125"/></fill></fills>
        <borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
        <cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
        <cellXfs count="2"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
        <xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/></cellXfs>
        <cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
        </styleSheet>""",
}
_FROZEN_HEADER = """<sheetViews><sheetView workbookViewId="0">
    <pane xSplit="1" ySplit="1" topLeftCell="B2" activePane="bottomRight" state="frozen"/>
    </sheetView></sheetViews>"""


def write_xlsx(rows: Iterator[list[Any]], output: IO[bytes]) -> None:
    """Write one sheet, whose first row is its header."""
    with tempfile.TemporaryDirectory() as folder:
        # Built in files of our own, so that a failure leaves no half of a workbook behind.
        sheet, built = Path(folder, "sheet"), Path(folder, "export.xlsx")
        with sheet.open("wb") as file:
            file.writelines(_sheet(rows))
        with zipfile.ZipFile(built, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
            for name, part in _PARTS.items():
                book.writestr(name, part)
            book.write(sheet, _SHEET)
        with built.open("rb") as file:
            shutil.copyfileobj(file, output)


def _sheet(rows: Iterator[list[Any]]) -> Iterator[bytes]:
    header, count = next(rows), 0
    widths = "".join(
        f'<col min="{at}" max="{at}" width="{_WIDE_COLUMNS.get(name, 10)}" customWidth="1"/>'
        for at, name in enumerate(header, 1)
    )
    yield f"<worksheet {_MAIN}>{_FROZEN_HEADER}<cols>{widths}</cols><sheetData>".encode()
    for batch in chain([[header]], batched(rows, _BATCH_ROWS, strict=False)):
        numbers = range(count + 1, (count := count + len(batch)) + 1)
        if count > MAX_SHEET_ROWS or len(header) > MAX_SHEET_COLUMNS:
            raise LitsiftError(
                f"a sheet holds {MAX_SHEET_ROWS - 1:,} articles and {MAX_SHEET_COLUMNS:,} "
                "columns at most; export as CSV, or select fewer articles"
            )
        cells = map(b"".join, zip(*map(_column, zip(*batch, strict=True)), strict=True))
        text = b"".join(b'<row r="%d">%b</row>' % row for row in zip(numbers, cells, strict=True))
        yield text.replace(b"<c ", b'<c s="1" ') if count == 1 else text
    yield f'</sheetData><autoFilter ref="A1:{_letters(len(header))}{count}"/></worksheet>'.encode()


def _column(cells: Sequence[Any]) -> list[bytes]:
    if set(map(type, cells)) <= {int, float, type(None)}:
        numbers = orjson.dumps(cells)[1:-1].replace(b",", b"</v></c>,<c><v>")
        return (b"<c><v>%b</v></c>" % numbers).replace(b"<c><v>null</v></c>", b"<c/>").split(b",")
    return list(map(_cell, cells))


def _cell(cell: object) -> bytes:
    if type(cell) is bool:
        return b'<c t="b"><v>%d</v></c>' % cell
    if not isinstance(cell, str):
        return _column([cell])[0]
    if len(cell) > MAX_CELL_CHARACTERS:
        cell = cell[: MAX_CELL_CHARACTERS - len(CUT_MARK)] + CUT_MARK
    if not (text := cell.encode()):
        return b"<c/>"
    # These three looks take a fraction of the expression's time.
    if text.translate(None, _CONTROLS) != text or "_x" in cell or b"\xef\xbf" in text:
        text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", cell).encode()
    text = text.replace(b"&", b"&amp;").replace(b"<", b"&lt;").replace(b">", b"&gt;")
    space = b' xml:space="preserve"' if cell[0].isspace() or cell[-1].isspace() else b""
    return b'<c t="inlineStr"><is><t%b>%b</t></is></c>' % (space, text)


def _letters(number: int) -> str:
    """Return a column's name, such as AB for 28."""
    rest, last = divmod(number - 1, 26)
    return (_letters(rest) if rest else "") + chr(ord("A") + last)
