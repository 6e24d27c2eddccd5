"""Reads the articles and labels topics' messages, and writes outputs and re-sent articles."""

import struct
from collections.abc import Collection

import orjson

from lfs import Article, InvalidRecordError, parse_article
from lfs.article import parse_id
from streams.records.article import (
    MAX_RECORD_BYTES,
    Copy,
    Rejection,
    decode_object,
    encode_copy,
    parse_copy,
)
from streams.records.label import NO_DECISION, RETRACT, Entry, Label, label_record, parse_label
from streams.records.lf_output import Outputs
from streams.runners.kafka.broker import Message, Outgoing, dead_letter
from streams.runners.kafka.topics import ARTICLES, LABELS, OUTPUTS
from streams.state.task_version import TaskVersion
from streams.steps.intake import Admitted, Arrival, Stamp

# Marks a copy from the curator, and holds the stamp of the copy that it stands for.
_RESENT_HEADER = "litsift-stamp-1"
_MAX_MERGED_BYTES = 3 * MAX_RECORD_BYTES
_STAMP = struct.Struct("<qqq")
# Holds when a replayed dead letter first came, so that it cannot undo what was sent since.
FIRST_SENT_HEADER = "litsift-time-1"
# Marks a label that was in a folder's log first, and that a log takes only once.
_LOGGED_HEADER = "litsift-logged-1"


def parse_arrival(message: Message) -> Arrival:
    """Read a message, or raise `InvalidRecordError`. A tombstone deletes the id in its key."""
    if message.value is None:
        copy = Copy(Article(_tombstone_id(message)), deleted=True)
    else:
        resent = dict(message.headers or ()).get(_RESENT_HEADER)
        if resent and len(resent) == _STAMP.size:
            # A merge of two copies may be larger than either was allowed to be.
            article = parse_article(decode_object(message.value, limited=False))
            return Arrival(Copy(article), Stamp(*_STAMP.unpack(resent)), complete=True)
        copy = parse_copy(decode_object(message.value))
    return Arrival(copy, Stamp.of(copy, sent_at(message), message.offset))


def sent_at(message: Message) -> int:
    """Return the time, in milliseconds, that places a message among those about its article."""
    for name, value in message.headers or ():
        if name == FIRST_SENT_HEADER and value and value.isdigit():
            return min(int(value[:18]), message.time)
    return message.time


def parse_label_message(message: Message, criteria: Collection[str] | None) -> Label:
    """Read a label, or raise `InvalidRecordError`. A tombstone retracts the id in its key."""
    if message.value is None:
        return Label(_tombstone_id(message), NO_DECISION)
    if label := parse_label(decode_object(message.value), criteria):
        return label
    raise InvalidRecordError(f'no decision: give `label` as 0, 1 or "{RETRACT}"')


def logged_message(entry: Entry) -> Outgoing:
    """Return the message for a label that the topic lacks, such as one that an heir inherits."""
    headers = [(FIRST_SENT_HEADER, b"%d" % entry.time), (_LOGGED_HEADER, b"1")]
    value = orjson.dumps(label_record(entry.label))
    return Outgoing(LABELS, entry.label.id.encode(), value, headers=headers)


def was_logged(message: Message) -> bool:
    """Tell whether `logged_message` wrote a message."""
    return _LOGGED_HEADER in dict(message.headers or ())


def _tombstone_id(message: Message) -> str:
    if not message.key:
        raise InvalidRecordError("no id: a tombstone needs the article's id as its key")
    return parse_id(message.key.decode(errors="replace"))


def output_messages(outputs: Outputs, task_version: TaskVersion) -> list[Outgoing]:
    """Return a message for each row, keyed by its article's id."""
    records = zip(outputs.ids, outputs.to_json(task_version), strict=True)
    return [Outgoing(OUTPUTS, article_id.encode(), value) for article_id, value in records]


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
