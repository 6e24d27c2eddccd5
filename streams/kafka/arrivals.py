"""Messages of the articles topic, as producers send them and as the curator sends them again."""

import struct

from lfs import Article, InvalidRecordError, parse_article
from lfs.article import parse_id
from streams.intake import Admitted, Arrival, Stamp
from streams.kafka.broker import ARTICLES, Message, Outgoing, dead_letter
from streams.records import (
    MAX_RECORD_BYTES,
    Copy,
    Rejection,
    decode_object,
    encode_copy,
    parse_copy,
)

# Marks a copy from the curator, and holds the stamp of the copy that it stands for.
_RESENT_HEADER = "litsift-stamp-1"
_MAX_MERGED_BYTES = 3 * MAX_RECORD_BYTES
_STAMP = struct.Struct("<qqq")


def parse_arrival(message: Message) -> Arrival:
    """Read a message, or raise `InvalidRecordError`. A tombstone deletes the id in its key."""
    if message.value is None:
        if not message.key:
            raise InvalidRecordError("no id: a tombstone needs the article's id as its key")
        copy = Copy(Article(parse_id(message.key.decode(errors="replace"))), deleted=True)
    else:
        resent = dict(message.headers or ()).get(_RESENT_HEADER)
        if resent and len(resent) == _STAMP.size:
            # A merge of two copies may be larger than either was allowed to be.
            article = parse_article(decode_object(message.value, limited=False))
            return Arrival(Copy(article), Stamp(*_STAMP.unpack(resent)), complete=True)
        copy = parse_copy(decode_object(message.value))
    return Arrival(copy, Stamp.of(copy, message.time, message.offset))


def resend(current: Admitted) -> Outgoing:
    """Return a message that has the vote workers look at an article's whole current version."""
    header = _RESENT_HEADER, _STAMP.pack(*current.version.stamp)
    value = encode_copy(Copy(current.article))
    if len(value) > _MAX_MERGED_BYTES:
        reason = (
            f"its copies merge to over {_MAX_MERGED_BYTES:,} bytes, so it is not voted on again"
        )
        return dead_letter(Rejection.of(reason, f"article {current.article.id}", value))
    return Outgoing(ARTICLES, current.article.id.encode(), value, headers=[header])
