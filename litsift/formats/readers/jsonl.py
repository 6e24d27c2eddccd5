"""Reads JSON Lines."""

from collections.abc import Iterable, Iterator

from lfs import InvalidRecordError
from litsift.formats.entry import Corrects, Entry, Fields
from litsift.formats.readers.citation_json import vendor_of, vendor_record
from litsift.formats.readers.coronacentral import coronacentral_record, is_coronacentral
from streams.records.article import MAX_RECORD_BYTES, decode_object

_PADDING = " \t\n\x0c\x1a\ufeff"


def read_jsonl(lines: Iterable[str]) -> Iterator[Entry]:
    """Yield an entry for each line that is not blank."""
    for number, line in enumerate(lines, 1):
        # A line that was cut at the limit must stay over it.
        if text := line if len(line) > MAX_RECORD_BYTES + 1 else line.strip(_PADDING):
            try:
                value = decode_object(text)
                yield Entry(number, json_record(value), text, corrects=corrected_copies(value))
            except InvalidRecordError as error:
                yield Entry(number, error, text)


def corrected_copies(value: Fields) -> Corrects:
    """Tell which copies an object corrects. A vendor's record corrects none."""
    return "" if vendor_of(value) else "all"


def json_record(value: Fields) -> Fields:
    """Return the article of a JSON object, which is one already unless it is a vendor's."""
    if vendor := vendor_of(value):
        return vendor_record(value, vendor)
    return coronacentral_record(value) if is_coronacentral(value) else value
