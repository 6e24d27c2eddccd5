"""A view hands the topics what they lack: after an upgrade, or when one was lost and made again."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import orjson

from lfs import InvalidRecordError
from streams.records.alert import checked_alert
from streams.runners.kafka.broker import Broker, Outgoing
from streams.runners.kafka.codec import (
    logged_message,
    pair_in,
    pair_message,
    parse_label_message,
    sent_at,
    text_messages,
)
from streams.runners.kafka.event_records import event_message
from streams.runners.kafka.import_records import all_imports, import_message
from streams.runners.kafka.services import Services, revisiting
from streams.runners.kafka.topic_settings import ALERTS, EVENTS, LABELS, TEXTS
from streams.storage.sqlite.archive import Archive


def note_new_topics(archive: Archive, broker: Broker, topics: Iterable[str]) -> None:
    """Forget the offsets in topics that were made again, and note what the folder owes them."""
    view = archive.view
    for topic in topics:
        if view.topic_id(topic) != broker.topic_ids[topic]:
            view.follow_topic(topic, broker.topic_ids[topic])
            view.owes_labels = True
            if topic == TEXTS:
                view.texts_sent, view.texts_to_send = 0, archive.text_count()


def hand_back(archive: Archive, services: Services) -> Iterator[int]:
    """Send what `note_new_topics` has found owing. Yields the size of each step."""
    broker, store, view = services.broker, services.store, archive.view
    with archive.writing():
        if view.owes_labels:
            _send_labels(archive, broker)
            _send_pairs(archive, broker)
            _send_imports(archive, broker)
            _send_events(archive, broker)
            _send_audits(archive, services)
            view.owes_labels = False
    while True:
        with archive.writing():
            if view.texts_sent >= view.texts_to_send:
                return
            chunk, position = archive.articles_after(view.texts_sent)
            ids = [one.article.id for one in chunk]
            broker.send(text_messages(archive.texts(ids), broker))
            store.execute(revisiting(broker, store, ids))
            view.texts_sent = position if ids else view.texts_to_send
        yield len(ids)


def _send_labels(archive: Archive, broker: Broker) -> None:
    if not (log := list(archive.label_log())):
        return
    known = set()
    for message in broker.all_messages(LABELS):
        with suppress(InvalidRecordError):
            known.add((parse_label_message(message, None).id, max(sent_at(message), 1)))
    broker.send(logged_message(one) for one in log if (one.label.id, one.time) not in known)


def _send_pairs(archive: Archive, broker: Broker) -> None:
    if not (lacking := set(archive.pair_log())):
        return
    for message in broker.all_messages(LABELS):
        with suppress(InvalidRecordError):
            lacking -= {pair_in(message)}
    broker.send(map(pair_message, lacking))


def _send_imports(archive: Archive, broker: Broker) -> None:
    if own := archive.imports():
        known = {one.key for one in all_imports(broker)}
        broker.send(import_message(one) for one in own if one.key not in known)


def _send_events(archive: Archive, broker: Broker) -> None:
    log, answers = list(archive.event_log()), list(archive.all_answers())
    if not (log or answers):
        return
    known = {message.key for message in broker.all_messages(EVENTS)}
    for parts in map(archive.file_parts, archive.file_digests()):
        broker.send(one for one in map(event_message, parts) if one.key not in known)
    broker.send(one for one in map(event_message, log) if one.key not in known)
    # An article that has been asked about again keeps its newer answers.
    broker.send(one for one in map(event_message, answers) if one.key not in known)


def _send_audits(archive: Archive, services: Services) -> None:
    """Labels on audited articles never train a model, so their alerts must stay on record."""
    if not (audits := {one["id"]: one for one in archive.alerts() if one["kind"] == "audit"}):
        return
    services.store.alerts.note_raised(audits.values())
    for message in services.broker.all_messages(ALERTS):
        if (alert := checked_alert(message.value)) and alert["kind"] == "audit":
            audits.pop(alert["id"], None)
    services.broker.send(
        Outgoing(ALERTS, key.encode(), orjson.dumps(one)) for key, one in audits.items()
    )
