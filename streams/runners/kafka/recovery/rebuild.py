"""Makes a prefix's state in Redis anew from the topics, by way of a view's folder."""

import time
from contextlib import closing
from pathlib import Path

import msgspec
import orjson

from streams.errors import LitsiftError
from streams.runners.kafka.broker import Broker, Outgoing
from streams.runners.kafka.client import is_emptied
from streams.runners.kafka.codec import text_messages
from streams.runners.kafka.recovery import control
from streams.runners.kafka.recovery.control import Checkpoint, ModelNumber, ModelRecord, TaskRecord
from streams.runners.kafka.recovery.hand_back import hand_back
from streams.runners.kafka.recovery.restore import restore
from streams.runners.kafka.services import AGGREGATE, VOTES, Services, log
from streams.runners.kafka.topic_settings import TEXTS
from streams.runners.kafka.workers.mirror import Mirror
from streams.runners.kafka.workers.view import View, check_directory, claim_directory
from streams.state.model import has_learned_votes
from streams.state.task_version import TaskVersion
from streams.steps.score import Record
from streams.storage.redis.registry import STORE_FORMAT, Settings
from streams.storage.redis.store import RedisStore
from streams.storage.sqlite.archive import Archive
from streams.training.backfill import all_behind, fresh_votes

# Long enough for running workers to find their state gone, and stop.
_STOP_SECONDS = 2
# A killed worker stays in its group until its session ends.
_LEAVING_SECONDS = 20
# A folder lacks the articles that are still under way.
_NEARLY_ALL = 0.9


def rebuild_prefix(
    directory: Path, prefix: str | None, *, replace: bool, skip_expired: bool, partitions: int
) -> Record:
    """Rebuild a prefix, by default the folder's. An interrupted run can be repeated."""
    with closing(Archive(directory, create=bool(prefix))) as archive:
        with archive.reading():
            if not (prefix := prefix or archive.view.prefix):
                raise LitsiftError(f"{directory} belongs to no prefix; name one with --prefix")
        with (
            closing(Broker(prefix)) as broker,
            closing(RedisStore(prefix)) as store,
            store.explained(),
            broker.explained(),
            store.locks.rebuilding(),
        ):
            if store.registry.settings() and not replace:
                raise LitsiftError(
                    f"Redis at {store.address} holds a state for {prefix}; --replace discards it"
                )
            broker.find_topics(create_with_partitions=partitions)
            broker.protect_topics()
            articles = _rebuild(archive, broker, store, skip_expired=skip_expired)
    return {"prefix": prefix, "articles": articles}


def rebuild_if_emptied(
    directory: Path, broker: Broker, store: RedisStore, *, skip_expired: bool
) -> None:
    """Rebuild a prefix that Redis has lost, unless its workers are running on another Redis."""
    with store.locks.rebuilding():
        if not is_emptied(broker, store):
            return
        deadline = time.monotonic() + _LEAVING_SECONDS
        while broker.has_members((VOTES, AGGREGATE)):
            if time.monotonic() > deadline:
                raise LitsiftError(
                    f"{broker.prefix} has workers, but Redis at {store.address} holds no state for "
                    "it; give LITSIFT_REDIS as they have it"
                )
            time.sleep(1)
        log.warning("Redis holds no state for %s; making it anew from the topics", broker.prefix)
        with (
            closing(Archive(directory, create=True)) as archive,
            closing(broker.copy()) as own,
            own.explained(),
        ):
            _rebuild(archive, own, store, skip_expired=skip_expired)


