"""Lists a prefix's dead letters, and sends them again once they can be used."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec
import xxhash

from lfs import InvalidRecordError
from streams.records.article import Rejection
from streams.records.lf_output import OutputReader
from streams.runners.kafka.broker import Broker, ExpiredError, Message, Outgoing
from streams.runners.kafka.codec import (
    FIRST_SENT_HEADER,
    pair_in,
    parse_arrival,
    parse_label_message,
    sent_at,
)
from streams.runners.kafka.topic_settings import ARTICLES, DEAD_LETTERS, LABELS, OUTPUTS
from streams.state.task_version import TaskVersion
from streams.storage.redis.store import RedisStore

_REPLAYED = "replayed"


class Letter(msgspec.Struct, frozen=True):
    """A dead letter, with the `time` in milliseconds at which it was set aside."""

    reason: str = ""
    place: str = ""
    record: str = ""
    time: int | None = None


class Replayed(NamedTuple):
    """How many records were sent again, and those that still cannot be used."""

    sent: int
    rejections: list[Rejection]


def waiting_letters(broker: Broker, store: RedisStore) -> Iterator[Letter]:
    """Yield each dead letter that has not been replayed, once though a fault may repeat it."""
    seen = set()
    for message in broker.all_messages(DEAD_LETTERS):
        with suppress(ValueError):
            letter = msgspec.json.decode(message.value or b"", type=Letter)
            key = xxhash.xxh3_128_digest(msgspec.json.encode(letter))
            if key not in seen and not _was_replayed(store, letter):
                seen.add(key)
                yield msgspec.structs.replace(letter, time=message.time)


def replay(
    broker: Broker, store: RedisStore, task_version: TaskVersion, corrected: Iterable[Letter] | None
) -> Replayed:
    """Send `corrected` letters to the topics that they came from, or else all as they were.

    Each keeps its first time, so that it cannot undo a later copy or decision.
    """
    topics = "|".join((ARTICLES, OUTPUTS, LABELS))
    place = re.compile(rf"{re.escape(broker.name(''))}({topics}) partition (\d+) offset (\d+)")
    outgoing, rejections, outputs = {}, [], OutputReader(task_version)
    for letter in waiting_letters(broker, store) if corrected is None else corrected:
        if _was_replayed(store, letter):
            continue
        try:
            if not (found := place.fullmatch(letter.place)):
                raise InvalidRecordError(
                    f"{letter.reason}; it came from no topic, so correct and publish its source"
                )
            topic, value = found[1], letter.record.encode()
            # A letter holds only the start of a long record.
            first = _original(broker, topic, int(found[2]), int(found[3]))
            if first and corrected is None:
                value = first.value or b""
            key = _checked_id(
                topic, Message(0, 0, None, value, None), task_version, outputs
            ).encode()
            time = sent_at(first) if first else letter.time
            headers = [(FIRST_SENT_HEADER, b"%d" % time)] if time else None
            outgoing[letter.place] = Outgoing(topic, key, value, headers=headers)
        except InvalidRecordError as error:
            rejections.append(Rejection.of(error, letter.place, letter.record))
    broker.send(outgoing.values())
    store.execute(("SADD", store.key(_REPLAYED), place) for place in outgoing)
    return Replayed(len(outgoing), rejections)


def _was_replayed(store: RedisStore, letter: Letter) -> bool:
    return bool(store.redis.sismember(store.key(_REPLAYED), letter.place))


def _original(broker: Broker, topic: str, partition: int, offset: int) -> Message | None:
    if any(offset in offsets for offsets in broker.bounds(topic)[partition : partition + 1]):
        with suppress(ExpiredError):
            return next(broker.messages(topic, partition, range(offset, offset + 1)), None)
    return None


def _checked_id(
    topic: str, message: Message, task_version: TaskVersion, outputs: OutputReader
) -> str:
    if topic == ARTICLES:
        return parse_arrival(message).copy.article.id
    if topic == LABELS:
        return (pair_in(message) or parse_label_message(message, task_version.all_criteria)).id
    return outputs.output(message.value).id
