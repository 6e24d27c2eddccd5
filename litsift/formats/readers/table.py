"""Finds a table's delimiter and its header."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from litsift.formats.columns import known_columns
from litsift.formats.entry import Entry, UnreadableFileError
from litsift.formats.readers.delimited import DELIMITERS, Row, read_rows
from litsift.formats.readers.layout import Layout

HEADER_ROWS = 100
# A spreadsheet's own limit is 16,384.
MAX_COLUMNS = 20_000
_DATE_SAMPLE_ROWS = 1000
# A narrower row may be a name and its value, from a note above the table.
_FEWEST_SURE_COLUMNS = 3
_EMBASE_SECOND_ROWS = ("AUTHOR NAMES", "ORIGINAL (NON-ENGLISH) TITLE", "SOURCE", "SOURCE TITLE")


def read_delimited(
    lines: Iterable[str], opening: str, name: str, *, labels: bool
) -> Iterator[Entry]:
    """Read CSV or TSV with the delimiter under which the start has the most convincing header."""

    def headings(delimiter: str) -> int:
        rows = islice(read_rows(opening.splitlines(keepends=True), delimiter), HEADER_ROWS)
        return max((_header_score(row) for row in rows), default=0)

    return read_table(read_rows(lines, max(DELIMITERS, key=headings)), name, labels=labels)


def read_table(rows: Iterable[Row], name: str, *, labels: bool) -> Iterator[Entry]:
    """Yield an entry for each row. A table of `labels` needs no titles."""
    rows = (row for row in rows if row.problem or "".join(row.cells).strip())
    start = list(islice(rows, HEADER_ROWS))
    if not start:
        return
    firsts = [row.cells[0] for row in start[:20] if row.cells]
    if "TITLE" in firsts[:-1] and firsts[firsts.index("TITLE") + 1] in _EMBASE_SECOND_ROWS:
        yield from _fields_in_rows(chain(start, rows), name)
        return
    if max(len(row.cells) for row in start) > MAX_COLUMNS:
        raise UnreadableFileError(f"it has more than {MAX_COLUMNS:,} columns")
    header = _header(start)
    below = start[start.index(header) + 1 :]
    if not _header_score(header) and all(_is_lone_pmid(row) for row in start):
        header, below = Row(0, ["pmid"], ""), start
    layout = Layout(header.cells, name)
    layout.check(labels=labels)
    if layout.has_dates:
        below += islice(rows, _DATE_SAMPLE_ROWS)
        layout.learn_date_order(below)
    yield from layout.entries(chain(below, rows))


def _header(rows: list[Row]) -> Row:
    """An article's cells may read like headings, so a row with a heading above it wins."""
    best = max(rows, key=_header_score)
    width = max(sum(map(bool, best.cells)), _FEWEST_SURE_COLUMNS)
    as_wide = (row for row in rows if sum(map(bool, row.cells)) >= width and _header_score(row))
    return next(as_wide, best)


def _header_score(row: Row) -> int:
    known = known_columns(row.cells)
    # A line such as "Title,My search" above the header must lose to a header of equal promise.
    return len(known) * 1000 + min(sum(map(bool, row.cells)), 999) if known else 0


def _is_lone_pmid(row: Row) -> bool:
    filled = [cell for cell in row.cells if cell]
    return len(filled) == 1 and filled[0].isdigit()


def _fields_in_rows(rows: Iterable[Row], file_name: str) -> Iterator[Entry]:
    """Read Embase's other layout, which has a row for each field, with its name first."""
    record: list[Row] = []
    for row in chain(rows, [Row(0, ["TITLE"], "")]):
        if row.cells[:1] == ["TITLE"]:
            if record:
                yield _entry_of_rows(record, file_name)
            record = [row]
        elif 0 < len(record) < HEADER_ROWS:
            record.append(row)


def _entry_of_rows(rows: list[Row], file_name: str) -> Entry:
    text = "".join(row.text for row in rows)
    if problem := next((row.problem for row in rows if row.problem), ""):
        return Entry.broken(rows[0].place, problem, text)
    values = ["; ".join(filter(None, map(str.strip, row.cells[1:]))) for row in rows]
    return Layout([row.cells[0] for row in rows], file_name).entry(rows[0].place, values, text)
