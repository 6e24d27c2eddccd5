"""Reads the sheets of a workbook (xlsx, xls or ods) as tables."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from datetime import date

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from litsift.formats.entry import Entry, UnreadableFileError
from litsift.formats.readers.content import CHUNK_BYTES, is_packed_too_tightly
from litsift.formats.readers.delimited import Row
from litsift.formats.readers.large_xlsx import LargeWorkbook
from litsift.formats.readers.table import read_table

# A workbook's cells point into one table of texts, which must be held in memory.
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def read_workbook(data: bytes, name: str, *, labels: bool) -> Iterator[Entry]:
    """Yield the rows of every visible sheet that has a table of articles."""
    _check_size(data)
    problems, found = list[UnreadableFileError](), False
    try:
        large = LargeWorkbook.of(data)
        book = CalamineWorkbook.from_filelike(large.without_cells() if large else io.BytesIO(data))
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                try:
                    pieces = (
                        map(CalamineWorkbook.from_filelike, large.pieces(sheet.name))
                        if large
                        else [book]
                    )
                    for entry in read_table(_rows(pieces, sheet.name), name, labels=labels):
                        found = True
                        yield entry
                except UnreadableFileError as problem:
                    problems.append(problem)
    except CalamineError as error:
        raise UnreadableFileError(
            f"it is no workbook, or a damaged or locked one ({str(error)[:100]})"
        ) from None
    if problems and not found:
        raise problems[0]


def _rows(pieces: Iterable[CalamineWorkbook], name: str) -> Iterator[Row]:
    number = 0
    for piece in pieces:
        sheet = piece.get_sheet_by_name(name, load_merged_cells=False)
        top, left = sheet.start or (0, 0)
        number = max(number, top)
        for values in sheet.to_python(skip_empty_area=True):
            cells = [""] * left + [one if type(one) is str else _as_text(one) for one in values]
            number += 1
            yield Row(f"sheet {name} row {number}", cells, "\t".join(cells))


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _check_size(data: bytes) -> None:
    too_large = UnreadableFileError(
        f"the workbook is over the limit of {MAX_UNPACKED_BYTES:,} unpacked bytes, or is packed "
        "too tightly; save it as CSV, which has no limit"
    )
    if len(data) > MAX_UNPACKED_BYTES:
        raise too_large
    if not data.startswith(b"PK"):
        return
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if not {"xl", "content.xml"} & {name.split("/")[0] for name in archive.namelist()}:
                raise UnreadableFileError("it is an office document but no workbook")
            size = sum(member.file_size for member in archive.infolist())
            if size > MAX_UNPACKED_BYTES or is_packed_too_tightly(len(data), size):
                raise too_large
            for name in archive.namelist():
                _check_member(archive, name)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UnreadableFileError(f"the workbook is cut short or damaged: {error}") from None


def _check_member(archive: zipfile.ZipFile, name: str) -> None:
    """Check a part's size and sum, and that one far cell does not make its sheet a vast grid."""
    last_column, last_row, chunk = b"A", 0, b""
    with archive.open(name) as member:
        while more := member.read(16 * CHUNK_BYTES):
            chunk = chunk[-200:] + more
            if cells := _FILLED_CELL.findall(chunk):
                letters = {last_column, *(column for column, _ in cells)}
                last_column = max(letters, key=lambda column: (len(column), column))
                last_row = max(last_row, int(cells[-1][1]))
    width = sum((letter - 64) * 26**power for power, letter in enumerate(last_column[::-1]))
    if width * last_row > MAX_CELLS:
        raise UnreadableFileError(
            f"a sheet reaches to {last_column.decode()}{last_row}, over the limit of "
            f"{MAX_CELLS:,} cells; clear the far cells, or save it as CSV"
        )
