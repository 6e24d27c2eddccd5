"""A folder's place in the topics that it mirrors, and how it catches up with the lasting ones."""

from collections.abc import Callable
from contextlib import suppress

import orjson

from lfs import InvalidRecordError
from streams.runners.kafka.broker import Broker
from streams.runners.kafka.codec import logged_message, parse_label_message, sent_at
from streams.runners.kafka.recovery.compacted import (
    Checkpoint,
    Positions,
    last_checkpoint,
    send_texts,
    take_texts,
)
from streams.runners.kafka.topics import ALERTS, ARTICLES, LABELS, OUTPUTS, PREDICTIONS, TEXTS
from streams.state.agreement_sums import AgreementSums
from streams.storage.redis.store import RedisStore
from streams.storage.sqlite.archive import Archive

# The file's copy of the workers' positions, from which they go on after a rebuild.
CHECKPOINT = "checkpoint"
# The articles up to the second of these positions, from the first on, are not in `texts` yet.
_SENT, _TO_SEND = "texts_sent", "texts_to_send"
# A folder lacks the articles that are still under way.
_NEARLY_ALL = 0.9
_MIRRORED = (ARTICLES, LABELS, PREDICTIONS, ALERTS, OUTPUTS, TEXTS)


def position_key(topic: str, partition: int | str) -> str:
    """Return the name of the setting that holds a folder's next offset."""
    return f"position:{topic}:{partition}"


def positions(archive: Archive, broker: Broker, topic: str) -> Positions:
    """Return a folder's next offset in each partition of a topic that it has begun."""
    stored = (archive.get(position_key(topic, one)) for one in range(broker.partitions[topic]))
    return {partition: offset for partition, offset in enumerate(stored) if offset is not None}


def forget_lost_topics(archive: Archive, broker: Broker) -> None:
    """Offsets mean nothing in a topic that was made again, as after the loss of a cluster."""
    for topic in _MIRRORED:
        known, now = archive.get(f"topic:{topic}"), broker.topic_ids[topic]
        if known not in (None, now):
            archive.forget(position_key(topic, "*"))
            archive.forget(CHECKPOINT)
        if known != now and topic == TEXTS:
            archive.put(_SENT, 0)
            archive.put(_TO_SEND, archive.text_count())
        archive.put(f"topic:{topic}", now)


def fill_texts(
    archive: Archive, broker: Broker, on_progress: Callable[[], None]
) -> Checkpoint | None:
    """Read the texts that a folder lacks, and go on in `articles` from where those end."""
    # First, so that the texts which are then read cover it.
    checkpoint = last_checkpoint(broker)
    for partition, offsets in enumerate(broker.bounds(TEXTS)):
        with archive.reading():
            position = max(archive.get(key := position_key(TEXTS, partition)) or 0, offsets.start)
        while position < offsets.stop:
            on_progress()
            messages, position = broker.read(TEXTS, partition, position, offsets.stop)
            with archive.writing():
                take_texts(archive, (message.value for message in messages))
                archive.put(key, position)
    if checkpoint is None or not checkpoint.topic_ids.items() <= broker.topic_ids.items():
        return None
    with archive.writing():
        own = positions(archive, broker, ARTICLES)
        ahead = {key: at for key, at in checkpoint.articles.items() if at > own.get(key, -1)}
        for partition, offset in ahead.items():
            archive.put(position_key(ARTICLES, partition), offset)
        if ahead:
            archive.put(
                CHECKPOINT, orjson.dumps(checkpoint.workers, option=orjson.OPT_NON_STR_KEYS)
            )
            archive.put("voted_with", max(checkpoint.voted_with, archive.get("voted_with") or 1))
    return checkpoint


def has_unsent_texts(archive: Archive) -> bool:
    """Whether a folder holds texts from before there was a topic for them."""
    return bool(archive.get(_SENT) < archive.get(_TO_SEND))


def send_earlier_labels(archive: Archive, broker: Broker) -> None:
    """Send the entries of a folder's log that the labels topic lacks."""
    known = set()
    for partition, offsets in enumerate(broker.bounds(LABELS)):
        for message in broker.messages(LABELS, partition, offsets):
            with suppress(InvalidRecordError):
                known.add((parse_label_message(message, None).id, max(sent_at(message), 1)))
    log = archive.label_log()
    broker.send(logged_message(one) for one in log if (one.label.id, one.time) not in known)


def send_earlier_texts(archive: Archive, broker: Broker) -> int:
    """Send the next chunk of such texts, and return its size."""
    chunk, position = archive.articles_after(archive.get(_SENT))
    send_texts(broker, archive.texts(one.article.id for one in chunk))
    archive.put(_SENT, position if chunk else archive.get(_TO_SEND))
    return len(chunk)


def shortfall(archive: Archive, store: RedisStore) -> str:
    """Say how few of a prefix's articles a folder holds, unless it has nearly all."""
    served = sum(map(AgreementSums.articles_in, store.totals().values()))
    held = min(archive.article_count(), archive.text_count())
    return f"{held:,} of the {served:,} articles in Redis" * (held < _NEARLY_ALL * served)
