"""A view hands the topics what they lack: after an upgrade, or when one was lost and made again."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import orjson

from lfs import InvalidRecordError
from streams.records.alert import checked_alert
from streams.runners.kafka.broker import Broker, Message, Outgoing
from streams.runners.kafka.codec import logged_message, parse_label_message, sent_at, text_messages
from streams.runners.kafka.services import Services, revisiting
from streams.runners.kafka.topics import ALERTS, LABELS, TEXTS
from streams.storage.sqlite.archive import Archive

# The folder's articles from the first of these positions up to the second are yet to be sent.
_SENT, _TO_SEND = "texts_sent", "texts_to_send"
_LOG_TO_SEND = "log_to_send"


def note_new_topics(archive: Archive, broker: Broker, topics: Iterable[str]) -> None:
    """Forget the offsets in topics that were made again, and note what the folder owes them."""
    for topic in topics:
        known, now = archive.get(f"topic:{topic}"), broker.topic_ids[topic]
        if known == now:
            continue
        if known:
            archive.forget(f"position:{topic}:*")
        archive.put(f"topic:{topic}", now)
        archive.put(_LOG_TO_SEND, 1)
        if topic == TEXTS:
            archive.put(_SENT, 0)
            archive.put(_TO_SEND, archive.text_count())


def hand_back(archive: Archive, services: Services) -> Iterator[int]:
    """Send what `note_new_topics` has found owing. Yields the size of each step."""
    broker, store = services.broker, services.store
    with archive.writing():
        if archive.get(_LOG_TO_SEND):
            _send_labels(archive, broker)
            _send_audits(archive, services)
            archive.forget(_LOG_TO_SEND)
    while True:
        with archive.writing():
            if archive.get(_SENT) >= archive.get(_TO_SEND):
                return
            chunk, position = archive.articles_after(archive.get(_SENT))
            ids = [one.article.id for one in chunk]
            broker.send(text_messages(archive.texts(ids), broker))
            store.execute(revisiting(broker, store, ids))
            archive.put(_SENT, position if ids else archive.get(_TO_SEND))
        yield len(ids)


def _send_labels(archive: Archive, broker: Broker) -> None:
    if not (log := list(archive.label_log())):
        return
    known = set()
    for message in _whole(broker, LABELS):
        with suppress(InvalidRecordError):
            known.add((parse_label_message(message, None).id, max(sent_at(message), 1)))
    broker.send(logged_message(one) for one in log if (one.label.id, one.time) not in known)


def _send_audits(archive: Archive, services: Services) -> None:
    """Labels on audited articles never train a model, so their alerts must stay on record."""
    if not (audits := {one["id"]: one for one in archive.alerts() if one["kind"] == "audit"}):
        return
    services.store.alerts.note_raised(audits.values())
    for message in _whole(services.broker, ALERTS):
        if (alert := checked_alert(message.value)) and alert["kind"] == "audit":
            audits.pop(alert["id"], None)
    services.broker.send(
        Outgoing(ALERTS, key.encode(), orjson.dumps(one)) for key, one in audits.items()
    )


def _whole(broker: Broker, topic: str) -> Iterator[Message]:
    for partition, offsets in enumerate(broker.bounds(topic)):
        yield from broker.messages(topic, partition, offsets)
