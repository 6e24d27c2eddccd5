"""Reads a plain list of PMIDs: one on each line, or many with commas or spaces between."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from lfs import InvalidRecordError
from litsift.formats.entry import Entry, Fields, too_large
from litsift.formats.values import pmid_in
from streams.records.article import MAX_RECORD_BYTES

# Short numbers do not count here, so that a row such as "31452104,1" is no list.
_SEVERAL = re.compile(r"(?:\d{4,9}+(?:\.0)?(?:[,;\s]++|$))++")
_HEADING = re.compile(r"#.*|\W*(?:pmids?|pubmed.?ids?)\W*", re.I)
_LINES_LOOKED_AT = 200


def is_pmid_list(opening: str) -> bool:
    """Whether most of a file's first lines are PMIDs, under no header that is a table's."""
    lines = [line for line in map(str.strip, opening.split("\n")[:_LINES_LOOKED_AT]) if line]
    lines = [line for line in lines if not _HEADING.fullmatch(line)]
    # A long line is judged by its start, without the number that the cut may split.
    lines = [line[:1000].rstrip("0123456789.") if len(line) > 1000 else line for line in lines]
    listed = sum(bool(_SEVERAL.fullmatch(line)) or _is_pmid(line) for line in lines)
    return 2 * listed > len(lines)


def read_pmid_list(lines: Iterable[str]) -> Iterator[Entry]:
    """Yield an article with nothing but its id for each PMID."""
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if len(line) > MAX_RECORD_BYTES:
            yield Entry.broken(number, f"{too_large(MAX_RECORD_BYTES)}; use more lines", text)
        elif text and not _HEADING.fullmatch(text):
            for one in re.findall(r"[\d.]+", text) if _SEVERAL.fullmatch(text) else [text]:
                yield Entry.parsed(number, one, partial(_record, one))


def _record(text: str) -> Fields:
    if pmid := pmid_in(text.strip('",;')):
        return {"id": pmid}
    raise InvalidRecordError("not a PMID")


def _is_pmid(line: str) -> bool:
    return isinstance(Entry.parsed(0, "", partial(_record, line)).record, dict)
