"""Splits CSV and TSV text into rows, so that a stray quote costs one row at most."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from litsift.formats.entry import CUT_SHORT, too_large
from streams.records.article import MAX_RECORD_BYTES

DELIMITERS = ",;\t|"
UNCLOSED = "a quote in this row is never closed"


class Row(NamedTuple):
    """A row's cells, or the `problem` that keeps them from being known.

    Cells are `guessed` if the row's quotes break the rules of CSV.
    """

    place: int | str
    cells: list[str]
    text: str
    problem: str = ""
    guessed: bool = False


class _TooLargeError(Exception):
    pass


def read_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Yield rows. After one that is not valid CSV, go on from its second line."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))
    source, again, taken, number = iter(lines), deque[str](), list[str](), 1

    def feed() -> Iterator[str]:
        size = 0
        while (line := again.popleft() if again else next(source, None)) is not None:
            size = size + len(line) if taken else len(line)
            taken.append(line)
            if size > MAX_RECORD_BYTES:
                raise _TooLargeError
            yield line

    while True:
        try:
            spaced = delimiter != "\t"
            for cells in csv.reader(
                feed(), delimiter=delimiter, strict=True, skipinitialspace=spaced
            ):
                if len(taken) > 1 and not spaced and _are_rows(taken, cells):
                    raise csv.Error
                yield Row(number, cells, "".join(taken))
                number += len(taken)
                taken.clear()
        except (csv.Error, _TooLargeError) as error:
            ended = "end of data" in str(error)
            yield _salvaged(number, taken, delimiter, ended=ended)
            again.extendleft(reversed(taken[1:]))
            number += 1
            taken.clear()
        else:
            return


def _are_rows(lines: list[str], cells: list[str]) -> bool:
    """Whether these lines are separate TSV rows, which were misread as one quoted cell.

    TSV such as LitCovid's has no quoting, so two titles' quotes can seem to enclose one cell.
    """
    return len({line.count("\t") for line in lines}) == 1 and any("\t" in cell for cell in cells)


def _salvaged(number: int, lines: list[str], delimiter: str, *, ended: bool) -> Row:
    """Read a line in which quotes are part of the text, as in `"Long" stays: a survey`."""
    line = lines[0]
    if len(line) > MAX_RECORD_BYTES:
        return Row(number, [], line, too_large(MAX_RECORD_BYTES))
    cells, position, text = [], 0, line.rstrip("\n")
    while position <= len(text):
        if not (cell := _lenient_cell(delimiter).match(text, position)):
            if delimiter == "\t" and line.endswith("\n"):
                return Row(number, text.split("\t"), line, guessed=True)
            return Row(number, [], line, f"{CUT_SHORT}, or {UNCLOSED}" if ended else UNCLOSED)
        cells.append(cell[2] if cell[1] is None else cell[1].replace('""', '"'))
        position = cell.end() + 1
    return Row(number, cells, line, guessed=True)


@cache
def _lenient_cell(delimiter: str) -> re.Pattern[str]:
    stop = re.escape(delimiter)
    quoted, quoted_start = '"((?:[^"]|"")*+)"', '"(?:[^"]|"")*+"'
    return re.compile(rf' *(?:{quoted} *(?={stop}|$)|((?:{quoted_start}|(?![" ]))[^{stop}]*))')
