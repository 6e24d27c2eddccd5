"""The Python API on Kafka: serve a prefix, publish to it, and ask how it stands."""

import os
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from lfs import Task, load_task
from litsift.defaults import DEFAULT_DIRECTORY, DEFAULT_PARTITIONS, DEFAULT_PREFIX, Role
from litsift.labelling import Decided, Labelled
from litsift.sources import OnProgress, Source, read_sources
from litsift.status import status_of
from streams.errors import LitsiftError
from streams.kafka import client
from streams.kafka.broker import Broker
from streams.records import Rejection
from streams.scoring import Record


class Published(NamedTuple):
    """What `publish` sent. `rejections` has the first few; the dead letters have them all."""

    articles: int
    rejected: int
    rejections: list[Rejection]


def serve(
    task: str | os.PathLike[str] | Task,
    directory: str | os.PathLike[str] = DEFAULT_DIRECTORY,
    prefix: str = DEFAULT_PREFIX,
    roles: Collection[str] = tuple(Role),
    *,
    partitions: int = DEFAULT_PARTITIONS,
    skip_expired: bool = False,
) -> None:
    """Classify what arrives on Kafka until SIGTERM or Ctrl-C. Call it from the main thread."""
    # Faust is slow to import, and publishing does not need it.
    from streams.kafka import service  # noqa: PLC0415

    service.serve(
        task if isinstance(task, Task) else load_task(os.fspath(task)),
        prefix,
        Path(directory),
        [Role(role).value for role in dict.fromkeys(roles)],
        partitions=partitions,
        skip_expired=skip_expired,
    )


def publish(
    *sources: Source,
    prefix: str = DEFAULT_PREFIX,
    partitions: int = DEFAULT_PARTITIONS,
    on_progress: OnProgress | None = None,
) -> Published:
    """Send what `Collection.add` would take to Kafka, and wait until the broker has it all."""
    batches, articles, rejected, first = read_sources(sources, on_progress), 0, 0, list[Rejection]()
    with closing(Broker(prefix)) as broker:
        broker.find_topics(create_with_partitions=partitions)
        for _, copies, rejections in batches:
            client.publish(broker, [*copies, *rejections])
            articles, rejected = articles + len(copies), rejected + len(rejections)
            first = first or rejections
    return Published(articles, rejected, first)


def publish_labels(*sources: Source, prefix: str = DEFAULT_PREFIX) -> Labelled:
    """Send what `Collection.label` would take to a served prefix, and wait for the broker."""
    if (served := client.inspect(prefix)) is None:
        raise LitsiftError(f"the prefix {prefix} has never been served, so it has no task")
    decided = Decided.read(sources, list(served.lineup.columns))
    with closing(Broker(prefix)) as broker:
        client.publish(broker, decided.rejections)
        client.publish_labels(broker, decided.labels)
    return Labelled(len(decided.labels), decided.rejections, decided.conflicts(), prefix=prefix)


def prefix_status(prefix: str = DEFAULT_PREFIX) -> Record:
    """Return the status of a served prefix. Its `task` is None if it has never been served."""
    if (served := client.inspect(prefix)) is None:
        return {"task": None, "articles": 0, "prefix": prefix}
    status = status_of(served.lineup, served.totals, served.training, served.alerts)
    return status | {"prefix": prefix, "lag": served.lag, "dead_letters": served.dead_letters}
