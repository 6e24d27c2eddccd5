"""Makes an article of each row of a table, by what its header says."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from lfs import InvalidRecordError
from litsift.formats import columns, own_table
from litsift.formats.columns import field_columns, known_columns
from litsift.formats.dates import day_comes_first, is_ambiguous
from litsift.formats.entry import CUT_SHORT, Entry, Fields, UnreadableFileError
from litsift.formats.names import joined_names
from litsift.formats.readers.citation import LIST_FIELDS, citation_record
from litsift.formats.readers.delimited import UNCLOSED, Row
from litsift.formats.readers.tag_records import ris_record
from litsift.formats.values import BLANKS, author_names, pmid_in, terms
from litsift.formats.vendor_fields import ASREVIEW_COLUMNS, column_key, ris_type

_BROKEN_TEXT = 100_000
_ABSTRACKR_REMARK = "citations that are not yet labeled by anyone"
# A Covidence export is one of its lists, and only the file's name says which.
_COVIDENCE_LIST = re.compile(r"review_\d+_(included|excluded|irrelevant)_", re.I)

_log = logging.getLogger(__name__)


class Layout:
    """A table's header, and how its columns map to an article's fields."""

    def __init__(self, header: Sequence[str], file_name: str) -> None:
        self._header = [cell.strip() for cell in header]
        self._names, self._file_name = _distinct_names(self._header), file_name
        self._keys = [column_key(cell) for cell in self._header]
        self._hashed, self._unhashed = field_columns(self._keys)
        self._columns = self._hashed | self._unhashed
        self._is_ours = own_table.is_own_header(self._keys)
        self._is_ris = "typeofreference" in self._keys
        consumed = {at for field, at in self._columns.items() if field in columns.CONSUMED}
        self._kept = [(at, name) for at, name in enumerate(self._names) if at not in consumed]
        funding = [at for at, key in enumerate(self._keys) if key.startswith("fundingtext")]
        self._stretchy = funding[-1] if funding else None
        listed = _COVIDENCE_LIST.search(file_name) if "covidence" in self._keys else None
        self._constants = {"Covidence list": listed[1].lower()} if listed else {}
        self._day_first: bool | None = None
        self._has_warned = False
        self.has_dates = "date" in self._columns

    def check(self, *, labels: bool) -> None:
        """Raise unless the rows can be articles, or for `labels`, can name articles."""
        found, keys = self._columns, set(self._keys) - {""}
        if not known_columns(self._header):
            raise UnreadableFileError(
                "it is in no format that litsift reads, or is a table with no title column "
                f"(it starts: {', '.join(self._header)[:100]})"
            )
        if "title" in found or (len(keys) == 1 and "pmid" in found):
            return
        if labels and not found.keys() & {"id", "pmid"} and "recordid" in keys:
            found["id"] = self._hashed["id"] = self._keys.index("recordid")
        if found.keys() & {"id", "pmid"} and (labels or keys & columns.BIOSIFT_CRITERIA.keys()):
            return
        wanted = "id, PMID or title" if labels else "title"
        raise UnreadableFileError(
            f"the table has no {wanted} column, only {', '.join(filter(None, self._header))[:200]}"
        )

    def learn_date_order(self, rows: Iterable[Row]) -> None:
        """Let one 25/07/2012 settle what the other dates mean."""
        at = self._columns["date"]
        self._day_first = day_comes_first(row.cells[at] for row in rows if len(row.cells) > at)

    def entries(self, rows: Iterable[Row]) -> Iterator[Entry]:
        """Yield an entry for each row that is no remark and no repeat of the header."""
        width, all_full = len(self._header), True
        for place, raw, text, problem, _ in _with_broken_rows_joined(rows, width):
            if problem:
                yield Entry.broken(place, problem, text)
                continue
            cells = [cell.strip() for cell in raw]
            if _ABSTRACKR_REMARK in cells:
                # The rows below it lack the columns of decisions.
                all_full = False
                continue
            if cells == self._header or _is_remark(cells):
                continue
            if len(cells) < width and all_full and isinstance(place, int) and text[-1] != "\n":
                yield Entry.broken(place, CUT_SHORT, text)
                continue
            all_full = all_full and len(cells) >= width
            yield self.entry(place, raw if self._is_ours else cells, text)

    def entry(self, place: int | str, cells: list[str], text: str) -> Entry:
        """Return the entry of one row."""
        try:
            cells = self._fitted(cells)
            named = dict(zip(self._names, cells, strict=True))
            if self._is_ours:
                record, decided = own_table.own_record(named, self._day_first)
                return Entry(place, record, text, decided, has_own_id="id" in record)
            record = self._ris_record(cells) if self._is_ris else self._record(cells)
        except InvalidRecordError as error:
            return Entry(place, error, text)
        return Entry(place, record, text, named | self._constants, self._has_own_id(cells))

    def _has_own_id(self, cells: list[str]) -> bool:
        own, pmid = (self._columns.get(field) for field in ("id", "pmid"))
        return own is not None and bool(cells[own]) and (pmid is None or not pmid_in(cells[pmid]))

    def _fitted(self, cells: list[str]) -> list[str]:
        width = len(self._header)
        if (surplus := len(cells) - width) <= 0:
            return cells + [""] * -surplus
        if (at := self._stretchy) is not None:
            # Scopus writes as many funding texts as a record has, whatever the header says.
            joined = " ".join(filter(None, cells[at : at + surplus + 1]))
            return [*cells[:at], joined, *cells[at + surplus + 1 :]]
        if any(cells[width:]):
            raise InvalidRecordError(
                f"the row has {len(cells)} cells and the header {width}; "
                "put quotes around a cell that holds the separator"
            )
        return cells[:width]

    def _record(self, cells: list[str]) -> Fields:
        hashed = _fields(cells, self._hashed)
        corrections = _fields(cells, self._unhashed) if self._unhashed else None
        fields = hashed | corrections if corrections else hashed
        extra = {name: cells[at] for at, name in self._kept if cells[at]} | self._constants
        if "type" in fields and (code := ris_type(fields["type"])):
            extra.setdefault("TY", code)
        record = citation_record(hashed, extra, self._day_first, corrections)
        for field in ("pmid", "id", "doi", "date"):
            if field in fields and self._is_unused(field, fields, record):
                record["extra"][self._names[self._columns[field]]] = fields[field]
        return record

    def _is_unused(self, field: str, fields: Fields, record: Fields) -> bool:
        """Whether a cell says more than the article took from it."""
        if field in ("pmid", "id"):
            return (field == "id") == bool(pmid_in(fields.get("pmid", "")))
        ambiguous = field == "date" and self._day_first is None and is_ambiguous(fields[field])
        if ambiguous and not self._has_warned:
            self._has_warned = True
            _log.warning(
                "%r: the date %r is ambiguous, with its day or its month first, so only the year "
                "of such dates is used. Write them as YYYY-MM-DD.",
                self._file_name,
                fields[field],
            )
        return ambiguous or field not in record

    def _ris_record(self, cells: list[str]) -> Fields:
        tags: dict[str, list[str]] = {}
        for key, name, cell in zip(self._keys, self._names, cells, strict=True):
            if cell and key:
                tag = ASREVIEW_COLUMNS.get(key, name)
                tags[tag] = terms(cell) if tag in ("AU", "A1", "UR", "L2") else [cell]
        return ris_record(tags)


def _fields(cells: list[str], positions: dict[str, int]) -> Fields:
    fields: Fields = {
        field: cell for field, at in positions.items() if (cell := cells[at]) and cell not in BLANKS
    }
    for field in LIST_FIELDS:
        if field in fields:
            # OpenAlex has bars between the items of a list.
            text = fields[field].replace("|", ";")
            is_names, commas = field == "authors", field == "keywords"
            fields[field] = author_names(text) if is_names else terms(text, commas=commas)
    if "joined_authors" in fields and "," not in fields["joined_authors"]:
        fields["authors"] = joined_names(fields["joined_authors"])
    return fields


def _distinct_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        names[f"{name} column {number}".strip() if not name or name in names else name] = None
    return list(names)


def _with_broken_rows_joined(rows: Iterable[Row], width: int) -> Iterator[Row]:
    """Yield the rows, joining to a broken one the following lines that have the wrong width."""
    broken, more = None, 0
    for row in chain(rows, [None]):
        if broken and row and len(row.cells) != width:
            text = broken.text + row.text if len(broken.text) < _BROKEN_TEXT else broken.text
            broken, more = broken._replace(text=text), more + 1
            continue
        if broken:
            rest = f"; the {more:,} lines after it are unread too" if more else ""
            yield broken._replace(problem=broken.problem + rest)
            broken, more = None, 0
        if row and (row.problem or (row.guessed and len(row.cells) < width)):
            broken = row._replace(problem=row.problem or UNCLOSED)
        elif row:
            yield row


def _is_remark(cells: list[str]) -> bool:
    """Whether a row is a comment, a code fence, or the sums under a sheet."""
    if cells[0].lower().rstrip(":") in ("total", "sum"):
        return not any(character.isalpha() for cell in cells[1:] for character in cell)
    return len(cells) == 1 and cells[0].startswith(("# ", "```"))
