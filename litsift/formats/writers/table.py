"""Writes rows of plain values as CSV, in which text stays text."""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import IO, Any

import orjson

from litsift.formats.own_table import guarded

_BATCH_ROWS = 256


def write_csv(rows: Iterator[list[Any]], output: IO[bytes]) -> None:
    """Write RFC 4180, by columns. `csv.writer` copies by the character, at twice the cost."""
    for batch in batched(rows, _BATCH_ROWS, strict=False):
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
