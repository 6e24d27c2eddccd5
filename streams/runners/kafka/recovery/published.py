"""Reads back what was published last, of which Redis may know nothing after a fault."""

import contextlib
from collections.abc import Iterator
from typing import Annotated

import msgspec

from streams.records.article import MAX_REVISION
from streams.runners.kafka.broker import Broker
from streams.runners.kafka.topics import ALERTS, PREDICTIONS
from streams.storage.redis.store import RedisStore

_FIRST_CHUNK = 200
_Number = Annotated[int, msgspec.Meta(ge=0, lt=MAX_REVISION)]


class Mark(msgspec.Struct):
    """What tells one prediction, or one alert, from another."""

    id: str
    revision: _Number
    sequence: _Number = 0
    kind: str = ""


_decode = msgspec.json.Decoder(Mark).decode


def predictions_after(
    broker: Broker, partition: int, sequence: int
) -> tuple[dict[str, Mark], set[str]]:
    """Return each id's newest prediction among a partition's with a higher `sequence`.

    Also returns the ids whose last record is an older one.
    """
    found: list[Mark] = []
    for marks in _backwards(broker, PREDICTIONS, partition):
        found[:0] = later = [mark for mark in marks if mark.sequence > sequence]
        if marks and not later:
            break
    newest = {mark.id: mark for mark in sorted(found, key=lambda mark: mark.sequence)}
    last = {mark.id: mark for mark in found}
    return newest, {key for key, mark in last.items() if mark.sequence < newest[key].sequence}


def note_last_alerts(broker: Broker, store: RedisStore, partition: int) -> None:
    """Tell Redis of the alerts at the end of a partition that it does not know to be published."""
    found = []
    for marks in _backwards(broker, ALERTS, partition):
        found += (unknown := store.alerts.not_raised(map(msgspec.structs.asdict, marks)))
        if marks and not unknown:
            break
    store.alerts.note_raised(found)


def _backwards(broker: Broker, topic: str, partition: int) -> Iterator[list[Mark]]:
    """Yield the chunks of the partition that an aggregating one writes to, the last one first."""
    for messages in broker.backwards(topic, broker.paired_with(partition, topic), _FIRST_CHUNK):
        marks = []
        for message in messages:
            with contextlib.suppress(ValueError):
                marks.append(_decode(message.value or b""))
        yield marks
