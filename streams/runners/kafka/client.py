"""What other programs do with a served prefix: publish to it, and ask how it stands."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import orjson

from streams.errors import LitsiftError
from streams.records.article import Copy, Rejection, encode_copy
from streams.records.label import Label, label_record
from streams.runners.kafka.broker import Broker, Outgoing, dead_letter
from streams.runners.kafka.topics import ARTICLES, DEAD_LETTERS, LABELS, OUTPUTS, PREDICTIONS
from streams.state.agreement_sums import AgreementSums
from streams.state.model import Training
from streams.state.task_version import TaskVersion
from streams.storage.redis.store import RedisStore


class Served(NamedTuple):
    """A prefix as it stands. `lag` is the number of records that each role has yet to read."""

    task_version: TaskVersion
    totals: AgreementSums
    training: Training | None
    alerts: int
    dead_letters: int
    lag: dict[str, int]
    curated: bool
    trained_at: int | None


def publish(broker: Broker, records: Iterable[Copy | Rejection]) -> None:
    """Send articles, keyed by id so that their order holds, and rejections as dead letters."""
    broker.send(
        dead_letter(record)
        if isinstance(record, Rejection)
        else Outgoing(ARTICLES, record.article.id.encode(), encode_copy(record))
        for record in records
    )


def publish_labels(broker: Broker, labels: Iterable[Label]) -> None:
    """Send labels, keyed by id so that their order holds."""
    broker.send(
        Outgoing(LABELS, label.id.encode(), orjson.dumps(label_record(label))) for label in labels
    )


def waiting(broker: Broker, store: RedisStore, reader: str, topic: str) -> int:
    """Return how many of a topic's records a reader has yet to deal with."""
    bounds, positions = broker.bounds(topic), store.positions(reader)
    return sum(
        max(offsets.stop - positions.get(partition, offsets.start), 0)
        for partition, offsets in enumerate(bounds)
    )


@contextmanager
def opened(prefix: str) -> Iterator[tuple[Broker, RedisStore, TaskVersion]]:
    """Open a prefix that has been served."""
    with closing(Broker(prefix)) as broker, closing(RedisStore(prefix)) as store, store.explained():
        broker.find_topics()
        if not (settings := store.settings()):
            check_not_emptied(broker, store)
            raise LitsiftError(f"the prefix {prefix} has never been served, so it has no task")
        yield broker, store, TaskVersion.from_json(settings["lineup"])


def inspect(prefix: str) -> Served | None:
    """Return how a prefix stands, or None if it has never been served."""
    with closing(Broker(prefix)) as broker, closing(RedisStore(prefix)) as store, store.explained():
        broker.find_topics()
        return standing(broker, store)


def standing(broker: Broker, store: RedisStore) -> Served | None:
    """Do the same with open clients."""
    # Upstream first, so that no lag and final totals mean that all is done.
    readers = ("votes", ARTICLES), (LABELS, LABELS), ("aggregate", OUTPUTS)
    lag = {reader: waiting(broker, store, reader, topic) for reader, topic in readers}
    stored = store.totals().values()
    if not (settings := store.settings()):
        check_not_emptied(broker, store)
        return None
    task_version = TaskVersion.from_json(settings["lineup"])
    totals = sum(
        (AgreementSums.from_bytes(part, task_version) for part in stored),
        AgreementSums.from_bytes(None, task_version),
    )
    trained_at = settings.get("trained_at")
    return Served(
        task_version,
        totals,
        Training.from_json(settings.get("training")),
        int(settings.get("alerts", 0)),
        sum(map(len, broker.bounds(DEAD_LETTERS))),
        lag,
        store.is_curated(),
        int(trained_at) if trained_at else None,
    )


def is_emptied(broker: Broker, store: RedisStore) -> bool:
    """Tell whether a prefix has been served, but Redis knows nothing of it."""
    return any(offsets.stop for offsets in broker.bounds(PREDICTIONS)) and not store.settings()


def check_not_emptied(broker: Broker, store: RedisStore) -> None:
    """Raise if Redis has lost a prefix that was served."""
    if is_emptied(broker, store):
        raise LitsiftError(
            f"{broker.name(PREDICTIONS)} has records, but Redis at {store.address} holds no state "
            f"for {broker.prefix}; start a curator, or run `litsift rebuild`"
        )
