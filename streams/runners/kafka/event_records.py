"""The events topic: a review's events, and the pieces of its attached files.

A key holds the record's kind and format. Only views read the topic.
"""

from contextlib import suppress

from streams.records.events import EVENT_FORMAT, Event, FilePart, decode_event, encode_event
from streams.runners.kafka.broker import Message, Outgoing
from streams.runners.kafka.topics import EVENTS

_EVENT, _FILE = f"event-{EVENT_FORMAT}", f"file-{EVENT_FORMAT}"


def event_message(record: Event | FilePart) -> Outgoing:
    """Return the message for an event or a piece of a file. No other has its key."""
    if isinstance(record, FilePart):
        return Outgoing(EVENTS, f"{_FILE}:{record.digest}:{record.number}".encode(), record.data)
    return Outgoing(EVENTS, f"{_EVENT}:{record.key}".encode(), encode_event(record))


def event_in(message: Message) -> Event | FilePart | None:
    """Return what a message holds, if litsift could have written it."""
    with suppress(ValueError):
        match (message.key or b"").decode().split(":"):
            case [kind, *_] if kind == _EVENT:
                return decode_event(message.value or b"")
            case [kind, digest, number] if kind == _FILE and len(number) < 5:
                return FilePart(digest, int(number), message.value or b"")
    return None