def _rebuild(archive: Archive, broker: Broker, store: RedisStore, *, skip_expired: bool) -> int:
    broker.provide_homes()
    services = Services(broker, store, _claim(archive, broker), skip_expired)
    if store.registry.settings():
        View(services, archive).catch_up()
        with archive.reading():
            held = min(archive.article_count(), archive.text_count())
        if held < _NEARLY_ALL * (served := store.partitions.article_count()) and not skip_expired:
            raise LitsiftError(
                f"{archive.path.parent} and the topics hold only {held:,} of the {served:,} "
                "articles in Redis; use a folder that has them, or --skip-expired to lose the rest"
            )
        store.registry.discard()
        time.sleep(_STOP_SECONDS)
    store.registry.discard()
    # The folder must not be behind the checkpoint, so that is read first.
    checkpoint = _checkpoint(archive, broker)
    View(services, archive).catch_up()
    if skip_expired:
        services.accept_losses()
    moved = _move_texts(archive, broker, checkpoint)
    for _ in hand_back(archive, services):
        pass
    with archive.writing():
        _bring_votes_up_to_date(archive, broker, services.task_version)
    with archive.reading():
        articles = restore(archive, services, checkpoint)
    control.record_task(services)
    control.send(broker, control.checkpoint_of(services))
    broker.send(moved)
    return articles


def _claim(archive: Archive, broker: Broker) -> Settings:
    """Give a folder the task and the model in the topics, if those are later than its own."""
    task, record = control.last(broker, TaskRecord), control.last(broker, ModelRecord)
    with archive.reading():
        versions, identity = [archive.task_version()], archive.view.identity
        if task or archive.view.prefix != broker.prefix:
            check_directory(archive, broker.prefix, task.identity if task else None)
    if task:
        versions, identity = [*versions, TaskVersion.from_json(task.task_version)], task.identity
    if not (latest := max(filter(None, versions), key=lambda one: one.number, default=None)):
        raise LitsiftError(
            f"the topics of {broker.prefix} hold no task; use the folder that its curator kept"
        )
    settings = Settings(STORE_FORMAT, identity, latest, broker.layout(), 0)
    claim_directory(archive, broker.prefix, settings, late=True)
    with archive.writing():
        if record and (model := record.model()) and model.training.number > archive.trained():
            archive.put_model(model)
    return settings


def _checkpoint(archive: Archive, broker: Broker) -> Checkpoint:
    """Return the control topic's checkpoint, or else that of a folder from commit 280d85e."""
    if checkpoint := control.last(broker, Checkpoint):
        return checkpoint
    with archive.reading():
        positions = orjson.loads(archive.view.checkpoint).get(AGGREGATE, {})
        is_same = all(
            archive.view.topic_id(one) == broker.topic_ids[one] for one in broker.layout()
        )
    offsets = {int(partition): at for partition, at in positions.items() if is_same}
    return Checkpoint(broker.layout(), {AGGREGATE: offsets}, 0)


def _move_texts(archive: Archive, broker: Broker, checkpoint: Checkpoint) -> list[Outgoing]:
    """Send texts to their new homes, if there are more now. Returns tombstones for the old ones."""
    earlier, tombstones = broker.copy(), list[Outgoing]()
    earlier.keep_homes(checkpoint.layout)
    if earlier.homes == broker.homes:
        return tombstones
    with archive.reading():
        for chunk in archive.all_articles():
            ids = (one.article.id for one in chunk)
            moved = [one for one in ids if earlier.home_of(one) != broker.home_of(one)]
            broker.send(text_messages(archive.texts(moved), broker))
            tombstones += (
                Outgoing(TEXTS, one.encode(), None, earlier.home_of(one)) for one in moved
            )
    return tombstones


def _bring_votes_up_to_date(archive: Archive, broker: Broker, task_version: TaskVersion) -> None:
    """Predictions are not published for every model, nor is every model in the control topic."""
    taken = control.last(broker, ModelNumber)
    cast_by = (int(states.header["model"].max()) for states in archive.all_states(task_version))
    number = max(archive.trained(), taken.number if taken else 0, *cast_by)
    if number > task_version.model_number(archive.trained()):
        model = archive.model()
        archive.forget_model(number + 1)
        if model:
            training = msgspec.structs.replace(model.training, number=number + 1)
            archive.put_model(model._replace(training=training))
    if (model := archive.model()) and has_learned_votes(model.training, task_version):
        classifiers, number = model.classifiers(task_version), model.training.number
        mirror = Mirror(archive, task_version, "")
        for states in all_behind(archive.all_states(task_version), number):
            mirror.apply(fresh_votes(states, archive, task_version, classifiers, number))
