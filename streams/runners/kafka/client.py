"""What other programs do with a served prefix: publish to it, and ask how it stands."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import orjson

from streams.errors import LitsiftError
from streams.records.article import Copy, Rejection
from streams.records.label import Label, label_record
from streams.runners.kafka.broker import Broker, Outgoing, dead_letter
from streams.runners.kafka.codec import copy_message
from streams.runners.kafka.services import AGGREGATE, TRAINER, VOTES, label_reader
from streams.runners.kafka.topic_settings import (
    ARTICLES,
    DEAD_LETTERS,
    LABELS,
    OUTPUTS,
    PREDICTIONS,
)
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
        dead_letter(record) if isinstance(record, Rejection) else copy_message(record)
        for record in records
    )


def publish_labels(broker: Broker, labels: Iterable[Label]) -> None:
    """Send labels, keyed by id so that their order holds."""
    broker.send(
        Outgoing(LABELS, label.id.encode(), orjson.dumps(label_record(label))) for label in labels
    )


def waiting(broker: Broker, store: RedisStore) -> dict[str, int]:
    """Return how much each reader has yet to deal with. None at all means that all is done.

    Work passes from a position to a queue to a topic, and they are read in that order.
    """
    readers = {VOTES: ARTICLES, LABELS: LABELS, AGGREGATE: OUTPUTS}
    positions = {
        reader: store.positions.of(label_reader(broker) if reader == LABELS else reader)
        for reader in readers
    }
    lag = {VOTES: 0, LABELS: len(store.regroupings), AGGREGATE: 0}
    lag[VOTES] = sum(len(store.to_revisit(home)) for home in range(broker.homes))
    for reader, topic in readers.items():
        for partition, offsets in enumerate(broker.bounds(topic)):
            lag[reader] += max(offsets.stop - positions[reader].get(partition, offsets.start), 0)
    return lag


@contextmanager
def opened(prefix: str) -> Iterator[tuple[Broker, RedisStore, TaskVersion]]:
    """Open a prefix that has been served."""
    with closing(Broker(prefix)) as broker, closing(RedisStore(prefix)) as store, store.explained():
        broker.find_topics()
        if not (settings := store.registry.settings()):
            check_not_emptied(broker, store)
            raise LitsiftError(
                f"the prefix {prefix} has never been served; "
                "check its name, or start `litsift serve` with it"
            )
        yield broker, store, settings.task_version


def inspect(prefix: str) -> Served | None:
    """Return how a prefix stands, or None if it has never been served."""
    with closing(Broker(prefix)) as broker, closing(RedisStore(prefix)) as store, store.explained():
        broker.find_topics()
        return standing(broker, store)


def standing(broker: Broker, store: RedisStore) -> Served | None:
    """Return how a prefix stands, using clients that are open already."""
    # The lag comes first, so that none of it and final totals mean that all is done.
    lag, registry = waiting(broker, store), store.registry
    stored = store.partitions.packed_totals().values()
    if not (settings := registry.settings()):
        check_not_emptied(broker, store)
        return None
    return Served(
        settings.task_version,
        AgreementSums.total(stored, settings.task_version),
        registry.training(),
        registry.alerts_granted(),
        sum(map(len, broker.bounds(DEAD_LETTERS))),
        lag,
        store.locks.is_leased(TRAINER),
        registry.trained_at(),
    )


def is_emptied(broker: Broker, store: RedisStore) -> bool:
    """Tell whether a prefix has been served, but Redis knows nothing of it."""
    return (
        any(offsets.stop for offsets in broker.bounds(PREDICTIONS))
        and not store.registry.settings()
    )


def check_not_emptied(broker: Broker, store: RedisStore) -> None:
    """Raise if Redis has lost a prefix that was served."""
    if is_emptied(broker, store):
        raise LitsiftError(
            f"{broker.name(PREDICTIONS)} has records, but Redis at {store.address} holds no state "
            f"for {broker.prefix}; start a worker, or run `litsift rebuild`"
        )
