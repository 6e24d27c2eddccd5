"""Incoming article records: their limits, and what becomes of a good one and a bad one."""

from typing import Annotated, Any

import msgspec
import orjson

from lfs import Article, InvalidRecordError, parse_article
from lfs.article import MAX_ID_LENGTH
from streams.records.imports import Row

MAX_RECORD_BYTES = 5_000_000
MAX_NESTING = 100
# Larger whole numbers do not survive every JSON reader.
MAX_REVISION = 2**53
_EXCERPT_LENGTH = 100_000
_CONTAINERS = frozenset((dict, list))

Id = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_LENGTH)]
Revision = Annotated[int, msgspec.Meta(ge=0, lt=MAX_REVISION)]


class Copy(msgspec.Struct, frozen=True, gc=False):
    """One arrival of an article, or of its deletion.

    `revision` is the producer's, if any. `row` is its place in an import, if it came in one.
    """

    article: Article
    revision: int | None = None
    deleted: bool = False
    row: Row | None = None


class Rejection(msgspec.Struct, frozen=True):
    """A record that cannot be used: why, where it was, and its text (the start of a long one)."""

    reason: str
    place: str
    record: str = ""
    format: int = 1

    @classmethod
    def of(cls, reason: object, place: str, record: str | bytes | None) -> Rejection:
        """Make a rejection whose text is valid UTF-8, whatever the record held."""
        excerpt = (record or b"")[:_EXCERPT_LENGTH]
        raw = excerpt.encode(errors="backslashreplace") if isinstance(excerpt, str) else excerpt
        return cls(str(reason), place, raw.decode(errors="backslashreplace"))


def decode_object(data: str | bytes, *, limited: bool = True) -> dict[str, Any]:
    """Decode one JSON object within the size limit, or raise `InvalidRecordError`."""
    # A character takes up to four bytes, so only a long text needs measuring.
    measure = isinstance(data, str) and len(data) > MAX_RECORD_BYTES // 4
    if limited and len(str(data).encode(errors="replace") if measure else data) > MAX_RECORD_BYTES:
        raise InvalidRecordError(f"over the size limit of {MAX_RECORD_BYTES:,} bytes for a record")
    try:
        record = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "UTF-8" in error.msg:
            raise InvalidRecordError("not JSON: its text is not UTF-8") from None
        raise InvalidRecordError(f"not JSON: {error.msg} at character {error.pos + 1}") from None
    if not isinstance(record, dict):
        raise InvalidRecordError("wrong type: a record must be a JSON object")
    return record


def parse_copy(record: dict[str, Any], row: Row | None = None) -> Copy:
    """Make a copy from a decoded record, which it uses up, or raise `InvalidRecordError`.

    >>> parse_copy({"id": 7, "deleted": True})
    Copy(article=Article(id='7', ...), revision=None, deleted=True, row=None)
    """
    # These two say what to do with the article, and are no part of it.
    revision, deleted = parse_revision(record.pop("revision", None)), record.pop("deleted", None)
    article = parse_article(record)
    if article.entities or article.extra:
        _check_nesting([article.extra, *article.entities])
    if not (deleted is None or isinstance(deleted, bool)):
        raise InvalidRecordError("wrong type: `deleted` must be true or false")
    return Copy(Article(article.id) if deleted else article, revision, bool(deleted), row)


def parse_revision(value: Any) -> int | None:  # noqa: ANN401
    """Return a revision number, if one is given."""
    if value is None:
        return None
    try:
        revision: int = value if type(value) is int else msgspec.convert(value, int, strict=False)
    except msgspec.ValidationError:
        revision = -1
    if not 0 <= revision < MAX_REVISION:
        raise InvalidRecordError("wrong type: `revision` must be a whole number from 0 up")
    return revision


def encode_copy(copy: Copy) -> bytes:
    """Return a copy as JSON."""
    return orjson.dumps(copy_record(copy))


def copy_record(copy: Copy) -> dict[str, Any]:
    """Return the record that `parse_copy` would turn back into this copy."""
    record: dict[str, Any] = msgspec.to_builtins(copy.article)
    if copy.revision is not None:
        record["revision"] = copy.revision
    if copy.deleted:
        record["deleted"] = True
    return record


def _check_nesting(level: list[Any]) -> None:
    for _ in range(MAX_NESTING):
        level = [
            child
            for value in level
            for child in (value.values() if type(value) is dict else value)
            if type(child) in _CONTAINERS
        ]
        if not level:
            return
    raise InvalidRecordError(f"nested more than {MAX_NESTING} levels deep")
