"""Writes predictions, with their articles and decisions, as JSON Lines, CSV, xlsx or RIS."""

import csv
import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import orjson

from litsift.formats.choices import ExportFormat
from litsift.formats.entry import Fields
from litsift.formats.own_table import guarded, table_rows
from litsift.formats.ris_export import write_ris
from litsift.formats.selection import Selection
from streams.errors import LitsiftError

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_CUT_MARK = " [cut at a cell's limit]"
_WIDE_COLUMNS = {"title": 60, "abstract": 60, "authors": 25, "journal": 25, "id": 20}


def export(
    records: Iterable[Fields],
    output: str | os.PathLike[str] | IO[bytes],
    format: str | None = None,
    *,
    criteria: Sequence[str] = (),
    lfs: Sequence[str] = (),
    extras: Sequence[str] = (),
    selection: Selection | None = None,
) -> int:
    """Write the selected records to a path or a binary file, and return how many there were.

    Without a `format`, a path's suffix decides, and otherwise it is JSON Lines. `criteria`, `lfs`
    and `extras` name a table's columns. An earlier file is replaced only by a complete one.
    """
    path = Path(output) if isinstance(output, str | os.PathLike) else None
    if format is None:
        chosen = ExportFormat.of_file(path)
    elif format.lower() in tuple(ExportFormat):
        chosen = ExportFormat(format.lower())
    else:
        raise LitsiftError(f"the format must be one of {', '.join(ExportFormat)}, not {format}")
    count = 0

    def selected() -> Iterator[Fields]:
        nonlocal count
        for record in records:
            if selection is None or selection.takes(record, criteria):
                count += 1
                yield record

    with _opened(output) as file:
        if chosen == ExportFormat.JSONL:
            write_jsonl(selected(), file)
        elif chosen == ExportFormat.RIS:
            write_ris(selected(), file, criteria)
        elif chosen == ExportFormat.XLSX:
            _write_xlsx(table_rows(selected(), criteria, lfs, extras), file)
        else:
            # Without the mark, Excel reads UTF-8 in a local code page.
            file.write("\ufeff".encode() if path else b"")
            write_csv(selected(), file, criteria, lfs, extras)
    return count


def write_jsonl(records: Iterable[Fields], output: IO[bytes]) -> None:
    """Write one JSON object on each line."""
    output.writelines(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


def write_csv(
    records: Iterable[Fields],
    output: IO[bytes],
    criteria: Sequence[str],
    lfs: Sequence[str],
    extras: Sequence[str],
) -> None:
    """Write a header, and a row for each record."""
    text = io.TextIOWrapper(output, "utf-8", newline="")
    try:
        csv.writer(text).writerows(
            [guarded(cell) if type(cell) is str else cell for cell in row]
            for row in table_rows(records, criteria, lfs, extras)
        )
    finally:
        text.detach()


def _write_xlsx(rows: Iterable[list[Any]], output: IO[bytes]) -> None:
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
    """Text goes into text cells, which no spreadsheet runs."""
    for column, cell in enumerate(row):
        if not number and cell in _WIDE_COLUMNS:
            sheet.set_column(column, column, _WIDE_COLUMNS[cell])
        if type(cell) is not str:
            if cell is not None:
                sheet.write_number(number, column, cell)
            continue
        room = MAX_CELL_CHARACTERS - len(_CUT_MARK)
        text = cell[:room] + _CUT_MARK if len(cell) > MAX_CELL_CHARACTERS else cell
        # XlsxWriter takes text between <r> and </r> for its own markup, and would not escape it.
        if text.startswith("<r>") and text.endswith("</r>"):
            sheet.write_rich_string(number, column, text[0], text[1], text[2:])
        elif text:
            sheet.write_string(number, column, text)


@contextmanager
def _opened(output: str | os.PathLike[str] | IO[bytes]) -> Iterator[IO[bytes]]:
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    if Path(output).exists() and not Path(output).is_file():
        with Path(output).open("wb") as device:
            yield device
        return
    path = Path(output).resolve()
    unfinished = path.with_name(f".{path.name[:100]}.{os.getpid()}.part")
    try:
        with unfinished.open("wb") as file:
            if path.exists():
                shutil.copymode(path, unfinished)
            yield file
        unfinished.replace(path)
    except OSError as error:
        raise LitsiftError(f"cannot write {output}: {error.strerror}") from error
    finally:
        unfinished.unlink(missing_ok=True)
