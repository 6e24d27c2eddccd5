"""What every reader yields, and the limits that they share."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import orjson

from lfs import InvalidRecordError
from streams.records.article import MAX_RECORD_BYTES

Fields = dict[str, Any]
Corrects = Literal["", "all", "pubmed"]

# Markup, reference lists and annotations are many times the size of the article that is kept.
MAX_DOCUMENT_BYTES = 10 * MAX_RECORD_BYTES
CUT_SHORT = "the file is cut short inside this record"


class Entry(NamedTuple):
    """One record of a file, in the form of a JSON article, or why it has none.

    `place` is a line number, or a sheet and row. `decided` holds the fields in which to look for
    a person's decision, if those are not the record's own. `has_own_id`: the id is from a table's
    `id` column, and may mean nothing outside it. `corrects`: the format is one in which a
    later record corrects an earlier one of its id, among `all` copies or among `pubmed`'s.
    """

    place: int | str
    record: Fields | InvalidRecordError
    text: str | bytes = ""
    decided: Mapping[str, Any] | None = None
    has_own_id: bool = False
    corrects: Corrects = ""

    @classmethod
    def broken(cls, place: int | str, reason: str, text: str | bytes = "") -> Entry:
        """Make the entry of a record that cannot be read."""
        return cls(place, InvalidRecordError(reason), text)

    @classmethod
    def parsed(cls, place: int | str, text: str | bytes, parse: Callable[[], Fields]) -> Entry:
        """Make an entry of what `parse` returns or raises."""
        try:
            return cls(place, parse(), text)
        except InvalidRecordError as error:
            return cls(place, error, text)

    def checked(self) -> Entry:
        """Hold a record that was not read as JSON to the limits of one that was."""
        if isinstance(self.record, InvalidRecordError):
            return self
        try:
            size = len(orjson.dumps(self.record))
        except orjson.JSONEncodeError as error:
            reason = "its text is not in the file's encoding; save the file as UTF-8"
            return self.broken(
                self.place, reason if "UTF-8" in str(error) else str(error), self.text
            )
        if size > MAX_RECORD_BYTES:
            return self.broken(self.place, too_large(MAX_RECORD_BYTES), self.text)
        return self

    def next_line(self) -> int | str:
        """Return the place just after this record."""
        text = self.text.decode(errors="replace") if isinstance(self.text, bytes) else self.text
        return self.place + text.rstrip().count("\n") + 1 if isinstance(self.place, int) else ""


class UnreadableFileError(Exception):
    """Nothing in a file can be read. The message is the reason, for people."""


def too_large(limit: int) -> str:
    """Return the reason for refusing a record over this many bytes."""
    return f"over the size limit of {limit:,} bytes for a record"
